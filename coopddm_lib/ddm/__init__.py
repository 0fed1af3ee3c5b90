"""The drift-diffusion model (Eqs. 5–8 of the DDM paper).

After the non-decision time ``t0``, evidence starts at ``z·a`` and drifts at the rate ``v`` with unit noise, until it
reaches ``a`` (cooperate, ``choice`` 1) or 0 (defect, ``choice`` 0). A ``deadline`` limits the decision time,
``t0`` excluded: an unabsorbed process then takes the nearer boundary. All arguments broadcast.

``sv``, ``sz`` and ``st0`` add variability between trials, with Stan's conventions. Results with variability have
a relative error below 1e-6; ``sample`` stays exact.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arguments import broadcast_arguments, drop_zero_variability
from .cumulative import compute_lower_cdf_array
from .decisions import compute_cooperation_probability, sample_diffusion
from .likelihood import evaluate_in_batches
from .observations import COMPLETED, TIMED


def logpdf(
    rt: ArrayLike,
    choice: ArrayLike,
    *,
    v: ArrayLike,
    a: ArrayLike,
    z: ArrayLike,
    t0: ArrayLike = 0,
    sv: ArrayLike = 0,
    sz: ArrayLike = 0,
    st0: ArrayLike = 0,
) -> NDArray:
    """Compute the joint log density of a choice and its response time (Eq. 6).

    Parameters
    ----------
    rt : array_like
        Response time in seconds.
    choice : array_like
        1 for cooperation (upper boundary), 0 for defection (lower boundary).
    v : array_like
        Drift rate, in evidence units per second. Positive values favour cooperation.
    a : array_like
        Boundary separation, in evidence units.
    z : array_like
        Starting point as a fraction of ``a``, strictly between 0 and 1.
    t0 : array_like, default 0
        Non-decision time in seconds; its minimum if ``st0`` is positive.
    sv : array_like, default 0
        Standard deviation of the drift rate between trials: drift ~ Normal(v, sv). ``sv * a`` is at most 1000.
    sz : array_like, default 0
        Range of the relative starting point: start ~ Uniform(z - sz/2, z + sz/2), which must lie within 0 to 1.
    st0 : array_like, default 0
        Range of the non-decision time in seconds: delay ~ Uniform(t0, t0 + st0).

    Returns
    -------
    numpy.ndarray
        Log density per second; minus infinity for ``rt <= t0``.

    Raises
    ------
    ValueError
        If an argument is out of range or the shapes do not broadcast.

    Examples
    --------
    >>> print(f"{cd.ddm.logpdf(1.1, 1, v=0.4, a=2.1, z=0.55, t0=0.3):.4f}")
    -0.8930
    """
    shape, arrays = broadcast_arguments(rt=rt, choice=choice, a=a, v=v, z=z, t0=t0, sv=sv, sz=sz, st0=st0)
    return evaluate_in_batches(TIMED, *arrays)[0].reshape(shape)[()]


def logpdf_gradient(
    rt: ArrayLike,
    choice: ArrayLike,
    *,
    v: ArrayLike,
    a: ArrayLike,
    z: ArrayLike,
    t0: ArrayLike = 0,
    sv: ArrayLike = 0,
    sz: ArrayLike = 0,
    st0: ArrayLike = 0,
) -> dict[str, NDArray]:
    """Compute the partial derivatives of ``logpdf``.

    Parameters
    ----------
    rt : array_like
        Response time in seconds.
    choice : array_like
        1 for cooperation (upper boundary), 0 for defection (lower boundary).
    v : array_like
        Drift rate, in evidence units per second. Positive values favour cooperation.
    a : array_like
        Boundary separation, in evidence units.
    z : array_like
        Starting point as a fraction of ``a``, strictly between 0 and 1.
    t0 : array_like, default 0
        Non-decision time in seconds; its minimum if ``st0`` is positive.
    sv : array_like, default 0
        Standard deviation of the drift rate between trials: drift ~ Normal(v, sv). ``sv * a`` is at most 1000.
    sz : array_like, default 0
        Range of the relative starting point: start ~ Uniform(z - sz/2, z + sz/2), which must lie within 0 to 1.
    st0 : array_like, default 0
        Range of the non-decision time in seconds: delay ~ Uniform(t0, t0 + st0).

    Returns
    -------
    dict of str to numpy.ndarray
        The derivative with respect to each parameter, keyed by its name. At ``st0 = 0`` the derivative in
        ``st0`` is the one from the right, half of that in ``t0``.

    Raises
    ------
    ValueError
        If an argument is out of range or the shapes do not broadcast.
    """
    shape, arrays = broadcast_arguments(rt=rt, choice=choice, a=a, v=v, z=z, t0=t0, sv=sv, sz=sz, st0=st0)
    _, d_a, d_v, d_z, d_t0, d_sv, d_sz, d_st0 = evaluate_in_batches(TIMED, *arrays, output_count=8)
    d_st0 = np.where(arrays[-1] > 0, d_st0, d_t0 / 2)
    gradient = {"v": d_v, "a": d_a, "z": d_z, "t0": d_t0, "sv": d_sv, "sz": d_sz, "st0": d_st0}
    return {name: values.reshape(shape)[()] for name, values in gradient.items()}


def p_cooperate(
    *,
    v: ArrayLike,
    a: ArrayLike,
    z: ArrayLike,
    sv: ArrayLike = 0,
    sz: ArrayLike = 0,
    deadline: ArrayLike | None = None,
) -> NDArray:
    """Compute the probability of cooperating: Eq. 7, or its counterpart under a deadline.

    Parameters
    ----------
    v : array_like
        Drift rate, in evidence units per second. Positive values favour cooperation.
    a : array_like
        Boundary separation, in evidence units.
    z : array_like
        Starting point as a fraction of ``a``, strictly between 0 and 1.
    sv : array_like, default 0
        Standard deviation of the drift rate between trials: drift ~ Normal(v, sv). ``sv * a`` is at most 1000.
    sz : array_like, default 0
        Range of the relative starting point: start ~ Uniform(z - sz/2, z + sz/2), which must lie within 0 to 1.
    deadline : array_like, optional
        Limit on the decision time in seconds, ``t0`` excluded.

    Returns
    -------
    numpy.ndarray
        Probability that ``choice`` is 1.

    Raises
    ------
    ValueError
        If an argument is out of range or the shapes do not broadcast.

    Examples
    --------
    >>> print(f"{cd.ddm.p_cooperate(v=-0.2, a=4, z=0.6):.4f}")
    0.4077
    """
    shape, (deadline, *parameters) = broadcast_arguments(
        deadline=np.inf if deadline is None else deadline, a=a, v=v, z=z, t0=0, sv=sv, sz=sz, st0=0
    )
    return compute_cooperation_probability(np.array(parameters), 0.0, deadline).reshape(shape)[()]


def cdf(
    rt: ArrayLike,
    choice: ArrayLike,
    *,
    v: ArrayLike,
    a: ArrayLike,
    z: ArrayLike,
    t0: ArrayLike = 0,
    sv: ArrayLike = 0,
    sz: ArrayLike = 0,
    st0: ArrayLike = 0,
) -> NDArray:
    """Compute the probability of having made ``choice`` by the time ``rt``.

    Parameters
    ----------
    rt : array_like
        Response time in seconds.
    choice : array_like
        1 for cooperation (upper boundary), 0 for defection (lower boundary).
    v : array_like
        Drift rate, in evidence units per second. Positive values favour cooperation.
    a : array_like
        Boundary separation, in evidence units.
    z : array_like
        Starting point as a fraction of ``a``, strictly between 0 and 1.
    t0 : array_like, default 0
        Non-decision time in seconds; its minimum if ``st0`` is positive.
    sv : array_like, default 0
        Standard deviation of the drift rate between trials: drift ~ Normal(v, sv). ``sv * a`` is at most 1000.
    sz : array_like, default 0
        Range of the relative starting point: start ~ Uniform(z - sz/2, z + sz/2), which must lie within 0 to 1.
    st0 : array_like, default 0
        Range of the non-decision time in seconds: delay ~ Uniform(t0, t0 + st0).

    Returns
    -------
    numpy.ndarray
        The defective CDF: the two choices' values sum to 1 at ``rt = inf``.

    Raises
    ------
    ValueError
        If an argument is out of range or the shapes do not broadcast.
    """
    shape, arrays = broadcast_arguments(rt=rt, choice=choice, a=a, v=v, z=z, t0=t0, sv=sv, sz=sz, st0=st0)
    rt, choice, a, v, z, t0, sv, sz, st0 = arrays
    m, w = np.where(choice, -v, v) * a, np.where(choice, 1 - z, z)
    probability = compute_lower_cdf_array(0.0, m, w, (rt - t0) / a**2)
    if (has_variability := sv + sz + st0 > 0).any():
        log_cdf = evaluate_in_batches(COMPLETED, *(values[has_variability] for values in arrays))[0]
        probability[has_variability] = np.exp(np.minimum(log_cdf, 0))
    return probability.reshape(shape)[()]


def quantile(
    q: ArrayLike,
    choice: ArrayLike,
    *,
    v: ArrayLike,
    a: ArrayLike,
    z: ArrayLike,
    t0: ArrayLike = 0,
    sv: ArrayLike = 0,
    sz: ArrayLike = 0,
    st0: ArrayLike = 0,
) -> NDArray:
    """Compute a quantile of the response time, conditional on ``choice``.

    Parameters
    ----------
    q : array_like
        Probability, from 0 to 1.
    choice : array_like
        1 for cooperation (upper boundary), 0 for defection (lower boundary).
    v : array_like
        Drift rate, in evidence units per second. Positive values favour cooperation.
    a : array_like
        Boundary separation, in evidence units.
    z : array_like
        Starting point as a fraction of ``a``, strictly between 0 and 1.
    t0 : array_like, default 0
        Non-decision time in seconds; its minimum if ``st0`` is positive.
    sv : array_like, default 0
        Standard deviation of the drift rate between trials: drift ~ Normal(v, sv). ``sv * a`` is at most 1000.
    sz : array_like, default 0
        Range of the relative starting point: start ~ Uniform(z - sz/2, z + sz/2), which must lie within 0 to 1.
    st0 : array_like, default 0
        Range of the non-decision time in seconds: delay ~ Uniform(t0, t0 + st0).

    Returns
    -------
    numpy.ndarray
        Response time in seconds.

    Raises
    ------
    ValueError
        If an argument is out of range or the shapes do not broadcast.
    """
    from scipy.optimize.elementwise import find_root

    shape, (q, choice, a, v, z, t0, sv, sz, st0) = broadcast_arguments(
        q=q, choice=choice, a=a, v=v, z=z, t0=t0, sv=sv, sz=sz, st0=st0
    )

    def compute_log_cdf(u: NDArray, rows: NDArray) -> NDArray:
        """Return the log CDF of ``rows`` at the normalised time ``u`` after t0, up to a constant per row."""
        if not (sv.any() or sz.any() or st0.any()):
            # Given the choice, times do not depend on the sign of the drift. This sign cannot underflow.
            m, w = -np.abs(v[rows] * a[rows]), np.where(choice[rows], 1 - z[rows], z[rows])
            with np.errstate(divide="ignore"):
                return np.log(compute_lower_cdf_array(0.0, m, w, np.array(u)))
        parameters = a[rows], v[rows], z[rows], np.zeros(len(rows)), sv[rows], sz[rows], st0[rows]
        return evaluate_in_batches(COMPLETED, u * a[rows] ** 2, choice[rows], *parameters)[0]

    rows, max_log_u = np.arange(len(q)), np.log(150 + st0 / a**2)
    log_total = compute_log_cdf(np.exp(max_log_u), rows)
    root = find_root(
        lambda log_u, rows: np.exp(compute_log_cdf(np.exp(log_u), rows) - log_total[rows]) - q[rows],
        (-200.0, max_log_u),
        args=(rows,),
    )
    u = np.select([q == 0, q == 1], [0, np.inf], np.exp(root.x))
    return (t0 + u * a**2).reshape(shape)[()]


def sample(
    *,
    v: ArrayLike,
    a: ArrayLike,
    z: ArrayLike,
    t0: ArrayLike = 0,
    sv: ArrayLike = 0,
    sz: ArrayLike = 0,
    st0: ArrayLike = 0,
    deadline: ArrayLike | None = None,
    size: int | tuple[int, ...] = (),
    seed: int | np.random.Generator | None = None,
) -> tuple[NDArray, NDArray]:
    """Draw choices and response times exactly, with no time step.

    Parameters
    ----------
    v : array_like
        Drift rate, in evidence units per second. Positive values favour cooperation.
    a : array_like
        Boundary separation, in evidence units.
    z : array_like
        Starting point as a fraction of ``a``, strictly between 0 and 1.
    t0 : array_like, default 0
        Non-decision time in seconds; its minimum if ``st0`` is positive.
    sv : array_like, default 0
        Standard deviation of the drift rate between trials: drift ~ Normal(v, sv). ``sv * a`` is at most 1000.
    sz : array_like, default 0
        Range of the relative starting point: start ~ Uniform(z - sz/2, z + sz/2), which must lie within 0 to 1.
    st0 : array_like, default 0
        Range of the non-decision time in seconds: delay ~ Uniform(t0, t0 + st0).
    deadline : array_like, optional
        Limit on the decision time in seconds, ``t0`` excluded.
    size : int or tuple of int, optional
        Shape to broadcast the parameters to. By default, one draw per parameter set.
    seed : int or numpy.random.Generator, optional
        Source of randomness.

    Returns
    -------
    choice : numpy.ndarray
        1 for cooperation, 0 for defection.
    rt : numpy.ndarray
        Response time in seconds.

    Raises
    ------
    ValueError
        If an argument is out of range or the shapes do not broadcast.

    Examples
    --------
    >>> choice, rt = cd.ddm.sample(v=-0.2, a=4, z=0.6, t0=0.5, size=1000, seed=0)
    >>> choice.shape, bool(rt.min() > 0.5)
    ((1000,), True)
    """
    shape, (deadline, *parameters) = broadcast_arguments(
        size, deadline=np.inf if deadline is None else deadline, a=a, v=v, z=z, t0=t0, sv=sv, sz=sz, st0=st0
    )
    keys = np.random.default_rng(seed).integers(2**64, size=len(deadline), dtype=np.uint64)
    choice, rt, _ = sample_diffusion(np.array(drop_zero_variability(tuple(parameters))), keys, deadline)
    return choice.reshape(shape)[()], rt.reshape(shape)[()]
