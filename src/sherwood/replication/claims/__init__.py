"""The study's sixteen findings, and what counts as each one holding."""

from sherwood.replication.claims import scores, sizes

CLAIMS = sorted((*sizes.CLAIMS, *scores.CLAIMS), key=lambda claim: int(claim.name[1:]))
