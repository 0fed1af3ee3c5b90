"""An executed chapter as one HTML file that needs no other file and no network."""

import re
from collections.abc import Sequence
from functools import cache
from html import escape, unescape
from itertools import groupby
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from . import assets
from .blocks import Block, iter_blocks, render_figure
from .project import get_title

_MATHJAX = "MathJax = {options: {ignoreHtmlClass: 'page', processHtmlClass: 'math', enableMenu: false}};"


def render_page(notebook: Any, notices: Sequence[str] = ()) -> str:
    """The page, with the plain-text ``notices`` above it."""
    body = "".join(f'<p class="notice">{escape(notice)}</p>' for notice in notices)
    for role, group in groupby(iter_blocks(notebook), lambda block: block.role):
        content = "\n".join(_render_block(block) for block in group)
        if role == "solution":
            content = f'<details class="solution"><summary>Solution</summary>{content}</details>'
        body += content
    scripts = [assets.read_static_file("layout.js")]
    scripts += [assets.build_chart_script()] if '<div class="chart"' in body else []
    scripts += [_MATHJAX, assets.read_math_script()] if 'class="math' in body else []
    light, dark = (
        HtmlFormatter(style=name).get_style_defs(".highlight") for name in ("xcode", "github-dark")
    )
    style = f"@media (prefers-color-scheme: light) {{{light}}} @media (prefers-color-scheme: dark) {{{dark}}}"
    style += assets.read_static_file("standalone.css") + assets.read_static_file("blocks.css")
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8"><link rel="icon" href="data:,">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(unescape(get_title(notebook)))}</title><style>{style}</style></head>"
        f'<body><main class="page">{body}</main>'
        + "".join(f"<script>{re.sub(r'<(?=/script|!--)', r'\\x3c', script)}</script>" for script in scripts)
        + "</body></html>\n"
    )


@cache
def _build_parser(*, allow_html: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": allow_html}).enable("table").use(anchors_plugin, max_level=3)
    return parser.use(dollarmath_plugin, double_inline=True, renderer=_render_tex)


def _render_markdown(text: str, *, computed: bool) -> str:
    """Computed text can hold a user's ids and labels, so any HTML in it stays text."""
    parser = _build_parser(allow_html=not computed)
    html = re.sub(
        r"(?s)<table>.*?</table>", r'<div class="scroll-container">\g<0></div>', parser.render(text)
    )
    # The rest of the book is not in this file, so links to it keep only their text.
    return re.sub(r'(?s)<a href="(?!https?:|mailto:|#)[^"]*">(.*?)</a>', r"\1", html)


def _render_tex(source: str, options: dict[str, Any]) -> str:
    return (r"\[%s\]" if options["display_mode"] else r"\(%s\)") % escape(source)


def _render_block(block: Block) -> str:
    match block.kind:
        case "prose":
            return _render_markdown(block.text, computed=bool(block.metadata))
        case "code":
            code = highlight(block.text, PythonLexer(), HtmlFormatter())
            return (
                f'<details class="code"><summary>Show code</summary>{code}</details>'
                if block.folded
                else code
            )
        case "figure" | "table":
            return render_figure(block, _render_markdown(block.metadata.get("caption", ""), computed=True))
        case "claim":
            return block.text
    data = block.metadata.get("data", {"text/plain": block.metadata.get("text", "")})
    if "text/html" in data:
        return f'<div class="scroll-container">{data["text/html"]}</div>'
    if "image/png" in data:
        return f'<img alt="Output of the code above" src="data:image/png;base64,{data["image/png"]}">'
    return f"<pre>{escape(data.get('text/plain', ''))}</pre>"
