"""Decide which column has each role, from the headers and, where they do not settle it, from the values."""

import pandas as pd

from .._validation import suggest_name
from .decisions import COOPERATE_LABELS, DEFECT_LABELS, normalize_labels
from .errors import format_values
from .headers import (
    DECISION_ALIASES,
    PART_COLUMN,
    Columns,
    format_mapping_hint,
    has_hint,
    is_time_header,
    list_candidates,
    list_headers,
    normalize_header,
    parse_time_unit,
)
from .log import ReadLog
from .times import MAX_TYPICAL_SECONDS, MIN_TYPICAL_SECONDS, UNITS_PER_SECOND
from .values import mask_missing, parse_durations, parse_floats
from .ztree import COUNTDOWN_HEADER

MAX_CHOICE_LABELS = 6
SAMPLE_ROWS = 20_000  # Leading rows from which a column's contents are judged.
# The roles within which a role's labels are compared, and need to be unique.
CONTEXT_ROLES = {
    "player": ["session"],
    "supergame": ["session"],
    "round": ["session", "supergame"],
    "group": ["session", "supergame", "round"],
}


def resolve_roles(cells: pd.DataFrame, columns: Columns, cooperate: object, log: ReadLog) -> dict[str, str]:
    """Return the header of each role. A header that ``log`` suggests is included."""
    resolver = _RoleResolver(cells, columns, cooperate, log)
    for role in DECISION_ALIASES:
        resolver.match_role(role)
    for role in "round", "player", "choice", "rt":
        if role not in resolver.header_by_role:
            resolver.search_role(role)
    if {"player", "round"} <= resolver.header_by_role.keys():
        resolver.search_session()
    if aliases := [
        f"{role} is {header!r}"
        for role, header in resolver.header_by_role.items()
        if normalize_header(header) != normalize_header(role)
    ]:
        log.notes.append(f"Columns: {', '.join(aliases)}.")
    return resolver.header_by_role


class _RoleResolver:
    def __init__(self, cells: pd.DataFrame, columns: Columns, cooperate: object, log: ReadLog) -> None:
        self.cells, self.columns, self.cooperate, self.log = cells, columns, cooperate, log
        self.header_by_role: dict[str, str] = {}

    def match_role(self, role: str) -> None:
        """Assign the header that is mapped to ``role`` or is one of its aliases."""
        candidates = list_candidates(self.cells, role, DECISION_ALIASES, self.columns)
        if not candidates and (name := self.columns.get(role)):
            headers = list_headers(self.cells)
            message = (
                f"There is no column {name!r} for {role}.{suggest_name(name, headers)} "
                f"The columns are {format_values(headers, 40)}."
            )
            other_columns = {other: header for other, header in self.columns.items() if other != role}
            if candidates := list_candidates(self.cells, role, DECISION_ALIASES, other_columns):
                self._report_suggestion(message, role, candidates[0])
            else:
                self.log.report(message)
                self.log.has_lost_data |= role != "rt"
        elif len(candidates) == 1:
            self.header_by_role[role] = candidates[0]
        elif candidates:
            self._choose_candidate(role, candidates)

    def _report_suggestion(self, message: str, role: str, header: str) -> None:
        self.log.report(message, columns={role: header})
        self.header_by_role[role] = header

    def _choose_candidate(self, role: str, candidates: list[str]) -> None:
        plausible = [header for header in candidates if self._is_plausible(role, header)] or candidates
        best, *others = sorted(plausible, key=lambda header: self._rank_candidate(role, header))
        if all(self._are_equivalent(role, best, other) for other in others):
            self.header_by_role[role] = best
            reason = "agree" if len(plausible) == len(candidates) else "do not all fit that role"
            self.log.notes.append(
                f"The columns {format_values(candidates)} have names for {role} and {reason}; {best!r} was read."
            )
        else:
            suggested = min([best, *others], key=lambda header: self._count_collisions(role, header))
            self._report_suggestion(
                f"The columns {format_values(plausible)} could each be {role}, and they differ. "
                f"{suggested!r} is the likeliest. {format_mapping_hint(role)}",
                role,
                suggested,
            )

    def _get_columns(self, roles: list[str]) -> list[pd.Series]:
        headers = [self.header_by_role[role] for role in roles if role in self.header_by_role]
        return [self.cells[header] for header in [*headers, *self.cells.columns.intersection([PART_COLUMN])]]

    def _count_combinations(self, columns: list[pd.Series]) -> int:
        return int((~pd.concat(columns, axis=1, ignore_index=True).duplicated()).sum())

    def _count_collisions(self, role: str, header: str) -> int:
        """Count the rows that repeat another's key (or, for a group, its block) if ``header`` has ``role``."""
        if role not in ("session", "supergame", "player", "round", "group"):
            return 0
        other_roles = {"session", "supergame", "player", "round"} - {"player" if role == "group" else role}
        headers = [
            candidate
            for other in other_roles
            for candidate in (
                [self.header_by_role[other]]
                if other in self.header_by_role
                else list_candidates(self.cells, other, DECISION_ALIASES, self.columns)
            )
        ]
        return len(self.cells) - self._count_combinations([self.cells[name] for name in [header, *headers]])

    def _is_plausible(self, role: str, header: str) -> bool:
        """Return whether the values could have ``role``. A row counter, for instance, is no player id."""
        values = mask_missing(self.cells[header].head(SAMPLE_ROWS)).dropna()
        if values.empty:
            return bool(self.cells[header].iloc[SAMPLE_ROWS:].notna().any())
        if role == "choice":
            return normalize_labels(values.drop_duplicates()).nunique() <= MAX_CHOICE_LABELS
        if role == "rt":
            return parse_durations(values, "s").notna().mean() > 0.5
        if role == "round" and parse_floats(values).notna().mean() <= 0.5:
            return False
        return role not in ("session", *CONTEXT_ROLES) or not values.is_unique

    def _rank_candidate(self, role: str, header: str) -> tuple[bool, int]:
        """Return a sort key that prefers choices with a known coding, then columns with fewer blanks."""
        is_known = role != "choice" or self._decode_choices(header) is not None
        return not is_known, int(mask_missing(self.cells[header]).isna().sum())

    def _decode_choices(self, header: str) -> pd.Series | None:
        """Return whether each row cooperates (NaN if blank), or None if the labels' meanings are unknown."""
        codes, distinct = pd.factorize(self.cells[header], use_na_sentinel=False)
        labels = normalize_labels(pd.Series(distinct))
        cooperate_labels = COOPERATE_LABELS
        if self.cooperate is not None:
            cooperate_labels = set(normalize_labels(pd.Series([self.cooperate])))
        elif not labels.dropna().isin(COOPERATE_LABELS | DEFECT_LABELS).all():
            return None
        if self.cooperate is not None and not labels.isin(cooperate_labels).any():
            return None
        return labels.isin(cooperate_labels).where(labels.notna()).iloc[codes].set_axis(self.cells.index)

    def _are_equivalent(self, role: str, first: str, second: str) -> bool:
        """Return whether two columns give the same experiment in the rows where both are filled."""
        one, other = (mask_missing(self.cells[header]) for header in (first, second))
        if role == "rt":
            one, other = (
                parse_durations(self.cells[header], unit) / UNITS_PER_SECOND[unit]
                for header in (first, second)
                for unit in [parse_time_unit(header) or "s"]
            )
        elif role == "choice":
            decoded = [self._decode_choices(header) for header in (first, second)]
            if decoded[0] is not None and decoded[1] is not None:
                one, other = decoded[0].astype(float), decoded[1].astype(float)
                return bool((one == other)[one.notna() & other.notna()].all())
        if not (is_filled := one.notna() & other.notna()).any():
            return False
        context = [column[is_filled] for column in self._get_columns(CONTEXT_ROLES.get(role, []))]
        one, other = one[is_filled], other[is_filled]
        if role == "rt":
            return bool(((one - other).abs() < 0.0051).all())  # One may be rounded to 10 ms.
        if role == "round":
            offsets = parse_floats(one) - parse_floats(other)
            return self._count_combinations([*context, offsets]) == self._count_combinations(
                [*context, offsets * 0]
            )
        if role in ("session", "choice", *CONTEXT_ROLES):
            groupings = [one], [other], [one, other]
            return len({self._count_combinations([*context, *grouping]) for grouping in groupings}) == 1
        return normalize_labels(one).equals(normalize_labels(other))

    def _list_unused_headers(self) -> list[str]:
        return [header for header in list_headers(self.cells) if header not in self.header_by_role.values()]

    def search_role(self, role: str) -> None:
        """Report a missing ``role``, with the unused columns whose header and values fit it."""
        if self.columns.get(role):
            return  # The mapped header was reported as missing.
        search = {
            "round": self._search_rounds,
            "player": self._search_players,
            "choice": self._search_choices,
            "rt": self._search_times,
        }[role]
        candidates = [] if role in self.columns else search()
        message = f"There is no {role} column among {format_values(list_headers(self.cells), 40)}."
        if candidates:
            alternatives = f", or else {format_values(candidates[1:], 4)}" if candidates[1:] else ""
            opt_out = ' To read only choices, give columns={"rt": None}, or --column rt=.' * (role == "rt")
            self._report_suggestion(
                f"No header is recognised as the {role} column. It looks like {candidates[0]!r}{alternatives}."
                + opt_out,
                role,
                candidates[0],
            )
        elif role in ("player", "round"):
            self.log.report(f"{message} {format_mapping_hint(role)}")

    def _search_rounds(self) -> list[str]:
        return sorted(
            (
                header
                for header in self._list_unused_headers()
                if has_hint(header, "round") and self._is_plausible("round", header)
            ),
            key=lambda header: self._count_collisions("round", header),
        )

    def _search_players(self) -> list[str]:
        collision_counts = {
            header: self._count_collisions("player", header)
            for header in self._list_unused_headers()
            if not has_hint(header, "other") and 1 < self.cells[header].nunique() <= len(self.cells) / 2
        }
        hinted = [header for header in collision_counts if has_hint(header, "player")]
        unique = [header for header, count in collision_counts.items() if count == 0]
        return sorted(hinted, key=collision_counts.__getitem__) or unique

    def _search_choices(self) -> list[str]:
        ranks = {}
        for header in self._list_unused_headers():
            distinct = self.cells[header].drop_duplicates()
            if has_hint(header, "other") or len(distinct) > 4 * MAX_CHOICE_LABELS:
                continue
            labels = set(normalize_labels(distinct).dropna())
            has_words = bool(labels & (COOPERATE_LABELS - {"1", "true"}) and labels & DEFECT_LABELS)
            if 2 <= len(labels) <= MAX_CHOICE_LABELS and (has_words or has_hint(header, "choice")):
                ranks[header] = (not has_words, len(labels))
        return sorted(ranks, key=ranks.__getitem__)

    def _search_times(self) -> list[str]:
        ranks, players = {}, [column.head(SAMPLE_ROWS) for column in self._get_columns(["session", "player"])]
        for header in self._list_unused_headers():
            is_countdown = bool(COUNTDOWN_HEADER.fullmatch(header))
            if not (is_countdown or is_time_header(header)):
                continue
            times = parse_durations(self.cells[header].head(SAMPLE_ROWS), "s").abs().replace(0, float("nan"))
            changes = (times.groupby(players) if players else times).diff().dropna()
            is_in_range = MIN_TYPICAL_SECONDS <= times.median() <= MAX_TYPICAL_SECONDS * 1000
            # A total is constant within a player, and a time stamp only rises.
            if is_countdown or (is_in_range and times.nunique() > 3 and (changes < 0).mean() > 0.1):
                ranks[header] = (not has_hint(header, "choice"), 0 if is_countdown else -times.nunique())
        return sorted(ranks, key=ranks.__getitem__)

    def search_session(self) -> None:
        """Suggest a session or supergame column if keys repeat without one, or if a header names sessions."""
        keys = self._get_columns(["session", "supergame", "player", "round"])
        unused_roles = [
            role for role in ("session", "supergame") if role not in {**self.header_by_role, **self.columns}
        ]
        if not unused_roles:
            return
        hinted = [
            (role, header)
            for role in unused_roles
            for header in self._list_unused_headers()
            if has_hint(header, role) and 1 < self.cells[header].nunique() <= len(self.cells) / 2
        ]
        if not hinted:
            return
        if self._count_combinations(keys) < len(self.cells):
            resolving = [
                (role, header)
                for role, header in hinted
                if self._count_combinations([*keys, self.cells[header]]) == len(self.cells)
            ]
            if len(resolving) == 1:  # With several, the error on repeated rounds names both roles.
                [(role, header)] = resolving
                message = f"Players appear more than once in a round, unless {header!r} is the {role}."
                self._report_suggestion(message, role, header)
            return
        player = self.cells[self.header_by_role["player"]]
        for role, header in hinted:
            if (
                role == "session"
                and self._count_combinations([player, self.cells[header]]) == player.nunique()
            ):
                self.log.add_advice(
                    f"No header is recognised as the session column, but {header!r} divides the players.",
                    columns={role: header},
                )
                if self.log.problems:
                    self.header_by_role[role] = header
                return
