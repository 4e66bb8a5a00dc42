"""Runs the same nested transforms in ndrepl and in JAX, and compares their results."""

import argparse
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np

# Each transform makes a function from 3 numbers to an array out of another such function.
PROGRAM = """
def network(x):
    hidden = nd.tanh(nd.dot(data["w"], x) + data["b"])
    return nd.softmax(hidden * x[1:2]) * nd.sin(x).sum()


def with_jit(f):
    return nd.jit(f)


def with_vmap(f):
    return lambda x: nd.vmap(lambda row, own: f(row * own), (1, None))(data["rows"], x)


def with_grad(f):
    return nd.grad(lambda x: nd.sin(f(x)).sum())


def with_jvp(f):
    return lambda x: nd.jvp(f, (x,), (x * data["direction"],))[1]


def with_jacobian(f):
    return nd.jacobian(f)


def with_hessian(f):
    return nd.hessian(lambda x: (f(x) ** 2).sum())


def nest(names):
    f = network
    for name in names:
        f = TRANSFORMS[name](f)
    return f


def after_replays(f):
    return [f(data["x"] * ((call + 1) / 6)) for call in range(6)][-1]


TRANSFORMS = {"jit": with_jit, "vmap": with_vmap, "grad": with_grad, "jvp": with_jvp,
              "jacobian": with_jacobian, "hessian": with_hessian}
"""
IN_THE_SHELL = """
with {context}:
    data = {{name: array.as_in_context({context}) for name, array in nd.load({given!r}).items()}}
    nd.save({results!r}, {{"-".join(names): after_replays(nest(names)) for names in {nestings!r}}})
"""
NAMES = ["jit", "vmap", "grad", "jvp", "jacobian", "hessian"]
TOLERANCE = 1e-4  # relative to the largest element; JAX computes in float64


def in_jax(data, nestings):
    transforms = {name: getattr(jax, name) for name in NAMES}
    nd = SimpleNamespace(
        tanh=jnp.tanh, dot=jnp.dot, sin=jnp.sin, softmax=jax.nn.softmax, **transforms
    )
    scope = {"nd": nd, "data": {name: jnp.array(data[name], jnp.float64) for name in data}}
    exec(PROGRAM, scope)
    x = scope["data"]["x"]
    return {"-".join(names): np.array(jax.jit(scope["nest"](names))(x)) for names in nestings}


def in_the_shell(shell, data, nestings, context):
    with tempfile.TemporaryDirectory() as folder:
        given, results, script = (f"{folder}/{name}" for name in ("in.npz", "out.npz", "run.py"))
        np.savez(given, **data)
        context = "mx.{}({})".format(*context.split(":"))
        ending = IN_THE_SHELL.format(
            context=context, given=given, results=results, nestings=nestings
        )
        Path(script).write_text(PROGRAM + ending)
        subprocess.run([shell, script], check=True)
        return dict(np.load(results))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shell")
    parser.add_argument("--ctx", nargs="+", default=["cpu:0"])
    parser.add_argument("--triples", type=int, default=12, help="how many, beside every pair")
    arguments = parser.parse_args()

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_disable_most_optimizations", True)  # compiling takes most of the time
    random = np.random.default_rng(0)
    shapes = {"w": (4, 3), "b": (4,), "x": (3,), "direction": (3,), "rows": (3, 2)}
    data = {name: random.uniform(-1, 1, shape).astype(np.float32) for name, shape in shapes.items()}
    triples = [names for names in itertools.product(NAMES, repeat=3) if names.count("hessian") < 2]
    chosen = random.permutation(len(triples))[: arguments.triples]
    nestings = [*itertools.product(NAMES, repeat=2), *(triples[item] for item in chosen)]
    results = {
        context: in_the_shell(arguments.shell, data, nestings, context) for context in arguments.ctx
    }
    expected = in_jax(data, nestings)
    for context in arguments.ctx:
        worst = 0
        for name, ours in results[context].items():
            if ours.shape != expected[name].shape:
                sys.exit(
                    f"{name} on {context}: the shape is {ours.shape}, not {expected[name].shape}"
                )
            error = np.abs(ours - expected[name]).max() / np.abs(expected[name]).max()
            if not error <= TOLERANCE:
                sys.exit(f"{name} on {context}: the result is {error:.2g} from JAX's")
            worst = max(worst, error)
        print(f"{len(nestings)} nestings of transforms on {context} are within {worst:.1e} of JAX.")


if __name__ == "__main__":
    main()
