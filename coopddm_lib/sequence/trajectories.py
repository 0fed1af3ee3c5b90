"""Equally long sequences of choices, and splits that keep related ones together."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

OPTIONS = {"ipd": ("defect", "cooperate"), "igt": ("A", "B", "C", "D")}


def validate_task(task: str) -> None:
    """Raise ``ValueError`` unless ``task`` is a key of ``OPTIONS``."""
    if task not in OPTIONS:
        raise ValueError(
            f"Unknown task {task!r}: use 'ipd' (Prisoner's Dilemma) or 'igt' (Iowa Gambling Task)."
        )


def validate_unpadded(data: object, operation: str) -> None:
    """Raise ``ValueError`` if ``data`` is an experiment or was converted from one."""
    if not isinstance(data, Trajectories) or data.mask is not None:
        raise ValueError(
            f"{operation} needs the complete trajectories of one of the two tasks, not an Experiment. "
            "To simulate an experiment's players, use train_players."
        )


@dataclass(frozen=True, eq=False)
class Trajectories:
    """Equally long sequences of choices, one row per player and game.

    Attributes
    ----------
    task : str
        ``"ipd"`` or ``"igt"``.
    choice : NDArray
        Indices into ``options``, of shape (rows, steps).
    feedback : dict[str, NDArray]
        Arrays shaped like ``choice``, of what the player observed *after* each choice: ``other`` and ``played``
        (the co-player's move and the player's own, after noise) in the dilemma, ``win`` and ``loss`` in the
        Iowa task.
    about : pd.DataFrame
        Per-row metadata fixed before play. Rows with the same ``group`` stay on one side of a split.
    simulated : bool
        Whether the data are simulated.
    mask : NDArray | None
        For a converted experiment, which ``targets`` are real decisions and not padding.
    """

    task: str
    choice: NDArray
    feedback: dict[str, NDArray]
    about: pd.DataFrame
    simulated: bool = False
    mask: NDArray | None = None

    def __post_init__(self) -> None:
        validate_task(self.task)
        if self.choice.ndim != 2 or len(self.choice) < 1 or self.choice.shape[1] < 2:
            raise ValueError(f"choice needs one or more rows of two or more steps, not {self.choice.shape}")
        if self.choice.dtype.kind not in "iu" or not np.isin(self.choice, range(len(self.options))).all():
            raise ValueError(f"choice must hold integers from 0 to {len(self.options) - 1}")
        if len(self.about) != len(self) or any(v.shape != self.choice.shape for v in self.feedback.values()):
            raise ValueError("choice, feedback and about must describe the same rows and steps")
        if self.scored.shape != self.targets.shape or self.scored.dtype != bool:
            raise ValueError(f"mask must be a boolean array of the shape {self.targets.shape}")

    def __len__(self) -> int:
        return len(self.choice)

    def __getitem__(self, rows: ArrayLike | slice) -> Trajectories:
        """The rows selected by the indices, slice or mask ``rows``."""
        row_indices = np.atleast_1d(np.arange(len(self))[rows])  # type: ignore[index]
        return replace(
            self,
            choice=self.choice[row_indices],
            feedback={name: values[row_indices] for name, values in self.feedback.items()},
            about=self.about.iloc[row_indices].reset_index(drop=True),
            mask=None if self.mask is None else self.mask[row_indices],
        )

    def __repr__(self) -> str:
        kind = "simulated " if self.simulated else ""
        return f"<{len(self):,} {kind}{self.task} trajectories of {self.choice.shape[1]} choices>"

    @property
    def options(self) -> tuple[str, ...]:
        return OPTIONS[self.task]

    @property
    def group(self) -> NDArray:
        return self.about["group"].to_numpy()

    @property
    def targets(self) -> NDArray:
        """The prediction targets: every choice but the first."""
        return self.choice[:, 1:]

    @property
    def scored(self) -> NDArray:
        """A mask of the ``targets`` that are trained on and scored."""
        return np.ones(self.targets.shape, dtype=bool) if self.mask is None else self.mask

    def one_hot(self) -> NDArray:
        """The choices as (rows, steps, options) indicators."""
        return np.eye(len(self.options), dtype=np.float32)[self.choice]

    def held_out(self, seed: int = 0, share: float = 0.2, *, grouped: bool = True) -> NDArray:
        """Select random test rows.

        Parameters
        ----------
        seed : int
            Seed of the random number generator.
        share : float
            Fraction of the groups or rows to hold out.
        grouped : bool
            Whether to sample whole groups instead of rows.

        Returns
        -------
        NDArray
            A boolean mask of the test rows.

        Raises
        ------
        ValueError
            If the training set or the test set would be empty.
        """
        unit_ids = pd.factorize(self.group)[0] if grouped else np.arange(len(self))
        unit_count = unit_ids.max() + 1
        if not 0 < round(share * unit_count) < unit_count:
            raise ValueError(
                f"share={share:g} of {unit_count} units leaves nothing to train on or nothing to test on."
            )
        # RandomState, because NumPy promises never to change its stream: a seed always gives the same split.
        return np.isin(
            unit_ids, np.random.RandomState(seed).permutation(unit_count)[: round(share * unit_count)]
        )

    def split(self, seed: int = 0, share: float = 0.2) -> tuple[Trajectories, Trajectories]:
        """Split by group into a training set and a test set.

        Parameters
        ----------
        seed : int
            Seed of the random number generator.
        share : float
            Fraction of the groups in the test set.

        Returns
        -------
        tuple[Trajectories, Trajectories]
            The training and the test trajectories.

        Raises
        ------
        ValueError
            If either would be empty.
        """
        test = self.held_out(seed, share)
        return self[~test], self[test]

    def partners(self) -> NDArray:
        """The index of each row's co-player in the dilemma."""
        validate_unpadded(self, "Pairing the rows")
        order = np.argsort(self.group, kind="stable")
        if self.task != "ipd" or (np.unique_counts(self.group).counts != 2).any():
            raise ValueError(
                "partners() requires Prisoner's Dilemma trajectories with both rows of every pair."
            )
        return order[np.argsort(order) ^ 1]

    def earnings(self) -> NDArray:
        """Each row's total: net winnings (Iowa), or payoffs in units of the temptation T (dilemma)."""
        validate_unpadded(self, "earnings()")
        if self.task == "igt":
            return (self.feedback["win"] + self.feedback["loss"]).sum(axis=1)
        outcome = 2 * self.feedback["played"] + self.feedback["other"]
        counts = np.stack([(outcome == cell).sum(axis=1) for cell in range(4)], axis=1)
        payoffs = self.about[["P", "T", "S", "R"]].to_numpy()
        return (counts * payoffs).sum(axis=1) / self.about["T"].to_numpy()
