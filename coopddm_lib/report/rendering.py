"""Figures as SVG and PDF. A worker process imports this module, so its top level imports no heavy library."""

from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from .._parallel import create_process_pool
from .formatting import blank_control_characters

if TYPE_CHECKING:
    from .sections import Figure, Section


class FigureRenderer:
    """Renders figures for ``save_sections`` in a worker process, while the later sections are computed.

    A thread would not help, because vl-convert holds the interpreter lock.
    """

    def __init__(self) -> None:
        self._pool: Any = None
        self._futures: dict[Figure, Future[tuple[str, bytes]]] = {}

    def submit_section(self, section: Section) -> None:
        """Start to render the figures of a section, and return without waiting.

        Parameters
        ----------
        section : Section
            A section of a report.
        """
        for figure in section.figures:
            self._pool = self._pool or create_process_pool(1)
            self._futures[figure] = self._pool.submit(_render_spec, _build_print_spec(figure))

    def render_figure(self, figure: Figure) -> tuple[str, bytes]:
        """Return a figure as SVG and as PDF, in black on white.

        Parameters
        ----------
        figure : Figure
            The figure. Unless it was submitted, it is rendered in this process.
        """
        future = self._futures.get(figure)
        return future.result() if future else _render_spec(_build_print_spec(figure))

    def stop_worker(self) -> None:
        """Wait for the submitted figures, and end the worker process."""
        if self._pool:
            self._pool.shutdown()
            self._pool = None


def _build_print_spec(figure: Figure) -> dict[str, Any]:
    from ..charts.theme import VEGA_LITE_MIME_TYPE, build_mime_bundle

    spec = build_mime_bundle(figure.chart.to_dict(validate=False))[VEGA_LITE_MIME_TYPE]
    return spec | {"background": "white", "config": spec["config"] | {"font": "sans-serif"}}


def _render_spec(spec: dict[str, Any]) -> tuple[str, bytes]:
    import vl_convert

    svg = blank_control_characters(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))
    return svg, vl_convert.svg_to_pdf(svg)
