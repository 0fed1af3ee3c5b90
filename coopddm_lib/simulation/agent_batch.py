"""The DDM agents of a batch of runs: from their histories to their decisions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ..ddm.decisions import compute_cooperation_probability, sample_decisions
from ..ddm.simd import kernel
from ..ddm.streams import derive_key, draw_uniform
from ..features import History, Now
from ..models.linear import Layout, add_terms, build_layout, get_fixed_predictors
from ..models.links import apply_links, find_identity_links
from ..models.matrices import Factors, encode_factors, encode_variable, multiply_factors
from ..models.posterior import Draws
from ..models.prediction import MAX_RT_WINDOWS
from .agents import Population

_CLUSTER_STREAM = 2**40  # Past every player index, so that no cluster shares a player's random key.
_BLOCK_SIZE = 256  # Agents whose design matrix is built at a time, so that it stays in the CPU cache.


class AgentBatch:
    """The DDM agents of some runs. Flat arrays have an entry for each run of the first agent, then the next."""

    def __init__(self, population: Population, runs: NDArray, run_keys: NDArray, keys: NDArray) -> None:
        """``run_keys`` has a random key for each of ``runs``, and ``keys`` one for each agent and run."""
        self.population, self.runs, self.shape, self.size = population, runs, keys.shape, keys.size
        model, draws = population.model, population.draws.select_runs(runs)
        self.history, self.factors = History(model.used, keys.size), encode_factors(model)
        self.is_identity = find_identity_links(model)
        self.fixed_predictors = get_fixed_predictors(model, 1)
        self.categorical_indices = [
            index for index, regressor in enumerate(model.used) if regressor.name in model.levels
        ]
        self.has_round_clusters = any(len(codes) > 1 for codes in population.cluster_codes)

        # With a single draw the runs share their fixed effects and lapse rate, which then need no indexing.
        self.varies_by_run = len(population.draws.lapse) > 1
        self.lapse = np.tile(draws.lapse, self.shape[0]) if self.varies_by_run else float(draws.lapse[0])
        coefficients = draws.coefficients.T if self.varies_by_run else draws.coefficients[0]
        effects = [self._sample_effects(draws, index, run_keys, keys) for index in range(len(draws.effects))]
        self.values = np.concatenate([array.ravel() for array in [coefficients, *effects]])
        sizes = [
            len(runs) * count for count in [1] * self.varies_by_run + [*map(len, population.cluster_indices)]
        ]
        self.layout = build_layout(
            model, self._encode_clusters(1), sizes, is_fixed_grouped=self.varies_by_run
        )

    def _sample_effects(self, draws: Draws, index: int, run_keys: NDArray, keys: NDArray) -> NDArray:
        """Return the effects of the grouping at ``index`` as (terms, clusters, runs)."""
        model, cluster_indices = self.population.model, self.population.cluster_indices[index]
        grouping = model.random_effects[index]
        if grouping.name != "player":
            keys = derive_key(
                derive_key(run_keys, _CLUSTER_STREAM + index), np.arange(len(cluster_indices))[:, None]
            )
        # An intercept's counter is its parameter's index, so that models share their players' random numbers.
        counters = [
            len(model.parameters) + row if term.contrasts else model.parameters.index(term.parameter)
            for row, term in enumerate(grouping.terms)
        ]
        noise = np.stack([ndtri(draw_uniform(keys, counter)).T for counter in counters], axis=1)
        return draws.complete_effects(index, cluster_indices, noise).transpose(1, 2, 0)

    def _encode_clusters(self, round: int) -> NDArray:
        """Return the ``Layout.codes`` of ``round``, which index by cluster and run."""
        agent_count, run_count = self.shape
        clusters = [np.zeros(agent_count, int)] * self.varies_by_run
        clusters += [codes[min(round, len(codes)) - 1] for codes in self.population.cluster_codes]
        codes = np.reshape(clusters, (len(clusters), agent_count, 1)) * run_count + np.arange(run_count)
        return codes.reshape(len(clusters), self.size).astype(np.uint32)

    def sample_decisions(
        self,
        now: Now,
        columns: Sequence[NDArray],
        has_history: NDArray,
        keys: NDArray,
        deadline: float,
        has_details: bool,
    ) -> dict[str, NDArray]:
        """Return each agent's decision, and with ``has_details`` its parameters and regressors.

        ``columns`` has the encoded values of ``model.columns``. Agents outside the mask ``has_history`` follow
        ``first_round``, unless the model was fitted to a one-shot game.
        """
        model, scales = self.population.model, self.population.scales
        if scales.rounds == 1:
            has_history = np.ones_like(has_history)
        elif now.opening is not False and not model.predicts_openings:
            has_history = has_history & ~now.opening
        regressors = self.history.read(now, slice(None))
        parameters, is_adjusted = self._compute_parameters(now.round, regressors, columns, has_history)
        choice, rt = self.sample_responses(parameters, keys, deadline)
        if not scales.timed:
            rt[:] = np.nan
        # Without the cap, feedback from a slow response to the next boundary can diverge.
        if np.count_nonzero(is_capped := rt > MAX_RT_WINDOWS * scales.window):
            rt[is_capped], is_adjusted[is_capped] = MAX_RT_WINDOWS * scales.window, True
        p_cooperate = compute_cooperation_probability(parameters, self.lapse, deadline)
        decisions = {"choice": choice, "rt": rt, "p_cooperate": p_cooperate, "adjusted": is_adjusted}
        if not has_details:
            return decisions
        regressors[:, ~has_history] = np.nan
        names = [*model.parameters, *(regressor.name for regressor in model.used)]
        return dict(zip(names, [*parameters, *regressors], strict=True)) | decisions

    def _compute_parameters(
        self, round: int, regressors: NDArray, columns: Sequence[NDArray], has_history: NDArray
    ) -> tuple[NDArray, NDArray]:
        """Return the parameters as (parameters, agents), and a mask of the agents with a clipped one."""
        population, model = self.population, self.population.model
        variables = np.vstack([regressors, *columns]) if columns or self.categorical_indices else regressors
        for index in self.categorical_indices:
            variables[index] = encode_variable(model, model.used[index].name, regressors[index])
        if self.has_round_clusters:
            self.layout = self.layout._replace(codes=self._encode_clusters(round))
        parameters, is_adjusted, is_finite = _compute_block_parameters(
            variables,
            self.factors,
            self.layout,
            self.values,
            self.fixed_predictors,
            self.is_identity,
            float(population.scales.window),
            has_history,
            population.first_round,
        )
        if not is_finite:
            matrix = multiply_factors(self.factors, variables, 0, self.size)
            term = model.all_terms[np.isfinite(matrix[:, has_history]).all(axis=1).argmin()]
            raise ValueError(f"The term '{term}' is missing or infinite in round {round}")
        if population.offsets:
            offsets = population.offsets(round, self.runs, parameters, np.full(self.size, self.lapse))
            parameters[1] += np.tile(offsets, self.shape[0]) / parameters[0]
        return parameters, is_adjusted

    def sample_responses(
        self, parameters: NDArray, keys: NDArray, deadline: float | NDArray
    ) -> tuple[NDArray, NDArray]:
        """Return each agent's choice and response time under ``parameters``."""
        scales = self.population.scales
        return sample_decisions(parameters, self.lapse, scales.window, scales.lapse_tail, keys, deadline)


@kernel
def _compute_block_parameters(
    variables: NDArray,
    factors: Factors,
    layout: Layout,
    values: NDArray,
    fixed_predictors: NDArray,
    is_identity: NDArray,
    window: float,
    has_history: NDArray,
    first_round: NDArray,
) -> tuple[NDArray, NDArray, bool]:
    """Return the parameters, a mask of the agents with a clipped one, and whether all predictors are finite.

    Agents outside ``has_history`` get the column ``first_round``, and count for neither of the last two.
    """
    parameter_count, agent_count = len(first_round), len(has_history)
    parameters, is_adjusted = np.empty((parameter_count, agent_count)), np.zeros(agent_count, np.bool_)
    invalid_count = 0
    for start in range(0, agent_count, _BLOCK_SIZE):
        stop = min(start + _BLOCK_SIZE, agent_count)
        linear = np.empty((parameter_count, stop - start))
        codes = np.empty((len(layout.codes), stop - start), np.uint32)
        for row in range(parameter_count):
            for i in range(stop - start):
                linear[row, i] = fixed_predictors[row, 0]
        for row in range(len(codes)):
            source = layout.codes[row][start:stop]
            for i in range(stop - start):
                codes[row, i] = source[i]
        block_layout = Layout(layout.targets, layout.groupings, layout.offsets, codes)
        add_terms(
            linear, multiply_factors(factors, variables, start, stop), block_layout, values, np.int64(0)
        )
        block, slopes = apply_links(linear, is_identity, window)
        is_modelled, is_clipped = has_history[start:stop], is_adjusted[start:stop]
        for row in range(parameter_count):
            target, first_value = parameters[row][start:stop], first_round[row, 0]
            for i in range(len(target)):
                value = block[row, i]
                target[i] = value if is_modelled[i] else first_value
            for i in range(len(target)):
                invalid_count += is_modelled[i] & (not abs(linear[row, i]) < np.inf)
                is_clipped[i] |= is_modelled[i] & (slopes[row, i] == 0)
    return parameters, is_adjusted, invalid_count == 0
