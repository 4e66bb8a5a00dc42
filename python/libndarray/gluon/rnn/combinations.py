"""Cells that are made of other cells."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...autograd import is_training
from ._sequences import namespace_of, steps_of
from .rnn_cell import HybridRecurrentCell, RecurrentCell, States

__all__ = [
    "BidirectionalCell",
    "DropoutCell",
    "HybridSequentialRNNCell",
    "ModifierCell",
    "ResidualCell",
    "SequentialRNNCell",
    "ZoneoutCell",
]


class _OfCells(RecurrentCell):
    """Its states are those of its cells, one after another."""

    def _cells(self) -> list[Any]:
        return list(self._children.values())

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        return [info for cell in self._cells() for info in cell.state_info(batch_size)]

    def _with_states(self, states: States) -> Iterator[tuple[Any, States]]:
        remaining = iter(states)
        for cell in self._cells():
            yield cell, [next(remaining) for _ in cell.state_info()]


class _Stacked(_OfCells):
    def add(self, cell: RecurrentCell) -> None:
        self.register_child(cell)

    def __len__(self) -> int:
        return len(self._children)

    def __getitem__(self, position: int) -> Any:
        return self._cells()[position]

    def _step(self, inputs: Any, states: States) -> tuple[Any, States]:
        ends: States = []
        for cell, own in self._with_states(states):
            inputs, end = cell(inputs, own)
            ends += end
        return inputs, ends

    def _over_steps(self, steps: list[Any], states: States, lengths: Any) -> tuple[Any, States]:
        ends: States = []
        for cell, own in self._with_states(states):
            steps, end = cell.unroll(len(steps), steps, own, "TNC", False, lengths)
            ends += end
        return steps, ends


class SequentialRNNCell(_Stacked):
    """Each cell that is added takes the output of the one before."""

    def forward(self, inputs: Any, states: States) -> Any:
        return self._step(inputs, states)


class HybridSequentialRNNCell(_Stacked, HybridRecurrentCell):
    """Each cell that is added takes the output of the one before."""

    def hybrid_forward(self, F: Any, inputs: Any, states: States) -> Any:
        return self._step(inputs, states)


class DropoutCell(_OfCells, HybridRecurrentCell):
    def __init__(self, rate: float, axes: Sequence[int] = (), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._rate = rate
        self._axes = axes

    def _alias(self) -> str:
        return "dropout"

    def unroll(self, length: int, inputs: Any, *arguments: Any, **named: Any) -> tuple[Any, States]:
        """The axes are those of what is given, which may be a whole sequence."""
        if isinstance(inputs, list | tuple) or not self._axes:
            return super().unroll(length, inputs, *arguments, **named)
        return DropoutCell(0, prefix="").unroll(length, self(inputs, [])[0], *arguments, **named)

    def hybrid_forward(self, F: Any, inputs: Any, states: States) -> Any:
        return F.Dropout(inputs, p=self._rate, axes=self._axes), states


class ModifierCell(_OfCells, HybridRecurrentCell):
    """The base of a cell that wraps another."""

    def __init__(self, base_cell: RecurrentCell) -> None:
        super().__init__(prefix=base_cell.prefix + self._alias())
        self.base_cell = base_cell


class ResidualCell(ModifierCell):
    """Adds the input to the output."""

    def hybrid_forward(self, F: Any, inputs: Any, states: States) -> Any:
        output, states = self.base_cell(inputs, states)
        return output + inputs, states

    def _over_steps(self, steps: list[Any], states: States, lengths: Any) -> tuple[Any, States]:
        outputs, states = self.base_cell.unroll(len(steps), steps, states, "TNC", False, lengths)
        return [output + step for output, step in zip(outputs, steps, strict=True)], states


class ZoneoutCell(ModifierCell):
    """In training, each element keeps its last value with these probabilities."""

    def __init__(
        self, base_cell: RecurrentCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        super().__init__(base_cell)
        self.zoneout_outputs = zoneout_outputs
        self.zoneout_states = zoneout_states
        self._last_output: Any = None

    def reset(self) -> None:
        super().reset()
        self._last_output = None

    def hybrid_forward(self, F: Any, inputs: Any, states: States) -> Any:
        def mixed(new: Any, old: Any, chance: float) -> Any:
            return F.where(F.Dropout(F.ones_like(new), p=chance), new, old) if chance else new

        output, news = self.base_cell(inputs, states)
        if not is_training():
            return output, news
        last = F.zeros_like(output) if self._last_output is None else self._last_output
        self._last_output = mixed(output, last, self.zoneout_outputs)
        pairs = zip(news, states, strict=True)
        return self._last_output, [mixed(new, old, self.zoneout_states) for new, old in pairs]


class BidirectionalCell(_OfCells, HybridRecurrentCell):
    """The second cell reads the sequence backward, so this one can only be unrolled."""

    def __init__(
        self, l_cell: RecurrentCell, r_cell: RecurrentCell, output_prefix: str = ""
    ) -> None:
        super().__init__(prefix="")
        self.register_child(l_cell, "l_cell")
        self.register_child(r_cell, "r_cell")

    def hybrid_forward(self, F: Any, inputs: Any, states: States) -> Any:
        raise NotImplementedError("a BidirectionalCell cannot take one step: use unroll")

    def _over_steps(self, steps: list[Any], states: States, lengths: Any) -> tuple[Any, States]:
        F, count = namespace_of(steps), len(steps)

        def turned(sequence: list[Any]) -> list[Any]:
            if lengths is None:
                return sequence[::-1]
            return steps_of(F.SequenceReverse(F.stack(*sequence), lengths, True), count, 0)

        (left, left_states), (right, right_states) = self._with_states(states)
        ahead, left_states = left.unroll(count, steps, left_states, "TNC", False, lengths)
        back, right_states = right.unroll(count, turned(steps), right_states, "TNC", False, lengths)
        outputs = [F.concat(*pair, dim=1) for pair in zip(ahead, turned(back), strict=True)]
        return outputs, left_states + right_states
