import copy
import inspect
import pickle
import pydoc
import sys

import libndarray as mx
import numpy as np
import pytest
from libndarray import nd
from libndarray.base import OutOfScopeError
from numpy.testing import assert_allclose, assert_array_equal

DTYPES = "float32 float64 float16 int8 uint8 int32 int64 bool".split()


def test_each_operator_of_the_registry_is_a_function_with_help():
    for name, aliases, _ in mx._core.list_operators():
        for spelling in name, *aliases.split():
            namespace, _, own = spelling.rpartition(".")
            function = getattr(getattr(nd, namespace) if namespace else nd, own)
            assert function.__doc__ and inspect.signature(function).parameters
    assert "sum(data, axis=None, keepdims=False" in pydoc.render_doc(
        nd.sum, renderer=pydoc.plaintext
    )


def test_arguments_go_by_position_or_by_name(ctx):
    x = nd.arange(6, ctx=ctx).reshape(2, 3)
    for total in (
        nd.sum(x, 1, True),
        x.sum(axis=np.int64(1), keepdims=1),
        nd.sum(data=x, axis=[1], keepdims=True),
    ):
        assert total.context == ctx and total.asnumpy().tolist() == [[3], [12]]
    assert nd.sort(x, axis=None, is_ascend=False).asnumpy().tolist() == [5, 4, 3, 2, 1, 0]
    assert [part.shape for part in x.split(3)] == [(2, 1)] * 3
    assert nd.concat(*[x] * 100, dim=0).shape == nd.concat([x] * 100, dim=0).shape == (200, 3)
    assert nd.relu(x, out=x, name="ignored") is x


@pytest.mark.parametrize(
    "call, kind, words",
    [
        (lambda x: x.sum(axes=1), TypeError, "did you mean 'axis'"),
        (lambda x: x.sum(1, axis=1), TypeError, "two values for 'axis'"),
        (lambda x: x.sum(keepdims="False"), ValueError, "true or false"),
        (lambda x: nd.dot(x), TypeError, "rhs is missing"),
        (lambda x: nd.zeros((2, 2.5)), TypeError, "shape cannot be"),
        (lambda x: nd.zeros(2, "gpu"), TypeError, "must be a Context"),
        (lambda x: nd.exp(2), TypeError, "needs an NDArray"),
        (lambda x: x + np.ones(3), TypeError, "nd.array"),
        (lambda x: np.ones(3) + x, TypeError, "nd.array"),
        (lambda x: x + "1", TypeError, "unsupported operand"),
        (lambda x: x.astype(np.complex64), TypeError, "cannot be complex64"),
        (lambda x: x.astype("int32") / 2.0, TypeError, "drop the fraction"),
        (lambda x: nd.array(np.array([300]), dtype="uint8"), ValueError, "300 does not fit"),
        (lambda x: x.astype("uint8").__setitem__(0, 300), mx.MXNetError, "300"),
        (lambda x: x[2], IndexError, "out of"),
        (lambda x: x["a"], IndexError, "cannot be indexed"),
        (lambda x: x.reshape(4), ValueError, "reshape"),
        (lambda x: bool(x), ValueError, "ambiguous"),
        (lambda x: nd.NDArray([1]), TypeError, "nd.array"),
        (lambda x: nd.ones((1,) * 9), ValueError, "at most 8"),
        (lambda x: nd.array(np.ones((1,) * 9)), ValueError, "8"),
        (lambda x: nd.ones(2, mx.gpu(99)), mx.MXNetError, r"gpu\(99\)"),
        (lambda x: nd.load("absent"), OSError, "absent"),
    ],
)
def test_bad_arguments_are_named(call, kind, words):
    with pytest.raises(kind, match=words):
        call(nd.ones((2, 3)))


def test_an_error_has_the_line_of_its_call_even_when_a_kernel_fails_later(ctx):
    x = nd.ones((2, 3), ctx)
    with pytest.raises(mx.MXNetError, match=f"test_arrays.py:{sys._getframe().f_lineno + 1}: add"):
        x + x.T
    taken, line = x.take(nd.array([7], ctx)), sys._getframe().f_lineno
    for read in taken.asnumpy, (taken + 1).wait_to_read, nd.waitall:
        with pytest.raises(mx.MXNetError, match=f"test_arrays.py:{line}: take") as failure:
            read()
        assert not isinstance(failure.value, IndexError)


def test_numbers_of_every_kind_are_operands():
    x = nd.array([2**60 + 1], dtype="int64")
    assert (x + (2**60 + 2)).asscalar() == (np.int64(2**60 + 2) + x).asscalar() == 2**61 + 3
    y = nd.array([2.0])
    results = np.float32(3) - y, 2**y, y**2, y // 1.5, y % 1.5, -y, abs(-y), y > True, 10**30 * y
    assert_allclose(nd.concat(*results, dim=0), [1, 4, 4, 1, 0.5, -2, 2, 1, 2e30], 1e-6)
    assert nd.power(0.5, 2) == 0.25 and (y == None) is False  # noqa: E711


def test_indexing_agrees_with_numpy():
    draw = np.random.default_rng(0)
    bounds = [None, -9, -2, 0, 1, 3, 9]
    for _ in range(400):
        host = draw.random((3, 4, 5), np.float32)
        kinds = [int(draw.integers(-3, 3)), None, [0, -1], np.array([[1], [2]])]
        kinds.append(slice(*draw.choice(bounds, 2), draw.choice([None, 2, -1, -2])))
        key = tuple(kinds[kind] for kind in draw.choice([0, 1, 2, 3, 4, 4, 4], draw.integers(1, 4)))
        x = nd.array(host)
        assert_array_equal(x[key], np.atleast_1d(host[key]), strict=True)
        x[key] = host[key] = np.float32(draw.random())
        assert_array_equal(x, host)
    x[x > 0.5] = 0
    assert x.max() <= 0.5 and x[host > 0.5].sum() == 0


def test_which_results_share_memory():
    x = nd.zeros((2, 3))
    views = (
        x[1],
        x[:, 1],
        x.reshape(-1),
        x.flatten(inplace=True),
        x.detach(),
        x.as_in_context(mx.cpu()),
    )
    copies = x.T, x.copy(), nd.array(x), nd.reshape(x, -1), x.flatten(), copy.deepcopy(x)
    copies += x.slice_axis(0, 0, 1), x.split(3)[0], x.astype("float32"), copy.copy(x)
    x += 1
    assert [float(each.max()) for each in views + copies] == [1] * 6 + [0] * 10


@pytest.mark.parametrize("dtype", DTYPES)
def test_arrays_pass_through_numpy_pickle_and_dlpack(dtype):
    host = (np.arange(6).reshape(2, 3) % 2).astype(dtype)
    x = nd.array(host.T, dtype=dtype)
    assert x.dtype is host.dtype.type and nd.array([x, x]).shape == (2, 3, 2)
    assert_array_equal(pickle.loads(pickle.dumps(x)), host.T, strict=True)
    if dtype != "bool":
        shared, back = nd.from_dlpack(host[:, ::2]), np.from_dlpack(x)
        shared[0, 1] = x[0, 1] = 1
        del x, shared
        assert host[0, 2] == back[0, 1] == 1


def test_a_gpu_array_pickles_with_its_context_and_dtype(ctx):
    x = pickle.loads(pickle.dumps(nd.array([1.5, 300], ctx, "bfloat16")))
    assert (x.context, x.dtype, x.asnumpy().tolist()) == (ctx, "bfloat16", [1.5, 300])


def test_what_is_shared_is_released_with_its_last_user():
    host = np.ones(4, np.float32)
    before = sys.getrefcount(host)
    x = nd.from_dlpack(host)
    capsule = x.to_dlpack_for_read()
    del x
    assert sys.getrefcount(host) > before
    del capsule
    nd.waitall()
    assert sys.getrefcount(host) == before


def test_calls_leak_no_objects():
    def work():
        for _ in range(1000):
            x = nd.zeros((2, 3), mx.cpu(), "float32")
            x[0, [1]] = np.ones(1)
            nd.concat(*x.split(3), *[x] * 40).sum(axis=(0, 1)).asscalar()
            with pytest.raises(mx.MXNetError):
                x.T + x

    work()
    before = sys.getallocatedblocks()
    work()
    assert sys.getallocatedblocks() < before + 900


def test_other_names_for_the_host_are_kept():
    with mx.cpu(1):
        x = nd.ones(2)
        with mx.cpu_pinned():
            assert nd.array([1]).context == mx.cpu_pinned(0)
        assert mx.current_context() == mx.cpu(1)
    assert (2 * x)[0].exp().context == mx.cpu(1) and x.copyto(mx.cpu(2)).context == mx.cpu(2)
    assert nd.ones(1).context == mx.cpu(0)


@pytest.mark.parametrize(
    "name", ["plain", "a.param", "b.h5", "c.npz", "d.safetensors", "é ü.params"]
)
def test_files_hold_lists_and_dicts(name, tmp_path):
    nd.save(tmp_path / name, {"naïve": nd.ones(2, dtype="int8")})
    assert nd.load(name)["naïve"].dtype is np.int8
    nd.save(name, [nd.zeros(1), nd.ones(2)])
    assert [x.shape for x in nd.load_frombuffer((tmp_path / name).read_bytes())] == [(1,), (2,)]
    with pytest.raises(TypeError):
        nd.save(name, {"a": np.ones(2)})
    assert len(nd.load(name)) == 2


def test_samplers_take_numbers_arrays_and_out():
    assert_allclose(nd.random.exponential(nd.array([1, 10]), 20000).mean(1), [1, 10], 0.05)
    target = nd.zeros((50, 40))
    assert nd.random.uniform(2, 3, out=target) is target and 2 <= target.min() < target.max() < 3
    assert nd.random.randn(2, 3, loc=5, scale=0).asnumpy().tolist() == [[5] * 3] * 2


def test_what_is_out_of_scope_imports_and_then_says_so():
    import libndarray.ndarray.sparse
    from libndarray import npx
    from libndarray.symbol import Symbol

    assert not isinstance(nd.ones(1), Symbol)
    for use, words in [
        (lambda: mx.sym.Variable("x"), "symbols"),
        (lambda: mx.mod.Module(None), "modules"),
        (lambda: mx.np.random.rand(2), "mx.np"),
        (npx.set_np, "mx.np"),
        (lambda: libndarray.ndarray.sparse.csr_matrix(1), "sparse"),
        (lambda: nd.zeros(2, stype="csr"), "sparse"),
    ]:
        with pytest.raises(OutOfScopeError, match=words):
            use()
