"""One generated image of each digit, for each epsilon."""

import base64
from typing import Any

import numpy as np

from sherwood.arrays import Mask
from sherwood.audit.prepare import Audit
from sherwood.audit.run.worker import fitted
from sherwood.audit.sources import Run
from sherwood.audit.summary.plain import to_plain
from sherwood.errors import SherwoodError, collected_warnings
from sherwood.replication.loaders.mnist import DIGITS, SIDE

_ROWS = 10_000


def draw_digits(audit: Audit) -> list[dict[str, Any]]:
    """An audit keeps no models, so fit its first again. A digit never generated has no image."""
    (imbalance,), records = audit.splits, []
    for epsilon in audit.settings.epsilons:
        try:
            with collected_warnings(quiet=True):
                released = fitted(audit, Run(audit.sources[-1], epsilon, imbalance, 0))
        except SherwoodError:
            # The audit's own fits fail in the same way, and are reported.
            continue
        rows = released.model.sample(_ROWS, np.random.default_rng(audit.settings.seed))
        firsts = {digit: rows[rows[:, -1] == digit][:1, :-1] for digit in range(DIGITS)}
        images = {str(digit): _packed(row > 0) for digit, row in firsts.items() if len(row)}
        records.append({"epsilon": to_plain(epsilon), "images": images})
    return records


def unpacked(image: str) -> Mask:
    return np.unpackbits(np.frombuffer(base64.b64decode(image), np.uint8)).reshape(SIDE, SIDE) > 0


def _packed(pixels: Mask) -> str:
    return base64.b64encode(np.packbits(pixels).tobytes()).decode()
