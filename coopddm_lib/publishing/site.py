"""Run Jupyter Book, and replace the previous site with the result."""

import json
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import nbformat

from . import BookError, distribution
from .ledger import Claim
from .portable import make_portable_copy
from .project import Project, find_installed_sources
from .site_sources import collect_sources

_JUPYTER_BOOK = (
    "import coopddm_lib.publishing as publishing; publishing.reduce_process_overhead();"
    "import jupyter_book.cli.main as cli, sphinx.util.console as console; console.nocolor(); cli.main()"
)


def publish_site(
    project: Project,
    notebooks: Mapping[str, Any],
    claims: list[Claim],
    target: Path,
    *,
    practice: bool,
    strict: bool,
    student: bool,
) -> None:
    """Build the executed ``notebooks`` into a site at ``target``, which changes only if the build succeeds.

    ``strict`` makes warnings errors. Previews disable it, because they link to chapters that they omit.
    The ``student`` edition's archives have no solutions, and it does not link to the repository, which has.
    """
    work_directory = project.build / "sphinx" / target.name
    download_directory = work_directory.with_name(f"{target.name}-downloads")
    shutil.rmtree(download_directory, ignore_errors=True)
    wheel, source_archive = distribution.build_archives(project, download_directory, student=student)
    software = {
        "wheel": wheel.name,
        "source_archive": source_archive.name,
        "repository_url": None if student else distribution.find_repository_url(project),
        "python_version": (find_installed_sources() / ".python-version").read_text().strip(),
    }
    _sync_sources(collect_sources(project, notebooks, claims, practice, software), work_directory)
    # Sphinx repeats no warning about a page that it skips, so it may only skip pages after a clean build.
    success_marker = work_directory / "clean"
    if not success_marker.exists():
        shutil.rmtree(work_directory / "_build", ignore_errors=True)
    success_marker.unlink(missing_ok=True)
    strictness = ["--warningiserror", "--keep-going"] if strict else []
    command = [
        sys.executable,
        "-c",
        _JUPYTER_BOOK,
        "build",
        "source",
        "--path-output",
        ".",
        "--quiet",
        *strictness,
    ]
    result = subprocess.run(
        command, cwd=work_directory, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    diagnostics = result.stderr.partition("Traceback (most recent call last)")[0] or result.stderr
    diagnostics = diagnostics.replace(f"{work_directory / 'source'}/", "").strip()
    if result.returncode:
        raise BookError(f"{diagnostics}\n\nSphinx could not build the site. {target} is as it was.")
    if diagnostics:
        print(diagnostics, file=sys.stderr)
    else:
        success_marker.touch()

    new_site, old_site = work_directory / "new", work_directory / "old"
    for leftover in (new_site, old_site):
        shutil.rmtree(leftover, ignore_errors=True)
    shutil.copytree(work_directory / "_build" / "html", new_site)
    download_directory.rename(new_site / "downloads")
    (new_site / "results.json").write_text(json.dumps([asdict(claim) for claim in claims], indent=1) + "\n")
    (new_site / "_sources").mkdir(exist_ok=True)
    requirements = nbformat.v4.new_markdown_cell(_describe_requirements(software), id="requirements")
    for name, notebook in notebooks.items():
        download = make_portable_copy(notebook, project, outputs=False)
        download.cells.insert(1, requirements)
        (new_site / "_sources" / f"{name}.ipynb").write_text(nbformat.v4.writes(download), "utf-8")
    if target.exists():
        target.rename(old_site)
    new_site.rename(target)
    shutil.rmtree(old_site, ignore_errors=True)


def _describe_requirements(software: Mapping[str, Any]) -> str:
    """Return the Markdown note that tells the reader of a downloaded notebook what to install."""
    note = (
        f"> **To run this notebook** you need Python {software['python_version']} and the `coopddm` package. "
        'Download the package from the page "Get started" of the site that this notebook came from, then run '
        f"`pip install {software['wheel']} jupyterlab`."
    )
    return note + (
        f" The sources are at <{software['repository_url']}>." if software["repository_url"] else ""
    )


def _sync_sources(files: Mapping[str, bytes], work_directory: Path) -> None:
    """Write the changed ``files``, for an incremental build. New pages or settings force a full rebuild."""
    source = work_directory / "source"
    present = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    changed = {name for name in files if name not in present or (source / name).read_bytes() != files[name]}
    if present != set(files) or any(not name.endswith((".md", ".ipynb")) for name in changed):
        shutil.rmtree(work_directory, ignore_errors=True)
        changed = set(files)
    for name in changed:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(files[name])
