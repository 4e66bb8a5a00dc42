"""More cells."""

from typing import Any

from ..rnn.combinations import ModifierCell
from ..rnn.rnn_cell import LSTMPCell, RecurrentCell, States

__all__ = ["LSTMPCell", "VariationalDropoutCell"]


class VariationalDropoutCell(ModifierCell):
    """Dropout with the same masks at each step, until `reset`. It drops only the first state."""

    def __init__(
        self,
        base_cell: RecurrentCell,
        drop_inputs: float = 0.0,
        drop_states: float = 0.0,
        drop_outputs: float = 0.0,
    ) -> None:
        super().__init__(base_cell)
        self._rates = {"inputs": drop_inputs, "states": drop_states, "outputs": drop_outputs}
        self._masks: dict[str, Any] = {}

    def reset(self) -> None:
        super().reset()
        self._masks = {}

    def _dropped(self, F: Any, part: str, x: Any) -> Any:
        if part not in self._masks:
            self._masks = {**self._masks, part: F.Dropout(F.ones_like(x), p=self._rates[part])}
        return x * self._masks[part]

    def hybrid_forward(self, F: Any, inputs: Any, states: States) -> Any:
        states = [self._dropped(F, "states", states[0]), *states[1:]]
        output, states = self.base_cell(self._dropped(F, "inputs", inputs), states)
        return self._dropped(F, "outputs", output), states
