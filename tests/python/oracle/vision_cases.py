"""Problems of vision and speech: under MXNet's names for it, and ours for PyTorch."""

import numpy as np

from oracle.draw import Problem, problem
from oracle.layer_cases import case, each, floats, is_mxnet


def images(draw, axes=2, channels=None):
    return floats(
        draw, (draw.integer(1, 3), channels or draw.integer(1, 3), *each(draw, axes, 2, 9))
    )[0]


@case(torch="resize")
def resize(draw):
    mode = draw.choice("nearest", "nearest-exact", "bilinear", "bilinear", "bicubic", "bicubic")
    option = None if "nearest" in mode else draw.choice(None, "align_corners", "antialias")
    axes = 2 if mode == "bicubic" or option == "antialias" else draw.integer(1, 3)
    # PyTorch finds the nearest pixel in float32, which is exact for these sizes.
    size = [
        draw.choice(1, 2, 4, 8, 16) if "nearest" in mode else draw.integer(2, 13)
        for _ in range(axes)
    ]
    return problem(
        images(draw, axes), size=tuple(size), mode=mode, **({option: True} if option else {})
    )


@case("contrib.BilinearResize2D")
def bilinear_resize(draw):
    names = draw.choice(("height", "width"), ("scale_height", "scale_width"))
    sizes = each(draw, 2, 2, 12) if names[0] == "height" else (draw.number(1, 2), draw.number(1, 2))
    return problem(images(draw), align_corners=draw.flag(), **dict(zip(names, sizes, strict=True)))


@case("contrib.AdaptiveAvgPooling2D", "adaptive_avg_pool adaptive_max_pool")
def adaptive(draw):
    axes = 2 if is_mxnet(draw) else draw.integer(1, 3)
    data = images(draw, axes)
    return problem(np.round(data) if draw.is_special else data, output_size=each(draw, axes, 1, 7))


@case("BilinearSampler")
def sampler(draw):
    data = images(draw)
    return problem(
        data,
        draw.like(data, (len(data), 2, *each(draw, 2, 1, 5)), low=-1.3, high=1.3, special=None),
    )


@case("GridGenerator SpatialTransformer")
def grid(draw):
    data = images(draw, channels=2).astype("float32")
    if draw.name == "GridGenerator" and draw.flag():
        return problem(data, transform_type="warp")
    maps = draw.like(data, (len(data), 6), low=-0.6, high=0.6, special=None)
    keywords = {"transform_type": "affine", "target_shape": each(draw, 2, 2, 6)}
    if draw.name == "GridGenerator":
        return problem(maps, **keywords)
    return problem(data, maps, sampler_type="bilinear", **keywords)


@case("ROIPooling contrib.ROIAlign")
def regions(draw):
    """MXNet rounds the edges of ROIPooling's bins, unless their number is a power of two."""
    keywords = {
        "pooled_size": (draw.choice(1, 2, 4), draw.choice(1, 2, 4)),
        "spatial_scale": draw.choice(0.5, 1.0),
    }
    channels = 2
    if draw.name != "ROIPooling":
        keywords |= {
            "sample_ratio": draw.choice(-1, 1, 3),
            "aligned": draw.flag(),
            "position_sensitive": draw.flag(),
        }
        channels *= np.prod(keywords["pooled_size"])
    data = images(draw, channels=channels)
    starts = draw.random.uniform(-2, 8, (5, 2))
    numbers = draw.random.integers(0, len(data), (5, 1))
    rois = np.hstack([numbers, starts, starts + draw.random.uniform(0.25, 9, (5, 2))])
    return problem(data, rois.astype(data.dtype), variables=[0], **keywords)


@case("contrib.box_nms")
def box_nms(draw):
    """MXNet's gradient ignores a change of format."""
    (data,) = floats(
        draw, (*each(draw, draw.integer(1, 2), 1, 2), draw.integer(1, 30), 7), low=1, high=2
    )
    data[..., 0] = np.floor(data[..., 0] * 3) - 3
    formats = draw.choice("corner", "center"), draw.choice("corner", "center")
    data[..., 4:6] += data[..., 2:4] * (formats[0] == "corner")
    return problem(
        data,
        variables=None if formats[0] == formats[1] else [],
        in_format=formats[0],
        out_format=formats[1],
        overlap_thresh=draw.number(0.25, 0.75),
        valid_thresh=draw.number(0, 1.5),
        topk=draw.choice(-1, 5),
        id_index=draw.choice(-1, 0),
        background_id=draw.choice(-1, 1),
        force_suppress=draw.flag(),
    )


@case("LRN")
def lrn(draw):
    data = images(draw, channels=draw.integer(5, 9)).astype("float32")
    return problem(
        data,
        nsize=draw.choice(1, 3, 5),
        alpha=draw.number(0, 1),
        beta=draw.number(0.5, 1),
        knorm=draw.number(1, 2),
    )


@case("Crop")
def crop(draw):
    data = images(draw).astype("float32")
    size = tuple(draw.integer(1, extent) for extent in data.shape[2:])
    offset = tuple(
        draw.integer(0, extent - own) for extent, own in zip(data.shape[2:], size, strict=True)
    )
    return problem(data, h_w=size, offset=offset, center_crop=draw.flag(), num_args=1)


@case("CTCLoss", "ctc_loss")
def ctc(draw):
    batch, classes, most = draw.integer(1, 4), draw.integer(2, 7), draw.integer(1, 6)
    (data,) = floats(draw, (2 * most + draw.integer(1, 20), batch, classes))
    data = data.astype("float32") if is_mxnet(draw) else data
    blank = draw.choice("first", "last")
    labels = draw.random.integers(0, classes - 1, (batch, most)) + (blank == "first")
    lengths = draw.random.integers(1, most + 1, batch)
    steps = draw.random.integers(2 * most, len(data) + 1, batch)
    if is_mxnet(draw) and draw.flag():
        labels[np.arange(most) >= lengths[:, None]] = 0 if blank == "first" else -1
        return problem(data, labels.astype("float32"), variables=[0], blank_label=blank)
    keywords = {"blank_label": blank, "use_data_lengths": True, "use_label_lengths": True}
    given = [
        array.astype("float32" if is_mxnet(draw) else "int64") for array in (labels, steps, lengths)
    ]
    return Problem([data, *given], keywords, [0], ["data_lengths", "label_lengths"])


@case("make_loss MakeLoss")
def make_loss(draw):
    keywords = {
        "grad_scale": draw.number(0.5, 2),
        "valid_thresh": 0.5,
        "normalization": draw.choice("null", "batch", "valid"),
    }
    return problem(*floats(draw, draw.shape(2, 2)), **(keywords if draw.name == "MakeLoss" else {}))


@case("LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput")
def regression(draw):
    return problem(
        *floats(draw, *[draw.shape()] * 2), variables=[0], grad_scale=draw.number(0.5, 2)
    )


@case("SoftmaxOutput")
def softmax_output(draw):
    """MXNet smooths only one kind of labels, and outside a symbol it misreads out_grad."""
    kind = draw.choice("plain", "multi_output", "preserve_shape", "probabilities")
    (data,) = floats(draw, each(draw, 2 if kind in ("plain", "probabilities") else 3, 2, 5))
    axis = 1 if kind == "multi_output" else -1
    labels = draw.indices(np.delete(data.shape, axis), 0, data.shape[axis] - 1, [data.dtype.name])
    keywords = {"grad_scale": draw.number(0.5, 2)}
    if kind == "probabilities":
        return problem(data, np.abs(data) / 4, variables=[0], **keywords)
    keywords |= {"use_ignore": True, "ignore_label": 1.0} if draw.flag() else {}
    keywords |= {"smooth_alpha": draw.choice(0.0, 0.25)} if kind == "plain" else {kind: True}
    return problem(
        data, labels, variables=[0], normalization=draw.choice("null", "batch", "valid"), **keywords
    )
