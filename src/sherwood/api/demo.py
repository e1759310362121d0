"""The demo: an audit of the bundled Adult table."""

import warnings

from sherwood.api.auditing import audit
from sherwood.api.result import AuditResult
from sherwood.errors import SherwoodWarning
from sherwood.files import PathLike
from sherwood.replication.loaders.adult import BUNDLED as ADULT


def audit_adult(out: PathLike, *, jobs: int | None, overwrite: bool) -> AuditResult:
    # The publisher's test file opens with a stray line, which is nothing for a newcomer to mend.
    warnings.filterwarnings("ignore", ".*1x3 Cross validator", SherwoodWarning)
    return audit(
        ADULT / "adult.data.gz",
        test=ADULT / "adult.test.gz",
        schema=ADULT / "schema.json",
        target="income",
        groups=["sex", "sex,race"],
        generators=["privbayes-paper", "privbayes"],
        protect="sex,race",
        epsilons=[0.01, 0.1, 1, 3, 10, 100, float("inf")],
        models=5,
        samples=2,
        out=out,
        jobs=jobs,
        overwrite=overwrite,
    )
