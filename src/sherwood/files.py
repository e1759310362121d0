"""Write files whole or not at all, and never over an input."""

import errno
import itertools
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from sherwood.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
_LONGEST_NAME = 255


def check_outputs(outputs: Iterable[PathLike], inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, outputs that cannot be written or would replace other files.

    Inputs that are not paths (DataFrames, None) are passed over.
    """
    taken = [Path(path) for path in inputs if isinstance(path, str | os.PathLike)]
    for output in map(Path, outputs):
        with explaining_failure(output):
            if output.exists() and not output.is_file():
                raise InputError(f"{output} is not a plain file. Give a file's name.")
            if any(_same_file(output, other) for other in taken):
                raise InputError(
                    f"{output} is also an input or another output of this run. Choose another name."
                )
            tempfile.TemporaryFile(dir=output.parent).close()
        taken.append(output)


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes.

    A file that is replaced keeps its permissions, which also guard the scratch file.
    """
    final = Path(path).resolve()
    scratch = final.with_name(f".sherwood-{secrets.token_hex(6)}.partial")
    try:
        with explaining_failure(Path(path)):
            if replacing := final.exists():
                scratch.touch(final.stat().st_mode & 0o777 | 0o600, exist_ok=False)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if replacing:
                with suppress(OSError, AttributeError):  # Only a member may give a file a group.
                    os.chown(scratch, -1, final.stat().st_gid)
                shutil.copymode(final, scratch)
            scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def keep_copy(path: PathLike) -> Path:
    """Copy a file to a free name beside it, such as schema.1.json, and return that name."""
    names = (beside(path, f".{number}{Path(path).suffix}") for number in itertools.count(1))
    with explaining_failure(Path(path)):
        copy = next(name for name in names if not os.path.lexists(name))
        with atomic(copy) as scratch:
            scratch.touch(0o600)
            shutil.copy2(path, scratch)
    return copy


def beside(path: PathLike, ending: str) -> Path:
    """Swap a file's extension for an ending, shortening its name if it would not fit."""
    stem = os.fsencode(Path(path).stem)[: _LONGEST_NAME - len(os.fsencode(ending))]
    return Path(path).with_name(stem.decode(errors="ignore") + ending)


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and os.path.exists(other):  # noqa: PTH110  (An input's name may be too long.)
        return one.samefile(other)
    return one.resolve() == other.resolve()


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = "Check that its folder exists, is writable and has room."
        if error.errno == errno.ENAMETOOLONG:
            advice = "Choose a shorter name."
        raise InputError(f"Cannot write {path}: {error.strerror or error}. {advice}") from error
