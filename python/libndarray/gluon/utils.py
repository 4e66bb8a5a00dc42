"""Splitting batches over contexts, clipping gradients, and fetching files."""

import hashlib
import itertools
import math
import os
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from typing import Any

from .. import ndarray as nd
from ..autograd import pause
from ..context import Context
from ..kvstore import total_of
from ..ndarray import NDArray
from ..ndarray.functions import Path
from .block import HookHandle

__all__ = [
    "HookHandle",
    "check_sha1",
    "clip_global_norm",
    "download",
    "split_and_load",
    "split_data",
]
_SECONDS_TO_WAIT = 60


def split_data(
    data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """Unless the split must be even, the first slices may have one row more than the rest."""
    size, spare = divmod(data.shape[batch_axis], num_slice)
    if even_split and spare:
        raise ValueError(
            f"axis {batch_axis} of {data.shape} does not split into {num_slice} equal slices: "
            "pass even_split=False, or choose another batch size"
        )
    bounds = [part * size + min(part, spare) for part in range(num_slice + 1)]
    return [data.slice_axis(batch_axis, *pair) for pair in itertools.pairwise(bounds)]


def split_and_load(
    data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """One slice on each context."""
    whole = data if isinstance(data, NDArray) else nd.array(data, ctx_list[0])
    count = len(ctx_list)
    slices = split_data(whole, count, batch_axis, even_split) if count > 1 else [whole]
    return [part.as_in_context(ctx) for part, ctx in zip(slices, ctx_list, strict=True)]


def clip_global_norm(
    arrays: Sequence[NDArray], max_norm: float, check_isfinite: bool = True
) -> Any:
    """Scales the arrays in place, so that their joint norm is at most max_norm. Returns the norm
    that they had: as a number, or without check_isfinite as an array, which needs no wait."""
    with pause():
        squares = [each.astype("float32", copy=False).norm().square() for each in arrays]
        norm = total_of(squares, arrays[0]).sqrt()
        scale = nd.where(norm.isfinite(), nd.minimum(max_norm / (norm + 1e-8), 1), 1)
        for each in arrays:
            each *= scale.as_in_context(each.context).astype(each.dtype, copy=False)
    if check_isfinite and not math.isfinite(norm):
        warnings.warn("the norm is not finite, so nothing was clipped", stacklevel=2)
    return norm.asscalar() if check_isfinite else norm


def check_sha1(filename: Path, sha1_hash: str) -> bool:
    """The hash may be only the start of one."""
    digest = hashlib.sha1()
    with open(filename, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest().startswith(sha1_hash)


def _fetch(url: str, target: str, sha1_hash: str | None) -> None:
    import urllib.request  # it takes as long to import as all of Gluon

    with tempfile.TemporaryDirectory(dir=os.path.dirname(target) or ".") as folder:
        part = os.path.join(folder, "part")
        with urllib.request.urlopen(url, timeout=_SECONDS_TO_WAIT) as source, open(part, "wb") as f:
            shutil.copyfileobj(source, f)
            if getattr(source, "length", None):
                raise OSError("the connection ended early")
        if sha1_hash and not check_sha1(part, sha1_hash):
            raise OSError(f"its SHA-1 is not {sha1_hash}")
        os.replace(part, target)


def download(
    url: str,
    path: Path | None = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
) -> str:
    """Into a file or a folder, unless it is there already. Returns the file's path."""
    target = os.path.expanduser(path or "")
    if not target or os.path.isdir(target):
        target = os.path.join(target, url.rpartition("/")[2])
    is_there = os.path.isfile(target) and not overwrite
    if is_there and (not sha1_hash or check_sha1(target, sha1_hash)):
        return target
    os.makedirs(os.path.dirname(target) or ".", exist_ok=True)
    print(f"Downloading {target} from {url}...")
    for attempts_left in range(retries, -1, -1):
        try:
            _fetch(url, target, sha1_hash)
            break
        except OSError as error:
            if attempts_left == 0:
                raise OSError(f"cannot download {url} to {target}: {error}") from error
    return target
