"""Read a file into a DataFrame of unparsed cells. Strings are not converted, so ``007`` is preserved."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import charset_normalizer
import pandas as pd
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook

from . import ztree
from .errors import SOURCE_ROW_COLUMN, format_values, raise_for_invalid_rows
from .export import unescape_formulas
from .headers import normalize_header

type Source = str | Path | pd.DataFrame

MAX_ROWS = 5_000_000
MAX_CELLS = 200_000_000
MAX_BYTES = 2_000_000_000
HEADER_SEARCH_ROWS = 100  # Leading rows searched for the header.
# In order of preference: detection is unreliable on mostly numeric text.
ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def validate_size(rows: int, columns: int = 1) -> None:
    """Raise ``ValueError`` if a table of ``rows`` by ``columns`` exceeds ``MAX_ROWS`` or ``MAX_CELLS``."""
    if rows > MAX_ROWS:
        raise ValueError(f"There are about {rows:,} rows, and the limit is {MAX_ROWS:,}.")
    if rows * columns > MAX_CELLS:
        raise ValueError(f"{rows:,} rows of {columns:,} columns exceed the limit of {MAX_CELLS:,} cells.")


def read_cells(
    source: Source, expected_headers: set[str], part: str | None, notes: list[str]
) -> pd.DataFrame:
    """Return the cells of ``source``, with blanks as NaN and row numbers in ``SOURCE_ROW_COLUMN``.

    ``attrs["part"]`` names the sheet or z-Tree treatment that they came from, and
    ``attrs["categories"]`` has the levels of the source's categorical columns.
    """
    if isinstance(source, pd.DataFrame):
        validate_size(*source.shape)
        return _clean_cells(_reset_named_index(source), notes)
    path = Path(source).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}")
    if (size := path.stat().st_size) > MAX_BYTES:
        raise ValueError(f"The file has {size / 1e9:.1f} GB, and the limit is {MAX_BYTES / 1e9:g} GB.")
    # Detect the format by signature, because z-Tree's .xls is text.
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PAR1":
        metadata = pyarrow.parquet.read_metadata(path)
        validate_size(metadata.num_rows, metadata.num_columns)
        frame = _reset_named_index(pd.read_parquet(path))
        return _clean_cells(frame.set_axis(range(1, len(frame) + 1)), notes)
    if signature in WORKBOOK_SIGNATURES:
        return _clean_cells(_read_workbook(path, expected_headers, part, notes), notes)
    return _clean_cells(_read_text(path.read_bytes(), expected_headers, part, notes), notes)


def _reset_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Move the index of ``frame`` into its columns, if a level has a name that no column has."""
    is_named = any(name is not None and name not in frame for name in frame.index.names)
    return frame.reset_index() if is_named else frame


def _score_header(rows: Iterable[Sequence[object]], expected_headers: set[str]) -> tuple[int, int, int]:
    """Return (expected header count, non-empty cell count, negated index) of the best header candidate."""
    keys = ([normalize_header(cell) for cell in row if cell != ""] for row in rows)
    return max(
        ((len(expected_headers.intersection(row)), len(row), -index) for index, row in enumerate(keys)),
        default=(0, 0, 0),
    )


def _read_text(
    content: bytes, expected_headers: set[str], part: str | None, notes: list[str]
) -> pd.DataFrame:
    line_count = max(content.count(b"\n"), content.count(b"\r"))
    validate_size(line_count if line_count > MAX_ROWS + HEADER_SEARCH_ROWS else 0)
    decodings = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=10)
    decoded = min(decodings, key=lambda decoding: ENCODINGS.index(decoding.encoding), default=None)
    if decoded is None or "\0" in (text := str(decoded)):
        raise ValueError("The file is not a table of text, a workbook or Parquet. Save it as CSV in UTF-8.")
    if not text or text.isspace():
        raise ValueError("The file is empty.")
    if ztree.FILE_SIGNATURE.match(text):
        return ztree.read_subjects_table(text, part, notes)
    prefix = text[:10_000_000]
    try:
        rows_by_delimiter = {
            delimiter: list(
                islice(
                    csv.reader(io.StringIO(prefix, None), delimiter=delimiter, skipinitialspace=True),
                    HEADER_SEARCH_ROWS,
                )
            )
            for delimiter in ",;\t|"
        }
        delimiter = max(
            rows_by_delimiter,
            key=lambda delimiter: _score_header(rows_by_delimiter[delimiter], expected_headers),
        )
        header_index = -_score_header(rows_by_delimiter[delimiter], expected_headers)[2]
        width = max(map(len, rows_by_delimiter[delimiter][header_index:]))
        validate_size(min(line_count, MAX_ROWS), width)
        grid = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=delimiter,
            names=range(width),
            skiprows=header_index,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except (csv.Error, pd.errors.ParserError) as error:
        cause = str(error).split("C error: ")[-1].strip()
        raise ValueError(
            f"The file is not a regular table: {cause}. Look for a stray quote or separator."
        ) from None
    return _apply_header(grid, header_index, notes)


def _read_workbook(
    path: Path, expected_headers: set[str], part: str | None, notes: list[str]
) -> pd.DataFrame:
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        names = [part] if part in workbook.sheet_names else workbook.sheet_names
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise ValueError(f"The file cannot be opened as a workbook: {error}") from None
    header_scores = {
        name: _score_header(sheet.to_python(False, HEADER_SEARCH_ROWS), expected_headers)
        for name, sheet in sheets.items()
    }
    best_sheet = max(header_scores, key=header_scores.__getitem__)
    if not header_scores[best_sheet][1]:
        raise ValueError("The workbook is empty.")
    tied_sheets = [name for name, score in header_scores.items() if score[0] == header_scores[best_sheet][0]]
    if len(tied_sheets) > 1:
        raise ValueError(
            f"The sheets {format_values(tied_sheets)} could each hold the data. Choose one with part= or --part."
        )
    if len(workbook.sheet_names) > 1:
        notes.append(f"Of the workbook's sheets, {best_sheet!r} was read.")
    validate_size(sheets[best_sheet].height, sheets[best_sheet].width)
    header_index = -header_scores[best_sheet][2]
    grid = pd.DataFrame(sheets[best_sheet].to_python(False)[header_index:], dtype=object)
    # A workbook stores every number as a float, ids too.
    grid = grid.map(lambda cell: str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell))
    cells = _apply_header(grid.astype(str), header_index, notes)
    cells.attrs["part"] = best_sheet
    return cells


def _apply_header(grid: pd.DataFrame, header_index: int, notes: list[str]) -> pd.DataFrame:
    """Use the first row of ``grid`` as column names, and index the rest by spreadsheet row number."""
    if header_index:
        notes.append(f"The header is row {header_index + 1}; the rows above it were not read.")
    grid = grid.apply(unescape_formulas)
    return (
        grid.iloc[1:]
        .set_axis(grid.iloc[0], axis=1)
        .set_axis(range(header_index + 2, header_index + 1 + len(grid)))
    )


def _clean_cells(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Strip whitespace, and drop blank rows, repeated headers and unnamed empty columns."""
    names = [str(name).strip() for name in frame.columns]
    cells = frame.set_axis(range(len(names)), axis=1).reset_index(drop=True)
    is_repeated_header = pd.Series(True, cells.index)
    for index, name in enumerate(names):
        if pd.api.types.is_timedelta64_dtype(cells[index]):
            cells[index] = cells[index].dt.total_seconds()
        if isinstance(cells[index].dtype, pd.CategoricalDtype):  # Or a missing value would turn 1 into "1.0".
            cells[index] = cells[index].astype(object)
        if pd.api.types.is_numeric_dtype(cells[index]):
            is_repeated_header[:] = False
        else:
            text = cells[index].astype(str).str.strip()
            is_repeated_header &= text.fillna("") == name
            cells[index] = text.mask(text == "")
    is_filled = cells.notna()
    cells[SOURCE_ROW_COLUMN] = frame.index.to_flat_index()
    last_named_index = max((index for index, name in enumerate(names) if name), default=-1)
    raise_for_invalid_rows(
        cells,
        is_filled.iloc[:, last_named_index + 1 :].any(axis=1),
        "There are more values than headers",
        hint="Name every column, and quote values that contain the delimiter.",
    )
    kept_indices = [index for index, name in enumerate(names) if name or is_filled[index].any()]
    unique_names: dict[str, None] = {}
    for name in [*(names[index] or f"column_{index + 1}" for index in kept_indices), SOURCE_ROW_COLUMN]:
        while name in unique_names:
            name += "_"  # A repeated header remains a candidate for the same role.
        unique_names[name] = None
    cells = cells[[*kept_indices, SOURCE_ROW_COLUMN]].set_axis(list(unique_names), axis=1)
    if is_repeated_header.any():
        notes.append(f"Repeats of the header were skipped: {is_repeated_header.sum():,}.")
    cells = cells[is_filled.any(axis=1) & ~is_repeated_header].reset_index(drop=True)
    if cells.empty:
        raise ValueError("There are no rows of data below the header.")
    validate_size(len(cells))
    categories = {
        name: dtype.categories
        for name, dtype in zip(names, frame.dtypes, strict=True)
        if isinstance(dtype, pd.CategoricalDtype)
    }
    cells.attrs = {
        "part": frame.attrs.get("part"),
        "categories": {name: levels.tolist() for name, levels in categories.items()},
    }
    return cells
