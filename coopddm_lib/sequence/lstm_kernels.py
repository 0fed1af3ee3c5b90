"""The network's forward pass and its backpropagation through time, for any size of network.

One member's weights are packed in one matrix, so that a gradient or an optimizer's moment is one array too. Each
layer has a row per input, a row per unit and two rows of biases, with the four gates along the columns in PyTorch's
order (i, f, g, o). The output layer follows, with a row per unit and a row of biases. Padding is zero.

Activations have a row per step and sequence, step by step, so only the recurrent product is left inside the loop over
steps. A gate's last vector runs on into the next gate's columns. The surplus lanes of the state are never an operand
of a product, and those of the gradients are zero.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..ddm.alignment import allocate_aligned
from ..ddm.simd import kernel, subroutine
from ..ddm.vectors import where
from .vectors import (
    VECTOR_WIDTH,
    disable_unrolling,
    load,
    multiply_add,
    pad_width,
    store,
    tanh,
)


class Tape(NamedTuple):
    """The activations of a forward pass, and the work arrays of the backward pass.

    ``hidden`` and ``cell`` start with the initial state, so they are one step longer than the others.
    """

    units: int
    gates: NDArray
    hidden: NDArray
    cell: NDArray
    tanh_cell: NDArray
    rectified: NDArray
    padded_outputs: NDArray
    outputs: NDArray  # Transposed, since XLA vectorizes a loss along the last axis.
    gate_scale: NDArray
    bias: NDArray
    zeros: NDArray
    ones: NDArray
    transposed: NDArray
    d_gates: NDArray
    d_hidden: NDArray
    d_cell: NDArray


def compute_packed_width(units: int, outputs: int) -> int:
    """Return the column count of packed weights, which has room for the last gate's last vector."""
    return pad_width(max(3 * units + pad_width(units), outputs))


def allocate_tape(sequence_count: int, step_count: int, layers: int, units: int, outputs: int) -> Tape:
    """Return a tape with a zero initial state."""
    row_count = step_count * sequence_count
    width, unit_width = compute_packed_width(units, outputs), pad_width(units)
    # sigmoid(x) = (1 + tanh(x / 2)) / 2, so that one tanh serves all four gates.
    gate_scale = np.full((1, width), 0.5, np.float32)
    gate_scale[:, 2 * units : 3 * units] = 1
    return Tape(
        units=int(units),
        gates=allocate_aligned(layers, row_count, width),
        hidden=allocate_aligned(layers, sequence_count + row_count, unit_width),
        cell=allocate_aligned(layers, sequence_count + row_count, unit_width),
        tanh_cell=allocate_aligned(layers, row_count, unit_width),
        rectified=allocate_aligned(row_count, unit_width),
        padded_outputs=allocate_aligned(row_count, pad_width(outputs)),
        outputs=allocate_aligned(outputs, row_count),
        gate_scale=gate_scale,
        bias=allocate_aligned(1, width),
        zeros=allocate_aligned(1, width),
        ones=np.ones((2, row_count), np.float32),
        transposed=allocate_aligned(width, unit_width),
        d_gates=allocate_aligned(row_count, width),
        d_hidden=allocate_aligned(row_count, unit_width),
        d_cell=allocate_aligned(sequence_count, unit_width),
    )


@subroutine
def _copy_matrix(out: NDArray, matrix: NDArray) -> None:
    """Copy ``matrix`` to the top left corner of ``out``. Slice assignment would compile much more code."""
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            out[np.uintp(i), np.uintp(j)] = matrix[np.uintp(i), np.uintp(j)]


@kernel
def run_forward(weights: NDArray, inputs: NDArray, tape: Tape, has_state: bool) -> None:
    """Fill ``tape`` for packed ``weights`` and ``inputs`` of shape (steps × sequences, features).

    Without ``has_state`` the initial state must be zero, and its product is skipped.
    """
    disable_unrolling()
    units, width, row_count = tape.units, weights.shape[1], len(inputs)
    batch, unit_width = tape.d_cell.shape
    layer_inputs, offset = inputs[:, :], 0
    for layer in range(len(tape.gates)):
        gates, hidden, cell, tanh_cell = (
            tape.gates[layer],
            tape.hidden[layer],
            tape.cell[layer],
            tape.tanh_cell[layer],
        )
        recurrent_offset = offset + layer_inputs.shape[1]
        bias_offset = recurrent_offset + units
        for j in range(0, width, VECTOR_WIDTH):
            store(tape.bias, 0, j, load(weights, bias_offset, j) + load(weights, bias_offset + 1, j))
        multiply_add(gates, tape.bias, layer_inputs, weights[offset:], width)
        for start in range(0, row_count, batch):
            stop = start + batch
            if start or has_state:
                step_gates = gates[start:stop]
                multiply_add(
                    step_gates, step_gates, hidden[start:stop, :units], weights[recurrent_offset:], width
                )
            for row in range(start, stop):
                for j in range(0, width, VECTOR_WIDTH):
                    scale = load(tape.gate_scale, 0, j)
                    store(gates, row, j, scale * tanh(scale * load(gates, row, j)) + (1 - scale))
            for row in range(start, stop):
                for j in range(0, unit_width, VECTOR_WIDTH):
                    i, f = load(gates, row, j), load(gates, row, units + j)
                    g, o = load(gates, row, 2 * units + j), load(gates, row, 3 * units + j)
                    c = f * load(cell, row, j) + i * g
                    tanh_c = tanh(c)
                    store(cell, row + batch, j, c)
                    store(tanh_cell, row, j, tanh_c)
                    store(hidden, row + batch, j, o * tanh_c)
        layer_inputs, offset = hidden[batch:, :units], bias_offset + 2
    hidden = tape.hidden[-1]
    for row in range(row_count):
        for j in range(0, unit_width, VECTOR_WIDTH):
            h = load(hidden, row + batch, j)
            store(tape.rectified, row, j, max(h, 0))
    padded = tape.padded_outputs
    multiply_add(
        padded, weights[offset + units :], tape.rectified[:, :units], weights[offset:], padded.shape[1]
    )
    _copy_matrix(tape.outputs[:, :], padded[:, : len(tape.outputs)].T)


@kernel
def run_backward(
    weights: NDArray, inputs: NDArray, tape: Tape, d_outputs: NDArray, gradient: NDArray
) -> None:
    """Fill the packed ``gradient`` from ``d_outputs``, the loss's gradient with respect to ``tape.outputs``.

    ``tape`` must come from ``run_forward`` on the same ``weights`` and ``inputs``, with a zero initial state. The
    padding of ``gradient`` must be zero.
    """
    disable_unrolling()
    units, width = tape.units, weights.shape[1]
    batch, unit_width = tape.d_cell.shape
    output_count, row_count = d_outputs.shape
    zeros, transposed, d_gates, d_hidden, d_cell = (
        tape.zeros,
        tape.transposed,
        tape.d_gates,
        tape.d_hidden,
        tape.d_cell,
    )
    offset, padded = len(weights) - units - 1, tape.padded_outputs
    _copy_matrix(padded[:, :].T, d_outputs)
    multiply_add(gradient[offset:], zeros, tape.rectified[:, :units].T, padded, padded.shape[1])
    multiply_add(gradient[offset + units :], zeros, tape.ones[:1, :], padded, padded.shape[1])
    _copy_matrix(transposed[:, :], weights[offset:-1, :output_count].T)
    multiply_add(d_hidden, zeros, padded[:, :output_count], transposed, unit_width)
    for row in range(row_count):
        for j in range(0, unit_width, VECTOR_WIDTH):
            store(d_hidden, row, j, where(load(tape.rectified, row, j) > 0, load(d_hidden, row, j), 0))
    for layer in range(len(tape.gates) - 1, -1, -1):
        gates, hidden, cell, tanh_cell = (
            tape.gates[layer],
            tape.hidden[layer],
            tape.cell[layer],
            tape.tanh_cell[layer],
        )
        layer_inputs = tape.hidden[layer - 1][batch:, :units] if layer else inputs[:, :]
        bias_offset = offset - 2
        recurrent_offset = bias_offset - units
        offset = recurrent_offset - layer_inputs.shape[1]
        _copy_matrix(transposed[:, :], weights[recurrent_offset:bias_offset, : 4 * units].T)
        for start in range(row_count - batch, -1, -batch):
            is_last_step = start == row_count - batch
            for row in range(start, start + batch):
                # In descending order, each gate's surplus zeros are overwritten by the next gate's first vector.
                for j in range(unit_width - VECTOR_WIDTH, -1, -VECTOR_WIDTH):
                    i, f = load(gates, row, j), load(gates, row, units + j)
                    g, o = load(gates, row, 2 * units + j), load(gates, row, 3 * units + j)
                    d_h, tanh_c = load(d_hidden, row, j), load(tanh_cell, row, j)
                    d_c = d_h * o * (1 - tanh_c * tanh_c)
                    if not is_last_step:
                        d_c = d_c + load(d_cell, row - start, j)
                    store(d_cell, row - start, j, d_c * f)
                    store(d_gates, row, j, d_c * g * i * (1 - i))
                    store(d_gates, row, units + j, d_c * f * load(cell, row, j) * (1 - f))
                    store(d_gates, row, 2 * units + j, d_c * i * (1 - g * g))
                    store(d_gates, row, 3 * units + j, d_h * o * tanh_c * (1 - o))
            if start:
                d_previous = d_hidden[start - batch : start]
                multiply_add(
                    d_previous,
                    d_previous,
                    d_gates[start : start + batch, : 4 * units],
                    transposed,
                    unit_width,
                )
        multiply_add(gradient[offset:], zeros, layer_inputs.T, d_gates, width)
        multiply_add(
            gradient[recurrent_offset:], zeros, hidden[batch:row_count, :units].T, d_gates[batch:], width
        )
        multiply_add(gradient[bias_offset:], zeros, tape.ones[:, :], d_gates, width)
        if layer:
            _copy_matrix(transposed[:, :], weights[offset:recurrent_offset, : 4 * units].T)
            multiply_add(d_hidden, zeros, d_gates[:, : 4 * units], transposed, unit_width)
