"""Map a file's column headers to roles."""

import re
from collections.abc import Mapping

import pandas as pd

from .._validation import suggest_name
from .errors import SOURCE_ROW_COLUMN

type Columns = Mapping[str, str | None]
type Roles = Mapping[str, str]

# Temporary columns, beside SOURCE_ROW_COLUMN.
PART_COLUMN = "part in file"  # The number of a z-Tree treatment.
EXCLUDED_COLUMN = "excluded by where"  # Rows that are kept only to count them as co-players.
AUTOMATIC_COLUMN = "chosen by software"
UNKNOWN_TIME_COLUMN = "unknown time in file"  # Missing times that are not timeouts.
TEMPORARY_COLUMNS = [SOURCE_ROW_COLUMN, PART_COLUMN, EXCLUDED_COLUMN, AUTOMATIC_COLUMN, UNKNOWN_TIME_COLUMN]

# Space-separated header aliases of each role, including those of HDDM and HSSM. Roles are resolved in this order.
DECISION_ALIASES = {
    "session": "session_id session_code session_number session_name",
    "supergame": "match match_number supergame_number",
    "player": "subj_idx participant_id participant subject subject_id subj player_id id user user_id subj_id "
    "participant_code participant_number subject_number subject_nr player_number person person_id pid worker_id",
    "round": "round_number period trial round_no round_nr period_number trial_number",
    "choice": "response decision action cooperate cooperated move behavior behaviour",
    "rt": "response_time reaction_time decision_time choice_time latency",
    "group": "group_id pair group_number pair_id dyad dyad_id team team_id",
    "partner": "partner_id partners opponent opponent_id neighbours neighbors",
    "n_coplayers": "n_neighbours n_neighbors",
    "n_cooperating": "",
    "previous_n_cooperating": "",
    "share_cooperating": "",
    "previous_share_cooperating": "",
    "partner_choice": " ".join(
        f"{coplayer}_{action}"
        for coplayer in ["partner", "other", "opponent", "coplayer", "bot", "computer", "program"]
        for action in ["choice", "decision", "action", "move", "cooperate", "cooperated"]
    ),
    "group_round": "",
    "timeout_happened": "timed_out auto_submitted",
}
EDGE_ALIASES = {
    "session": DECISION_ALIASES["session"],
    "round": DECISION_ALIASES["round"],
    "player": f"source from player1 {DECISION_ALIASES['player']}",
    "partner": f"target to player2 neighbour neighbor {DECISION_ALIASES['partner']}",
}
UNITS = {"s": "s", "sec": "s", "seconds": "s", "ms": "ms", "msec": "ms", "milliseconds": "ms"}
# Patterns in the words of a header. They are too weak to assign a role, and only lead to a suggestion.
HINT_PATTERNS = {
    "session": r"sess|\b(game|room|lab|batch|cohort|date|day|class)\b|sitzung|sesi[oó]n",
    "supergame": r"super ?game|match|\b(sg|block|game|sequence|cycle)\b",
    "player": r"id$|sub|particip|player|user|person|worker|student|name|\b(vp|pp)|spieler|jugador",
    "round": r"round|period|trial|turn|step|runde|ronda|^t$",
    "choice": r"choi|choos|chose|deci[ds]|action|behav|coop|resp|move|pick|strateg|play$",
    "rt": r"time|\brt\b|latenc|durat|\b(ms|msec|secs?|seconds)\b|zeit|tiempo",
    "group": r"group|grp|pair|dyad|team|couple|match|gruppe|grupo",
    "n_coplayers": r"degree|neighbo|co ?player|partners|links|size|^[kn]$",
    "other": r"\b(lag|prev|last|other|partner|opp|bot|neighbo)",  # Not this player's, or not this round's.
    "other time": r"limit|deadline|time ?d? ?out|stamp|epoch|pressure|wait|\b(start|end|total|mean|log|date)\b",
}


def normalize_header(name: object) -> str:
    """Case-fold ``name`` and remove whitespace and punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def parse_time_unit(name: str) -> str | None:
    """Return the unit suffix of a header such as ``rt_ms`` or ``RT (s)``, or None."""
    return UNITS.get(re.findall(r"[^\W_]+", f"x {name}".casefold())[-1])


def get_header_aliases(role: str, roles: Roles) -> set[str]:
    """Return the normalized headers that match ``role``."""
    names = [role, *roles[role].split()]
    return {
        normalize_header(name + unit) for name in names for unit in ["", *(UNITS if role == "rt" else [])]
    }


def get_expected_headers(roles: Roles, columns: Columns) -> set[str]:
    """Return every normalized header that matches a role, for detecting the header row."""
    return {normalize_header(name) for name in columns.values() if name}.union(
        *(get_header_aliases(role, roles) for role in roles)
    )


def validate_roles(columns: Columns) -> None:
    """Raise ``ValueError`` if a key of ``columns`` is not a role."""
    for role in columns:
        if role not in DECISION_ALIASES:
            raise ValueError(
                f"{role!r} is not the role of a column.{suggest_name(role, DECISION_ALIASES)} "
                "The role comes first and your header second, "
                f"as in player=subj. The roles are {', '.join(DECISION_ALIASES)}."
            )


def has_hint(header: str, name: str) -> bool:
    """Return whether the words of ``header``, which may be in camel case, match ``HINT_PATTERNS[name]``."""
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z])", " ", header)
    return bool(re.search(HINT_PATTERNS[name], words.strip().casefold()))


def is_time_header(header: str) -> bool:
    """Return whether ``header`` suggests a response time of this player in this round."""
    return has_hint(header, "rt") and not has_hint(header, "other") and not has_hint(header, "other time")


def list_headers(cells: pd.DataFrame) -> list[str]:
    """List the columns of ``cells`` other than ``TEMPORARY_COLUMNS``."""
    return [header for header in cells.columns if header not in TEMPORARY_COLUMNS]


def list_candidates(cells: pd.DataFrame, role: str, roles: Roles, columns: Columns) -> list[str]:
    """List the headers that match ``columns[role]``, or else the role's name (first) and its aliases."""
    headers = list_headers(cells)
    if role in columns:
        if (name := columns[role]) is None:
            return []
        return [header for header in headers if header == name.strip()] or [
            header for header in headers if normalize_header(header) == normalize_header(name)
        ]
    aliases = get_header_aliases(role, roles) - {normalize_header(name) for name in columns.values() if name}
    return sorted(
        (header for header in headers if normalize_header(header) in aliases),
        key=lambda header: normalize_header(header) != normalize_header(role),
    )


def format_mapping_hint(role: str) -> str:
    """Return the error-message sentence that explains how to map a header to ``role``."""
    return f'Specify the header with columns={{"{role}": "HEADER"}}, or --column {role}=HEADER.'


def rename_columns(cells: pd.DataFrame, header_by_role: Mapping[str, str], roles: Roles) -> pd.DataFrame:
    """Rename matched columns to their roles, and suffix other columns with ``_in_file`` on a name collision."""
    table = {role: cells[header] for role, header in header_by_role.items()}
    for position, header in enumerate(cells.columns):
        if header not in header_by_role.values():
            name = "payoff" if normalize_header(header) == "payoff" else header
            while name in table or name in roles or name == "payoff":
                name += "_in_file"
            table[name] = cells.iloc[:, position]
    return pd.DataFrame(table)
