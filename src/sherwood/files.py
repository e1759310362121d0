"""Write files whole or not at all, and never over an input."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from sherwood.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, outputs that cannot be written or would replace other files.

    Inputs that are not paths (DataFrames, None) are passed over.
    """
    taken = [Path(path) for path in inputs if isinstance(path, str | os.PathLike)]
    for output in map(Path, outputs):
        if any(_same_file(output, other) for other in taken):
            raise InputError(
                f"{output} is also an input or another output of this run. Choose another name."
            )
        if output.exists() and not output.is_file():
            raise InputError(f"{output} is not a plain file. Give a file's name.")
        with explaining_failure(output):
            tempfile.TemporaryFile(dir=output.parent).close()
        taken.append(output)


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes."""
    final = Path(path).resolve()
    scratch = final.with_name(f".sherwood-{secrets.token_hex(6)}.partial")
    try:
        with explaining_failure(Path(path)):
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. "
            "Check that its folder exists, is writable and has room."
        ) from error
