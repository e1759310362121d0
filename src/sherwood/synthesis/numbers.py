"""How a fit encodes its numbers: learnt, unless the generator's name asks for equal bins."""

import re
from collections.abc import Iterable, Mapping

from sherwood.arrays import Values
from sherwood.encoding.codec import Codec
from sherwood.generators.numbers import learn_codec
from sherwood.generators.registry import make_generator
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import NoiseSource
from sherwood.schema.schema import Schema
from sherwood.synthesis.settings import FitSettings


def learns_numbers(spec: str) -> bool:
    """A published generator keeps its equal bins, and so does one that is given `bins`."""
    published = getattr(make_generator(spec), "as_published", False)
    return not (published or re.search(r"[:,]\s*bins\s*=", spec))


def codec_for(
    schema: Schema,
    values: Values,
    settings: FitSettings,
    ledger: Ledger,
    noise: NoiseSource,
    share: float,
    cuts: Mapping[int, Iterable[float]] | None = None,
) -> Codec:
    bins = make_generator(settings.generator).bins
    banded = sorted(map(schema.position, settings.must_declare))
    if not learns_numbers(settings.generator):
        return Codec(schema, bins, banded=banded, cuts=cuts)
    return learn_codec(schema, values, ledger, noise, share, bins=bins, banded=banded, cuts=cuts)
