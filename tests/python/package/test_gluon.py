import copy
import json
import math
import pathlib
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import libndarray as mx
import pytest
from libndarray import autograd, gluon, nd
from libndarray.gluon import nn
from numpy.testing import assert_allclose, assert_array_equal


class Counting(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.runs, self.factor = [], 1
        self.dense, self.norm = nn.Dense(3, "tanh"), nn.BatchNorm()

    def hybrid_forward(self, F, x, shift=0):
        self.runs.append(str(x))
        y = self.norm(self.dense(x)) * self.factor + shift
        return y, [y.sum(), None]


def network(ctx=None):
    net = Counting()
    net.initialize(mx.init.Xavier(), ctx)
    return net


def values_of(net):
    return {
        name: each._reduce().asnumpy() for name, each in net._collect_params_with_prefix().items()
    }


def step(net, trainer, *batches):
    with autograd.record():
        losses = [net(x)[0].exp().sum() for x in batches]
    autograd.backward(losses)
    trainer.step(sum(map(len, batches)))


def test_a_hybridized_block_replays_and_follows_every_change(ctx):
    net, x = network(ctx), nd.random.randn(4, 5, ctx=ctx)
    net(x)
    plain = copy.deepcopy(net)
    net.hybridize()
    held = net.dense.weight.data()
    changes = [
        lambda block: None,
        lambda block: step(block, gluon.Trainer(block.collect_params(), "sgd"), x),
        lambda block: setattr(block, "factor", 2),
        lambda block: block.dense.bias.set_data([1, 2, 3]),
        lambda block: [block.reset_ctx(each) for each in (mx.cpu(1), ctx)],
        lambda block: block.dense.weight.set_data(block.dense.weight.data() * 2),
    ]
    for change in changes:
        change(net), change(plain)
        net.runs.clear()
        for call in range(14):
            (y, (total, nothing)), expected = net(x + call, call % 2), plain(x + call, call % 2)
            assert_allclose(y, expected[0], 1e-5, 1e-6)
        assert len(net.runs) < 14 and nothing is None and total.context == held.context


def test_a_hybridized_block_cannot_read_and_hooks_always_run():
    net = nn.HybridLambda(lambda F, x: x * x.asscalar())
    net.hybridize()
    with pytest.raises(mx.MXNetError, match=r"test_gluon.py:\d+: .* outside a hybridized block"):
        for _ in range(3):
            net(nd.ones(1))
    net, seen = network(), []
    net.hybridize()
    with net.dense.register_forward_hook(lambda block, inputs, output: seen.append(output)):
        for _ in range(12):
            net(nd.ones((2, 2)))
    assert len(seen) == 12


def test_a_block_of_ones_own_gets_its_shapes_from_its_operators():
    class Own(nn.HybridBlock):
        def __init__(self, function):
            super().__init__()
            self.function = function
            self.weight = self.params.get("weight", shape=(2, 0), allow_deferred_init=True)

        def hybrid_forward(self, F, x, weight):
            return self.function(F, x, weight)

    net = Own(lambda F, x, w: F.FullyConnected(data=x, weight=w, num_hidden=2, no_bias=True))
    net.initialize()
    with pytest.raises(gluon.DeferredInitializationError, match="first forward pass"):
        net.weight.data()
    assert net(nd.ones((1, 3, 4))).shape == (1, 2) and net.weight.shape == (2, 12)
    net = Own(lambda F, x, w: F.dot(x, w))
    net.initialize()
    with pytest.raises(mx.MXNetError, match="own1_weight, whose shape"):
        net(nd.ones((1, 2)))


def test_two_contexts_train_as_one_does(ctx):
    x, results = nd.random.randn(8, 5), []
    for contexts in [mx.cpu()], [mx.cpu(1), ctx]:
        mx.random.seed(2)
        net = nn.HybridSequential()
        net.add(nn.Dense(3, in_units=5), nn.HybridLambda(lambda F, y: [y]))
        net.initialize(ctx=contexts)
        trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.1})
        for _ in range(3):
            step(net, trainer, *gluon.utils.split_and_load(x, contexts))
        results += net[0].weight.list_data()
    assert_allclose(results[1], results[0], 1e-4)
    assert_array_equal(results[2], results[1])


def test_a_stale_gradient_stops_the_whole_step():
    net, x = network(), nd.random.randn(4, 5)
    trainer = gluon.Trainer(net.collect_params(), "sgd")
    step(net, trainer, x)
    before = values_of(net)
    with autograd.record():
        net.dense(x).backward()
    with pytest.raises(UserWarning, match="batchnorm0_gamma"):
        trainer.step(1)
    assert_array_equal(net.dense.weight.data(), before["dense.weight"])
    trainer.step(1, ignore_stale_grad=True)
    assert [k for k, v in values_of(net).items() if (v != before[k]).any()] == [
        "dense.weight",
        "dense.bias",
    ]


@pytest.mark.parametrize("name", sorted(mx.optimizer.Optimizer.opt_registry))
def test_a_gradient_that_is_not_finite_changes_nothing_and_is_an_error(name):
    updater = mx.optimizer.get_updater(mx.optimizer.create(name, clip_gradient=5))
    weight = nd.ones(3)
    updater(0, nd.array([1, 0, -1]), weight)
    before = weight.asnumpy(), updater.get_states()
    assert before[0][0] != 1 and math.isfinite(before[0].sum())
    with pytest.raises(mx.MXNetError, match="NaN"):
        updater(0, nd.array([1, math.inf, 1]), weight)
    with pytest.raises(mx.MXNetError, match="NaN"):
        nd.waitall()
    assert_array_equal(weight, before[0])
    assert updater.get_states() == before[1]


def test_a_16_bit_weight_keeps_small_steps_and_what_is_written_to_it():
    updater = mx.optimizer.get_updater(mx.optimizer.SGD(learning_rate=1e-4))
    weight = nd.ones(2, dtype="float16")
    for count in range(100):
        updater(0, weight.ones_like(), weight)
        if count == 98:
            weight[1] = 5
    assert_allclose(weight, [0.99, 5], 1e-3)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_with_its_trainer_s_states_trains_to_the_same_bits(duplicate):
    net, x = network(), nd.random.randn(4, 5)
    net.hybridize()
    rates = {"lr_scheduler": mx.lr_scheduler.FactorScheduler(1, 0.5), "learning_rate": 0.1}
    trainer = gluon.Trainer(net.collect_params(), "adam", rates)
    step(net, trainer, x), net(x), net(x)
    trainer.save_states("states")
    twin = duplicate(net)
    other = gluon.Trainer(twin.collect_params(), "adam")
    other.load_states("states")
    step(net, trainer, x), step(twin, other, x)
    assert str(values_of(net)) == str(values_of(twin))


def test_a_load_that_fails_changes_nothing():
    net = network()
    net(nd.ones((2, 5)))
    net.save_parameters("good")
    before, good = str(values_of(net)), {k: v + 1 for k, v in nd.load("good").items()}
    for content, keywords, words in [
        (good | {"norm.beta": nd.ones(4)}, {}, "has the shape"),
        (good | {"norm.beta": nd.ones(3, dtype="float16")}, {}, "cast_dtype"),
        (good | {"more": nd.ones(1)}, {}, "ignore_extra"),
        ({"dense.bias": nd.ones(3)}, {}, "allow_missing"),
        ({"other": nd.ones(3)}, {"allow_missing": True, "ignore_extra": True}, "it has"),
    ]:
        nd.save("bad", content)
        with pytest.raises(ValueError, match=words):
            net.load_parameters("bad", **keywords)
        assert str(values_of(net)) == before


def test_parameters_in_a_list_are_saved_too():
    net = nn.Block()
    net.listed = [net.params.get(f"w{number}", shape=2) for number in range(2)]
    net.initialize()
    net.save_parameters("file")
    assert list(nd.load("file")) == ["w0", "w1"]


def test_an_exported_block_runs_and_trains_when_imported(ctx):
    net, x = nn.HybridSequential(), nd.random.randn(4, 2, 5, 5)
    net.add(nn.Conv2D(3, 3, activation="relu"), nn.BatchNorm(), nn.Dense(2))
    net.initialize()
    expected = net(x)
    net.export("net", 7)
    net.export_onnx("direct.onnx", x)
    mx.onnx.export_model("net-symbol.json", "net-0007.params", [x.shape], dynamic=True)
    assert json.loads(pathlib.Path("net-symbol.json").read_text())["nodes"][0]["name"] == "data"
    models = [mx.onnx.import_to_gluon(name) for name in ("direct.onnx", "model.onnx")]
    for model in *models, gluon.SymbolBlock.imports("net-symbol.json", "data", "net-0007.params"):
        model.reset_ctx(ctx)
        for _ in range(7):
            assert_allclose(model(x[:3].copyto(ctx)), expected[:3], 1e-4, 1e-6)
    trainers = [gluon.Trainer(each.collect_params(), "sgd") for each in (net, model)]
    step(net, trainers[0], x), step(model, trainers[1], x.copyto(ctx))
    assert_allclose(model(x.copyto(ctx)), net(x), 1e-4, 1e-6)
    assert abs(net(x) - expected).max() > 1e-4


@pytest.mark.parametrize(
    "function, words",
    [
        (lambda F, x: x / x.shape[0], "shape"),
        (lambda F, x: x[0], "slice_axis"),
        (lambda F, x: x.__iadd__(1), "in place"),
        (lambda F, x: x + nd.ones(1), "get_constant"),
        (lambda F, x: x if x.sum() > 0 else -x, "branch"),
    ],
)
def test_what_a_symbol_cannot_say_is_refused(function, words):
    with pytest.raises(mx.MXNetError, match=words):
        nn.HybridLambda(function).export("net")
    assert not list(pathlib.Path().iterdir())


def test_a_label_out_of_range_is_an_error():
    for label in -1, 3:
        loss = gluon.loss.SoftmaxCELoss()(nd.ones((1, 3)), nd.array([label]))
        for read in loss.asnumpy, nd.waitall:
            with pytest.raises(mx.MXNetError, match="out of"):
                read()


def test_a_summary_counts_a_shared_weight_once(capsys):
    net = nn.Sequential()
    net.add(nn.Dense(2))
    net.add(nn.Dense(2, params=net[0].params), nn.BatchNorm())
    net.initialize()
    net.summary(nd.ones((3, 2)))
    assert "Total params: 14\nTrainable params: 10" in capsys.readouterr().out


def test_variational_dropout_keeps_its_masks_for_one_sequence():
    cell = gluon.contrib.rnn.VariationalDropoutCell(gluon.rnn.GRUCell(20), drop_outputs=0.5)
    cell.initialize()
    with autograd.train_mode():
        first, second = (cell.unroll(3, nd.ones((2, 3, 4)))[0] == 0 for _ in range(2))
    assert first.var(axis=1).max() == 0 and (first != second).any()


def test_a_synchronized_batch_norm_refuses_to_train_apart():
    norm = gluon.contrib.nn.SyncBatchNorm()
    norm.initialize(ctx=[mx.cpu(0), mx.cpu(1)])
    with autograd.record(), pytest.raises(NotImplementedError, match="several contexts"):
        norm(nd.ones((2, 2)))


def test_each_name_of_the_host_replays_with_its_own_weights():
    net, contexts = nn.Dense(1, in_units=1), [mx.cpu(0), mx.cpu(1)]
    net.initialize(mx.init.One(), contexts)
    net.hybridize()
    net.weight.data(contexts[1])[:] = 5
    assert [float(net(nd.ones((1, 1), ctx))) for ctx in contexts * 20] == [1, 5] * 20
    assert float(net(nd.ones((1, 1), mx.cpu_pinned(1)))) == 5


def test_an_imported_block_can_be_a_part_of_an_export():
    inner = nn.HybridSequential()
    inner.add(nn.Dense(3), nn.BatchNorm(), nn.HybridLambda(lambda F, x: x.take(F.full(1, -1))))
    inner.initialize()
    inner(nd.ones((2, 6)))
    inner.export("inner")
    net, x = nn.HybridSequential(), nd.random.uniform(0, 255, (2, 1, 2, 3))
    transforms = gluon.data.vision.transforms
    net.add(transforms.ToTensor(), transforms.Normalize((1, 2, 3), 0.5))
    expected = inner(net(x)) + 1
    net.add(gluon.SymbolBlock.imports("inner-symbol.json", "data"))
    net[2].params["batchnorm0_beta"].set_data([1, 1, 1])
    net.export("outer")
    assert "aux:batchnorm0_running_var" in nd.load("outer-0000.params")
    assert_allclose(gluon.SymbolBlock.imports("outer-symbol.json", "data")(x), expected, 1e-5)


def test_a_weight_that_is_tied_by_assignment_is_saved_as_tied():
    net = nn.Sequential()
    net.add(nn.Dense(2, in_units=2), nn.Dense(2, in_units=2))
    net[1].weight = net[0].weight
    net.initialize()
    net.save_parameters("file")
    saved = nd.load("file")
    assert len(net.collect_params().keys()) == 3 and len(saved) == 4
    assert_array_equal(saved["1.weight"], saved["0.weight"])


def test_threads_that_make_the_first_call_initialize_once():
    calls, second_has_begun = [], threading.Event()

    class Slow(mx.init.Initializer):
        def _init_weight(self, name, arr):
            calls.append(name)
            second_has_begun.set() if len(calls) > 1 else second_has_begun.wait(0.2)

    net = nn.Dense(2)
    net.initialize(Slow())
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(net, [nd.ones((1, 2))] * 2))
    assert calls == ["dense0_weight"]
