"""Problems of linear algebra and contraction: under MXNet's names for it, and ours for PyTorch."""

import numpy as np

from oracle.draw import WIDE_FLOATS, problem
from oracle.layer_cases import case, each, floats


def batch_of(draw):
    return each(draw, draw.integer(0, 2), 1, 3)


def side_of(draw):
    """Some are large enough for LAPACK on the CPU, and for panels on OpenCL."""
    return draw.integer(33, 70) if draw.integer(0, 4) == 0 else draw.integer(1, 6)


def conditioned(draw, batch, rows, columns, is_symmetric=False):
    """Its singular values are from 1 to 3, and evenly spaced."""
    side = min(rows, columns)
    left, right = (
        np.linalg.qr(draw.random.normal(size=(*batch, n, side)))[0] for n in (rows, columns)
    )
    right = left if is_symmetric else right
    matrix = left * np.linspace(1, 3, side) @ right.swapaxes(-1, -2)
    matrix = (matrix + matrix.swapaxes(-1, -2)) / 2 if is_symmetric else matrix
    # The vectors of so many values are too sensitive for float32.
    is_sensitive = side > 6 and draw.name in ("eigh", "svd", "linalg.syevd")
    return matrix.astype("float64" if is_sensitive else draw.dtype(WIDE_FLOATS))


def square(draw, is_symmetric=False):
    side = side_of(draw)
    return conditioned(draw, batch_of(draw), side, side, is_symmetric)


def beside(draw, matrix, shape):
    return draw.array(shape, [matrix.dtype.name], -1, 1, None)


@case("linalg.potrf linalg.syevd", "cholesky eigh")
def symmetric(draw):
    return problem(square(draw, True))


@case("linalg.inverse linalg.slogdet")
def regular(draw):
    return problem(square(draw))


@case("linalg.det")
def determinant(draw):
    return problem(square(draw) / 2)


@case("linalg.potri linalg.sumlogdiag")
def factor(draw):
    return problem(np.linalg.cholesky(square(draw, True)))


@case("linalg.trsm linalg.trmm", "solve_triangular")
def triangular(draw):
    """MXNet's gradient is right only if the other triangle holds zeros."""
    a = np.linalg.cholesky(square(draw, True))
    keywords = {"lower": draw.flag()}
    shape = (*a.shape[:-1], draw.integer(1, 4))
    if draw.name == "solve_triangular":
        keywords |= {"trans": draw.flag(), "unit_diagonal": draw.flag()}
    else:
        keywords |= {
            "transpose": draw.flag(),
            "rightside": draw.flag(),
            "alpha": draw.number(0.5, 2),
        }
        shape = (*shape[:-2], *shape[:-3:-1]) if keywords["rightside"] else shape
    a = a if keywords["lower"] else a.swapaxes(-1, -2).copy()
    return problem(a, beside(draw, a, shape), **keywords)


@case(torch="solve")
def solve(draw):
    a = square(draw)
    batch = draw.choice(a.shape[:-2], (2, *draw.ones_in(a.shape[:-2])), None)
    return problem(a, beside(draw, a, a.shape[-1:] if batch is None else (*batch, a.shape[-1], 3)))


@case("linalg.gelqf", "qr svd pinv lstsq")
def rectangular(draw):
    rows, columns = side_of(draw), side_of(draw)
    if draw.name == "linalg.gelqf":
        rows, columns = sorted((rows, columns))
    a = conditioned(draw, batch_of(draw), rows, columns)
    if draw.name == "lstsq":
        return problem(a, beside(draw, a, (*a.shape[:-1], 2)))
    return problem(a, full_matrices=False) if draw.name == "svd" else problem(a)


@case("linalg.gemm linalg.gemm2")
def general_product(draw):
    batch, (rows, depth, columns) = batch_of(draw), each(draw, 3, 1, 5)
    keywords = {"transpose_a": draw.flag(), "transpose_b": draw.flag(), "alpha": draw.number(-2, 2)}
    sides = [
        (rows, depth)[:: 1 - 2 * keywords["transpose_a"]],
        (depth, columns)[:: 1 - 2 * keywords["transpose_b"]],
    ]
    if draw.name == "linalg.gemm":
        sides.append((rows, columns))
        keywords["beta"] = draw.number(-2, 2)
    axis = draw.integer(0, len(batch))
    shapes = [(*batch[:axis], first, *batch[axis:], second) for first, second in sides]
    return problem(*floats(draw, *shapes), axis=axis, **keywords)


@case("linalg.syrk")
def gram(draw):
    return problem(*floats(draw, draw.shape(2, 4)), transpose=draw.flag(), alpha=draw.number(-2, 2))


@case("linalg.extractdiag linalg.extracttrian linalg.makediag linalg.maketrian")
def packing(draw):
    side, offset = draw.integer(3, 6), draw.integer(-2, 2)
    keywords = {"lower": draw.flag()} if "trian" in draw.name else {}
    last = (side * (side + 1) // 2,) if "make" in draw.name else (side, side)
    return problem(*floats(draw, (*batch_of(draw), *last)), offset=offset, **keywords)


@case("khatri_rao")
def khatri_rao(draw):
    """MXNet's has no gradient."""
    columns = draw.integer(1, 4)
    shapes = [(rows, columns) for rows in each(draw, draw.integer(2, 3), 1, 4)]
    return problem(*floats(draw, *shapes), variables=[])


@case(torch="einsum")
def einsum(draw):
    extents = dict(zip("abcdeF", each(draw, 6, 1, 4), strict=True))
    terms = [
        "".join(draw.random.choice(list(extents), draw.integer(1, 3)))
        for _ in range(draw.choice(1, 2, 2, 3, 4, 7))
    ]
    shapes = [tuple(extents[letter] for letter in term) for term in terms]
    result = "".join(
        letter for letter in draw.random.permutation(sorted(set("".join(terms)))) if draw.flag()
    )
    if draw.flag():
        terms[0], shapes[0], result = terms[0] + "...", (*shapes[0], 2), "..." + result
    subscripts = ",".join(terms) + draw.choice("", "->" + result, " -> " + result)
    return problem(*floats(draw, *shapes, low=-1, high=1), subscripts=subscripts)


@case(torch="tensordot")
def tensordot(draw):
    shared = each(draw, draw.integer(0, 2), 1, 4)
    a, b = floats(draw, (*draw.shape(1, 2), *shared), (*shared, *draw.shape(1, 2)))
    if shared and draw.flag():
        own = tuple(range(len(shared)))
        return problem(a.T.copy(), b, a_axes=own[::-1], b_axes=own)
    return problem(a, b, axes=len(shared))


@case(torch="outer kron")
def every_product(draw):
    return problem(
        *floats(draw, each(draw, draw.integer(1, 3), 1, 3), each(draw, draw.integer(1, 3), 1, 3))
    )


@case(torch="trace")
def trace(draw):
    shape = draw.shape(2, 4)
    first, second = draw.axes(len(shape), 2)[:2]
    return problem(*floats(draw, shape), offset=draw.integer(-2, 2), axis1=first, axis2=second)


@case(torch="fft ifft rfft irfft")
def fourier(draw):
    length = draw.choice(draw.integer(2, 40), draw.integer(41, 600))
    shape = (*batch_of(draw), length, *(() if draw.name == "rfft" else (2,)))
    return problem(
        *floats(draw, shape, low=-0.25, high=0.25),
        n=draw.choice(None, draw.integer(1, 2 * length)),
        norm=draw.choice(None, "ortho", "forward") if length <= 40 else "ortho",
    )
