"""One generated image of each digit, for each epsilon."""

import base64
from typing import Any, cast

import numpy as np

from sherwood.arrays import Mask
from sherwood.audit.prepare import Study
from sherwood.audit.settings import json_epsilon
from sherwood.errors import SherwoodError, collected_warnings
from sherwood.generators.base import Generator
from sherwood.privacy.budget import Budget
from sherwood.privacy.ledger import Ledger
from sherwood.privacy.noise import SeededNoise
from sherwood.replication.loaders.mnist import DIGITS, SIDE
from sherwood.synthesis.recipe import Recipe

_ROWS = 10_000


def draw_digits(study: Study) -> list[dict[str, Any]]:
    """An audit keeps no models, so fit one more. A digit that is never generated has no image."""
    settings = study.settings
    (generator,), (scene,) = settings.generators.values(), study.scenes.values()
    recipe = Recipe(study.schema, cast(Generator, generator))
    codes, records = recipe.codec.encode(scene.train), []
    for number, epsilon in enumerate(settings.epsilons):
        noise = SeededNoise(np.random.SeedSequence([settings.seed, number]))
        try:
            with collected_warnings(quiet=True):
                ledger = Ledger(Budget(epsilon, settings.delta))
                model, _ = recipe.fit(codes, ledger, noise, epsilon=epsilon)
        except SherwoodError:
            # The audit's own fits fail in the same way, and are reported.
            continue
        rows = model.sample(_ROWS, noise.public)
        firsts = {digit: rows[rows[:, -1] == digit][:1, :-1] for digit in range(DIGITS)}
        images = {str(digit): _packed(row > 0) for digit, row in firsts.items() if len(row)}
        records.append({"epsilon": json_epsilon(epsilon), "images": images})
    return records


def unpacked(image: str) -> Mask:
    return np.unpackbits(np.frombuffer(base64.b64decode(image), np.uint8)).reshape(SIDE, SIDE) > 0


def _packed(pixels: Mask) -> str:
    return base64.b64encode(np.packbits(pixels).tobytes()).decode()
