"""Problems for the layers: under MXNet's names for MXNet, and under ours for PyTorch."""

import numpy as np

from oracle.draw import WIDE_FLOATS, Problem, problem

MXNET_CASES = {}
TORCH_CASES = {}
GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}


def case(mxnet="", torch=""):
    def register(function):
        MXNET_CASES.update(dict.fromkeys(mxnet.split(), function))
        TORCH_CASES.update(dict.fromkeys(torch.split(), function))
        return function

    return register


def floats(draw, *shapes, low=-2, high=2, dtypes=WIDE_FLOATS):
    """Of one dtype. A shape that is None gives no array."""
    dtype = draw.dtype(dtypes)
    return [draw.array(shape, [dtype], low, high, None) for shape in shapes if shape is not None]


def each(draw, count, low, high):
    return tuple(draw.integer(low, high) for _ in range(count))


def is_mxnet(draw):
    return draw.name in MXNET_CASES


def window(draw, axes):
    """Its keywords, and extents that it fits."""
    kernel, dilate, pad = each(draw, axes, 1, 4), each(draw, axes, 1, 2), each(draw, axes, 0, 3)
    spans = [(size - 1) * gap + 1 for size, gap in zip(kernel, dilate, strict=True)]
    extents = [max(s - 2 * p, 1) + draw.integer(0, 9) for s, p in zip(spans, pad, strict=True)]
    return dict(kernel=kernel, stride=each(draw, axes, 1, 3), dilate=dilate, pad=pad), extents


@case("FullyConnected")
def fully_connected(draw):
    batch, inputs, outputs = draw.shape(3, 3)
    arrays = floats(draw, (batch, 2, inputs), (outputs, 2 * inputs), (outputs,))
    return Problem(arrays, {"num_hidden": outputs}, named=["bias"])


@case("Convolution Deconvolution", "convolution deconvolution")
def convolution(draw):
    """Some counts of channels fill oneDNN's blocks, and some do not."""
    # MXNet's own kernels have no transposed convolution of volumes.
    keywords, extents = window(draw, draw.integer(1, 2 if draw.name == "Deconvolution" else 3))
    groups, has_bias = draw.choice(1, 1, 2, 8 if len(extents) < 3 else 1), draw.flag()
    inputs, outputs = (draw.choice(1, 1, 3, 8, 16, 19) for _ in "io")
    weight = (groups * outputs, inputs, *keywords["kernel"])
    if draw.name.lower() == "deconvolution":
        weight = (groups * inputs, outputs, *keywords["kernel"])
        keywords["adj"] = tuple(draw.integer(0, stride - 1) for stride in keywords["stride"])
        if is_mxnet(draw):
            keywords["dilate"] = (1,) * len(extents)
        extents = [2 * pad + draw.integer(1, 5) for pad in keywords["pad"]]
    data = (draw.integer(1, 3), groups * inputs, *extents)
    arrays = floats(
        draw, data, weight, (groups * outputs,) if has_bias else None, low=-0.5, high=0.5
    )
    keywords |= {"num_group": groups, "num_filter": groups * outputs, "no_bias": not has_bias}
    return Problem(arrays, keywords, named=["bias"] * has_bias)


@case("im2col col2im")
def columns(draw):
    keywords, extents = window(draw, 2)
    shape = (*each(draw, 2, 1, 3), *extents)
    if draw.name == "col2im":
        sides = zip(extents, *keywords.values(), strict=True)
        windows = np.prod([(e + 2 * p - (k - 1) * d - 1) // s + 1 for e, k, s, d, p in sides])
        shape = (shape[0], shape[1] * np.prod(keywords["kernel"]), windows)
        keywords["output_size"] = tuple(extents)
    return Problem(floats(draw, shape), keywords)


def pooled(draw):
    """No window is all padding. Rounding makes ties."""
    kernel = each(draw, draw.integer(1, 3), 1, 4)
    pad = tuple(draw.integer(0, size // 2) for size in kernel)
    shape = (*each(draw, 2, 1, 3), *(size + draw.integer(0, 7) for size in kernel))
    (data,) = floats(draw, shape)
    return np.round(data) if draw.is_special else data, kernel, pad


@case(torch="max_pool avg_pool")
def pool(draw):
    data, kernel, pad = pooled(draw)
    stride = draw.choice(None, each(draw, len(kernel), 1, 3))
    extra = {"count_include_pad": draw.flag()} if draw.name == "avg_pool" else {}
    return problem(data, kernel=kernel, stride=stride, pad=pad, ceil_mode=draw.flag(), **extra)


@case("Pooling")
def pooling(draw):
    """MXNet's wheel fails on the convention "same", so only the conformance suite has that."""
    data, kernel, pad = pooled(draw)
    keywords = {"pool_type": draw.choice("max", "avg", "sum", "lp"), "kernel": kernel}
    if keywords["pool_type"] == "lp":
        data, keywords["p_value"] = np.abs(data) + 0.5, draw.integer(1, 3)
    if draw.integer(0, 4) == 0:
        return problem(data, global_pool=True, **keywords)
    stride = tuple(draw.integer(1, size - own) for size, own in zip(kernel, pad, strict=True))
    keywords["pooling_convention"] = draw.choice("valid", "full")
    stride = draw.choice(None, stride)
    return problem(data, stride=stride, pad=pad, count_include_pad=draw.flag(), **keywords)


@case("UpSampling", "up_sampling")
def up_sampling(draw):
    shape, scale = each(draw, 4, 1, 4), draw.integer(1, 4)
    if not is_mxnet(draw):
        return problem(
            *floats(draw, shape), scale=scale, sample_type=draw.choice("nearest", "bilinear")
        )
    if draw.flag():
        weight = (shape[1], 1, *[2 * scale - scale % 2] * 2)
        arrays = floats(draw, shape, weight)
        return problem(*arrays, scale=scale, sample_type="bilinear", num_filter=shape[1])
    arrays = floats(draw, (*shape[:2], 2 * shape[2], 2 * shape[3]), draw.choice(None, shape))
    mode = draw.choice("concat", "sum")
    return problem(*arrays, scale=scale, sample_type="nearest", multi_input_mode=mode)


def normalised_shape(draw, channels=None):
    return (
        draw.integer(3, 5),
        channels or draw.integer(4, 6),
        *each(draw, draw.integer(1, 2), 3, 5),
    )


@case("BatchNorm", "batch_norm")
def batch_norm(draw):
    shape = normalised_shape(draw)
    axis = draw.choice(1, -1) if is_mxnet(draw) else 1
    arrays = floats(draw, shape, *[(shape[axis],)] * 4)
    arrays[4] = np.abs(arrays[4]) + 0.25
    keywords = {"axis": axis, "momentum": draw.choice(None, 0.75), "eps": draw.choice(None, 0.125)}
    if is_mxnet(draw):
        keywords |= {"fix_gamma": draw.choice(None, False), "use_global_stats": draw.flag()}
    else:
        keywords["ddof"] = 1
    return Problem(arrays, keywords, [0, 1, 2], states=[3, 4], training=draw.flag())


@case("LayerNorm", "layer_norm")
def layer_norm(draw):
    shape = normalised_shape(draw)
    axis = draw.axis(len(shape)) if is_mxnet(draw) else -1
    arrays = floats(draw, shape, (shape[axis],), (shape[axis],))
    return problem(*arrays, axis=axis, eps=draw.choice(None, 0.125))


@case("GroupNorm InstanceNorm", "group_norm instance_norm")
def group_norm(draw):
    """MXNet has no InstanceNorm in float64."""
    groups = draw.integer(1, 3)
    shape = normalised_shape(draw, groups * draw.integer(1, 3))
    numbers = (groups if draw.name == "GroupNorm" else shape[1],)
    dtypes = ["float32"] if draw.name == "InstanceNorm" else WIDE_FLOATS
    extra = {"num_groups": groups} if draw.name.lower().startswith("group") else {}
    arrays = floats(draw, shape, numbers, numbers, dtypes=dtypes)
    return problem(*arrays, eps=draw.choice(None, 0.125), **extra)


@case("L2Normalization")
def l2_normalization(draw):
    mode = draw.choice(None, "channel", "spatial")
    return problem(*floats(draw, normalised_shape(draw)), mode=mode, eps=draw.choice(None, 0.5))


@case("Dropout")
def dropout(draw):
    """The streams differ, so what it drops is compared as a distribution."""
    return problem(*floats(draw, draw.shape()), p=draw.number(0, 0.9))


@case("Embedding")
def embedding(draw):
    (weight,) = floats(draw, draw.shape(2, 2))
    indices = draw.indices(draw.shape(1, 3), 0, len(weight) - 1)
    sizes = {"input_dim": len(weight), "output_dim": weight.shape[1], "dtype": weight.dtype.name}
    return problem(indices, weight, variables=[1], **sizes)


@case("RNN", "lstm gru rnn_tanh rnn_relu")
def recurrent(draw):
    mode = draw.choice(*GATES) if is_mxnet(draw) else draw.name
    steps, batch, inputs, hidden = each(draw, 4, 1, 4)
    layers, directions, rows = draw.integer(1, 2), draw.integer(1, 2), GATES[mode] * hidden
    widths = [inputs] * directions + [directions * hidden] * directions * (layers - 1)
    weights = [s for width in widths for s in ((rows, width), (rows, hidden), (rows,), (rows,))]
    named = ["state", "state_cell"][: 1 + (mode == "lstm")]
    keywords = {"bidirectional": directions == 2}
    if is_mxnet(draw):
        weights = [(sum(np.prod(shape) for shape in weights),)]
        keywords |= {
            "mode": mode,
            "state_size": hidden,
            "num_layers": layers,
            "state_outputs": True,
        }
    elif draw.flag():
        keywords["sequence_length"] = draw.indices((batch,), 1, steps, ["int64"])
    states = [(layers * directions, batch, hidden)] * len(named)
    # In float32, MXNet's wheel runs only oneDNN's RNN, which is switched off.
    dtypes = ["float64"] if is_mxnet(draw) else WIDE_FLOATS
    arrays = floats(draw, (steps, batch, inputs), *weights, *states, low=-1, high=1, dtypes=dtypes)
    return Problem(arrays, keywords, named=named, training=True)


@case("SequenceLast SequenceMask SequenceReverse")
def sequences(draw):
    (data,) = floats(draw, draw.shape(3))
    axis = 0 if draw.name == "SequenceReverse" else draw.integer(0, 1)
    keywords = {"value": draw.number(-2, 2)} if draw.name == "SequenceMask" else {}
    if draw.name == "SequenceLast" or draw.integer(0, 3) > 0:
        lengths = draw.indices((data.shape[1 - axis],), 1, data.shape[axis], [data.dtype.name])
        keywords |= {"sequence_length": lengths, "use_sequence_length": True}
    return problem(data, axis=axis, **keywords)


@case(torch="attention")
def attention(draw):
    batch, (queries, keys, features, outputs) = draw.shape(1, 2), each(draw, 4, 1, 6)
    shared = batch
    if len(batch) == 2:
        batch = (batch[0], batch[1] * draw.integer(1, 3))
    shapes = (*batch, queries, features), (*shared, keys, features), (*shared, keys, outputs)
    bias = draw.choice(None, draw.ones_in((*batch, queries, keys)))
    arrays = floats(draw, *shapes, bias)
    mask = draw.choice(None, draw.random.random(draw.ones_in((queries, keys))) < 0.6)
    keywords = {"causal": draw.flag(), "mask": mask, "scale": draw.choice(None, 0.25)}
    keywords["window"] = draw.choice(0, draw.integer(1, 4))
    return Problem(arrays, keywords, named=["bias"] * (bias is not None))


@case("softmax_cross_entropy")
def softmax_cross_entropy(draw):
    """MXNet caps an example's loss at 18.42, so the scores stay too close to reach that."""
    (data,) = floats(draw, draw.shape(2, 2), low=-6, high=6)
    labels = draw.indices(data.shape[:1], 0, data.shape[1] - 1, [data.dtype.name])
    return problem(data, labels, variables=[0])


@case("smooth_l1")
def smooth_l1(draw):
    return problem(*floats(draw, draw.shape()), scalar=draw.number(0.5, 2))


def reduction(draw):
    return draw.choice("none", "mean", "sum")


@case(torch="cross_entropy")
def cross_entropy(draw):
    """One label always counts, since PyTorch's mean of none is NaN."""
    (scores,) = floats(draw, draw.shape(2, 3, least=2))
    ignored = draw.choice(-100, 1)
    labels = draw.indices(np.delete(scores.shape, 1), 0, scores.shape[1] - 1, ["int64"])
    labels[draw.random.random(labels.shape) < 0.3] = ignored
    labels.flat[0] = 0
    keywords = {"label_smoothing": draw.choice(0.0, 0.25), "ignore_label": ignored}
    return problem(scores, labels, axis=1, reduction=reduction(draw), **keywords)


@case(torch="binary_cross_entropy")
def binary_cross_entropy(draw):
    shape = draw.shape()
    logits, targets, weight = floats(draw, shape, shape, shape[-1:], low=0, high=1)
    extra = {"pos_weight": draw.choice(None, 3 * weight), "reduction": reduction(draw)}
    return problem(
        draw.finite(shape, [logits.dtype.name], low=-40, high=40), targets, variables=[0], **extra
    )


@case(torch="l1_loss l2_loss huber_loss")
def regression_loss(draw):
    extra = {"delta": draw.number(0.5, 2)} if draw.name == "huber_loss" else {}
    return problem(*floats(draw, *[draw.shape()] * 2), reduction=reduction(draw), **extra)


# For each rule, how many states it has, and its own keywords.
UPDATES = {
    "sgd_update": (0, "clip_gradient"),
    "sgd_mom_update": (1, "clip_gradient momentum"),
    "nag_mom_update": (1, "clip_gradient momentum"),
    "adam_update": (2, "clip_gradient beta1 beta2"),
    "rmsprop_update": (1, "clip_gradient gamma1 clip_weights"),
    "rmspropalex_update": (3, "clip_gradient gamma1 gamma2 clip_weights"),
    "ftrl_update": (2, "clip_gradient lamda1 beta"),
    "ftml_update": (3, "clip_grad beta1 beta2"),
    "signsgd_update": (0, "clip_gradient"),
    "signum_update": (1, "clip_gradient momentum wd_lh"),
    "lamb_update_phase1": (2, "clip_gradient beta1 beta2"),
}


@case(" ".join(UPDATES))
def update(draw):
    states, names = UPDATES[draw.name]
    arrays = floats(draw, *[draw.shape()] * (2 + states))
    arrays[2:] = map(np.abs, arrays[2:])
    keywords = {
        name: draw.choice(None, draw.number(0.125, 0.875))
        for name in f"wd rescale_grad {names}".split()
    }
    if draw.name == "rmspropalex_update":
        arrays[2] += arrays[3] ** 2
    if draw.name in ("ftml_update", "lamb_update_phase1"):
        keywords["t"] = draw.integer(1, 9)
    keywords |= (
        {"wd": 0.125, "bias_correction": draw.flag()} if "lamb" in draw.name else {"lr": 0.25}
    )
    return Problem(arrays, keywords, [], states=list(range(2, 2 + states)))


@case("lamb_update_phase2")
def trusted_step(draw):
    weight, direction, *norms = floats(draw, *[draw.shape()] * 2, (1,), (1,))
    bounds = {"lower_bound": draw.choice(None, 0.75), "upper_bound": draw.choice(None, 1.25)}
    return problem(
        weight,
        direction,
        *(np.abs(np.round(norm)) for norm in norms),
        variables=[],
        lr=0.25,
        **bounds,
    )


# These are compared as distributions: name -> (inputs, keywords).
MXNET_SAMPLERS = {"Dropout": ([np.ones(20000, "float32")], {"p": 0.25, "mode": "always"})}
TORCH_SAMPLERS = ["random.xavier", "random.he"]


@case(torch="linear_cross_entropy")
def linear_cross_entropy(draw):
    rows, inputs, classes = each(draw, 3, 2, 6)
    data, weight, *bias = floats(
        draw, (rows, inputs), (classes, inputs), draw.choice(None, (classes,))
    )
    labels = draw.indices((rows,), 0, classes - 1, ["int64"])
    labels[0] = 1  # with every label ignored, PyTorch's mean is NaN
    keywords = {"ignore_label": 0, "label_smoothing": draw.choice(0.0, 0.1)}
    keywords["reduction"] = reduction(draw)
    return Problem([data, weight, labels, *bias], keywords, named=["bias"] * len(bias))


@case(torch="rms_norm")
def rms_norm(draw):
    shape = normalised_shape(draw)
    return problem(*floats(draw, shape, shape[-1:]), eps=draw.choice(None, 0.125))


@case(torch="rotary_embedding")
def rotary_embedding(draw):
    batch, pairs = draw.shape(1, 3), draw.integer(1, 20)
    table = (*draw.ones_in(batch), pairs)
    arrays = floats(draw, (*batch, 2 * pairs + draw.choice(0, 3)), table, table)
    return Problem(arrays, {"interleaved": draw.flag()}, draw.choice([0], [0, 1, 2]))
