"""Recording operators on a tape, and replaying it backward for gradients."""

from collections.abc import Sequence
from typing import Any

from . import _absent, _core
from .base import MXNetError
from .ndarray.ndarray import NDArray, request_of

Arrays = NDArray | Sequence[NDArray]
HeadGrads = NDArray | Sequence[NDArray | None] | None

get_symbol = _absent.absent("autograd", "get_symbol", _absent.SYMBOLS)


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def is_recording() -> bool:
    return _core.get_mode()[0]


def is_training() -> bool:
    return _core.get_mode()[1]


def set_recording(is_recording: bool) -> bool:
    """Returns the earlier setting."""
    return _core.set_mode(is_recording, is_training())[0]


def set_training(train_mode: bool) -> bool:
    """Returns the earlier setting."""
    return _core.set_mode(is_recording(), train_mode)[1]


class _Mode:
    """Sets this thread's switches for a `with` block. None leaves recording as it is."""

    def __init__(self, recording: bool | None, training: bool) -> None:
        self._recording = recording
        self._training = training
        self._enclosing: list[tuple[bool, bool]] = []

    def __enter__(self) -> None:
        recording = is_recording() if self._recording is None else self._recording
        self._enclosing.append(_core.set_mode(recording, self._training))

    def __exit__(self, *exception: Any) -> None:
        _core.set_mode(*self._enclosing.pop())


def record(train_mode: bool = True) -> _Mode:
    return _Mode(True, train_mode)


def pause(train_mode: bool = False) -> _Mode:
    return _Mode(False, train_mode)


def train_mode() -> _Mode:
    return _Mode(None, True)


def predict_mode() -> _Mode:
    return _Mode(None, False)


def mark_variables(
    variables: Arrays, gradients: Arrays, grad_reqs: str | Sequence[str] = "write"
) -> None:
    """Makes arrays leaves, whose gradients go into arrays of your own."""
    leaves = as_list(variables)
    requests = [grad_reqs] * len(leaves) if isinstance(grad_reqs, str) else grad_reqs
    for leaf, gradient, request in zip(leaves, as_list(gradients), requests, strict=True):
        _core.attach_grad(leaf, request_of(request), gradient)
        leaf._gradients_used = 0


def backward(
    heads: Arrays, head_grads: HeadGrads = None, retain_graph: bool = False, train_mode: bool = True
) -> None:
    """Gives each leaf that the heads depend on its gradient."""
    grads = [] if head_grads is None else as_list(head_grads)
    _core.backward(as_list(heads), grads, retain_graph, train_mode)


def grad(
    heads: Arrays,
    variables: Arrays,
    head_grads: HeadGrads = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[NDArray]:
    """A list of the variables' gradients, even for one. No leaf's own gradient changes."""
    grads = [] if head_grads is None else as_list(head_grads)
    retains = create_graph if retain_graph is None else retain_graph
    return _core.gradients(
        as_list(heads), as_list(variables), grads, retains, create_graph, train_mode
    )


class Function:
    """An operator with a gradient of your own. Define forward(*inputs), and
    backward(*output_grads), which gives a gradient for each input. An instance serves one call."""

    saved_tensors: tuple[Any, ...] = ()
    _is_used = False

    def save_for_backward(self, *arrays: Any) -> None:
        """Keeps the values as they are now, whatever is written to the arrays later."""
        self.saved_tensors = tuple(x.copy() if isinstance(x, NDArray) else x for x in arrays)

    def forward(self, *inputs: Any) -> Any:
        raise NotImplementedError

    def backward(self, *output_grads: Any) -> Any:
        raise NotImplementedError

    def __call__(self, *inputs: NDArray) -> Any:
        if self._is_used:
            raise MXNetError("a Function can be called only once: make one for each call")
        self._is_used = True
        with pause(is_training()):
            outputs = self.forward(*inputs)
        if not is_recording():
            return outputs
        self._input_count = len(inputs)
        name = type(self).__name__
        results = _core.record_function(name, inputs, as_list(outputs), self._run_backward)
        return type(outputs)(results) if isinstance(outputs, list | tuple) else results[0]

    def _run_backward(self, output_grads: list[NDArray]) -> list[NDArray | None]:
        name = type(self).__name__
        if is_recording():  # what it saved has no history, so the result would be wrong
            raise MXNetError(f"the gradient of {name} cannot be differentiated again")
        grads = as_list(self.backward(*output_grads))
        if len(grads) != self._input_count:
            raise MXNetError(f"{name} has {self._input_count} inputs, but {len(grads)} gradients")
        return grads
