"""What the loaders share."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

import duckdb
import numpy as np
import pandas as pd

from sherwood.audit.prepare import RealRows
from sherwood.errors import InputError, SherwoodError
from sherwood.schema.columns import Categorical
from sherwood.schema.schema import Schema

SEED = 0
"""A data set is the same whatever the seed of the runs."""

_DAMAGE = (OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile, duckdb.Error)


class Data(NamedTuple):
    schema: Schema
    rows: RealRows


Reader: TypeAlias = Callable[[], Data]


def nearby(folder: Path | None) -> list[Path]:
    """List the files in the folder, and then those in the folders just inside it."""
    paths = [] if folder is None else [*sorted(folder.glob("*")), *sorted(folder.glob("*/*"))]
    return [path for path in paths if path.is_file()]


def locate(folder: Path | None, *names: str) -> Path:
    """Find a file under any of its names, gzipped or not."""
    wanted = {name.lower() for name in names}
    for path in nearby(folder):
        if path.name.lower().removesuffix(".gz") in wanted:
            return path
    raise FileNotFoundError(names[0])


@contextmanager
def reading(file: object) -> Iterator[None]:
    try:
        yield
    except SherwoodError:
        raise
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"Cannot read {file}: {cause}. Check that it is the publisher's file, and whole."
        ) from error


def categorical(frame: pd.DataFrame) -> Data:
    """Take every column's values, in order, as its categories."""
    columns, values = [], np.empty(frame.shape, order="F")
    for position, name in enumerate(frame):
        codes, categories = pd.factorize(frame[name], sort=True)
        values[:, position] = np.where(codes < 0, np.nan, codes)
        missing = ("",) if (codes < 0).any() else ()
        columns.append(
            Categorical(name=str(name), categories=tuple(map(str, categories)), missing=missing)
        )
    return Data(Schema(tuple(columns), read_from_rows=True), RealRows(train=values))
