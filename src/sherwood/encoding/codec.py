"""A whole table's values to integer codes and back."""

from collections.abc import Collection

import numpy as np

from sherwood.arrays import Codes, Values, empty_codes, empty_values
from sherwood.encoding.bands import Bands, band_starts
from sherwood.encoding.binning import BinCodes, CategoryCodes
from sherwood.encoding.domain import Domain, Recoding
from sherwood.schema.columns import Categorical
from sherwood.schema.schema import Schema


class Codec:
    """Depends on the schema alone, so each row's codes depend on that row alone.

    `bins` equal bins cover each numeric column. `refined` adds the schema's cuts and lets a
    column choose its own number. No bin of a column in `banded` straddles two of its bands.
    """

    def __init__(
        self, schema: Schema, bins: int, *, refined: bool = True, banded: Collection[int] = ()
    ) -> None:
        self.schema = schema
        self._coders: list[CategoryCodes | BinCodes] = []
        for position, column in enumerate(schema.columns):
            if isinstance(column, Categorical):
                self._coders.append(CategoryCodes(column))
                continue
            cuts = column.cuts if refined else ()
            if position in banded:
                cuts += band_starts(column)
            self._coders.append(BinCodes(column, (refined and column.bins) or bins, cuts))
        self.domain = Domain(
            tuple(coder.size for coder in self._coders),
            tuple(coder.ordered for coder in self._coders),
        )

    def encode(self, values: Values) -> Codes:
        codes = empty_codes(*values.shape)
        for position, coder in enumerate(self._coders):
            codes[:, position] = coder.encode(values[:, position])
        return codes

    def decode(self, codes: Codes, rng: np.random.Generator) -> Values:
        values = empty_values(*codes.shape)
        for position, coder in enumerate(self._coders):
            values[:, position] = coder.decode(codes[:, position], rng)
        return values

    def code_of(self, position: int, value: float) -> int:
        return int(self._coders[position].encode(np.array([value]))[0])

    def to_bands(self, position: int) -> Recoding:
        """Map each code of a categorical or `banded` column to its group."""
        every_code = np.arange(self.domain.sizes[position], dtype=np.uint16)
        # Any value with a code will do, since no bin straddles two bands.
        examples = self._coders[position].decode(every_code, np.random.default_rng(0))
        groups = Bands(self.schema.columns[position]).of(examples)
        return Recoding(position, tuple(groups.tolist()))
