"""Copies of a chapter to use away from the site."""

import copy
import json
from typing import Any

import nbformat

from . import bibliography
from .project import Project


def make_portable_copy(notebook: Any, project: Project, *, outputs: bool) -> Any:
    """A copy of a chapter to use away from the site, ending with the references that it cites."""
    notebook = nbformat.NotebookNode(notebook, cells=[copy.copy(cell) for cell in notebook.cells])
    for cell in notebook.cells:
        if cell.cell_type == "code" and not outputs:
            cell.outputs, cell.execution_count = [], None
    cited = bibliography.render_cited_references(
        json.dumps(notebook), project.root / "book" / "references.bib"
    )
    if cited:
        notebook.cells.append(nbformat.v4.new_markdown_cell(cited, id="references"))
    return notebook
