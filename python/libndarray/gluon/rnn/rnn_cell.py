"""Cells. A call takes one step's input and the states, and gives the output and the new states."""

from collections.abc import Callable
from typing import Any

from ..block import Block
from ..hybrid import HybridBlock
from ._sequences import first_states, namespace_of, steps_of, zero_states

__all__ = ["GRUCell", "HybridRecurrentCell", "LSTMCell", "RNNCell", "RecurrentCell"]

States = list[Any]


class RecurrentCell(Block):
    """Derive from it, and define state_info and forward(inputs, states)."""

    def reset(self) -> None:
        """Forgets the last sequence."""
        for child in self._children.values():
            if isinstance(child, RecurrentCell):
                child.reset()

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """A dict with the shape of each state."""
        raise NotImplementedError

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] | None = None, **kwargs: Any
    ) -> States:
        """Zeros, or what func(shape=..., **kwargs) gives."""
        return zero_states(self.state_info(batch_size), func, kwargs)

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: States | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, States]:
        """Gives the outputs and the last states. By default the outputs are merged if the inputs
        were. Past its valid_length, a sequence gives 0 and keeps its states."""
        self.reset()
        F, axis = namespace_of(inputs), layout.index("T")
        steps = steps_of(inputs, length, axis)
        states = first_states(self, steps[0], 0) if begin_state is None else begin_state
        outputs, states = self._over_steps(steps, states, valid_length)
        if valid_length is not None:
            masked = F.SequenceMask(F.stack(*outputs), valid_length, True)
            outputs = steps_of(masked, length, 0)
        merges = not isinstance(inputs, list | tuple) if merge_outputs is None else merge_outputs
        return F.stack(*outputs, axis=axis) if merges else outputs, states

    def _over_steps(self, steps: list[Any], states: States, lengths: Any) -> tuple[Any, States]:
        outputs, history = [], []
        for step in steps:
            output, states = self(step, states)
            outputs.append(output)
            history.append(states)
        if lengths is not None:
            F = namespace_of(steps)
            states = [
                F.SequenceLast(F.stack(*x), lengths, True) for x in zip(*history, strict=True)
            ]
        return outputs, states


class HybridRecurrentCell(RecurrentCell, HybridBlock):
    """The same with hybrid_forward(F, inputs, states)."""


class _Gated(HybridRecurrentCell):
    _gate_count = 1
    _state_count = 1

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        prefix: str | None = None,
        params: Any = None,
    ) -> None:
        super().__init__(prefix, params)
        self._hidden_size = hidden_size
        rows = self._gate_count * hidden_size
        for name, shape, init in (
            ("i2h_weight", (rows, input_size), i2h_weight_initializer),
            ("h2h_weight", (rows, self.state_info()[0]["shape"][1]), h2h_weight_initializer),
            ("i2h_bias", (rows,), i2h_bias_initializer),
            ("h2h_bias", (rows,), h2h_bias_initializer),
        ):
            parameter = self.params.get(name, shape=shape, init=init, allow_deferred_init=True)
            setattr(self, name, parameter)

    def _alias(self) -> str:
        return type(self).__name__.lower().removesuffix("cell")

    def __repr__(self) -> str:
        rows, inputs = self._reg_params["i2h_weight"].shape or (0, 0)
        return f"{type(self).__name__}({inputs or None} -> {rows})"

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        shape = batch_size, self._hidden_size
        return [{"shape": shape, "__layout__": "NC"} for _ in range(self._state_count)]

    def _products(self, F: Any, inputs: Any, state: Any, weights: dict[str, Any]) -> list[Any]:
        rows = self._gate_count * self._hidden_size
        return [
            F.FullyConnected(x, weights[side + "_weight"], weights[side + "_bias"], rows)
            for side, x in (("i2h", inputs), ("h2h", state))
        ]


def _activated(F: Any, x: Any, activation: Any) -> Any:
    return F.Activation(x, activation) if isinstance(activation, str) else activation(x)


class RNNCell(_Gated):
    def __init__(
        self, hidden_size: int, activation: Any = "tanh", *rest: Any, **named: Any
    ) -> None:
        super().__init__(hidden_size, *rest, **named)
        self._activation = activation

    def hybrid_forward(self, F: Any, inputs: Any, states: States, **weights: Any) -> Any:
        new, old = self._products(F, inputs, states[0], weights)
        output = _activated(F, new + old, self._activation)
        return output, [output]


class LSTMCell(_Gated):
    """The gates are input, forget, candidate and output. The states are the output and the cell."""

    _gate_count = 4
    _state_count = 2

    def __init__(
        self,
        *arguments: Any,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
        **named: Any,
    ) -> None:
        super().__init__(*arguments, **named)
        self._activation = activation
        self._gating = recurrent_activation

    def hybrid_forward(self, F: Any, inputs: Any, states: States, **weights: Any) -> Any:
        new, old = self._products(F, inputs, states[0], weights)
        admit, keep, candidate, show = (new + old).split(4)
        admit, keep, show = (_activated(F, gate, self._gating) for gate in (admit, keep, show))
        cell = keep * states[1] + admit * _activated(F, candidate, self._activation)
        output = show * _activated(F, cell, self._activation)
        return output, [output, cell]


class LSTMPCell(LSTMCell):
    """An LSTM whose output is projected to another size."""

    def __init__(
        self,
        hidden_size: int,
        projection_size: int,
        *arguments: Any,
        h2r_weight_initializer: Any = None,
        **named: Any,
    ) -> None:
        self._projection_size = projection_size
        super().__init__(hidden_size, *arguments, **named)
        shape = projection_size, hidden_size
        self.h2r_weight = self.params.get("h2r_weight", shape=shape, init=h2r_weight_initializer)

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        output, cell = super().state_info(batch_size)
        return [output | {"shape": (batch_size, self._projection_size)}, cell]

    def hybrid_forward(self, F: Any, inputs: Any, states: States, **weights: Any) -> Any:
        wide, (_, cell) = super().hybrid_forward(F, inputs, states, **weights)
        output = F.FullyConnected(wide, weights["h2r_weight"], None, self._projection_size, True)
        return output, [output, cell]


class GRUCell(_Gated):
    """The gates are reset, update and candidate. The reset comes after the state's product."""

    _gate_count = 3

    def hybrid_forward(self, F: Any, inputs: Any, states: States, **weights: Any) -> Any:
        new, old = (each.split(3) for each in self._products(F, inputs, states[0], weights))
        reset, update = F.sigmoid(new[0] + old[0]), F.sigmoid(new[1] + old[1])
        output = (1 - update) * F.tanh(new[2] + reset * old[2]) + update * states[0]
        return output, [output]
