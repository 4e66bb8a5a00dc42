"""Two networks of bench/suite/, on tinygrad's OpenCL back end, with its JIT."""

import time

from ours import LEARNING_RATE, Array, Arrays, is_parameter
from tinygrad import Context, Device, Tensor, TinyJit
from tinygrad.nn.optim import SGD


def device_name() -> str:
    return str(getattr(Device["CL"], "device_name"))  # noqa: B009


class InTinygrad:
    def __init__(self, name: str, arrays: Arrays) -> None:
        self.t = {key: Tensor(array.copy(), device="CL").realize() for key, array in arrays.items()}
        self.scores = getattr(self, name)
        self.sgd = SGD([self.t[key] for key in self.t if is_parameter(key)], LEARNING_RATE)
        self.jitted_step = TinyJit(self.step)

    def step(self, x: Tensor, labels: Tensor) -> Tensor:
        self.sgd.zero_grad()
        loss: Tensor = self.scores(x).sparse_categorical_crossentropy(labels).backward()
        return loss.realize(*self.sgd.schedule_step())

    def run(self) -> Tensor:
        loss: Tensor = self.jitted_step(self.t["x"], self.t["labels"])
        Device["CL"].synchronize()
        return loss

    def arrays(self) -> Arrays:
        return {key: tensor.numpy() for key, tensor in self.t.items()}

    def check(self) -> Array:
        with Context(TRAINING=1):
            result: Array = self.run().numpy()
        return result

    def seconds_for(self, calls: int) -> float:
        with Context(TRAINING=1):
            while self.jitted_step.cnt < 3:  # it runs, captures, and only then replays
                self.run()
            start = time.perf_counter()
            for _ in range(calls):
                self.run()
            return time.perf_counter() - start

    def dense(self, name: str, x: Tensor) -> Tensor:
        return x.linear(self.t[f"{name}.weight"].T, self.t[f"{name}.bias"])

    def mlp(self, x: Tensor) -> Tensor:
        return self.dense("output", self.dense("hidden", x).relu())

    def lenet(self, x: Tensor) -> Tensor:
        for name, pad in ("convolution1", 2), ("convolution2", 0):
            x = x.conv2d(self.t[f"{name}.weight"], self.t[f"{name}.bias"], padding=pad)
            x = x.relu().max_pool2d((2, 2))
        x = self.dense("dense2", self.dense("dense1", x.flatten(1)).relu()).relu()
        return self.dense("output", x)
