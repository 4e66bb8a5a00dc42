"""Has MXNet export models into a folder, each with an input and its output."""

import sys
from pathlib import Path

import mxnet as mx
import numpy as np
from mxnet.gluon import nn, rnn
from mxnet.gluon.model_zoo import vision

# One of each family, and the side of its pictures.
ZOO = {
    "alexnet": 224,
    "densenet121": 224,
    "inceptionv3": 299,
    "mobilenet0.25": 96,
    "mobilenetv2_0.25": 96,
    "resnet18_v1": 64,
    "resnet18_v2": 64,
    "squeezenet1.1": 224,
    "vgg11_bn": 32,
}


class Face(nn.HybridBlock):
    """What face models have, and the zoo lacks."""

    def __init__(self):
        super().__init__()
        with self.name_scope():
            self.first = nn.Conv2D(6, 3)
            self.norm = nn.BatchNorm(scale=False)
            self.bend = nn.PReLU()
            self.up = nn.Conv2DTranspose(3, 4, strides=2)

    def hybrid_forward(self, F, x):
        y = self.bend(self.norm(self.first(x * 0.5 - 1)))
        y = F.Pooling(y, kernel=(3, 3), stride=(2, 2), pooling_convention="full")
        y = F.Crop(x, self.up(y), center_crop=True) + 2 / (1 + self.up(y).abs())
        return F.SoftmaxActivation(F.L2Normalization(y) * 20, mode="channel")


def in_sequence(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net


def small_models():
    words = nn.Embedding(20, 8), rnn.GRU(6, 2, layout="NTC", bidirectional=True)
    return {
        "face": (Face(), np.random.randn(2, 3, 15, 15)),
        "words": (in_sequence(*words, nn.LayerNorm()), np.random.randint(20, size=(2, 5))),
    }


def write(folder, name, net, x):
    x = mx.nd.array(x)
    net.initialize(mx.init.Xavier(magnitude=4))
    net.hybridize()
    net(x)
    for key, parameter in net.collect_params().items():
        if not key.endswith("weight"):
            parameter.set_data(parameter.data() + mx.nd.random.uniform(0, 0.2, parameter.shape))
    net.export(str(folder / name))
    np.savez(folder / f"{name}-io.npz", input=x.asnumpy(), output=net(x).asnumpy())


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    np.random.seed(1)
    mx.random.seed(1)
    for name, (net, x) in small_models().items():
        write(folder, name, net, x)
    for name, side in ZOO.items():
        write(folder, name, vision.get_model(name, classes=10), np.random.randn(2, 3, side, side))


if __name__ == "__main__":
    main()
