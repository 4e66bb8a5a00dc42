"""The optimizers. Each ends in one of the library's update operators, so a gradient that is not
finite changes neither the weight nor the state, and is an error."""

import math
from typing import Any

from .. import ndarray as nd
from ..ndarray import NDArray
from .optimizer import Optimizer, register


class _Rule(Optimizer):
    _state_count = 0

    def create_state(self, index: Any, weight: NDArray) -> Any:
        zeros = tuple(nd.zeros_like(weight) for _ in range(self._state_count))
        return zeros if len(zeros) > 1 else next(iter(zeros), None)

    def update(self, index: Any, weight: NDArray, grad: NDArray, state: Any) -> None:
        self._update_count(index)
        shared = {
            "lr": self._get_lr(index),
            "wd": self._get_wd(index),
            "rescale_grad": self.rescale_grad,
            "clip_gradient": self.clip_gradient,
        }
        self._apply(weight, grad, state, self._index_update_count[index], shared)

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        raise NotImplementedError

    def _clipped(self, grad: NDArray, decay: NDArray | float = 0) -> NDArray:
        scaled = grad * self.rescale_grad + decay
        bound = self.clip_gradient
        return scaled if bound is None else scaled.clip(-bound, bound)


def _descend(
    weight: NDArray, grad: NDArray, direction: NDArray, states: dict[NDArray, NDArray], **rates: Any
) -> None:
    """Steps against a direction, and gives each state its new value, if the gradient is finite."""
    is_finite = nd.all_finite(grad)
    nd.sgd_update(weight, nd.where(is_finite, direction, math.nan), out=weight, **rates)
    for state, value in states.items():
        nd.where(is_finite, value, state, out=state)


@register
class SGD(_Rule):
    _master_position = 1
    _with_momentum = "sgd_mom_update"

    def __init__(self, momentum: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return nd.zeros_like(weight) if self.momentum else None

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        if state is None:
            nd.sgd_update(weight, grad, out=weight, **shared)
        else:
            update = getattr(nd, self._with_momentum)
            update(weight, grad, state, momentum=self.momentum, out=weight, **shared)


@register
class NAG(SGD):
    """Nesterov's accelerated gradient."""

    _with_momentum = "nag_mom_update"


@register
class Signum(SGD):
    """Steps by the sign of the momentum."""

    _master_position = 0

    def __init__(
        self,
        learning_rate: float | None = None,
        momentum: float = 0.9,
        wd_lh: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(momentum, learning_rate=learning_rate, **kwargs)
        self.wd_lh = wd_lh

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        if state is None:
            nd.signsgd_update(
                weight, grad, out=weight, **shared | {"wd": shared["wd"] + self.wd_lh}
            )
        else:
            own = {"momentum": self.momentum, "wd_lh": self.wd_lh}
            nd.signum_update(weight, grad, state, out=weight, **shared, **own)


@register
class DCASGD(_Rule):
    """Compensates a delayed gradient, by how far the weight has moved since the last update."""

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.momentum = momentum
        self.lamda = lamda

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return nd.zeros_like(weight), weight.copy()

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        clipped = self._clipped(grad)
        drift = self.lamda * clipped.square() * (weight - state[1])
        move = self.momentum * state[0] - shared["lr"] * (clipped + shared["wd"] * weight + drift)
        _descend(weight, grad, -move, {state[0]: move, state[1]: weight.copy()}, lr=1)


@register
class SGLD(_Rule):
    """Stochastic gradient Langevin dynamics."""

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        rate = shared["lr"]
        noise = nd.random.normal(0, math.sqrt(rate), weight.shape, weight.dtype, weight.context)
        direction = rate / 2 * (self._clipped(grad) + shared["wd"] * weight) - noise
        _descend(weight, grad, direction, {}, lr=1)


@register
class Adam(_Rule):
    _default_rate = 0.001
    _state_count = 2

    def __init__(
        self,
        learning_rate: float | None = None,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta1 = beta1
        self.beta2 = beta2
        self.epsilon = epsilon

    def _moments(self) -> dict[str, Any]:
        return {"beta1": self.beta1, "beta2": self.beta2, "epsilon": self.epsilon}

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        shared["lr"] *= math.sqrt(1 - self.beta2**step) / (1 - self.beta1**step)
        nd.adam_update(weight, grad, *state, out=weight, **shared, **self._moments())


@register
class Adamax(Adam):
    """Adam with the infinity norm. An element whose gradient has always been 0 stays."""

    _default_rate = 0.002

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        clipped = self._clipped(grad, shared["wd"] * weight)
        mean = self.beta1 * state[0] + (1 - self.beta1) * clipped
        peak = nd.maximum(self.beta2 * state[1], abs(clipped))
        rate = shared["lr"] / (1 - self.beta1**step)
        direction = nd.where(peak, mean / peak, 0)
        _descend(weight, grad, direction, {state[0]: mean, state[1]: peak}, lr=rate)


@register
class Nadam(Adam):
    """Adam with Nesterov's momentum, which rises by Dozat's schedule."""

    def __init__(self, *arguments: Any, schedule_decay: float = 0.004, **kwargs: Any) -> None:
        super().__init__(*arguments, **kwargs)
        self.schedule_decay = schedule_decay

    def create_state(self, index: Any, weight: NDArray) -> Any:
        """The third is the product of the momenta so far."""
        return (*super().create_state(index, weight), nd.ones(1, weight.context, weight.dtype))

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        now, then = (
            self.beta1 * (1 - 0.5 * 0.96 ** (each * self.schedule_decay))
            for each in (step, step + 1)
        )
        clipped = self._clipped(grad, shared["wd"] * weight)
        mean = self.beta1 * state[0] + (1 - self.beta1) * clipped
        square = self.beta2 * state[1] + (1 - self.beta2) * clipped.square()
        product = state[2] * now
        ahead = (1 - now) * clipped / (1 - product) + then * mean / (1 - product * then)
        direction = ahead / ((square / (1 - self.beta2**step)).sqrt() + self.epsilon)
        news = dict(zip(state, (mean, square, product), strict=True))
        _descend(weight, grad, direction, news, lr=shared["lr"])


@register
class FTML(Adam):
    """Follow the moving leader."""

    _default_rate = 0.01
    _state_count = 3

    def __init__(
        self, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, **kwargs: Any
    ) -> None:
        super().__init__(beta1=beta1, beta2=beta2, epsilon=epsilon, **kwargs)

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        shared["clip_grad"] = shared.pop("clip_gradient")
        nd.ftml_update(weight, grad, *state, t=step, out=weight, **shared, **self._moments())


@register
class LAMB(Adam):
    """Adam's direction, scaled for each weight by the ratio of their norms."""

    def __init__(
        self,
        *arguments: Any,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        bias_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(*arguments, **kwargs | {"epsilon": epsilon})
        self.lower_bound = lower_bound
        self.upper_bound = upper_bound
        self.bias_correction = bias_correction

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        rate = shared.pop("lr")
        own = self._moments() | {"t": step, "bias_correction": self.bias_correction}
        direction = nd.lamb_update_phase1(weight, grad, *state, **shared, **own)
        norms = weight.norm(), direction.norm()
        bounds = self.lower_bound, self.upper_bound
        nd.lamb_update_phase2(weight, direction, *norms, rate, *bounds, out=weight)


@register
class AdaGrad(_Rule):
    _state_count = 1

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.float_stable_eps = eps

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        clipped = self._clipped(grad)
        history = state + clipped.square()
        direction = clipped / (history + self.float_stable_eps).sqrt()
        _descend(weight, grad, direction, {state: history}, lr=shared["lr"], wd=shared["wd"])


@register
class AdaDelta(_Rule):
    """It has no learning rate."""

    _state_count = 2

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rho = rho
        self.epsilon = epsilon

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        clipped = self._clipped(grad)
        squares = self.rho * state[0] + (1 - self.rho) * clipped.square()
        delta = (state[1] + self.epsilon).sqrt() / (squares + self.epsilon).sqrt() * clipped
        deltas = self.rho * state[1] + (1 - self.rho) * delta.square()
        _descend(weight, grad, delta, {state[0]: squares, state[1]: deltas}, lr=1, wd=shared["wd"])


@register
class RMSProp(_Rule):
    """Hinton's, or if it is centered then Graves's, whose momentum is gamma2."""

    _default_rate = 0.001

    def __init__(
        self,
        learning_rate: float | None = None,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.gamma1 = gamma1
        self.gamma2 = gamma2
        self.epsilon = epsilon
        self.centered = centered
        self.clip_weights = clip_weights

    def create_state(self, index: Any, weight: NDArray) -> Any:
        return tuple(nd.zeros_like(weight) for _ in range(3 if self.centered else 1))

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        shared |= {"gamma1": self.gamma1, "epsilon": self.epsilon, "out": weight}
        shared["clip_weights"] = self.clip_weights
        if self.centered:
            nd.rmspropalex_update(weight, grad, *state, gamma2=self.gamma2, **shared)
        else:
            nd.rmsprop_update(weight, grad, *state, **shared)


@register
class Ftrl(_Rule):
    """Follow the regularised leader, with the L1 penalty lamda1."""

    _default_rate = 0.1
    _state_count = 2

    def __init__(
        self,
        lamda1: float = 0.01,
        learning_rate: float | None = None,
        beta: float = 1,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.lamda1 = lamda1
        self.beta = beta

    def _apply(self, weight: NDArray, grad: NDArray, state: Any, step: int, shared: Any) -> None:
        own = {"lamda1": self.lamda1, "beta": self.beta}
        nd.ftrl_update(weight, grad, *state, out=weight, **shared, **own)
