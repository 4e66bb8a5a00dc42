"""Compares what MXNet lacks: indexing with NumPy, and other operators and keys with JAX."""

import ctypes as c
import sys

import jax
import jax.numpy as jnp
import numpy as np
from binding import Key
from oracle import all_cases, harness, layer_cases
from oracle.draw import Draw
from oracle.numpy_cases import CASES

jax.config.update("jax_enable_x64", True)


def flags(function):
    """Truth values keep the input's dtype, as in MXNet."""
    return lambda x, *others, **keywords: function(x, *others, **keywords).astype(x.dtype)


def cross_entropy(scores, labels, axis):
    chosen = jnp.take_along_axis(
        jax.nn.log_softmax(scores, axis), jnp.expand_dims(labels, axis), axis
    )
    return -chosen.squeeze(axis)


FUNCTIONS = {
    **{name: getattr(jnp, name) for name in ("tril", "triu", "var", "std", "matmul")},
    "floor_divide": jnp.floor_divide,
    **{name: flags(getattr(jnp, name)) for name in ("isnan", "isinf", "isfinite", "any", "all")},
    "isclose": flags(jnp.isclose),
    "allclose": flags(jnp.allclose),
    "take_along_axis": jnp.take_along_axis,
    "erfc": jax.scipy.special.erfc,
    "logsumexp": jax.nn.logsumexp,
    "softrelu": jax.nn.softplus,
    "gelu": lambda x: jax.nn.gelu(x, approximate=False),
    "silu": jax.nn.silu,
    "cross_entropy": cross_entropy,
    "copyto": lambda x, ctx: x,
    "as_in_context": lambda x, ctx: x,
    "iota": lambda shape, axis, dtype: jax.lax.broadcasted_iota(dtype, shape, axis % len(shape)),
}


def jax_answer(name, problem, variables):
    def function(*chosen):
        given = dict(enumerate(problem.inputs)) | dict(zip(variables, chosen, strict=True))
        return jnp.atleast_1d(
            FUNCTIONS[name](*map(jnp.asarray, given.values()), **problem.keywords)
        )

    def with_gradients(seed, *chosen):
        result, pull_back = jax.vjp(function, *chosen)
        return result, pull_back(seed) if chosen else ()

    chosen = [problem.inputs[item] for item in variables]
    (seed,) = harness.seeds_for([jax.eval_shape(function, *chosen)])
    result, gradients = jax.jit(with_gradients)(seed, *chosen)
    return harness.Answer([np.asarray(result)], [np.asarray(array) for array in gradients])


def numbered(array, first=0):
    return first + np.arange(array.size).reshape(array.shape)


def totals(sources, seed, array, first=0):
    """The gradient of `array`, where `sources` numbers the element behind each of the seed's."""
    sums = np.bincount(np.ravel(sources), np.ravel(seed), first + array.size)
    return sums[first : first + array.size].reshape(array.shape).astype(array.dtype)


def index_answer(data, key):
    result = np.atleast_1d(data[key])
    (seed,) = harness.seeds_for([result])
    return result, [totals(numbered(data)[key], seed, data)]


def update_answer(data, value, key, accumulate):
    result, sources = data.copy(), numbered(data)
    (seed,) = harness.seeds_for([result])
    if accumulate:
        np.add.at(result, key, value)
        added = np.broadcast_to(numbered(value), data[key].shape)
        return result, [seed, totals(added, seed[key], value)]
    result[key] = value
    sources[key] = numbered(value, data.size)
    return result, [totals(sources, seed, data), totals(sources, seed, value, data.size)]


class Peers:
    title = f"JAX {jax.__version__} and NumPy {np.__version__}"
    slack = {}
    singular = set()

    def answer(self, name, problem, variables):
        if name in FUNCTIONS:
            return jax_answer(name, problem, variables)
        solve = index_answer if name == "index" else update_answer
        result, gradients = solve(*problem.inputs, **problem.keywords)
        return harness.Answer([result], [gradients[item] for item in variables])


def key_pairs(library, seed):
    ours, theirs = library.call("random_key", Key, c.c_uint64(seed)), jax.random.key(seed)
    yield ours, theirs
    yield library.call("random_fold_in", Key, ours, c.c_uint64(7)), jax.random.fold_in(theirs, 7)
    parts = (Key * 3)()
    library.call("random_split", c.c_int, ours, 3, parts, None)
    yield from zip(parts, jax.random.split(theirs, 3), strict=True)


def sample_pairs(library, ours, theirs):
    """Each with its tolerance: none where no library function rounds."""
    shape, rows = (3, 67), np.arange(50, dtype="int32")
    for dtype in ("float32", "float64"):
        for name, slack in (("uniform", 0), ("normal", 2e-5), ("exponential", 2e-6)):
            (own,) = library.invoke("random." + name, shape=shape, dtype=dtype, key=ours)
            yield name, own, getattr(jax.random, name)(theirs, shape, dtype), slack
    for dtype, high in (("int32", 999), ("int32", 10**6), ("int64", 999), ("int64", 10**15)):
        (own,) = library.invoke(
            "random.randint", low=-5, high=high, shape=shape, dtype=dtype, key=ours
        )
        yield "randint", own, jax.random.randint(theirs, shape, -5, high, dtype), 0
    (own,) = library.invoke("random.shuffle", library.upload(rows), key=ours)
    yield "shuffle", own, jax.random.permutation(theirs, rows), 0


def check_keys(library):
    for seed in (0, 42, 2**40 + 3):
        for ours, theirs in key_pairs(library, seed):
            if list(ours.words) != jax.random.key_data(theirs).tolist():
                yield f"a key from seed {seed} has other words"
            for name, own, other, slack in sample_pairs(library, ours, theirs):
                if not np.allclose(library.download(own), other, rtol=slack, atol=slack):
                    yield f"{name} differs, with a key from seed {seed}"


def check_assign(library):
    """It has no result, so it does not fit the other cases."""
    for trial in range(20):
        draw = Draw("assign", trial)
        expected = draw.array()
        value = np.abs(draw.finite(draw.ones_in(expected.shape)))
        target = library.upload(expected)
        library.call("assign", c.c_int, target, library.upload(value), None)
        expected[...] = value
        if found := harness.difference(library.download(target), expected, 0):
            yield f"assign trial {trial}: {found}"


def check_coverage(library):
    compared = {*CASES, *all_cases.FOR_MXNET, *all_cases.FOR_TORCH, *all_cases.SAMPLERS, "assign"}
    compared |= {"quantize", "dequantize"}  # in llama.py
    compared |= {*layer_cases.TORCH_SAMPLERS}
    for operator in library.operators():
        if compared.isdisjoint([operator.name, *operator.aliases]):
            yield f"{operator.name} is not compared"


if __name__ == "__main__":
    chosen = harness.parse_arguments(__doc__, cpu_trials=15)
    sys.exit(harness.run(chosen, Peers(), CASES, [check_keys, check_assign, check_coverage]))
