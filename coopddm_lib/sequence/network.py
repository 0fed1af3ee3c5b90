"""The paper's network: LSTM layers, a ReLU and a linear read-out, alone or as a population."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._files import write_atomically
from ..ddm.alignment import allocate_aligned
from .lstm_kernels import allocate_tape, compute_packed_width, run_forward

_STEPS_PER_PASS = 4096  # Summed over sequences. It bounds the tape's memory in prediction.


class ForwardPass(NamedTuple):
    """The raw outputs and the last layer's h, each (members, sequences, steps, ...), and the final state."""

    outputs: NDArray
    hidden: NDArray
    state: NDArray


def _list_weight_shapes(inputs: int, outputs: int, layers: int, units: int) -> dict[str, tuple[int, ...]]:
    """Return one member's array shapes by PyTorch name, in the order of saved files and of packed rows."""
    shapes: dict[str, tuple[int, ...]] = {}
    for layer in range(layers):
        shapes[f"weight_ih_l{layer}"] = 4 * units, units if layer else inputs
        shapes[f"weight_hh_l{layer}"] = 4 * units, units
        # One bias would do, but the paper's Figs. 7 and 8 show both of PyTorch's.
        shapes[f"bias_ih_l{layer}"] = shapes[f"bias_hh_l{layer}"] = (4 * units,)
    return shapes | {"head.weight": (outputs, units), "head.bias": (outputs,)}


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """One or more networks of the same shape.

    Attributes
    ----------
    arrays : dict[str, NDArray]
        The float32 weights, as ``weights()`` returns them. Every array has the members on its first axis.
    """

    arrays: dict[str, NDArray]

    def __post_init__(self) -> None:
        # The kernels do not check bounds.
        actual = [(name, array.shape) for name, array in self.arrays.items()]
        expected = [(name, (len(self), *shape)) for name, shape in _list_weight_shapes(**self.shape).items()]
        if actual != expected:
            raise ValueError(f"arrays must have the names and shapes {expected}, got {actual}")

    @classmethod
    def random(cls, inputs: int, outputs: int, layers: int, units: int, rng: np.random.Generator) -> Network:
        """Initialize one network, with every weight uniform within ±1/√units as in PyTorch.

        Parameters
        ----------
        inputs : int
            Number of input features.
        outputs : int
            Number of outputs.
        layers : int
            Number of LSTM layers.
        units : int
            Hidden units per layer.
        rng : np.random.Generator
            Random number generator.

        Returns
        -------
        Network
            An untrained population of one.
        """
        shapes = _list_weight_shapes(inputs, outputs, layers, units)
        return cls(
            {
                name: rng.uniform(-1, 1, (1, *shape)).astype("f4") / units**0.5
                for name, shape in shapes.items()
            }
        )

    @staticmethod
    def join(networks: Sequence[Network]) -> Network:
        """Concatenate populations.

        Parameters
        ----------
        networks : Sequence[Network]
            Populations of the same shape.

        Returns
        -------
        Network
            One population with all their members, in order.

        Raises
        ------
        ValueError
            If ``networks`` is empty or their shapes differ.
        """
        shapes = {tuple(network.shape.items()) for network in networks}
        if len(shapes) != 1:
            raise ValueError(
                f"networks must have one shape in common, got {[dict(shape) for shape in shapes]}"
            )
        return Network(
            {name: np.concatenate([n.arrays[name] for n in networks]) for name in networks[0].arrays}
        )

    def __len__(self) -> int:
        return len(self.arrays["head.bias"])

    def __getitem__(self, members: int | slice | NDArray) -> Network:
        member_indices = np.atleast_1d(np.arange(len(self))[members])
        return Network({name: array[member_indices] for name, array in self.arrays.items()})

    def __repr__(self) -> str:
        sizes = {"members": len(self), **self.shape}
        return f"Network({', '.join(f'{name}={size}' for name, size in sizes.items())})"

    @property
    def shape(self) -> dict[str, int]:
        """The arguments of ``random`` that give a network of this shape."""
        outputs, units = self.arrays["head.weight"].shape[1:]
        inputs = self.arrays["weight_ih_l0"].shape[2]
        return {"inputs": inputs, "outputs": outputs, "layers": len(self.arrays) // 4, "units": units}

    def weights(self) -> dict[str, NDArray]:
        """The weight arrays, named and laid out as in PyTorch's ``nn.LSTM`` after the members' axis."""
        return dict(self.arrays)

    def __call__(self, inputs: ArrayLike) -> NDArray:
        """Raw outputs (members, sequences, steps, outputs) for ``inputs`` (sequences, steps, features)."""
        return _run_network(self, self._validate_inputs(inputs, ("sequences", "steps"))).outputs

    def hidden(self, inputs: ArrayLike) -> NDArray:
        """Compute the last layer's hidden state, before the ReLU.

        Parameters
        ----------
        inputs : ArrayLike
            An array of shape (sequences, steps, features).

        Returns
        -------
        NDArray
            An array of shape (members, sequences, steps, units).

        Raises
        ------
        ValueError
            If ``inputs`` has the wrong shape.
        """
        return _run_network(
            self, self._validate_inputs(inputs, ("sequences", "steps")), keep_hidden=True
        ).hidden

    def step(self, inputs: ArrayLike, state: NDArray | None = None) -> tuple[NDArray, NDArray]:
        """Advance by one step.

        Parameters
        ----------
        inputs : ArrayLike
            An array of shape (sequences, features).
        state : NDArray | None
            The state from the previous call, or None on the first step.

        Returns
        -------
        tuple[NDArray, NDArray]
            Raw outputs of shape (members, sequences, outputs), and the new state: h and c of each layer, in an
            array of shape (members, layers, 2, sequences, units).

        Raises
        ------
        ValueError
            If ``inputs`` or ``state`` has the wrong shape.
        """
        inputs = self._validate_inputs(inputs, ("sequences",))
        expected_shape = len(self), self.shape["layers"], 2, len(inputs), self.shape["units"]
        if state is not None and np.shape(state) != expected_shape:
            raise ValueError(
                f"state of shape {np.shape(state)} does not match {self} on {len(inputs)} sequences."
            )
        result = _run_network(self, inputs[:, None], state)
        return result.outputs[:, :, 0], result.state

    def _validate_inputs(self, inputs: ArrayLike, axes: tuple[str, ...]) -> NDArray:
        inputs = np.asarray(inputs, dtype=np.float32)
        if inputs.shape[len(axes) :] != (self.shape["inputs"],):
            expected = ", ".join([*axes, f"{self.shape['inputs']} features"])
            raise ValueError(f"inputs must have the shape ({expected}), not {inputs.shape}")
        return inputs

    def save(self, path: str | Path) -> None:
        """Write a line of JSON with the shape, then the weights in NumPy's format. Nothing is pickled.

        Parameters
        ----------
        path : str | Path
            The output file, which is replaced atomically.
        """
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            file.write(json.dumps({"members": len(self), **self.shape}).encode() + b"\n")
            for array in self.arrays.values():
                np.save(file, array, allow_pickle=False)

    @classmethod
    def load(cls, path: str | Path) -> Network:
        """Read a network that ``save`` wrote.

        Parameters
        ----------
        path : str | Path
            The input file.

        Returns
        -------
        Network
            The saved population.

        Raises
        ------
        ValueError
            If the file is corrupt or is not a saved network.
        """
        with Path(path).open("rb") as file:
            try:
                shape = json.loads(file.readline())
                members = shape.pop("members")
                names = _list_weight_shapes(**shape)
                network = cls({name: np.lib.format.read_array(file, allow_pickle=False) for name in names})
                if (len(network), network.shape) != (members, shape):
                    raise ValueError(f"The header does not describe {network}")
                if (dtypes := {array.dtype.name for array in network.arrays.values()}) != {"float32"}:
                    raise ValueError(f"The weights must be float32, got {dtypes}")
                return network
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                raise ValueError(f"{path} is not a saved network, or it is corrupt.") from error


def pack_weights(network: Network) -> NDArray:
    """Return the weights as (members, rows, columns), in the layout of ``lstm_kernels``."""
    blocks = [np.atleast_3d(array).swapaxes(1, 2) for array in network.arrays.values()]
    width = compute_packed_width(network.shape["units"], network.shape["outputs"])
    packed, offset = allocate_aligned(len(network), sum(block.shape[1] for block in blocks), width), 0
    for block in blocks:
        packed[:, offset : offset + block.shape[1], : block.shape[2]] = block
        offset += block.shape[1]
    return packed


def unpack_weights(packed: NDArray, shape: dict[str, int]) -> Network:
    """Invert ``pack_weights`` for networks of the given ``Network.shape``."""
    arrays, offset = {}, 0
    for name, array_shape in _list_weight_shapes(**shape).items():
        column_count, row_count, *_ = *array_shape, 1
        block = packed[:, offset : offset + row_count, :column_count]
        arrays[name] = block.swapaxes(1, 2).reshape(len(packed), *array_shape).copy()
        offset += row_count
    return Network(arrays)


def _run_network(
    network: Network, inputs: NDArray, state: NDArray | None = None, *, keep_hidden: bool = False
) -> ForwardPass:
    """Run every member on ``inputs`` (sequences, steps, features). Without ``keep_hidden``, ``hidden`` has no units."""
    sequence_count, step_count, feature_count = inputs.shape
    _, outputs, layers, units = network.shape.values()
    hidden_count = units if keep_hidden else 0
    result = ForwardPass(
        np.empty((len(network), sequence_count, step_count, outputs), np.float32),
        np.empty((len(network), sequence_count, step_count, hidden_count), np.float32),
        np.empty((len(network), layers, 2, sequence_count, units), np.float32),
    )
    packed, sequences_per_pass = pack_weights(network), max(1, _STEPS_PER_PASS // max(step_count, 1))
    for start in range(0, sequence_count, sequences_per_pass):
        rows = slice(start, start + sequences_per_pass)
        batch = len(inputs[rows])
        flat_inputs = inputs[rows].swapaxes(0, 1).copy().reshape(step_count * batch, feature_count)
        tape = allocate_tape(batch, step_count, layers, units, outputs)
        hidden, cell = (
            a.reshape(layers, step_count + 1, batch, -1)[..., :units] for a in (tape.hidden, tape.cell)
        )
        for member, weights in enumerate(packed):
            if state is not None:
                hidden[:, 0], cell[:, 0] = state[member, :, 0, rows], state[member, :, 1, rows]
            run_forward(weights, flat_inputs, tape, state is not None)
            result.outputs[member, rows] = tape.outputs.reshape(outputs, step_count, batch).T
            result.hidden[member, rows] = hidden[-1, 1:, :, :hidden_count].swapaxes(0, 1)
            result.state[member, :, 0, rows], result.state[member, :, 1, rows] = hidden[:, -1], cell[:, -1]
    return result
