"""Solves each problem with libndarray and with a peer, and compares results and gradients."""

import argparse
import ctypes as c
from dataclasses import dataclass

import numpy as np
from binding import Context, Library, LibraryError

from oracle.draw import Draw

TOLERANCES = {"float16": 1e-2, "float32": 3e-5, "float64": 1e-10}
# Every new dtype and layout costs an OpenCL build, which takes a CPU driver most of a second.
OPENCL_TRIALS = 3


@dataclass
class Answer:
    results: list
    gradients: list


def variables_of(problem):
    if problem.variables is not None:
        return [item for item in problem.variables if problem.inputs[item].dtype.kind == "f"]
    return [item for item, array in enumerate(problem.inputs) if array.dtype.kind == "f"]


def seeds_for(results):
    """A head gradient for each result, the same on both sides."""
    random = np.random.default_rng(0)
    return [random.uniform(0.5, 2, result.shape).astype(result.dtype) for result in results]


def upload_strided(library, array):
    """A view that runs backward along the first axis, and skips along the last."""
    padded = np.repeat(array[::-1], 2, axis=-1)
    if array.ndim == 1:
        key = (slice(None, None, -2),)
    else:
        key = (slice(None, None, -1), Ellipsis, slice(1, None, 2))
    return library.invoke("index", library.upload(padded), key=key)[0]


def our_answer(library, name, problem, variables, is_strided):
    def upload(value):
        if not isinstance(value, np.ndarray):
            return value
        return (
            upload_strided(library, value) if is_strided and value.ndim else library.upload(value)
        )

    inputs = [upload(array) for array in problem.inputs]
    positional, keywords = problem.arguments(inputs, upload)
    for item in variables:
        library.call("attach_grad", c.c_int, inputs[item], None)
    with library.recording(problem.training):
        heads = library.invoke(name, *positional, **keywords)
    results = [library.download(head) for head in heads]
    if variables:
        with library.context(library.call("context", Context, heads[0], None)):
            seeds = [
                (head, seed)
                for head, seed in zip(heads, seeds_for(results), strict=True)
                if seed.dtype.kind == "f"
            ]
            library.backward(
                [head for head, _ in seeds], [library.upload(seed) for _, seed in seeds]
            )
    results += [library.download(inputs[item]) for item in problem.states]
    gradients = [library.call("grad", c.c_void_p, inputs[item], None) for item in variables]
    return Answer(results, [library.download(gradient) for gradient in gradients])


def difference(ours, theirs, slack, where=True):
    if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
        return f"{ours.dtype} {ours.shape}, but the peer's is {theirs.dtype} {theirs.shape}"
    if ours.dtype.kind == "f":
        tolerance = max(TOLERANCES[ours.dtype.name], slack)
        wide = ours.astype("float64"), theirs.astype("float64")
        agrees = np.isclose(*wide, rtol=tolerance, atol=tolerance, equal_nan=True)
    else:
        agrees = ours == theirs
    wrong = np.argwhere(~np.atleast_1d(agrees) & where)
    if len(wrong) == 0:
        return None
    place = tuple(wrong[0])
    return (
        f"{np.atleast_1d(ours)[place]} at {place}, but the peer's is {np.atleast_1d(theirs)[place]}"
    )


def distribution_difference(ours, theirs):
    """By Kolmogorov and Smirnov: the widest gap between the two distribution functions."""
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return difference(ours, theirs, 0)
    sides = np.sort(ours, axis=None), np.sort(theirs, axis=None)
    shares = [np.searchsorted(side, np.concatenate(sides), "right") / ours.size for side in sides]
    gap = np.abs(shares[0] - shares[1]).max()
    # Equal distributions exceed this about once in a million times.
    return f"the distributions are {gap} apart" if gap > 2.7 * (2 / ours.size) ** 0.5 else None


def compare(ours, theirs, slack, compared):
    if len(ours.results) != len(theirs.results):
        return f"{len(ours.results)} results, but the peer has {len(theirs.results)}"
    for own, other in zip(ours.results, theirs.results, strict=True):
        if found := difference(own, other, slack):
            return "the result is " + found
    for own, other, where in zip(ours.gradients, theirs.gradients, compared, strict=True):
        if found := difference(own, other, slack, where):
            return "a gradient is " + found
    return None


def compared_elements(peer, name, inputs, gradients):
    """A gradient means nothing at NaN. At some poles and kinks the peer's is not a number."""
    return [
        ~np.isnan(array)
        & ((np.abs(gradient.astype("float64")) < 1e300) | (name not in peer.singular))
        for array, gradient in zip(inputs, gradients, strict=True)
    ]


def run_trial(library, peer, name, case, trial):
    """Gives what went wrong, or None."""
    draw = Draw(name, trial)
    problem = case(draw)
    variables = variables_of(problem)
    theirs = peer.answer(name, problem, variables)
    inputs = [problem.inputs[item] for item in variables]
    compared = compared_elements(peer, name, inputs, theirs.gradients)
    try:
        with library.scope():
            ours = our_answer(library, name, problem, variables, draw.is_strided)
        found = compare(ours, theirs, peer.slack.get(name, 0), compared)
    except LibraryError as error:
        found = str(error)
    inputs = [f"{array.dtype}{array.shape}" for array in problem.inputs]
    return found and f"{name} trial {trial}, {inputs} {problem.keywords}: {found}"


def parse_arguments(description, cpu_trials):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("library", type=Library)
    parser.add_argument("--ctx", default="cpu:0")
    parser.add_argument("--only", help="one operator")
    parser.add_argument("--trials", type=int, help="for each operator")
    arguments = parser.parse_args()
    if arguments.trials is None:
        arguments.trials = cpu_trials if arguments.ctx.startswith("cpu") else OPENCL_TRIALS
    return arguments


def run(arguments, peer, cases, checks):
    """`checks` are functions of the library that yield failures. Gives the exit status."""
    library = arguments.library
    chosen = {name: case for name, case in cases.items() if arguments.only in (None, name)}
    failures = []
    ctx = library.call("parse_context", Context, arguments.ctx.encode(), None)
    with library.context(ctx), np.errstate(all="ignore"):
        for name, case in chosen.items():
            found = (run_trial(library, peer, name, case, n) for n in range(arguments.trials))
            failures += [failure for failure in found if failure][:3]
        for check in checks if arguments.only is None else []:
            with library.scope():
                failures += check(library)
    for failure in failures:
        print(failure)
    trials = len(chosen) * arguments.trials
    print(
        f"{peer.title} on {arguments.ctx}: {len(chosen)} names, {trials} trials,"
        f" {len(failures)} mismatches"
    )
    return len(failures) > 0 or not chosen
