"""Controls that several charts share."""

import altair as alt
import pandas as pd


def build_round_slider(rounds: pd.Series, initial_round: int) -> alt.Parameter:
    """Return a slider over the range of ``rounds``, which starts at the value nearest to ``initial_round``."""
    first_round, last_round = int(rounds.min()), int(rounds.max())
    slider = alt.binding_range(min=first_round, max=last_round, step=1, name="Round")
    return alt.param(name="shown", value=min(max(initial_round, first_round), last_round), bind=slider)
