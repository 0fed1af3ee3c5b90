"""Run one chapter with new parameters, to a notebook and a page of its own."""

import copy
import sys
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import nbformat

from .._files import write_atomically
from . import BookError, DataMode, parameters, standalone
from .blocks import PRACTICE_NOTICE
from .execution import ChapterError, execute_notebook
from .kernel import start_kernel
from .portable import make_portable_copy
from .project import Project, read_chapter, remove_solutions


def rerun(
    name: str,
    values: Mapping[str, Any],
    page: Path | None = None,
    *,
    project: Project | None = None,
    overwrite: bool = False,
    data: DataMode = "either",
    full: bool = False,
    student: bool = False,
) -> Path:
    """Run the chapter ``name`` with ``values`` for its parameters, and return the path of its HTML ``page``.

    The executed notebook goes beside the page, which by default gets a new name in ``_build/reruns``. The
    chapter runs in the working directory, and reads the book's cached fits without adding to them. If it needs
    published data that cannot be had, it runs on synthetic data, unless ``data`` is "real". ``student`` leaves out
    the exercises' solutions. A cell that fails raises ``ChapterError``, and nothing is written.
    """
    project = project or Project.find()
    source = project.find_chapter(name)
    notebook = read_chapter(source)
    changed = parameters.apply_overrides(notebook, values)
    if page is not None:
        page = page if page.suffix == ".html" else page.with_name(f"{page.name}.html")
        if (project.build / "html").resolve() in page.resolve().parents:
            raise BookError(
                f"--out must be outside the book's own site, {project.build / 'html'}, got {page}."
            )
        if not overwrite and (existing_path := _find_existing_output(page)):
            raise BookError(
                f"{existing_path} already exists. Choose another name, or add --force to replace it."
            )
        page.parent.mkdir(parents=True, exist_ok=True)
    if student:
        remove_solutions(notebook)

    settings = ", ".join(f"{key} = {value!r}" for key, value in changed.items())
    notices = [f"Rerun with {settings}."] if changed else []
    variables = {
        "COOPDDM_BOOK_CACHE": project.build / "cache",
        "COOPDDM_CHANGED": bool(changed),
        "COOPDDM_FULL": full,
    }

    def execute_chapter(practice: bool) -> Any:
        environment = variables | {"COOPDDM_PRACTICE": practice}
        with start_kernel(Path.cwd(), environment, preload=["coopddm_lib.page"]) as kernel:
            return execute_notebook(copy.deepcopy(notebook), source.stem, kernel, progress=True)

    practice = data == "simulated"
    try:
        executed = execute_chapter(practice)
    except ChapterError as error:
        if data != "either" or error.kind != "DataUnavailableError":
            raise
        print(f"{error.reason}\nRunning on simulated data instead.", file=sys.stderr)
        practice = True
        executed = execute_chapter(practice)

    executed = make_portable_copy(executed, project, outputs=True)
    html = standalone.render_page(executed, [PRACTICE_NOTICE] * practice + notices)
    if practice:
        executed.cells.insert(1, nbformat.v4.new_markdown_cell(f"**{PRACTICE_NOTICE}**"))
    page = page or _reserve_page_path(project.build / "reruns", source.stem)
    with (
        write_atomically(page) as temporary_page,
        write_atomically(page.with_suffix(".ipynb")) as temporary_notebook,
    ):
        temporary_page.write_text(html, "utf-8")
        nbformat.write(executed, temporary_notebook)
    return page


def _find_existing_output(page: Path) -> Path | None:
    return next((path for path in (page, page.with_suffix(".ipynb")) if path.exists()), None)


def _reserve_page_path(directory: Path, name: str) -> Path:
    """Atomically reserve the first unused ``name-N.html`` in ``directory``."""
    directory.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        page = directory / f"{name}-{number}.html"
        try:
            if not _find_existing_output(page):
                page.touch(exist_ok=False)
                break
        except FileExistsError:
            continue
    return page
