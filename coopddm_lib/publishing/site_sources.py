"""The files that Jupyter Book reads: pages, settings, the table of contents and scripts."""

from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2
import yaml

from . import assets, bibliography
from .blocks import PRACTICE_NOTICE
from .ledger import Claim
from .pages import render_chapter_page, render_front_page, rewrite_links
from .project import PARTS, Project
from .reference import REFERENCE_PAGE, render_reference_pages

_GET_STARTED_PAGE = "get-started"
# Other pages follow these, in alphabetical order.
_PAGE_ORDER = [
    "teaching",
    "glossary",
    "notation",
    "conventions",
    "manual/commands",
    "manual/data",
    "manual/report",
    "manual/classroom",
    "manual/api",
    "manual/treatments",
    "manual/forecasts",
    "manual/planning",
    "manual/power",
    "manual/networks",
    REFERENCE_PAGE,
]


def collect_sources(
    project: Project,
    notebooks: Mapping[str, Any],
    claims: list[Claim],
    practice: bool,
    software: Mapping[str, Any],
) -> dict[str, bytes]:
    """Every file that Jupyter Book reads, by its path."""
    book = project.root / "book"
    paths = {path.relative_to(book).as_posix(): path for path in sorted(book.rglob("*")) if path.is_file()}
    paths = {name: path for name, path in paths.items() if "/." not in f"/{name}"}
    pages = {name: path.read_text("utf-8") for name, path in paths.items() if name.endswith(".md")}
    pages["index.md"] = render_front_page(pages, notebooks, claims, practice)
    if template := pages.get(f"{_GET_STARTED_PAGE}.md"):
        pages[f"{_GET_STARTED_PAGE}.md"] = jinja2.Template(
            template, undefined=jinja2.StrictUndefined, trim_blocks=True
        ).render(software)
    entries = bibliography.format_references(book / "references.bib").items()
    pages["bibliography.md"] += "".join(
        f"\n(cite-{key})=\n:::{{div}}\n<p>{text}</p>\n:::\n" for key, text in entries
    )
    texts = {
        name: rewrite_links(text, (Path("book") / name).parent.as_posix()) for name, text in pages.items()
    }
    texts |= {f"{name}.ipynb": render_chapter_page(name, notebook) for name, notebook in notebooks.items()}

    if f"{REFERENCE_PAGE}.md" in pages:
        texts |= {f"{name}.rst": text for name, text in render_reference_pages().items()}

    config = yaml.safe_load((project.root / "_config.yml").read_bytes())
    if practice:
        config.setdefault("html", {})["announcement"] = PRACTICE_NOTICE
    texts["_config.yml"] = yaml.safe_dump(config)
    texts["_toc.yml"] = yaml.safe_dump(
        _build_toc(list(notebooks), [name.removesuffix(".md") for name in pages])
    )
    for name in ("_static/blocks.css", "_scripts/layout.js", "_scripts/search.js"):
        texts[name] = assets.read_static_file(Path(name).name)
    texts["_scripts/charts.js"] = assets.build_chart_script()
    texts["_scripts/mathjax.js"] = assets.read_math_script()
    binary_files = {name: path.read_bytes() for name, path in paths.items() if name not in pages}
    return binary_files | {name: text.encode() for name, text in texts.items()}


def _build_toc(chapters: list[str], pages: list[str]) -> dict[str, Any]:
    parts: list[dict[str, Any]] = (
        [{"chapters": [{"file": _GET_STARTED_PAGE}]}] if _GET_STARTED_PAGE in pages else []
    )
    other_pages = set(pages) - {"index", _GET_STARTED_PAGE, *_PAGE_ORDER}
    pages = [page for page in _PAGE_ORDER if page in pages] + sorted(other_pages)
    parts += [
        {
            "caption": PARTS.get(digit, "More chapters"),
            "numbered": 1,
            "chapters": [{"file": n} for n in names],
        }
        for digit, names in groupby(chapters, lambda name: name[0])
    ]
    sections = {REFERENCE_PAGE: {"sections": [{"file": name} for name in render_reference_pages()]}}
    for caption, in_manual in (("Reference", False), ("Manual", True)):
        if listed := [
            {"file": page, **sections.get(page, {})}
            for page in pages
            if page.startswith("manual/") == in_manual
        ]:
            parts.append({"caption": caption, "chapters": listed})
    return {"format": "jb-book", "root": "index", "parts": parts}
