"""Keep noise from putting blanks in a column that the schema never said could have any.

Such a column is modelled with gaps, so that no row is lost if it does have them. All that follows
reads the fitted model alone, and so costs no privacy.
"""

import math
from collections.abc import Collection

import numpy as np

from sherwood.arrays import Codes
from sherwood.encoding.codec import Codec
from sherwood.errors import listed, warn
from sherwood.generators.base import Model

_CELLS_LOOKED_AT = 300_000
_MOST_SHARE_FILLED = 0.05


def needless_gaps(
    codec: Codec,
    model: Model,
    rows: int,
    epsilon: float,
    rng: np.random.Generator,
    meant: Collection[int],
) -> tuple[int, ...]:
    """Return the columns with assumed gaps in which the model has no more than noise would make.

    A rule calls for the gaps of the columns that are `meant`, so those always stay.
    """
    columns = codec.schema.columns
    assumed = [at for at, column in enumerate(columns) if column.gaps_assumed and at not in meant]
    if not assumed:
        return ()
    codes = model.sample(max(_CELLS_LOOKED_AT // len(columns), 5000), rng)
    # More budget buys larger tables with more empty cells, so false gaps fall only as a root.
    noise = min(math.sqrt(len(columns) / epsilon / rows), _MOST_SHARE_FILLED)
    shares = {at: (codes[:, at] == codec.code_of(at, np.nan)).mean() for at in assumed}
    needless = tuple(at for at in assumed if shares[at] <= noise)
    if filled := [columns[at].name for at in needless if shares[at]]:
        warn(
            f"Blanks in {listed(filled)} do not stand out of the noise, so the output has none. "
            'To keep a few, give the field "missingValues"; to rule them out, "required": true.'
        )
    return needless


def fill_gaps(codes: Codes, codec: Codec, position: int, rng: np.random.Generator) -> None:
    """Give each gap in the column the code of another row."""
    column, gap = codes[:, position], codec.code_of(position, np.nan)
    gaps = column == gap
    if gap and gaps.any():
        donors = np.arange(gap) if gaps.all() else column[~gaps]
        column[gaps] = rng.choice(donors, gaps.sum())
