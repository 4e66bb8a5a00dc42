"""PyTorch's spellings of the operators of linear algebra, statistics, vision and speech."""

import numpy as np
import torch
from torch import linalg
from torch.nn import functional


def signs_of_peaks(rows):
    """Those that make the element of greatest magnitude in each row positive, as ours is."""
    return rows.detach().gather(-1, rows.abs().argmax(-1, keepdim=True)).sign()


def eigh(a):
    values, vectors = linalg.eigh(a)
    return values, vectors * signs_of_peaks(vectors.mT).mT


def svd(a, full_matrices):
    u, s, vh = linalg.svd(a, full_matrices)
    signs = signs_of_peaks(vh if a.shape[-2] >= a.shape[-1] else u.mT)
    return u * signs.mT, s, vh * signs


def solve(a, b):
    """PyTorch would take more shapes of b to be vectors."""
    columns = b if b.ndim > 1 else b[:, None]
    batch = torch.broadcast_shapes(a.shape[:-2], columns.shape[:-2])
    x = linalg.solve(a.expand(*batch, -1, -1), columns.expand(*batch, -1, -1))
    return x if b.ndim > 1 else x[..., 0]


def solve_triangular(a, b, lower, trans, unit_diagonal):
    return linalg.solve_triangular(
        a.mT if trans else a, b, upper=lower == trans, unitriangular=unit_diagonal
    )


def lstsq(a, b):
    x = linalg.pinv(a) @ b
    assert torch.allclose(x, linalg.lstsq(a, b, driver="gelsd").solution)
    return x, (a @ x - b).square().sum(-2), linalg.matrix_rank(a), linalg.svdvals(a)


def tensordot(a, b, axes=None, a_axes=None, b_axes=None):
    return torch.tensordot(a, b, axes if a_axes is None else (a_axes, b_axes))


def fourier(name):
    def transform(a, n=None, norm=None):
        signal = a if name == "rfft" else torch.view_as_complex(a)
        result = getattr(torch.fft, name)(signal, n, norm=norm)
        return result if name == "irfft" else torch.view_as_real(result)

    return transform


def unique(data, **parts):
    found = np.unique(data.numpy(), **parts)
    found = list(found) if any(parts.values()) else [found]
    if parts["return_inverse"]:
        found[1 + parts["return_index"]].shape = data.shape
    return [torch.tensor(array) for array in found]


def quantile(data, q=(0.5,), axis=None, method="linear", keepdims=False):
    shares = torch.tensor(q if len(q) > 1 else q[0], dtype=data.dtype)
    return torch.quantile(data, shares, axis, keepdims, interpolation=method)


def resize(data, size, mode, **options):
    mode = ["linear", "bilinear", "trilinear"][len(size) - 1] if mode == "bilinear" else mode
    return functional.interpolate(data, size, mode=mode, **options)


def adaptive(name):
    return lambda data, output_size: getattr(functional, f"{name}{data.ndim - 2}d")(
        data, output_size
    )


def ctc_loss(data, labels, data_lengths, label_lengths, blank_label, **_):
    blank = 0 if blank_label == "first" else data.shape[2] - 1
    return functional.ctc_loss(
        data.log_softmax(2), labels, data_lengths, label_lengths, blank, "none"
    )


FUNCTIONS = {
    "cholesky": linalg.cholesky,
    "qr": linalg.qr,
    "pinv": linalg.pinv,
    **{
        function.__name__: function
        for function in (
            eigh,
            svd,
            solve,
            solve_triangular,
            lstsq,
            tensordot,
            unique,
            quantile,
            resize,
            ctc_loss,
        )
    },
    "median": quantile,
    "einsum": lambda *operands, subscripts: torch.einsum(subscripts, *operands),
    "outer": lambda a, b: torch.outer(a.flatten(), b.flatten()),
    "kron": torch.kron,
    "trace": lambda a, offset, axis1, axis2: a.diagonal(offset, axis1, axis2).sum(-1),
    **{name: fourier(name) for name in ("fft", "ifft", "rfft", "irfft")},
    "cumprod": lambda a, axis=None: a.flatten().cumprod(0) if axis is None else a.cumprod(axis),
    "arctan2": torch.atan2,
    "roll": lambda a, shift, axis=(): a.roll(shift, axis),
    "searchsorted": torch.searchsorted,
    "nonzero": lambda a: a.nonzero().T,
    **{name: adaptive(name) for name in ("adaptive_avg_pool", "adaptive_max_pool")},
}
