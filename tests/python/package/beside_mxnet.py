"""The same Gluon code on MXNet 1.9.1 and on the package, in one process. Weights pass between them
as files, both ways."""

import io
import os
import pickle
import tempfile
import warnings

import libndarray as ours
import mxnet as theirs
import numpy as np

warnings.simplefilter("ignore")
work = tempfile.TemporaryDirectory()
os.chdir(work.name)
failures = []
draw = np.random.default_rng(0)


def check(what, actual, expected, tolerance=2e-4):
    actual, expected = (
        x.asnumpy() if hasattr(x, "asnumpy") else np.array(x) for x in (actual, expected)
    )
    assert actual.shape == expected.shape, (what, actual.shape, expected.shape)
    bound = tolerance * max(np.abs(expected).max(), 1e-2)
    difference = np.abs(actual.astype(float) - expected.astype(float)).max()
    if not difference <= bound:
        failures.append(f"{what} differs by {difference:.2g}, where {bound:.2g} is allowed.")


def build(mx, text):
    """The text is a block, or a list of layers."""
    names = {**vars(mx.gluon.nn), **vars(mx.gluon.rnn), "mx": mx, "zoo": mx.gluon.model_zoo.vision}

    class Unrolled(mx.gluon.HybridBlock):
        def __init__(self, *cells):
            super().__init__()
            self.cell = mx.gluon.rnn.HybridSequentialRNNCell()
            for cell in cells:
                self.cell.add(cell)

        def hybrid_forward(self, F, x):
            lengths = F.arange(2, 5)
            outputs, states = self.cell.unroll(4, x, merge_outputs=True, valid_length=lengths)
            return F.concat(outputs.flatten(), *states)

    with mx.name.NameManager():
        made = eval(
            text, names | {"Unrolled": Unrolled, "pictures": mx.gluon.data.vision.transforms}
        )
        if isinstance(made, list):
            layers, made = made, mx.gluon.nn.HybridSequential()
            made.add(*layers)
    return made


ARITHMETIC = """HybridLambda(lambda F, x: F.concat(2 - x / 3, 1 / (2 + x**2), 2**x, (x > 0) * -x,
    0.5 >= x, F.maximum(x, 0.1), x.clip(0, 1).reshape((0, -1)).softmax(), x.slice_axis(1, 1, None),
    F.linalg.gemm2(x, x, transpose_b=True), x.astype("float64").astype("float32"), *x.split(2)))"""
NETWORKS = {
    "[Dense(4, 'tanh'), Dropout(0), Dense(3, use_bias=False), PReLU(), ELU(), Swish(2)]": (3, 2, 5),
    "[Dense(4, flatten=False), LayerNorm(), GELU(), LeakyReLU(0.2), BatchNorm(2), Flatten()]": (
        3,
        2,
        5,
    ),
    "[Conv2D(4, (3, 2), 2, 1, groups=2), BatchNorm(scale=False), MaxPool2D(2, ceil_mode=True)]": (
        3,
        2,
        8,
        9,
    ),
    "[ReflectionPad2D(1), Conv2DTranspose(4, 3, 2, 1, 1), GroupNorm(2), GlobalAvgPool2D()]": (
        3,
        2,
        4,
        4,
    ),
    "[Conv1D(3, 2, dilation=2), InstanceNorm(), AvgPool1D(3, 2, 1, count_include_pad=False)]": (
        3,
        2,
        9,
    ),
    "[Conv3D(2, 2, activation='softrelu'), MaxPool3D(), GlobalMaxPool3D()]": (3, 2, 5, 5, 5),
    "[HybridLambda(lambda F, x: F.floor(F.abs(x))), Embedding(9, 4), GRU(3, layout='NTC')]": (3, 5),
    "[LSTM(3, 2, bidirectional=True), RNN(4), RNN(2, activation='tanh')]": (4, 3, 5),
    "Unrolled(LSTMCell(3), ResidualCell(GRUCell(3)), BidirectionalCell(RNNCell(2), GRUCell(1)))": (
        3,
        4,
        5,
    ),
    f"[Dense(4), {ARITHMETIC}]": (3, 2),
    "[pictures.ToTensor(), pictures.Normalize((1, 2, 3), 0.5), Dense(2)]": (3, 2, 2, 3),
    "[Dense(4), SELU()]": (3, 2),
    "zoo.resnet18_v1(classes=3, thumbnail=True)": (3, 3, 16, 16),
    "zoo.resnet50_v1(classes=3)": (1, 3, 32, 32),
    "zoo.resnet50_v2(classes=3)": (1, 3, 32, 32),
}


def gradients(mx, net, x):
    net.hybridize(False)
    x = mx.nd.array(x)
    x.attach_grad()
    with mx.autograd.record():
        loss = net(x).sin().sum()
    loss.backward()
    named = sorted(net._collect_params_with_prefix().items())
    arrays = [each.data() if each.grad_req == "null" else each.grad() for _, each in named]
    return np.concatenate([each.asnumpy().ravel() for each in (loss, x.grad, *arrays)])


def compare_network(text, shape):
    x = draw.standard_normal(shape)
    for writer, reader in (ours, theirs), (theirs, ours):
        net, twin = build(writer, text), build(reader, text)
        net.initialize(writer.init.Xavier(magnitude=2))
        net.hybridize()
        expected = net(writer.nd.array(x))
        net.save_parameters("net.params")
        net.export("net")
        twin.load_parameters("net.params")
        assert set(net.collect_params().keys()) == set(twin.collect_params().keys()), text
        check(text, twin(reader.nd.array(x)), expected)
        if "ToTensor" in text and reader is ours:
            continue  # MXNet writes operators of its own for pictures, which nd_import refuses
        imported = reader.gluon.SymbolBlock.imports("net-symbol.json", "data", "net-0000.params")
        check(f"{text}, exported by {writer.__name__}", imported(reader.nd.array(x)), expected)
    # MXNet's gradient of SELU is wrong, and it has none for ToTensor.
    if not any(word in text for word in ("zoo", "SELU", "ToTensor")):
        check(f"the gradients of {text}", gradients(ours, twin, x), gradients(theirs, net, x))


def compare(what, function, tolerance=2e-4):
    check(what, function(ours), function(theirs), tolerance)


def compare_losses():
    pred, other = draw.standard_normal((2, 4, 3))
    chances, classes, weights = draw.random((4, 3)), [0, 2, 1, 1], draw.random((4, 1))
    for text, *inputs in [
        ("L2Loss(3)", pred, other, weights),
        ("L1Loss(batch_axis=1)", pred, other.ravel()),
        ("HuberLoss(0.7)", pred, other),
        ("HingeLoss(2)", pred, np.sign(other)),
        ("SquaredHingeLoss()", pred, np.sign(other)),
        ("LogisticLoss()", pred, np.sign(other)),
        ("SigmoidBCELoss()", pred, chances, weights, chances[:1]),
        ("SigmoidBCELoss(True)", chances, other > 0),
        ("SoftmaxCELoss()", pred, classes, weights),
        ("SoftmaxCELoss(0, from_logits=True)", pred, [[3, 0, 1]]),
        ("SoftmaxCELoss(sparse_label=False)", pred, chances),
        ("KLDivLoss(False)", pred, chances),
        ("TripletLoss()", pred, other, chances),
        ("PoissonNLLLoss(compute_full=True)", pred, 1 + 4 * chances),
        ("CosineEmbeddingLoss(margin=0.1)", pred, other, [1, -1, -1, 1]),
        ("SDMLLoss()", pred, other),
        ("CTCLoss()", draw.standard_normal((2, 5, 3)), [[0, 1], [1, -1]]),
    ]:
        results = [
            eval(text, vars(mx.gluon.loss))(*map(mx.nd.array, inputs)) for mx in (ours, theirs)
        ]
        check(text, *results)


def compare_optimizers():
    start, *grads = draw.standard_normal((6, 7))

    def trained(mx, name, settings):
        schedule = mx.lr_scheduler.CosineScheduler(4, 0.1, 0.01, warmup_steps=2)
        shared = {"wd": 0.1, "clip_gradient": 0.6, "rescale_grad": 0.5, "lr_scheduler": schedule}
        updater = mx.optimizer.get_updater(
            mx.optimizer.create(name, learning_rate=0.1, **shared | settings)
        )
        weight = mx.nd.array(start)
        for grad in grads:
            updater(0, mx.nd.array(grad), weight)
        return weight

    cases = [(name, {}) for name in ours.optimizer.Optimizer.opt_registry if name != "sgld"]
    cases += [("sgd", {"momentum": 0.9}), ("signum", {"momentum": 0})]
    # MXNet decays NAG's momentum by the weight that it has just overwritten.
    cases += [("nag", {"momentum": 0.9, "wd": 0})]
    for name, settings in *cases, ("rmsprop", {"centered": True}):
        check(name, trained(ours, name, settings), trained(theirs, name, settings))


def compare_metrics():
    chances = draw.dirichlet([1, 1], (2, 20))
    labels = draw.integers(0, 2, (2, 20))

    def score(mx, text):
        metric = eval(text, vars(mx.metric))
        for label, pred in zip(labels, chances, strict=True):
            is_pointwise = text.startswith(("M", "R", "Pearson")) and "MCC" not in text
            metric.update([mx.nd.array(label)], [mx.nd.array(pred[:, 0] if is_pointwise else pred)])
        return metric.get()

    texts = "Accuracy() F1() MCC() PCC() Perplexity(0) CrossEntropy() MAE() MSE() RMSE() Loss()"
    for text in *texts.split(), "TopKAccuracy(2)", "PearsonCorrelation()":
        (name, value), (expected_name, expected) = score(ours, text), score(theirs, text)
        assert name == expected_name
        check(text, value, expected)


def compare_pictures():
    pixels = draw.integers(0, 256, (20, 30, 3))
    for text in [
        "Compose([ToTensor(), Normalize((0.1, 0.2, 0.3), 0.5)])",
        "Resize((45, 33))",
        "Resize(9, keep_ratio=True)",
        "Resize(40, interpolation=2)",
        "Resize(10, interpolation=0)",
        "Resize((10, 5), interpolation=3)",
        "CenterCrop((8, 7))",
        "CenterCrop(25)",
        "CropResize(1, 2, 9, 8)",
    ]:
        results = [
            eval(text, vars(mx.gluon.data.vision.transforms))(mx.nd.array(pixels, dtype="uint8"))
            for mx in (ours, theirs)
        ]
        one_level = 1.01 / results[1].max().asscalar()
        check(text, *results, 1e-6 if "Tensor" in text else one_level)


def compare_initializers():
    def filled(mx, text, shape):
        parameter = mx.gluon.Parameter("weight", shape=shape)
        parameter.initialize(eval(text, vars(mx.init)))
        return parameter.data()

    compare("Bilinear", lambda mx: filled(mx, "Bilinear()", (2, 1, 4, 4)))
    compare("LSTMBias", lambda mx: filled(mx, "LSTMBias(2)", (8,)))
    texts = "Uniform() Normal() Xavier() Xavier('gaussian','in',2) MSRAPrelu('out') Orthogonal()"
    for text in texts.split():
        compare(text, lambda mx, text=text: filled(mx, text, (60, 50, 3, 3)).norm(), 0.03)


class Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        return super().find_class(module.replace("mxnet", "libndarray"), name)


for text, shape in NETWORKS.items():
    compare_network(text, shape)
for comparison in (
    compare_losses,
    compare_optimizers,
    compare_metrics,
    compare_pictures,
    compare_initializers,
):
    comparison()
check("a pickle", Unpickler(io.BytesIO(pickle.dumps(theirs.nd.eye(2)))).load(), np.eye(2))
assert not failures, "\n".join(failures)
print(f"{len(NETWORKS)} networks agree with MXNet's, through files and symbols written by either.")
print("So do the losses, optimizers, metrics, transforms and initializers, and its pickles load.")
