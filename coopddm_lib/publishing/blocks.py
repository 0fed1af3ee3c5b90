"""An executed chapter as a flat list of blocks, which the site and the stand-alone page both lay out."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from typing import Any, Literal

from .ledger import Claim
from .project import get_tags

PRACTICE_NOTICE = (
    "Practice edition: the data here are simulated, so no number is a finding and no claim has a verdict."
)


@dataclass
class Block:
    """Prose, code, a figure, a table, a claim, or what a cell printed."""

    kind: Literal["prose", "code", "figure", "table", "claim", "output"]
    text: str = ""  # Markdown for prose, Python for code, HTML for a table or a claim
    role: str = ""  # "exercise", "solution" or neither
    folded: bool = False
    metadata: dict[str, Any] = field(default_factory=dict)  # from cd.page, or the raw notebook output
    spec: dict[str, Any] = field(default_factory=dict)  # a figure's Vega-Lite specification


def iter_blocks(notebook: Any) -> Iterator[Block]:
    """The blocks of an executed notebook, in order."""
    for cell in notebook.cells:
        role = next((tag for tag in get_tags(cell) if tag in ("exercise", "solution")), "")
        if "remove-cell" in get_tags(cell) or not cell.source.strip():
            continue
        if cell.cell_type != "code":
            yield Block("prose", cell.source, role)
            continue
        if "remove-input" not in get_tags(cell):
            yield from _split_code_cell(cell.source, role, folded="hide-input" in get_tags(cell))
        for output in [] if "remove-output" in get_tags(cell) else cell.outputs:
            data, metadata = output.get("data", {}), output.get("metadata", {}).get("coopddm", {})
            specs = [spec for mime, spec in data.items() if "vegalite" in mime]
            if specs:
                yield Block("figure", role=role, metadata=metadata, spec=specs[0])
            elif not metadata:
                yield Block("output", role=role, metadata=output)
            elif metadata["kind"] != "caption":
                yield Block(
                    metadata["kind"],
                    data.get("text/markdown", data.get("text/html")),
                    role,
                    metadata=metadata,
                )


def collect_claims(notebook: Any, chapter: str) -> list[Claim]:
    """What an executed chapter entered in the ledger."""
    records = [block.metadata["claim"] for block in iter_blocks(notebook) if block.kind == "claim"]
    return [Claim(**claim | {"chapter": chapter}) for claim in records]


def escape_markdown(text: str) -> str:
    """Return ``text`` on one line, with its punctuation replaced by character references."""
    return re.sub(r"[^\w ,]|_", lambda match: f"&#{ord(match[0])};", " ".join(text.split()))


def render_figure(block: Block, caption: str) -> str:
    """A figure or table around its ``caption``. The blank lines let a Markdown parser into the caption."""
    if block.kind == "table":
        body = f'<div class="scroll-container" tabindex="0">{" ".join(block.text.split())}</div>'
    else:
        body = _serialize_chart(block.spec)
    return f'<figure class="book-{block.kind}">{body}<figcaption>\n\n{caption}\n\n</figcaption></figure>'


def _split_code_cell(source: str, role: str, *, folded: bool) -> Iterator[Block]:
    """A cell's code. The calls that end it only to write prose are left out, or folded if they make claims."""
    lines, calls = source.splitlines(), set()
    end_index = len(lines)
    with suppress(SyntaxError):  # IPython's magics
        for node in [] if folded or role else reversed(ast.parse(source).body):
            call = ast.unparse(node).partition("(")[0]
            if call not in ("cd.page.say", "cd.page.claim") or node.col_offset:
                break
            end_index = node.lineno - 1
            calls.add(call)
    if visible_code := "\n".join(lines[:end_index]).strip():
        yield Block("code", visible_code, role, folded)
    if "cd.page.claim" in calls:
        yield Block("code", "\n".join(lines[end_index:]), role, folded=True)


def _serialize_chart(spec: dict[str, Any]) -> str:
    """A chart as inert JSON for charts.js to draw. Its data go by column, which is a third of the size."""
    columns = {
        name: {key: [_round_float(row.get(key)) for row in rows] for key in rows[0]}
        for name, rows in spec.get("datasets", {}).items()
        if isinstance(rows, list)
        and rows
        and all(isinstance(r, dict) and r.keys() == rows[0].keys() for r in rows)
        if rows[0]
    }
    row_datasets = {name: rows for name, rows in spec.get("datasets", {}).items() if name not in columns}
    packed = {
        "spec": {key: spec[key] for key in spec if key != "$schema"} | {"datasets": row_datasets},
        "columns": columns,
    }
    text = json.dumps(packed, separators=(",", ":")).replace("<", "\\u003c")
    label = escape(" ".join(spec.get("description", "").split()))
    return f'<div class="chart" data-alt="{label}"><script type="application/json">{text}</script></div>'


def _round_float(value: Any) -> Any:
    return float(f"{value:.6g}") if isinstance(value, float) and abs(value) < 1e5 else value
