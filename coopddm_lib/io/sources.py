"""Read each source into a table of unparsed cells whose columns are named by role."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from . import headers, otree, ztree
from .cells import Source, read_cells, validate_size
from .errors import SOURCE_ROW_COLUMN, format_values
from .headers import DECISION_ALIASES, EXCLUDED_COLUMN, PART_COLUMN, UNKNOWN_TIME_COLUMN, Columns
from .log import ReadLog
from .page_times import add_page_times
from .roles import resolve_roles
from .selection import RowFilter, drop_summary_rows, keep_selected_rows
from .time_columns import merge_time_columns


@dataclass
class SourceReader:
    """The options that apply to each source, and what the sources read so far have in common.

    Attributes
    ----------
    columns, cooperate, part
        As for ``read_experiment``.
    row_filter : RowFilter
        The argument ``where``.
    visits : pandas.DataFrame, optional
        The result of ``read_page_times``.
    has_network : bool
        Whether a network is given.
    rt_header : str
        The header of the response times, or empty if there is none.
    is_otree : bool
        Whether any source is an export of oTree.
    categories : dict
        The levels of each categorical column, in order, by their text.
    """

    columns: Columns
    cooperate: object
    part: str | None
    row_filter: RowFilter
    visits: pd.DataFrame | None
    has_network: bool
    rt_header: str = ""
    is_otree: bool = False
    categories: dict[str, dict[str, object]] = field(default_factory=dict)

    def read_all(self, sources: Sequence[Source], log: ReadLog) -> pd.DataFrame:
        """Return the concatenated ``sources``. A problem that several of them share is reported once."""
        tables: list[pd.DataFrame] = []
        rt_headers: dict[str, str] = {}
        labels_by_problem: dict[str, list[str]] = {}
        for number, source in enumerate(sources, start=1):
            label = f"table {number}" if isinstance(source, pd.DataFrame) else str(source)
            source_log, table = ReadLog(log.notes, advice=log.advice, options=log.options), None
            with source_log.collect_problems():
                table, rt_header = self._read_source(source, source_log)
            log.has_lost_data |= source_log.has_lost_data
            for problem in source_log.problems:
                labels_by_problem.setdefault(problem, []).append(label)
            if table is None or table.empty:
                continue
            if len(sources) > 1:
                table[SOURCE_ROW_COLUMN] = table[SOURCE_ROW_COLUMN].astype(str) + f" of {label}"
            if "session" not in table:
                table["session"] = number
                log.notes.append(
                    f"There is no session column, so {'each file' if sources[1:] else 'this'} is one session."
                )
            tables.append(table)
            rt_headers[label] = rt_header
            validate_size(sum(map(len, tables)))
        for problem, labels in labels_by_problem.items():
            log.report(f"In {', '.join(labels)}: {problem}" if sources[1:] else problem)
        self.row_filter.report_result(log)
        if not tables:
            log.raise_for_problems()
            raise ValueError("No row matches every condition of where.")
        self._reconcile_times(rt_headers, log)
        missing_roles = [role for role in ("player", "round") if not all(role in table for table in tables)]
        table = pd.concat(tables, ignore_index=True).drop(columns=missing_roles, errors="ignore")
        return table.assign(
            **{
                name: table[name].eq(True) if name in table else False
                for name in (EXCLUDED_COLUMN, UNKNOWN_TIME_COLUMN)
            }
        )

    def _reconcile_times(self, rt_headers: dict[str, str], log: ReadLog) -> None:
        """Set ``rt_header``, and report sources whose times are absent or in another unit than the rest."""
        present_headers = list(dict.fromkeys(filter(None, rt_headers.values())))
        if not present_headers:
            log.notes.append(
                "No column was recognised as the response time, so only choices were read. "
                + headers.format_mapping_hint("rt")
                + " Or give oTree's page times." * self.is_otree
            )
            return
        self.rt_header = present_headers[0]
        if labels := [label for label, header in rt_headers.items() if not header]:
            log.report(
                f"There is no rt column in {', '.join(labels)}, and others have one. "
                + headers.format_mapping_hint("rt")
            )
        if len(set(map(headers.parse_time_unit, present_headers))) > 1:
            log.report(f"The files' times seem to be in different units: {format_values(present_headers)}.")

    def _read_source(self, source: Source, log: ReadLog) -> tuple[pd.DataFrame, str]:
        """Return the selected rows of ``source`` with roles as column names, and the header of its times."""
        cells, columns = self._read_cells(source, log)
        cells = drop_summary_rows(cells, columns, log)
        is_selected = self.row_filter.select_rows(cells, columns, log)
        if not is_selected.any():
            return cells[:0], ""
        header_by_role = resolve_roles(cells[is_selected], columns, self.cooperate, log)
        if "rt" in header_by_role:
            cells = merge_time_columns(cells, header_by_role, log)
        table = headers.rename_columns(cells, header_by_role, DECISION_ALIASES)
        table = keep_selected_rows(table, is_selected, self.has_network)
        return table.assign(rt=table.get("rt", float("nan"))), header_by_role.get("rt", "")

    def _read_cells(self, source: Source, log: ReadLog) -> tuple[pd.DataFrame, Columns]:
        """Return a row of cells per player and round, and ``columns`` with the roles that the software fixes."""
        expected_headers = headers.get_expected_headers(DECISION_ALIASES, self.columns)
        expected_headers |= set(map(headers.normalize_header, otree.BUILT_IN_ROLES))
        cells = read_cells(source, expected_headers, self.part, log.notes)
        for name, levels in cells.attrs.get("categories", {}).items():
            self.categories[name] = self.categories.get(name, {}) | {
                str(level).strip(): level for level in levels
            }
        if otree.is_export(cells):
            self.is_otree = True
            cells, app = otree.reshape_export(cells, self.part, log)
            if "session.is_demo" not in self.row_filter.values_by_column:
                cells = otree.drop_demo_sessions(cells, log.notes)
            columns = otree.build_column_mapping(cells, self.columns)
            if self.visits is not None:
                cells, page_columns = add_page_times(cells, self.visits, columns.get("rt"), app, log)
                columns |= page_columns
            return cells, columns
        if self.part not in (None, cells.attrs["part"]):
            raise ValueError(f"There is no sheet, oTree app or z-Tree treatment {self.part!r} in this file.")
        if self.visits is not None:
            raise ValueError("page_times requires an oTree export, and this file is not one.")
        if PART_COLUMN in cells:
            return cells, {role: name for role, name in ztree.BUILT_IN_HEADERS.items() if name in cells} | {
                **self.columns
            }
        return cells, self.columns
