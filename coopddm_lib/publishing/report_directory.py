"""The output directory of a report. A manifest of checksums tells the command's files from the user's."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..report.filenames import FILE_CONTENTS
from . import BookError

MANIFEST_NAME = ".coopddm-manifest.json"
STAGING_NAME = ".coopddm-staging"
SUBDIRECTORIES = ("figures", "tables")


@contextmanager
def stage_outputs(
    directory: Path, inputs: Sequence[Path], *, force: bool, settings_file: Path | None = None
) -> Iterator[Path]:
    """Yield an empty directory whose files replace the report in ``directory`` if the block succeeds.

    Only unchanged files of an earlier report are replaced or removed, and only with ``force``. The exception is that
    report's own settings file, which may be edited if it is the ``settings_file`` of this run.
    """
    if directory.exists() and not directory.is_dir():
        raise BookError(f"{directory} is a file. Give a directory with --out.")
    _validate_targets(directory, [*FILE_CONTENTS, *_read_manifest(directory)], inputs, force, settings_file)
    staging = directory / STAGING_NAME
    with ExitStack() as stack:
        for created in reversed([path for path in (directory, *directory.parents) if not path.exists()]):
            stack.callback(_remove_if_empty, created)
        try:
            staging.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(staging / "lock", timeout=0))
        except Timeout:
            raise BookError(
                f"Another analysis is writing to {directory}. Wait, or choose another --out."
            ) from None
        except OSError as error:
            raise BookError(f"Cannot write to {directory}: {error.strerror}. Choose another --out.") from None
        stack.callback(shutil.rmtree, staging, ignore_errors=True)
        outputs = staging / "outputs"
        shutil.rmtree(outputs, ignore_errors=True)  # The lock was free, so a killed run left it.
        outputs.mkdir()
        yield outputs

        files = (path for path in sorted(outputs.rglob("*")) if path.is_file())
        checksums = {path.relative_to(outputs).as_posix(): _compute_checksum(path) for path in files}
        earlier = _read_manifest(directory)
        _validate_targets(directory, [*checksums, *earlier], inputs, force, settings_file)
        # While files move, the manifest has the checksums of both reports, so that --force can recover from a kill.
        manifest = {name: [checksum] for name, checksum in checksums.items()}
        _write_manifest(
            staging, {name: earlier.get(name, []) + manifest.get(name, []) for name in earlier | manifest}
        )
        for name in checksums:
            (directory / name).parent.mkdir(exist_ok=True)
            shutil.move(outputs / name, directory / name)
        for name in earlier.keys() - checksums:
            (directory / name).unlink(missing_ok=True)
        _write_manifest(staging, manifest)


def _validate_targets(
    directory: Path, names: Iterable[str], inputs: Sequence[Path], force: bool, settings_file: Path | None
) -> None:
    """Raise ``BookError`` unless each of ``names`` is absent from ``directory`` or may be replaced."""
    manifest = _read_manifest(directory)
    existing = [name for name in dict.fromkeys(names) if (directory / name).exists(follow_symlinks=False)]
    for name in existing:
        if any(_is_same_file(path, directory / name) for path in inputs):
            raise BookError(f"The results would replace your data, {directory / name}. Choose another --out.")
    unrecognized = [name for name in SUBDIRECTORIES if (directory / name).is_file()] + [
        name
        for name in existing
        if not (name in manifest and settings_file and _is_same_file(settings_file, directory / name))
        and not (
            (directory / name).is_file() and _compute_checksum(directory / name) in manifest.get(name, [])
        )
    ]
    if unrecognized:
        raise BookError(
            f"{directory} already has {', '.join(unrecognized)}, which analyse did not write or which has changed "
            "since. Even --force keeps such a file: move it, or choose another --out."
        )
    if existing and not force:
        raise BookError(f"{directory / existing[0]} already exists. Choose another --out, or add --force.")


def _is_same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


def _read_manifest(directory: Path) -> dict[str, list[str]]:
    """Return the checksums of each file that an earlier report wrote. An unreadable manifest has none."""
    try:
        entries = json.loads((directory / MANIFEST_NAME).read_bytes()).items()
    except OSError, ValueError, AttributeError:
        return {}
    return {
        name: checksums
        for name, checksums in entries
        if isinstance(checksums, list) and (name in FILE_CONTENTS or str(Path(name).parent) in SUBDIRECTORIES)
    }


def _write_manifest(staging: Path, manifest: dict[str, list[str]]) -> None:
    (staging / MANIFEST_NAME).write_text(json.dumps(manifest, indent=1), "utf-8")
    (staging / MANIFEST_NAME).replace(staging.parent / MANIFEST_NAME)


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _remove_if_empty(directory: Path) -> None:
    with suppress(OSError):
        directory.rmdir()
