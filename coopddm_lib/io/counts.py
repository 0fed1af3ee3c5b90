"""Derive and validate the ``n_coplayers`` and ``n_cooperating`` columns."""

import networkx as nx
import numpy as np
import pandas as pd

from ..coplayers import count_coplayers, encode_players
from . import edges
from .errors import ReadError, format_values, raise_for_invalid_rows
from .headers import EXCLUDED_COLUMN, Columns, format_mapping_hint
from .labels import fold_label
from .log import ReadLog
from .otree import NUMBER_HEADER
from .rounds import MAX_ROUND, lag_values
from .values import mask_missing, parse_floats, parse_integers, parse_labels, parse_numeric_column

COUNT_COLUMNS = ["n_coplayers", "n_cooperating"]
MAX_COPLAYERS = 1_000_000
MIN_BALANCE_RATE = 0.95  # Of the rounds, in which the counts must add up.
ARM_LABELS = {"control", "baseline", "treatment", "treated", "experimental"}


def parse_count_columns(table: pd.DataFrame, n_coplayers: int | None, log: ReadLog) -> pd.DataFrame:
    """Parse the columns of counts and shares, and add the constant ``n_coplayers``."""
    for role in table.columns.intersection([*COUNT_COLUMNS, "previous_n_cooperating"]):
        table[role] = parse_integers(table, role, 0, MAX_COPLAYERS, log)
    for role in table.columns.intersection(["share_cooperating", "previous_share_cooperating"]):
        table[role] = parse_numeric_column(table, role, log)
    if "group_round" in table:
        table["group_round"] = parse_integers(table, "group_round", 0, MAX_ROUND, log)
    if n_coplayers is None:
        return table
    if "n_coplayers" in table:
        differs = (table["n_coplayers"] - n_coplayers).abs() > 0
        log.check_rows(table, differs, f"The file contradicts n_coplayers={n_coplayers}", "n_coplayers")
    return table.assign(n_coplayers=float(n_coplayers))


def add_coplayer_counts(
    table: pd.DataFrame,
    roster: edges.Roster,
    network: edges.Network | None,
    columns: Columns,
    is_otree: bool,
    log: ReadLog,
) -> tuple[pd.DataFrame, dict[int, nx.Graph] | None]:
    """Return ``table`` with counts and ``group_round``, and the networks (None for groups or counts alone)."""
    for role, minimum in [("n_coplayers", 0), ("group_round", 1)]:
        if role in table:
            is_invalid = ~(table[role] >= minimum) & ~table[EXCLUDED_COLUMN]
            raise_for_invalid_rows(
                table, is_invalid, f"The {role} must be a whole number from {minimum}", role
            )
    if "partner_choice" in table and "n_cooperating" not in table:
        table = table.rename(columns={"partner_choice": "n_cooperating"})
        table = table.assign(n_coplayers=table.get("n_coplayers", 1))
    has_counts, graphs = set(COUNT_COLUMNS) <= set(table), None
    uses_partners = "partner" in table and not (columns.get("group") and "partner" not in columns)
    if network is not None or (uses_partners and not _has_partners_within_groups(table)):
        if "group" in table:
            log.notes.append(
                f"Co-players come from the {'partner column' if network is None else 'network'}, not the group column."
            )
        table = table.rename(columns={"group": "group_in_file"})
        if network is None:
            counted, graphs = _count_from_partners(table, roster, log.notes)
        else:
            graphs = edges.build_networks(
                edges.encode_edges(edges.read_edges(network, columns, roster), roster, table), table
            )
            counted = count_coplayers(table, graphs)
    elif "group" in table:
        table["group"] = _parse_groups(table, "group" in columns)
        counted = _count_in_groups(table)
        if has_counts and _plays_against_program(table, counted, is_otree):
            log.notes.append("The groups do not hold the co-players, so the counts in the file are used.")
            return _validate_counts(table.rename(columns={"group": "group_in_file"}), log.notes), None
    else:
        return _validate_counts(table, log.notes), None
    _check_isolated_players(counted, is_otree, log)
    return _reconcile_counts(table, counted, log.notes), graphs


def _has_partners_within_groups(table: pd.DataFrame) -> bool:
    """Return whether ``partner`` holds oTree's ``id_in_group`` in pairs, so that the groups say the same."""
    if not {"id_in_group", "group", NUMBER_HEADER} <= set(table):
        return False
    sums = parse_floats(table["partner"]) + parse_floats(table["id_in_group"])
    return bool(sums.notna().any() and (sums.dropna() == 3).all())


def _parse_groups(table: pd.DataFrame, is_mapped: bool) -> pd.Series:
    """Parse the ``group`` column. Unless it ``is_mapped`` explicitly, labels of treatment arms are an error."""
    groups = parse_labels(mask_missing(table["group"]))
    raise_for_invalid_rows(
        table, groups.isna(), "The group is missing", hint="Give a lone player a group of their own."
    )
    if not is_mapped and ARM_LABELS.intersection(map(fold_label, labels := groups.unique())):
        has_counts = set(COUNT_COLUMNS) <= set(table)
        raise ReadError(
            [
                f"The group column holds {format_values(labels)}, which look like treatments, but a group is a set "
                f"of players who all play each other. {format_mapping_hint('group')}"
            ],
            {"columns": {"group": None}} if has_counts else {},
        )
    return groups


def _plays_against_program(table: pd.DataFrame, counted: pd.DataFrame, is_otree: bool) -> bool:
    """Return whether groups have one member, or are oTree's default of one per session and contradict the counts."""
    if (counted["n_coplayers"] == 0).all():
        return True
    if not is_otree or (table.groupby("session")["group"].nunique() > 1).any():
        return False
    try:
        _reconcile_counts(table, counted.copy(), [])
    except ReadError:
        return True
    return False


def _check_isolated_players(counted: pd.DataFrame, is_otree: bool, log: ReadLog) -> None:
    """Note the numbers of co-players, and report sessions in which nobody has any."""
    if (is_isolated := counted["n_coplayers"] == 0).all():
        raise ValueError(
            "n_coplayers is 0 in every row: no two players of a session share a group or an edge in any round. "
            f"If they played against a program, give its choices. {format_mapping_hint('partner_choice')}"
        )
    if not is_otree:  # oTree's session codes are not typed.
        log.check_rows(
            counted,
            is_isolated.groupby(counted["session"]).transform("all"),
            "No player of a session has a co-player, as happens with a mistyped label",
            "session",
            "player",
            hint="Correct the label, or leave the session out.",
        )
    minimum, maximum = counted["n_coplayers"][~is_isolated].agg(["min", "max"])
    log.notes.append(
        f"Players have {minimum:g}{f' to {maximum:g}' * int(maximum > minimum)} co-player{'s' * int(maximum > 1)} each."
    )
    if is_isolated.any():
        log.notes.append(f"Rows in which a player has no co-player: {is_isolated.sum():,}.")


def _count_in_groups(table: pd.DataFrame) -> pd.DataFrame:
    """Compute ``count_coplayers`` from the ``group`` column without graphs. ``table`` must be sorted."""
    block_index = table.groupby(["session", "round", "group"], sort=False).ngroup().to_numpy()
    choice = table["choice"].to_numpy()
    is_missing, own_values = np.isnan(choice), np.nan_to_num(choice)
    size, cooperating, missing_count = (
        np.bincount(block_index, weights)[block_index] for weights in (None, own_values, is_missing)
    )

    player = table.groupby(["session", "player"], sort=False).ngroup()
    previous_block = pd.Series(block_index).groupby(player).shift(fill_value=-1).groupby(block_index)
    same_members = previous_block.transform("min") == previous_block.transform("max")
    # A player who returns to the same group after a missing round does not reset group_round.
    label = pd.Series(pd.factorize(table["group"])[0])
    same_label = (label == label.groupby(player).shift()).groupby(block_index).transform("all")
    is_new_group = ~(same_members | same_label) | (
        (player != player.shift()) & (table["round"] > table["round"].min())
    )
    start_round = table["round"].where(is_new_group, 1).groupby(player).cummax()
    return table.assign(
        n_coplayers=size - 1,
        n_cooperating=np.where(missing_count > is_missing, np.nan, cooperating - own_values),
        group_round=table["round"] - start_round + 1,
    )


def _count_from_partners(
    table: pd.DataFrame, roster: edges.Roster, notes: list[str]
) -> tuple[pd.DataFrame, dict[int, nx.Graph] | None]:
    """Count co-players from the ``partner`` column: as groups for disjoint pairs, otherwise as a network."""
    partner_edges = edges.encode_edges(edges.extract_partner_edges(table), roster, table)
    codes = encode_players(table)[0]
    endpoints = np.sort(partner_edges[["one", "other"]].to_numpy(), axis=1)
    pair = endpoints[:, 0] * len(table) + endpoints[:, 1]
    rows = pd.Index(codes * (MAX_ROUND + 2) + table["round"])
    player_rows, partner_rows = (
        rows.get_indexer(partner_edges[end] * (MAX_ROUND + 2) + partner_edges["round"])
        for end in ("one", "other")
    )
    group = -1 - codes
    group[player_rows] = pair
    if (
        len(np.unique(player_rows)) == len(player_rows)
        and (group[partner_rows] == pair)[partner_rows >= 0].all()
    ):
        return _count_in_groups(table.drop(columns="partner").assign(group=pd.factorize(group)[0] + 1)), None
    is_unreciprocated = ~pd.DataFrame({"round": partner_edges["round"].to_numpy(), "pair": pair}).duplicated(
        keep=False
    ) & (partner_rows >= 0)
    if is_unreciprocated.any():
        notes.append(
            f"Partners who do not name the player in return, and count as playing them: {is_unreciprocated.sum():,}."
        )
    graphs = edges.build_networks(partner_edges, table)
    return count_coplayers(table.drop(columns="partner"), graphs), graphs


def _reconcile_counts(supplied: pd.DataFrame, counted: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Validate the ``supplied`` counts against those ``counted`` from groups, partners or the network."""
    # The file's counts may include a co-player who had left, and an excluded row's own counts are not used.
    players = counted["n_coplayers"].groupby([counted["session"], counted["player"]])
    is_compared = ~supplied[EXCLUDED_COLUMN]
    if "n_coplayers" in supplied:
        full_counts = players.transform("max")
        is_compared &= ~((counted["n_coplayers"] < full_counts) & (supplied["n_coplayers"] == full_counts))
    for role, self_count in zip(COUNT_COLUMNS, [1, counted["choice"]], strict=True):
        if role not in supplied:
            continue
        differs = ((supplied[role] - counted[role]).abs() > 0) & is_compared
        if not differs.any():
            counted[role] = counted[role].fillna(
                supplied[role].where(is_compared & (supplied[role] <= counted["n_coplayers"]))
            )
            continue
        interpretations = {
            "counts the player too": counted[role] + self_count,
            "is a round late": lag_values(counted, counted[role]),
        }
        causes = [
            cause
            for cause, values in interpretations.items()
            if ((supplied[role] - values)[is_compared].abs().dropna() == 0).mean() == 1
        ]
        log = ReadLog()
        log.check_rows(
            supplied.assign(counted=counted[role]),
            differs & (not causes),
            f"The file's {role} is not what its groups, partners or network give",
            role,
            "counted",
            hint=f'Ignore the column that is wrong, as in columns={{"{role}": None}} or --column group=.',
        )
        log.raise_for_problems()
        notes.append(f"The file's {role} {causes[0]}, so it was recomputed.")
    return counted.assign(group_round=supplied["group_round"]) if "group_round" in supplied else counted


def check_balance(table: pd.DataFrame, counts: pd.Series) -> pd.Series:
    """Return whether ``counts`` of cooperators add up, for each round of a session with every player and count.

    Each cooperator is counted once by each co-player, so correct counts sum to ``choice * n_coplayers`` per round.
    """
    block_index = table.groupby(["session", "round"], sort=False).ngroup()
    player_count = block_index.groupby(block_index).transform("size")
    is_complete = player_count == player_count.groupby(table["session"]).transform("max")
    differences = (counts - table["choice"] * table["n_coplayers"]).where(is_complete)
    return differences.groupby(block_index).sum(skipna=False).dropna() == 0


def _correct_counts(table: pd.DataFrame, notes: list[str]) -> pd.Series:
    """Return ``n_cooperating``, corrected if ``check_balance`` shows that it lags or includes the player."""
    raw_counts, contributions = table["n_cooperating"], table["choice"] * table["n_coplayers"]
    raw_balance_rate = check_balance(table, raw_counts).mean()
    if raw_balance_rate >= MIN_BALANCE_RATE:
        return raw_counts
    interpretations = {
        "counts the player's own move, which was taken off": raw_counts - table["choice"],
        "is the previous round's, and was moved back a round": lag_values(table, raw_counts, -1),
    }
    for cause, counts in interpretations.items():
        rounds = check_balance(table, counts)
        # A tit-for-tat bot also balances at lag 1.
        mirrors_choice = (counts - contributions).dropna().eq(0).all()
        if len(rounds) >= 3 and rounds.mean() >= MIN_BALANCE_RATE > raw_balance_rate and not mirrors_choice:
            notes.append(f"The sums of each round show that n_cooperating {cause}.")
            return counts
    notes.append(
        "The counts could not be confirmed from the choices, as happens when co-players have no rows. "
        "Check that n_cooperating is of the same round and leaves the player out."
    )
    return raw_counts


def _validate_counts(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Validate and correct a ``table`` whose only co-player information is its count columns."""
    choice, coplayers, cooperating = table["choice"], table["n_coplayers"], _correct_counts(table, notes)
    raise_for_invalid_rows(
        table, cooperating > coplayers, "There are more cooperators than co-players", *COUNT_COLUMNS
    )
    raise_for_invalid_rows(
        table, cooperating < 0, "n_cooperating counts the player in some rows only", "choice"
    )
    # With the player in both counts the sums still balance, but same_choice_count is never 0.
    same_choice_count = cooperating.where(choice == 1, coplayers - cooperating)
    if not (same_choice_count == 0).any() and ((same_choice_count == 1) & (coplayers > 1)).sum() >= 50:
        raise ValueError(
            "The counts seem to include the player: many share their choice with exactly one co-player, "
            "and nobody with none. Exclude the player from n_coplayers and n_cooperating, or give a group column."
        )
    if "group_round" not in table:
        notes.append("Only counts of co-players are given, so the co-players are taken to stay the same.")
    return table.assign(n_cooperating=cooperating)
