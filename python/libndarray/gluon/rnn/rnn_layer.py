"""Recurrent layers that take a whole sequence. A call with states gives the output and the last
states, and one without them gives only the output."""

from collections.abc import Callable
from typing import Any

from ... import ndarray as nd
from ...autograd import as_list
from ..hybrid import HybridBlock
from ..parameter import Parameter
from ._sequences import first_states, zero_states
from .combinations import BidirectionalCell, DropoutCell, HybridSequentialRNNCell
from .rnn_cell import GRUCell, LSTMCell, LSTMPCell, RecurrentCell, RNNCell, States

__all__ = ["GRU", "LSTM", "RNN"]

_GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}
_PARTS = ("i2h_weight", "h2h_weight", "i2h_bias", "h2h_bias")


class _Recurrent(HybridBlock):
    _mode: str

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: str = "TNC",
        dropout: float = 0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        projection_size: int | None = None,
        h2r_weight_initializer: Any = None,
        dtype: Any = "float32",
        use_sequence_length: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if layout not in ("TNC", "NTC") or (projection_size and self._mode != "lstm"):
            raise ValueError("layout must be TNC or NTC, and only an LSTM has a projection_size")
        self._hidden_size = hidden_size
        self._num_layers = num_layers
        self._layout = layout
        self._dropout = dropout
        self._sides = "lr" if bidirectional else "l"
        self._projection_size = projection_size
        self._dtype = dtype
        rows, outputs = _GATES[self._mode] * hidden_size, projection_size or hidden_size
        for unit in self._units():
            inputs = input_size if unit[1:] == "0_" else outputs * len(self._sides)
            self._add(unit + "i2h_weight", (rows, inputs), i2h_weight_initializer)
            self._add(unit + "h2h_weight", (rows, outputs), h2h_weight_initializer)
            self._add(unit + "i2h_bias", (rows,), i2h_bias_initializer)
            self._add(unit + "h2h_bias", (rows,), h2h_bias_initializer)
            if projection_size:
                self._add(unit + "h2r_weight", (outputs, hidden_size), h2r_weight_initializer)

    def _units(self) -> list[str]:
        return [f"{side}{layer}_" for layer in range(self._num_layers) for side in self._sides]

    def _add(self, name: str, shape: tuple[int, ...], init: Any) -> None:
        own = {"shape": shape, "init": init, "dtype": self._dtype, "allow_deferred_init": True}
        setattr(self, name, self.params.get(name, **own))

    def __repr__(self) -> str:
        inputs = (self._reg_params["l0_i2h_weight"].shape or (0, 0))[1]
        parts = [f"{inputs or None} -> {self._hidden_size}", self._layout]
        parts += [f"num_layers={self._num_layers}"] * (self._num_layers > 1)
        parts += [f"dropout={self._dropout}"] * (self._dropout > 0)
        return (
            f"{type(self).__name__}({', '.join(parts + ['bidirectional'] * ('r' in self._sides))})"
        )

    def _collect_params_with_prefix(self, prefix: str = "") -> dict[str, Parameter]:
        """MXNet's files name them as in the stack of cells that the layer once had."""
        found = {}
        for name, parameter in self._reg_params.items():
            unit, _, part = name.partition("_")
            side = f"{unit[0]}_cell." if "r" in self._sides else ""
            found[f"{prefix}_unfused.{unit[1:]}.{side}{part}"] = parameter
        return found

    def cast(self, dtype: Any) -> None:
        super().cast(dtype)
        self._dtype = dtype

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        sizes = [self._projection_size or self._hidden_size]
        sizes += [self._hidden_size] * (self._mode == "lstm")
        return [{"shape": (len(self._units()), batch_size, x), "__layout__": "LNC"} for x in sizes]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] | None = None, **kwargs: Any
    ) -> States:
        """Zeros, or what func(shape=..., **kwargs) gives."""
        return zero_states(self.state_info(batch_size), func, {"dtype": self._dtype} | kwargs)

    def infer_shape(self, inputs: Any, *_: Any) -> None:
        for side in self._sides:
            self._reg_params[f"{side}0_i2h_weight"].shape = (0, inputs.shape[-1])

    def __call__(self, inputs: Any, states: Any = None, sequence_length: Any = None) -> Any:
        given = [inputs, None if states is None else as_list(states), sequence_length]
        while given[-1] is None:
            given.pop()
        return super().__call__(*given)

    def hybrid_forward(
        self, F: Any, inputs: Any, states: Any = None, lengths: Any = None, **weights: Any
    ) -> Any:
        x = inputs.swapaxes(0, 1) if self._layout == "NTC" else inputs
        starts = first_states(self, x, 1) if states is None else states
        if self._projection_size:
            output, *ends = self._by_cells(F, x, starts, lengths)
        else:
            output, *ends = self._fused(F, x, starts, lengths, weights)
        output = output.swapaxes(0, 1) if self._layout == "NTC" else output
        return output if states is None else (output, ends)

    def _fused(self, F: Any, x: Any, starts: States, lengths: Any, weights: Any) -> Any:
        shared = dict(zip(("state", "state_cell"), starts, strict=False))
        shared |= {"sequence_length": lengths, "bidirectional": "r" in self._sides}
        if F is nd:
            listed = [weights[unit + part] for unit in self._units() for part in _PARTS]
            return getattr(nd, self._mode)(x, *listed, dropout=self._dropout, **shared)
        # A symbol has all the weights in one vector, and then all the biases.
        names = [
            u + part for pair in (_PARTS[:2], _PARTS[2:]) for u in self._units() for part in pair
        ]
        packed = F.concat(*(weights[name].reshape(-1) for name in names), dim=0)
        shared |= {"state_size": self._hidden_size, "num_layers": self._num_layers}
        shared |= {"mode": self._mode, "p": self._dropout, "state_outputs": True}
        return F.RNN(x, packed, use_sequence_length=lengths is not None, **shared)

    def _by_cells(self, F: Any, x: Any, starts: States, lengths: Any) -> Any:
        states = [start[unit] for unit in range(len(self._units())) for start in starts]
        output, ends = self._unfuse().unroll(x.shape[0], x, states, "TNC", True, lengths)
        return [output, F.stack(*ends[0::2]), F.stack(*ends[1::2])]

    def _cell(self, unit: str) -> RecurrentCell:
        if self._projection_size:
            return LSTMPCell(self._hidden_size, self._projection_size, prefix=unit)
        if self._mode.startswith("rnn_"):
            return RNNCell(self._hidden_size, self._mode.removeprefix("rnn_"), prefix=unit)
        return (LSTMCell if self._mode == "lstm" else GRUCell)(self._hidden_size, prefix=unit)

    def _unfuse(self) -> HybridSequentialRNNCell:
        """The same layer as a stack of cells, which share its parameters."""
        stack = HybridSequentialRNNCell(self.prefix, self.params)
        with stack.name_scope():
            for layer in range(self._num_layers):
                if layer > 0 and self._dropout > 0:
                    stack.add(DropoutCell(self._dropout))
                cells = [self._cell(f"{side}{layer}_") for side in self._sides]
                stack.add(BidirectionalCell(cells[0], cells[1]) if len(cells) > 1 else cells[0])
        return stack


class RNN(_Recurrent):
    """One gate, through relu or tanh."""

    def __init__(
        self, hidden_size: int, num_layers: int = 1, activation: str = "relu", *rest: Any, **kw: Any
    ) -> None:
        if activation not in ("relu", "tanh"):
            raise ValueError(f"activation must be relu or tanh, but got {activation!r}")
        self._mode = "rnn_" + activation
        super().__init__(hidden_size, num_layers, *rest, **kw)


class LSTM(_Recurrent):
    """With a projection_size it runs as cells, which is slower."""

    _mode = "lstm"


class GRU(_Recurrent):
    _mode = "gru"
