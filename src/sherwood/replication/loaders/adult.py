"""Adult, with its publisher's split."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from sherwood.audit.prepare import RealRows
from sherwood.errors import warn
from sherwood.intake import load_tables
from sherwood.replication.loaders.common import Data, Reader, locate
from sherwood.schema.columns import Numeric
from sherwood.schema.schema import Schema

BUNDLED = Path(__file__).resolve().parents[2] / "data" / "adult"
_KNOWN_COMMENT = "|1x3 Cross validator"
_AGE_BANDS = (30.0, 40.0, 50.0, 60.0)


def find(folder: Path | None) -> Reader:
    try:
        train = locate(folder, "adult.data")
    except FileNotFoundError:
        return find(BUNDLED)
    return partial(_read, train, locate(folder, "adult.test"))


def _read(*paths: Path) -> Data:
    loaded = load_tables(paths, schema=Schema.load(BUNDLED / "schema.json"))
    train, test = loaded.tables
    for table in loaded.tables:
        for note in table.notes:
            if _KNOWN_COMMENT not in note:
                warn(f"{table.name}: {note}")
    fields = tuple(
        replace(field, bands=_AGE_BANDS)
        if isinstance(field, Numeric) and field.name == "age"
        else field
        for field in loaded.schema.fields
    )
    return Data(
        replace(loaded.schema, fields=fields), RealRows(train=train.values, test=test.values)
    )
