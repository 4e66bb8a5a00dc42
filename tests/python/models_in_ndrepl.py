"""The models of models.py, for ndrepl. Their arrays have PyTorch's names."""

from mxnet import autograd, nd

import train


def dense(model, name, x):
    return nd.fully_connected(x, model[name + ".weight"], model[name + ".bias"], flatten=False)


def convolve(model, name, x, pad, stride=1):
    weight, bias = model[name + ".weight"], model.get(name + ".bias")
    return nd.convolution(x, weight, bias, pad=pad, stride=stride)


def batch_norm(model, name, x):
    parts = ["weight", "bias", "running_mean", "running_var"]
    return nd.batch_norm(x, *[model[f"{name}.{part}"] for part in parts], ddof=1)


def layer_norm(model, name, x):
    return nd.layer_norm(x, model[name + ".weight"], model[name + ".bias"])


def mlp(model, x):
    return dense(model, "3", dense(model, "1", x.flatten()).relu())


def lenet(model, x):
    x = convolve(model, "0", x, 2).relu().max_pool(2)
    x = convolve(model, "3", x, 0).relu().max_pool(2)
    return dense(model, "11", dense(model, "9", dense(model, "7", x.flatten()).relu()).relu())


def residual(model, x):
    x = convolve(model, "stem", x, 1, stride=2).relu()
    inner = batch_norm(model, "block.1", convolve(model, "block.0", x, 1)).relu()
    inner = batch_norm(model, "block.4", convolve(model, "block.3", inner, 1))
    return dense(model, "output", (x + inner).relu().avg_pool(7).flatten())


def lstm(model, tokens):
    weights = [model[name] for name in model if name.startswith("lstm.")]
    inputs = nd.embedding(tokens, model["embedding.weight"]).swapaxes(0, 1)
    return dense(model, "output", nd.lstm(inputs, weights)[0].swapaxes(0, 1))


def attend(model, name, x):
    weight, bias = model[name + ".in_proj_weight"], model[name + ".in_proj_bias"]
    heads = nd.fully_connected(x, weight, bias, flatten=False).reshape(0, 0, 12, -1)
    mixed = nd.attention(*heads.swapaxes(1, 2).split(3), causal=True)
    return dense(model, name + ".out_proj", mixed.swapaxes(1, 2).reshape(0, 0, -1))


def transformer(model, tokens):
    x = nd.embedding(tokens, model["embedding.weight"]) + model["positions"]
    for block in ("blocks.0.", "blocks.1."):
        x = x + attend(model, block + "self_attn", layer_norm(model, block + "norm1", x))
        wide = dense(model, block + "linear1", layer_norm(model, block + "norm2", x)).gelu()
        x = x + dense(model, block + "linear2", wide)
    return nd.fully_connected(x, model["output.weight"], flatten=False)


def run(path, network, create_optimizer, batch, max_norm):
    """Prints each step's loss, and then the first batch's in predict mode."""
    model = nd.load(path)
    inputs, labels = model.pop("inputs"), model.pop("labels")
    if network is transformer:
        model["output.weight"] = model["embedding.weight"]
    for name in model:
        if "running" not in name:
            model[name].attach_grad()
    optimizer = create_optimizer(model)
    rate = optimizer.learning_rate
    loader = train.loader([inputs, labels], batch)
    for x, y in loader:
        with autograd.record():
            loss = nd.cross_entropy(network(model, x), y, reduction="mean")
        loss.backward()
        train.clip_global_norm(model, max_norm)
        optimizer.set_learning_rate(train.schedule_cosine(rate, loader.position - 1, 40))
        optimizer.step()
        print(loss.asscalar())
    print(nd.cross_entropy(network(model, inputs[:batch]), labels[:batch]).mean().asscalar())
