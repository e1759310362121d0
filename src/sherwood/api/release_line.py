"""The arguments with which `sherwood synth` would make the release that an audit tried."""

from pathlib import Path

from sherwood.api.arguments import is_path
from sherwood.audit.judge import ReleaseHint
from sherwood.audit.settings import AuditSettings
from sherwood.audit.store import SCHEMA
from sherwood.privacy.budget import DEFAULT_DELTA
from sherwood.synthesis.recipe import join_columns
from sherwood.tables.options import ReadOptions


def release_hint(
    data: object,
    schema_file: object,
    folder: Path | None,
    person: str | None,
    reading: ReadOptions,
    settings: AuditSettings,
) -> ReleaseHint:
    """Without a `schema_file`, point to the draft in the audit's folder.

    The line never holds --schema-is-public: only someone who has read the draft can say that.
    """
    arguments = [str(data) if is_path(data) else "DATA"]
    if is_path(schema_file):
        arguments += ["--schema", str(schema_file)]
    elif not settings.discover:
        arguments += ["--schema", str((folder or Path()) / SCHEMA)]
    for name, value in vars(reading).items():
        if name == "header" and value is not None:
            arguments.append("--header" if value else "--no-header")
        elif value is not None:
            arguments += [f"--{name.replace('_', '-')}", str(value)]
    if person is not None:
        arguments += ["--person", person]
    if settings.rows_per_person > 1:
        arguments += ["--rows-per-person", str(settings.rows_per_person)]
    if settings.delta != DEFAULT_DELTA:
        arguments += ["--delta", f"{settings.delta:g}"]
    protect = ["--target", settings.target]
    for columns in settings.protect:
        protect += ["--protect", join_columns(columns)]
    return ReleaseHint(arguments=tuple(arguments), protect_arguments=tuple(protect))
