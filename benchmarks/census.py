"""The census task: NIST's Massachusetts excerpt under a schema from its data dictionary alone."""

import runpy
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sherwood import Schema
from sherwood.arrays import Values
from sherwood.intake import load_tables, to_frame

EXAMPLE = Path(__file__).parent.parent / "examples" / "census"


@dataclass(frozen=True)
class Census:
    data_dir: Path
    """Holds nist-acs/ma2019.csv. The scorer, nist_score.py, stands beside it."""
    rules: bool = False
    """Whether the schema declares NIST's consistency rules."""

    @property
    def path(self) -> Path:
        return self.data_dir / "nist-acs" / "ma2019.csv"

    @property
    def schema(self) -> Schema:
        return Schema.load(EXAMPLE / ("schema-with-rules.json" if self.rules else "schema.json"))

    def values(self) -> Values:
        return load_tables([self.path], schema=self.schema).tables[0].values

    def score(self, synthetic: Values) -> dict[str, float]:
        """Return the k-marginal score, and the share of rows that break one of NIST's rules."""
        scored = self.report(synthetic)
        return {
            "k-marginal": scored["k_marginal_exact"],
            "break a rule": scored["inconsistent_rows_any"] / scored["rows"],
        }

    def report(self, synthetic: Values) -> dict[str, Any]:
        """Return all that the scorer says, with the rows that break each rule as `violations`."""
        score = runpy.run_path(str(self.data_dir.resolve().parent / "nist_score.py"))["score"]
        with tempfile.TemporaryDirectory() as folder:
            written = Path(folder) / "synthetic.csv"
            to_frame(self.schema, synthetic).to_csv(written, index=False, na_rep="N")
            return dict(score(self.path, written, "simple", draws=1))
