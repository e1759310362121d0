"""A report's figures as image files."""

from collections.abc import Iterable
from pathlib import Path

import vl_convert

from sherwood.errors import unknown
from sherwood.files import PathLike, atomic, explaining_failure
from sherwood.report.figures import Figure

FORMATS = ("svg", "png")


def save_figures(figures: Iterable[Figure], folder: PathLike, image_format: str) -> list[Path]:
    if image_format not in FORMATS:
        raise unknown("image format", image_format, FORMATS)
    folder = Path(folder)
    with explaining_failure(folder):
        folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for figure in figures:
        spec = figure.spec | figure.heading
        if image_format == "svg":
            image = vl_convert.vegalite_to_svg(spec).encode()
        else:
            image = vl_convert.vegalite_to_png(spec, scale=2)
        paths.append(folder / f"{figure.name}.{image_format}")
        with atomic(paths[-1]) as scratch:
            scratch.write_bytes(image)
    return paths
