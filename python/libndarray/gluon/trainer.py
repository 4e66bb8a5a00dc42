"""Applies an optimizer to a network's parameters."""

import os
import pathlib
from collections.abc import Mapping
from typing import Any

from .. import _core
from .. import kvstore as kvstores
from .. import optimizer as optimizers
from ..autograd import pause
from ..ndarray import NDArray
from ..ndarray.functions import Path
from .parameter import Parameter


class Trainer:
    """With several contexts, the kvstore sums their gradients. A parameter is then updated on the
    first, and copied to the others, so that the optimizer has only one state for it."""

    _update_on_kvstore = False  # whatever is asked for, since the result is the same

    def __init__(
        self,
        params: Any,
        optimizer: "str | optimizers.Optimizer",
        optimizer_params: Mapping[str, Any] | None = None,
        kvstore: Any = "device",
        update_on_kvstore: bool | None = None,
    ) -> None:
        listed = list(params.values() if hasattr(params, "values") else params)
        if not all(isinstance(each, Parameter) for each in listed):
            raise ValueError("params must be a list or a dict of Parameters")
        if optimizer_params and not isinstance(optimizer, str):
            raise ValueError("optimizer_params is only for an optimizer that is given by name")
        is_store = isinstance(kvstore, kvstores.KVStore)
        self._kvstore = kvstore if is_store else kvstores.create(kvstore or "local")
        self._may_sum = kvstore is not None
        self._params: list[Parameter] = list(dict.fromkeys(listed))
        self._updaters = [
            optimizers.Updater(optimizers.create(optimizer, **optimizer_params or {}))
        ]
        self._optimizer.param_dict = dict(enumerate(self._params))
        self._scale = self._optimizer.rescale_grad

    @property
    def optimizer(self) -> optimizers.Optimizer:
        return self._updaters[0].optimizer

    _optimizer = optimizer

    @property
    def learning_rate(self) -> float:
        return self.optimizer.learning_rate

    def set_learning_rate(self, lr: float) -> None:
        self.optimizer.set_learning_rate(lr)

    def _trained(self) -> list[tuple[int, Parameter]]:
        return [(index, each) for index, each in enumerate(self._params) if each.grad_req != "null"]

    def _fresh_arrays(self, parameter: Parameter) -> list[NDArray]:
        arrays = [] if parameter._deferred_init else parameter.list_data()
        return [array for array in arrays if array._fresh_grad]

    def _check_are_fresh(self) -> None:
        for _, parameter in self._trained():
            if not all(array._fresh_grad for array in parameter.list_data()):
                raise UserWarning(
                    f"no backward pass has reached {parameter.name} on each of its contexts since "
                    "the last step: if that is meant, pass ignore_stale_grad=True"
                )

    def step(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """Updates each parameter by its gradient over batch_size. If a gradient is left from an
        earlier step, it changes nothing and raises UserWarning."""
        if not ignore_stale_grad:
            self._check_are_fresh()
        self.allreduce_grads()
        self.update(batch_size, ignore_stale_grad=True)

    def allreduce_grads(self) -> None:
        """Gives each context the sum of the new gradients, to clip, say, before `update`."""
        for index, parameter in self._trained():
            if len(parameter._data or ()) > 1 and (fresh := self._fresh_arrays(parameter)):
                if not self._may_sum:
                    raise ValueError("several contexts need a kvstore, or a Trainer for each")
                self._kvstore.pushpull(index, [x.grad for x in fresh], parameter.list_grad())

    def update(self, batch_size: float, ignore_stale_grad: bool = False) -> None:
        """The rest of a step, after allreduce_grads."""
        if not ignore_stale_grad:
            self._check_are_fresh()
        self.optimizer.rescale_grad = self._scale / batch_size
        with pause():
            for index, parameter in self._trained():
                if self._fresh_arrays(parameter):
                    weight, *copies = parameter.list_data()
                    self._updaters[0](index, parameter._grad_of(weight), weight)
                    weight._fresh_grad = False
                    for copy in copies:
                        copy[:] = weight
                        copy._fresh_grad = False

    def save_states(self, fname: Path) -> None:
        """Replaces the file atomically by a pickle of the optimizer and its states."""
        _core.replace_file(os.fsencode(fname), self._updaters[0].get_states(dump_optimizer=True))

    def load_states(self, fname: Path) -> None:
        """A pickle can run any code, so load only your own."""
        self._updaters[0].set_states(pathlib.Path(fname).read_bytes())
