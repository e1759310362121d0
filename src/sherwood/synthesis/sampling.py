"""Draw rows from a released model, a chunk at a time. None of it costs privacy."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from sherwood.arrays import Values
from sherwood.errors import SettingsError
from sherwood.generators.conditioning import sample_where
from sherwood.intake import parse_cell
from sherwood.schema.columns import Numeric
from sherwood.synthesis.gaps import fill_gaps
from sherwood.synthesis.model_file import Released

_CELLS_IN_CHUNK = 4_000_000


def chunks(
    released: Released, rows: int, where: Mapping[str, Sequence[str]], seed: int | None
) -> Iterator[Values]:
    """Yield `rows` rows in which each column of `where` has one of its values."""
    codec, schema, rng = released.codec(), released.schema, np.random.default_rng(seed)
    allowed, pinned = {}, {}
    for name, texts in where.items():
        position = schema.position(name)
        values = [parse_cell(schema, name, text) for text in texts]
        if isinstance(schema.columns[position], Numeric):
            if len(values) != 1:
                raise SettingsError(f"--where takes one value for the numeric column {name!r}.")
            # The model knows only the bin, so within it any value is as good as another.
            pinned[position] = values[0]
        wanted = [codec.code_of(position, value) for value in values]
        allowed[position] = np.isin(np.arange(codec.domain.sizes[position]), wanted)

    chunk_rows = _CELLS_IN_CHUNK // len(codec.domain)
    for start in range(0, rows, chunk_rows):
        count = min(chunk_rows, rows - start)
        model = released.model
        codes = sample_where(model, count, rng, allowed) if allowed else model.sample(count, rng)
        for position in released.filled:
            if position not in allowed:
                fill_gaps(codes, codec, position, rng)
        chunk = codec.decode(codes, rng)
        for position, value in pinned.items():
            chunk[:, position] = value
        yield (
            released.weighting.applied(chunk, rng, released.rows / rows, whole=not where)
            if released.weighting
            else chunk
        )
