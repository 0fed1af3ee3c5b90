"""Text and tables as LaTeX."""

from .formatting import blank_control_characters
from .sections import Table

_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After the \\ that ends a row, LaTeX reads [ and * as arguments. The braces also prevent ligatures.
    | {character: f"{{{character}}}" for character in "[]*-"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "−": "$-$",
        "×": r"$\times$",
        "·": r"$\cdot$",
        "≥": r"$\geq$",
    }
)


def escape_latex(text: object) -> str:
    """Return ``text`` on one line, with every character that LaTeX would interpret escaped."""
    return blank_control_characters(str(text)).translate(_LATEX_ESCAPES)


def render_latex_table(table: Table) -> str:
    """Return ``table`` as a floating LaTeX table, which needs the booktabs package."""
    header, *rows = (
        " & ".join(map(escape_latex, cells)) + r" \\"
        for cells in [table.frame.columns, *table.frame.to_numpy()]
    )
    alignments = "".join(
        "r" if index and column.astype(str).str.match(r"[−–\d]").all() else "l"
        for index, (_, column) in enumerate(table.frame.items())
    )
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escape_latex(table.caption)}}}",
        rf"\label{{tab:{table.name}}}",
        rf"\begin{{tabular}}{{{alignments}}}",
        *[r"\toprule", header, r"\midrule", *rows, r"\bottomrule"],
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
