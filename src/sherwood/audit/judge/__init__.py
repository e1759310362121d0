"""From an audit's evidence to verdicts, findings, fired rules and a recommendation."""

from sherwood.audit.judge.criteria import Criteria
from sherwood.audit.judge.judgement import judge
from sherwood.audit.judge.recommendation import ReleaseHint

__all__ = ["Criteria", "ReleaseHint", "judge"]
