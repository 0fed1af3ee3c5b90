"""Two-player Prisoner's Dilemma experiments, collated by Nay & Vorobeychik (2016)."""

import numpy as np
import pandas as pd
import rdata
from numpy.typing import ArrayLike, NDArray

from .registry import fetch_file

ROUND_COUNT = 9
# The continuation probability, whether the horizon is unknown, the action noise, and whether payoffs are stochastic.
CONTROLS = ["delta", "infin", "error", "risk"]
# The authors' predictors: the two payoff indices, the controls, and whether time is continuous.
COVARIATES = ["r1", "r2", "risk", "error", "delta", "infin", "contin"]


def apply_action_noise(moves: NDArray, error: ArrayLike, rng: np.random.Generator) -> NDArray:
    """Flip each of the 0/1 integer ``moves`` with probability ``error``."""
    return moves ^ (rng.random(moves.shape) < np.asarray(error))


def read_decisions() -> pd.DataFrame:
    """Read the published table, with its original column names: one row per decision in 30 treatments."""
    return rdata.read_rda(fetch_file("ipd/NV_games.rda"))["NV_games"]


def load_trajectories() -> tuple[NDArray, dict[str, NDArray], pd.DataFrame]:
    """Return the choices, feedback and per-row metadata of the first nine rounds of each game that has a tenth."""
    decisions = read_decisions()
    rows = decisions[decisions["period"] == ROUND_COUNT + 1].reset_index(drop=True)

    def extract_history(column: str) -> NDArray:
        """Return the lags of ``column``, which count back from round 10, in chronological order."""
        return rows[[f"{column}{lag}" for lag in range(ROUND_COUNT, 0, -1)]].to_numpy()

    choice, other = extract_history("my.decision").astype(int), extract_history("other.decision").astype(int)
    # Study FR flipped moves at random and records the intended one. Its payoffs, r, s, t or p less the
    # punishment p, identify the move that was played.
    gain = extract_history("my.payoff") + rows[["p"]].to_numpy()
    cooperated = np.isclose(gain, rows[["r"]]) | np.isclose(gain, rows[["s"]])
    played = np.where(rows[["data"]] == "FR", cooperated, choice)

    metadata = rows[["data", "group", *"rstp", "r1", "r2", "risk", "error", "infin", "contin"]].rename(
        columns={"data": "study", "group": "treatment", **{payoff: payoff.upper() for payoff in "rstp"}}
    )
    metadata = metadata.astype({"study": str, "treatment": int})
    # Games of ten rounds have delta = 0 in these rows, but 1 in the nine rounds that they describe.
    metadata["delta"] = rows["group"].map(
        decisions[decisions["period"] == 1].groupby("group")["delta"].first()
    )
    metadata.insert(0, "group", _assign_pair_ids(metadata["treatment"].to_numpy(), played, other))
    return choice, {"other": other, "played": played}, metadata


def _assign_pair_ids(treatment: NDArray, played: NDArray, other: NDArray) -> NDArray:
    """Assign pair ids, which the file lacks: the k-th row with histories (x, y) matches the k-th with (y, x)."""
    bits = 2 ** np.arange(played.shape[1])
    x, y = played @ bits, other @ bits
    rows = pd.DataFrame({"treatment": treatment, "low": np.minimum(x, y), "high": np.maximum(x, y), "x": x})
    rank = rows.groupby(["treatment", "low", "high", "x"]).cumcount()
    rows["k"] = np.where(x == y, rank // 2, rank)
    return rows.groupby(["treatment", "low", "high", "k"], sort=False).ngroup().to_numpy()
