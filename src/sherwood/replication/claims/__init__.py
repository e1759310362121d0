"""The study's sixteen findings, and what counts as each one holding."""

from collections.abc import Sequence
from dataclasses import replace

from sherwood.replication.cells import Cell
from sherwood.replication.claims import scores, sizes
from sherwood.replication.claims.verdicts import Finding, weigh
from sherwood.replication.grid import OUR_PATE_GAN, PATE_GAN

CLAIMS = sorted((*sizes.CLAIMS, *scores.CLAIMS), key=lambda claim: int(claim.name[1:]))


def findings(cells: Sequence[Cell]) -> dict[str, list[Finding]]:
    """Weigh every claim once for each PATE-GAN that was run, the published one first."""
    both = (PATE_GAN, OUR_PATE_GAN)
    found = {}
    for name in [each for each in both if any(cell.source == each for cell in cells)] or both[:1]:
        own = [cell for cell in cells if cell.source not in both]
        own += [replace(cell, source=PATE_GAN) for cell in cells if cell.source == name]
        found[name] = [weigh(claim, own) for claim in CLAIMS]
    return found
