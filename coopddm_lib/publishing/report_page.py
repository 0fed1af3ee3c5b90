"""Execute the chapter "Your own experiment" as a report: the user's title, the findings first, and no teaching."""

import copy
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from threading import Thread
from typing import Any

import nbformat

from . import parameters, standalone
from .blocks import escape_markdown
from .execution import execute_notebook
from .kernel import Kernel
from .portable import make_portable_copy
from .project import Project, get_tags, read_chapter

CHAPTER_NAME = "own_experiment"
_TEACHING_TAGS = {"exercise", "solution", "book-only"}


def write_report_page(
    title: str,
    values: Mapping[str, Any],
    kernel: Kernel,
    staging_directory: Path,
    *,
    has_treatment: bool,
    prefetch_thread: Thread | None,
) -> None:
    """Run the chapter in ``kernel`` with the parameter ``values``. Write its outputs to ``staging_directory``.

    Any ``prefetch_thread`` runs at the same time as the chapter.
    """
    project = Project.find()
    notebook = read_chapter(project.find_chapter(CHAPTER_NAME))
    excluded_tags = _TEACHING_TAGS | (set() if has_treatment else {"treatment-only"})
    notebook.cells = [cell for cell in notebook.cells if not excluded_tags & set(get_tags(cell))]
    notebook.cells[0].source = f"# {escape_markdown(title)}"
    reusable = copy.deepcopy(notebook)
    parameters.apply_overrides(reusable, {**values, "save_to": "."})
    parameters.apply_overrides(notebook, {**values, "save_to": str(staging_directory)})
    if prefetch_thread:
        import_module("papermill")  # first, so that two threads never import the same packages at once
        prefetch_thread.start()
    executed = execute_notebook(notebook, "report", kernel, progress=True)
    for cell, reusable_cell in zip(executed.cells, reusable.cells, strict=True):
        cell.source = reusable_cell.source
    executed = make_portable_copy(executed, project, outputs=True)
    nbformat.write(executed, staging_directory / "report.ipynb")

    # The notebook keeps the order of execution, so that it can run again. The page is for reading, and has no code.
    heading, *cells = executed.cells
    executed.cells = [heading, *sorted(cells, key=lambda cell: "findings" not in get_tags(cell))]
    for cell in executed.cells:
        cell.metadata["tags"] = [*get_tags(cell), "remove-input"]
    (staging_directory / "report.html").write_text(standalone.render_page(executed), "utf-8")
