"""A script for MXNet, which trains on Fashion-MNIST: mlp.py cpu|gpu DATA."""

import sys

import mxnet as mx
import numpy as np
from mxnet import autograd, gluon
from mxnet.gluon import nn

np.random.seed(0)
ctx = mx.Context(sys.argv[1])


def batches(train):
    dataset = gluon.data.vision.FashionMNIST(sys.argv[2], train).take(20000)
    tensors = dataset.transform_first(gluon.data.vision.transforms.ToTensor())
    for x, y in gluon.data.DataLoader(tensors, 100, shuffle=train, num_workers=2):
        yield x.as_in_context(ctx), y.as_in_context(ctx)


net = nn.HybridSequential()
net.add(nn.Dense(128, "relu"), nn.Dense(10))
net.initialize(mx.init.Xavier(), ctx)
net.hybridize()
trainer = gluon.Trainer(net.collect_params(), "adam")
cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()
for x, y in batches(train=True):
    with autograd.record():
        loss = cross_entropy(net(x), y)
    loss.backward()
    trainer.step(len(x))
accuracy = mx.metric.Accuracy()
for x, y in batches(train=False):
    accuracy.update(y, net(x))
print(f"On {ctx} the MLP's accuracy is {accuracy.get()[1]:.3f}.")
sys.exit(accuracy.get()[1] < 0.75)
