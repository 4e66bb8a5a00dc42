"""The workloads of bench/suite/, under jax.jit, which flushes denormals by itself."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from ours import LEARNING_RATE, NETWORKS, Array, Arrays, is_parameter

Tensor = Any
Tensors = dict[str, Tensor]


def normalise(x: Tensor, axes: int | tuple[int, ...], gamma: Tensor, beta: Tensor) -> Tensor:
    mean, variance = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
    return (x - mean) * jax.lax.rsqrt(variance + 1e-5) * gamma + beta


def per_sample(t: Tensors) -> Tensors:
    def loss_of(parameters: Tensors, x: Tensor, label: Tensor) -> Tensor:
        return Network(parameters | {"x": x, "labels": label}, 1, 0).mlp()

    parameters = {key: t[key] for key in t if is_parameter(key)}
    gradients: Tensors = jax.vmap(jax.grad(loss_of), (None, 0, 0))(parameters, t["x"], t["labels"])
    return gradients


def per_sample_norms(t: Tensors) -> Tensor:
    gradients = per_sample(t)
    names = ["hidden.weight", "hidden.bias", "output.weight", "output.bias"]
    return jnp.stack(
        [jax.vmap(lambda g: jnp.sqrt((g * g).sum()))(gradients[name]) for name in names], 1
    )


def hessian(t: Tensors) -> Tensor:
    return jax.hessian(lambda x: jnp.square(jnp.tanh(t["a"] @ x)).sum())(t["x"])


OPERATORS: dict[str, Callable[[Tensors], Tensor]] = {
    "chain": lambda t: jax.nn.sigmoid(t["a"] * t["b"] + t["a"]) * jnp.tanh(t["b"]) * 0.5 + 1,
    "gemm": lambda t: t["a"] @ t["b"],
    "add": lambda t: t["a"] + t["b"],
    "exp": lambda t: jnp.exp(t["a"]),
    "sum_axis_0": lambda t: t["a"].sum(0),
    "sum_axis_1": lambda t: t["a"].sum(1),
    "softmax": lambda t: jax.nn.softmax(t["a"]),
    "layer_norm": lambda t: normalise(t["a"], -1, t["gamma"], t["beta"]),
    "transpose": lambda t: t["a"].T,
    "take": lambda t: jnp.take(t["a"], t["indices"], mode="clip"),
    "take_rows": lambda t: jnp.take(t["a"], t["indices"], 0, mode="clip"),
    "sort": lambda t: jnp.sort(t["a"]),
    "normal": lambda t: jax.random.normal(t["key"], t["a"].shape),
    "hessian": hessian,
}


class Network:
    """Images have their channels last, as XLA prefers. Batch norm keeps no moving statistics."""

    def __init__(self, t: Tensors, size: int, dropout: float) -> None:
        self.t, self.size, self.dropout = t, size, dropout

    def dense(self, name: str, x: Tensor) -> Tensor:
        return x @ self.t[f"{name}.weight"].T + self.t[f"{name}.bias"]

    def norm(self, name: str, x: Tensor, axes: int | tuple[int, ...]) -> Tensor:
        return normalise(x, axes, self.t[f"{name}.gamma"], self.t[f"{name}.beta"])

    def convolve(self, name: str, x: Tensor, stride: int, pad: int) -> Tensor:
        return jax.lax.conv_general_dilated(
            x,
            self.t[f"{name}.weight"],
            (stride, stride),
            [(pad, pad)] * 2,
            dimension_numbers=("NHWC", "OIHW", "NHWC"),
        )

    def loss_of(self, scores: Tensor) -> Tensor:
        labels = self.t["labels"][..., None]
        return -jnp.take_along_axis(jax.nn.log_softmax(scores), labels, -1).mean()

    def tape(self) -> Tensor:
        def one_round(y: Tensor, _: None) -> tuple[Tensor, None]:
            return jnp.tanh(y * self.t["a"] + self.t["b"]), None

        return jnp.square(jax.lax.scan(one_round, self.t["x"], length=self.size)[0]).mean()

    def mlp(self) -> Tensor:
        return self.loss_of(self.dense("output", jax.nn.relu(self.dense("hidden", self.t["x"]))))

    def lenet(self) -> Tensor:
        x = self.t["x"].transpose(0, 2, 3, 1)
        window = (1, 2, 2, 1)
        for name, pad in ("convolution1", 2), ("convolution2", 0):
            x = jax.nn.relu(self.convolve(name, x, 1, pad) + self.t[f"{name}.bias"])
            x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, window, "VALID")
        x = jax.nn.relu(self.dense("dense1", x.transpose(0, 3, 1, 2).reshape(self.size, -1)))
        return self.loss_of(self.dense("output", jax.nn.relu(self.dense("dense2", x))))

    def lstm(self) -> Tensor:
        weight, sigmoid = self.t["state.weight"], jax.nn.sigmoid

        def cell(state: tuple[Tensor, Tensor], x: Tensor) -> tuple[tuple[Tensor, Tensor], None]:
            gates = jnp.split(self.dense("input", x) + state[0] @ weight.T, 4, 1)
            c = sigmoid(gates[1]) * state[1] + sigmoid(gates[0]) * jnp.tanh(gates[2])
            return (sigmoid(gates[3]) * jnp.tanh(c), c), None

        zeros = jnp.zeros((self.size, weight.shape[1]))
        (h, _), _ = jax.lax.scan(cell, (zeros, zeros), self.t["x"])
        return self.loss_of(self.dense("output", h))

    def drop(self, x: Tensor, number: int) -> Tensor:
        key = jax.random.fold_in(self.t["key"], number)
        return x * jax.random.bernoulli(key, 1 - self.dropout, x.shape) / (1 - self.dropout)

    def transformer(self) -> Tensor:
        x = self.t["tokens.weight"][self.t["x"]] + self.t["positions.weight"]
        for block in range(2):
            y = self.dense(f"{block}.heads", self.norm(f"{block}.norm1", x, -1))
            query, key, value = jnp.split(y.reshape(*x.shape[:2], 12, -1), 3, 2)
            y = jax.nn.dot_product_attention(query, key, value, is_causal=True)
            x = x + self.drop(self.dense(f"{block}.merge", y.reshape(x.shape)), 2 * block)
            y = self.dense(f"{block}.widen", self.norm(f"{block}.norm2", x, -1))
            y = self.dense(f"{block}.narrow", jax.nn.gelu(y, approximate=False))
            x = x + self.drop(y, 2 * block + 1)
        return self.loss_of(self.norm("last", x, -1) @ self.t["tokens.weight"].T)

    def convolve_and_norm(self, name: str, x: Tensor, stride: int) -> Tensor:
        pad = self.t[f"{name}.weight"].shape[2] // 2
        return self.norm(name, self.convolve(name, x, stride, pad), (0, 1, 2))

    def resnet(self) -> Tensor:
        x = jax.nn.relu(self.convolve_and_norm("stem", self.t["x"].transpose(0, 2, 3, 1), 1))
        for block in range(8):
            stride = 2 if f"{block}.shortcut.weight" in self.t else 1
            y = jax.nn.relu(self.convolve_and_norm(f"{block}.first", x, stride))
            y = self.convolve_and_norm(f"{block}.second", y, 1)
            x = self.convolve_and_norm(f"{block}.shortcut", x, stride) if stride > 1 else x
            x = jax.nn.relu(x + y)
        return self.loss_of(self.dense("output", x.mean((1, 2))))


def step(
    name: str, size: int, dropout: float, parameters: Tensors, data: Tensors
) -> tuple[Tensor, Tensors]:
    def loss_of(trained: Tensors) -> Tensor:
        return getattr(Network(trained | data, size, dropout), name)()

    loss, gradients = jax.value_and_grad(loss_of)(parameters)
    return loss, {key: parameters[key] - LEARNING_RATE * gradients[key] for key in parameters}


class InJax:
    def __init__(self, name: str, size: int, arrays: Arrays) -> None:
        self.name = name
        trained = [key for key in arrays if name in NETWORKS and is_parameter(key)]
        self.parameters = {key: jnp.array(arrays[key]) for key in trained}
        self.data = {key: jnp.array(arrays[key]) for key in arrays if key not in trained}
        if name in ("normal", "transformer"):
            self.data["key"] = jax.random.key(0)
        if name in NETWORKS:
            self.exact = jax.jit(partial(step, name, size, 0.0), donate_argnums=0)
            has_dropout = name == "transformer"
            noisy = jax.jit(partial(step, name, size, 0.05), donate_argnums=0)
            self.timed = noisy if has_dropout else self.exact
        elif name == "per_sample":
            self.exact, self.timed = jax.jit(per_sample_norms), jax.jit(per_sample)
        else:
            self.exact = self.timed = jax.jit(OPERATORS[name])

    def run(self, compiled: Callable[..., Tensor]) -> Tensor:
        if not self.parameters:
            return (
                jax.block_until_ready(compiled(self.data))  # type: ignore[no-untyped-call]
                if self.name == "per_sample"
                else compiled(self.data).block_until_ready()
            )
        loss, self.parameters = compiled(self.parameters, self.data)
        return loss.block_until_ready()  # all outputs of one computation are ready at once

    def arrays(self) -> Arrays:
        return {key: np.array(tensor) for key, tensor in self.parameters.items()}

    def check(self) -> Array:
        return np.array(self.run(self.exact))

    def seconds_for(self, calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            self.run(self.timed)
        return time.perf_counter() - start
