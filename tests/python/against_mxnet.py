"""Compares values, shapes, dtypes and gradients with those of MXNet itself."""

import operator
import os
import sys
from pathlib import Path

# Its own kernels, which define its semantics: oneDNN's lose NaNs.
os.environ["MXNET_MKLDNN_ENABLED"] = "0"
os.environ["MXNET_SAFE_ACCUMULATION"] = "1"
os.environ["MXNET_STORAGE_FALLBACK_LOG_VERBOSE"] = "0"

import mxnet as mx
import numpy as np
from oracle import harness
from oracle.all_cases import FOR_MXNET, SAMPLERS


def call(name, inputs, keywords):
    """Where MXNet's Python function has arguments of its own, this translates."""
    if name == "array":
        return mx.nd.array(np.reshape(keywords.pop("values"), keywords.pop("shape")), **keywords)
    if name == "empty":
        return mx.nd.empty(**keywords).zeros_like()
    if name in ("take", "pick"):
        keywords.setdefault("mode", "wrap")  # which is our default, for the indices that that takes
    if name in ("sum", "nansum", "cumsum") and np.dtype(inputs[0].dtype).kind != "f":
        inputs = [inputs[0].astype("int64")]
    if name == "mean" and np.dtype(inputs[0].dtype).kind != "f":
        inputs = [inputs[0].astype("float32")]
    if name == "slice_axis":
        keywords.setdefault("end", None)
    if keywords.get("act_type") == "rrelu":
        return mx.nd.LeakyReLU(*inputs, **keywords)[0]
    if name == "fully_connected":
        extra = {"num_hidden": len(inputs[1]), "no_bias": "bias" not in keywords}
        return mx.nd.FullyConnected(*inputs, keywords.pop("bias", None), **keywords, **extra)
    if name == "random.randn":
        return mx.nd.random.randn(*keywords.pop("shape"), **keywords)
    return operator.attrgetter(name)(mx.nd)(*inputs, **keywords)


class MXNet:
    title = f"MXNet {mx.__version__}"
    # These use float32 constants or functions, even on float64.
    slack = dict.fromkeys(["degrees", "radians", "erf", "erfinv", "gamma", "gammaln"], 1e-5)
    slack |= dict.fromkeys(["LeakyReLU", "softmax_cross_entropy", "rmsprop_update", "RNN"], 1e-6)
    slack |= dict.fromkeys(["BatchNorm", "LayerNorm", "GroupNorm"], 1e-6) | {"adam_update": 3e-5}
    slack |= dict.fromkeys(["rmspropalex_update", "ftml_update", "lamb_update_phase1"], 3e-5)
    slack |= dict.fromkeys(["MakeLoss", "SoftmaxOutput", "contrib.BilinearResize2D"], 1e-5)
    slack |= {name: 1e-5 for name in FOR_MXNET if "Regression" in name or "random_pdf" in name}
    singular = {"gamma", "gammaln", "arccosh", "power", "broadcast_power", "broadcast_hypot"}
    singular |= {"prod", "nanprod", "norm"}

    def answer(self, name, problem, variables):
        def upload(value):
            return mx.nd.array(value, dtype=value.dtype) if isinstance(value, np.ndarray) else value

        inputs = [upload(array) for array in problem.inputs]
        positional, keywords = problem.arguments(inputs, upload)
        for item in variables:
            inputs[item].attach_grad()
        with mx.autograd.record(train_mode=problem.training):
            heads = call(name, positional, keywords)
        heads = list(heads) if isinstance(heads, (list, tuple)) else [heads]
        results = [head.asnumpy() for head in heads]
        if variables:
            seeds = [upload(seed) for seed in harness.seeds_for(results)]
            mx.autograd.backward(heads, seeds, train_mode=problem.training)
        results += [inputs[item].asnumpy() for item in problem.states]
        return harness.Answer(results, [inputs[item].grad.asnumpy() for item in variables])


def check_samplers(library):
    mx.random.seed(1)
    library.call("random_seed", None, 1)
    for name, (inputs, keywords) in SAMPLERS.items():
        ours = library.download(library.invoke(name, *map(library.upload, inputs), **keywords)[0])
        theirs = call(name, [mx.nd.array(array) for array in inputs], dict(keywords)).asnumpy()
        if found := harness.distribution_difference(ours, theirs):
            yield f"{name}: {found}"


def wanted_names():
    lines = Path(__file__).with_name("mxnet_operators.txt").read_text().splitlines()
    return [name for line in lines if not line.startswith("#") for name in line.split()]


def main():
    arguments = harness.parse_arguments(__doc__, cpu_trials=60)

    def check_names(_):
        compared = FOR_MXNET | SAMPLERS
        return [f"{name} is not compared" for name in wanted_names() if name not in compared]

    return harness.run(arguments, MXNet(), FOR_MXNET, [check_samplers, check_names])


if __name__ == "__main__":
    sys.exit(main())
