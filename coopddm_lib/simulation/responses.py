"""Whether a model responds to payoffs and rules, and which payoffs it can simulate."""

from collections.abc import Iterable

from ..design import Design
from ..features import CROSS_STUDY, Scales
from ..features.probes import depends_on_payoffs
from ..game import Game
from ..models.fit import Fit
from ..models.specification import Model


class PayoffError(ValueError):
    """A design has payoffs to which the model cannot respond."""


def has_payoff_response(model: Model, scales: Scales) -> bool:
    """Return whether any regressor of ``model`` changes when the same choices are made under other payoffs."""
    return depends_on_payoffs(model.used, scales)


def has_rule_response(model: Model) -> bool:
    """Return whether ``model`` responds to the rules as the cross-study model does."""
    return CROSS_STUDY["rule_horizon"] in model.used


def validate_payoffs(fit: Fit, design: Design) -> None:
    """Raise ``PayoffError`` if ``design`` has payoffs to which ``fit`` cannot respond."""
    trained_games = set(fit.games)
    untrained_games = [game for game in design.games if game not in trained_games]
    if CROSS_STUDY["rule_payoffs"] in fit.model.used:
        validate_dilemmas(untrained_games)
    elif untrained_games and not has_payoff_response(fit.model, fit.scales):
        raise PayoffError(
            f"The model {fit.model.name!r} has no payoff term and was fitted on {fit.games[0]}, so it cannot "
            f"simulate {untrained_games[0]}. The model 'paper' has one: use published() or "
            "fit(experiment, model='paper'), or refit on data from the other game."
            + ' borrow="all" takes the effect of payoffs from other studies.'
            * (fit.conditions is not None)
        )


def validate_dilemmas(games: Iterable[Game]) -> None:
    """Raise ``PayoffError`` unless the cooperation index of each of ``games`` is in (0, 1]."""
    for game in games:
        if not 0 < game.R - game.P <= (game.T - game.S) * (1 + 1e-9):
            raise PayoffError(
                f"The payoffs {game} are outside the cross-study evidence, which needs 0 < R - P <= T - S: mutual "
                "cooperation beats mutual defection, and defecting pays against a co-player who chooses at random."
            )
