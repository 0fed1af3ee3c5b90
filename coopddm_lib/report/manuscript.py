"""Write a report's files: data as CSV, figures as SVG and PDF, and tables as LaTeX and CSV."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..io.export import write_csv
from .filenames import FILE_CONTENTS
from .latex import escape_latex, render_latex_table
from .rendering import FigureRenderer
from .sections import Figure, Section, Table


def list_files(sections: Sequence[Section]) -> pd.DataFrame:
    """List what ``save_sections`` writes.

    Parameters
    ----------
    sections : sequence of Section
        The sections of a report.

    Returns
    -------
    pandas.DataFrame
        The columns ``File`` and ``Holds``.
    """
    rows = [(name, FILE_CONTENTS[name]) for section in sections for name in section.files]
    items = [item for section in sections for item in section.items]
    for kind, directory, formats in (Figure, "figures/", "SVG and PDF"), (Table, "tables/", "LaTeX and CSV"):
        rows.append(
            (directory, f"As {formats}: {', '.join(item.name for item in items if isinstance(item, kind))}")
        )
    return pd.DataFrame(rows, columns=["File", "Holds"])


def save_sections(
    sections: Sequence[Section], directory: str | Path, renderer: FigureRenderer | None = None
) -> None:
    """Write the files, figures and tables of a report. Files of the same names are replaced.

    Parameters
    ----------
    sections : sequence of Section
        The sections of a report.
    directory : str or pathlib.Path
        The output directory, which is created if necessary.
    renderer : FigureRenderer, optional
        A renderer to which sections were submitted earlier. Its worker process is stopped.
    """
    renderer = renderer or FigureRenderer()
    figure_directory, table_directory = Path(directory, "figures"), Path(directory, "tables")
    figure_directory.mkdir(parents=True, exist_ok=True)
    table_directory.mkdir(exist_ok=True)
    for section in sections:
        for name, content in section.files.items():
            if isinstance(content, pd.DataFrame):
                write_csv(content, Path(directory, name))
            elif isinstance(content, str):
                Path(directory, name).write_text(
                    "\n".join(map(escape_latex, content.split("\n"))) + "\n", "utf-8"
                )
            else:
                content.save(Path(directory, name))
        for item in section.items:
            if isinstance(item, Table):
                (table_directory / f"{item.name}.tex").write_text(render_latex_table(item), "utf-8")
                write_csv(item.frame, table_directory / f"{item.name}.csv")
    renderer.stop_worker()
    for figure in (figure for section in sections for figure in section.figures):
        svg, pdf = renderer.render_figure(figure)
        (figure_directory / f"{figure.name}.svg").write_text(svg, "utf-8")
        (figure_directory / f"{figure.name}.pdf").write_bytes(pdf)
