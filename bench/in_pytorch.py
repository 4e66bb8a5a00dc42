"""The workloads of bench/suite/, in eager PyTorch."""

import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from ours import LEARNING_RATE, NETWORKS, Array, Arrays, is_parameter
from torch import Tensor

Tensors = dict[str, Tensor]

# Before any other work, so that its threads inherit the mode.
torch.set_flush_denormal(True)


def decode(t: Tensors) -> Tensor:
    cosines, sines = t["angles"].cos(), t["angles"].sin()

    def norm(x: Tensor) -> Tensor:
        return F.rms_norm(x, x.shape[-1:], t["gamma"], 1e-5)

    def heads(x: Tensor, weight: Tensor) -> Tensor:
        return F.linear(x, weight).view(1, -1, 1, 64)

    def rotate(x: Tensor) -> Tensor:
        a, b = x.chunk(2, -1)
        return torch.cat((a * cosines - b * sines, b * cosines + a * sines), -1)

    x = F.embedding(t["x"], t["0.tokens"])
    for block in range(30):
        y, cache = norm(x), t[f"{block}.cache"]
        cache[0, :, :, -1:] = rotate(heads(y, t[f"{block}.key"]))
        cache[1, :, :, -1:] = heads(y, t[f"{block}.value"])
        query = rotate(heads(y, t[f"{block}.query"]))
        y = F.scaled_dot_product_attention(query, cache[0], cache[1], enable_gqa=True)
        x = x + F.linear(y.reshape(1, 1, -1), t[f"{block}.merge"])
        y = norm(x)
        y = F.silu(F.linear(y, t[f"{block}.gate"])) * F.linear(y, t[f"{block}.widen"])
        x = x + F.linear(y, t[f"{block}.narrow"])
    return F.linear(norm(x), t["0.tokens"])


OPERATORS: dict[str, Callable[[Tensors], Tensor]] = {
    "chain": lambda t: torch.sigmoid(t["a"] * t["b"] + t["a"]) * torch.tanh(t["b"]) * 0.5 + 1,
    "gemm": lambda t: t["a"] @ t["b"],
    "gemm_bfloat16": lambda t: t["a"] @ t["b"],
    "decode": decode,
    "gemm_784": lambda t: t["a"] @ t["b"],
    "add": lambda t: t["a"] + t["b"],
    "exp": lambda t: t["a"].exp(),
    "sum": lambda t: t["a"].sum(),
    "sum_axis_0": lambda t: t["a"].sum(0),
    "sum_axis_1": lambda t: t["a"].sum(1),
    "softmax": lambda t: t["a"].softmax(-1),
    "layer_norm": lambda t: F.layer_norm(t["a"], t["gamma"].shape, t["gamma"], t["beta"]),
    "transpose": lambda t: t["a"].T.contiguous(),
    "take": lambda t: t["a"].take(t["indices"]),
    "take_rows": lambda t: t["a"].index_select(0, t["indices"]),
    "sort": lambda t: t["a"].sort().values,
    "normal": lambda t: torch.randn_like(t["a"]),
}


class InPyTorch:
    def __init__(self, name: str, size: int, arrays: Arrays, device: str = "cpu") -> None:
        self.size = size
        self.is_queued = device != "cpu"
        self.synchronize = torch.get_device_module(device).synchronize
        self.dropout = 0.05
        self.device = device
        self.t = {key: torch.from_numpy(array.copy()).to(device) for key, array in arrays.items()}
        for key, tensor in self.t.items():
            if not tensor.is_floating_point():
                self.t[key] = tensor.long()
            elif name == "gemm_bfloat16":
                self.t[key] = tensor.bfloat16()
            elif tensor.ndim == 4 and name != "attention":  # its fastest convolutions and pooling
                self.t[key] = tensor.to(memory_format=torch.channels_last)
        self.run: Callable[[], Tensor] = self.step
        if name in NETWORKS:
            self.loss: Callable[[], Tensor] = getattr(self, name)
            parameters = [self.t[key].requires_grad_() for key in self.t if is_parameter(key)]
            self.sgd = torch.optim.SGD(parameters, LEARNING_RATE, foreach=True)
        else:
            operator, tensors = OPERATORS[name], self.t
            self.run = lambda: operator(tensors)

    def step(self) -> Tensor:
        self.sgd.zero_grad()
        loss = self.loss()
        torch.autograd.backward(loss)
        self.sgd.step()
        return loss

    def use_autocast(self) -> None:
        self.loss = torch.autocast(self.device, torch.bfloat16)(self.loss)

    def arrays(self) -> Arrays:
        return {key: tensor.detach().cpu().numpy() for key, tensor in self.t.items()}

    def check(self) -> Array:
        dropout, self.dropout = self.dropout, 0
        result: Array = self.run().detach().float().cpu().numpy()
        self.dropout = dropout
        return result

    def run_and_wait(self) -> None:
        self.run()
        self.synchronize()

    def seconds_for(self, calls: int) -> float:
        run = self.run_and_wait if self.is_queued else self.run
        start = time.perf_counter()
        for _ in range(calls):
            run()
        return time.perf_counter() - start

    def dense(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self.t[f"{name}.weight"], self.t[f"{name}.bias"])

    def loss_of(self, scores: Tensor) -> Tensor:
        return F.cross_entropy(scores.flatten(0, -2), self.t["labels"].flatten())

    def tape(self) -> Tensor:
        y, a, b = self.t["x"], self.t["a"], self.t["b"]
        for _ in range(self.size):
            y = torch.tanh(y * a + b)
        return y.square().mean()

    def mlp(self) -> Tensor:
        return self.loss_of(self.dense("output", self.dense("hidden", self.t["x"]).relu()))

    def lenet(self) -> Tensor:
        x = self.t["x"]
        for name, pad in ("convolution1", 2), ("convolution2", 0):
            x = F.conv2d(x, self.t[f"{name}.weight"], self.t[f"{name}.bias"], padding=pad)
            x = F.max_pool2d(x.relu(), 2)
        x = self.dense("dense2", self.dense("dense1", x.flatten(1)).relu()).relu()
        return self.loss_of(self.dense("output", x))

    def lstm(self) -> Tensor:
        weight = self.t["state.weight"]
        h = c = torch.zeros(self.size, weight.shape[1])
        for x in self.t["x"]:
            gates = (self.dense("input", x) + F.linear(h, weight)).chunk(4, 1)
            c = gates[1].sigmoid() * c + gates[0].sigmoid() * gates[2].tanh()
            h = gates[3].sigmoid() * c.tanh()
        return self.loss_of(self.dense("output", h))

    def layer_norm(self, name: str, x: Tensor) -> Tensor:
        return F.layer_norm(x, x.shape[-1:], self.t[f"{name}.gamma"], self.t[f"{name}.beta"])

    def transformer_block(self, block: int, x: Tensor, heads: int, dropout: float) -> Tensor:
        y = self.dense(f"{block}.heads", self.layer_norm(f"{block}.norm1", x))
        query, key, value = torch.unflatten(y, 2, (3 * heads, -1)).transpose(1, 2).chunk(3, 1)
        y = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + F.dropout(self.dense(f"{block}.merge", y.transpose(1, 2).flatten(2)), dropout)
        y = F.gelu(self.dense(f"{block}.widen", self.layer_norm(f"{block}.norm2", x)))
        return x + F.dropout(self.dense(f"{block}.narrow", y), dropout)

    def transformer(self) -> Tensor:
        return self.language_model(2, 4)

    def gpt2(self) -> Tensor:
        return self.language_model(12, 12)

    def language_model(self, blocks: int, heads: int) -> Tensor:
        x = F.embedding(self.t["x"], self.t["tokens.weight"]) + self.t["positions.weight"]
        for block in range(blocks):
            x = self.transformer_block(block, x, heads, self.dropout)
        return self.loss_of(F.linear(self.layer_norm("last", x), self.t["tokens.weight"]))

    def convolve_and_norm(self, name: str, x: Tensor, stride: int) -> Tensor:
        weight, mean, variance, gamma, beta = (
            self.t[f"{name}.{part}"] for part in ("weight", "mean", "variance", "gamma", "beta")
        )
        groups = x.shape[1] // weight.shape[1]
        x = F.conv2d(x, weight, stride=stride, padding=weight.shape[2] // 2, groups=groups)
        return F.batch_norm(x, mean, variance, gamma, beta, training=True)

    def resnet(self) -> Tensor:
        x = self.convolve_and_norm("stem", self.t["x"], 1).relu_()
        for block in range(8):
            stride = 2 if f"{block}.shortcut.weight" in self.t else 1
            y = self.convolve_and_norm(f"{block}.first", x, stride).relu_()
            y = self.convolve_and_norm(f"{block}.second", y, 1)
            y += self.convolve_and_norm(f"{block}.shortcut", x, stride) if stride > 1 else x
            x = y.relu_()
        return self.loss_of(self.dense("output", x.mean((2, 3))))

    def attention(self) -> Tensor:
        query, key, value = (self.t[name] for name in ("query", "key", "value"))
        return F.scaled_dot_product_attention(query, key, value, is_causal=True).square().sum()

    def block(self) -> Tensor:
        return self.transformer_block(0, self.t["x"], 6, 0).square().mean()

    def separable(self) -> Tensor:
        x = self.convolve_and_norm("pointwise", self.t["x"], 1).relu_()
        return self.convolve_and_norm("depthwise", x, 1).relu_().square().mean()
