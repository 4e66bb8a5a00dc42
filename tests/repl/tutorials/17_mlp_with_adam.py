import math

from mxnet import autograd, nd


def layer(inputs, outputs):
    weight = nd.sin(nd.arange(inputs * outputs) * 12.5).reshape((inputs, outputs))
    return [weight / math.sqrt(inputs), nd.zeros(outputs)]


params = layer(2, 8) + layer(8, 1)
states = [(p.zeros_like(), p.zeros_like()) for p in params]
for p in params:
    p.attach_grad()


def net(X):
    W1, b1, W2, b2 = params
    return nd.sigmoid(nd.dot(nd.tanh(nd.dot(X, W1) + b1), W2) + b2)


def adam(t, lr=0.05, beta1=0.9, beta2=0.999):
    for p, (v, s) in zip(params, states):
        v[:] = beta1 * v + (1 - beta1) * p.grad
        s[:] = beta2 * s + (1 - beta2) * p.grad.square()
        p[:] -= lr * (v / (1 - beta1**t)) / ((s / (1 - beta2**t)).sqrt() + 1e-6)


X, y = nd.array([[0, 0], [0, 1], [1, 0], [1, 1]]), nd.array([[0], [1], [1], [0]])
for t in range(1, 61):
    with autograd.record():
        out = net(X)
        loss = -(y * out.log() + (1 - y) * (1 - out).log()).mean()
    loss.backward()
    adam(t)
    if t in (1, 20, 60):
        print(f"step {t:3d}: {loss.asscalar():.4f}")
print(net(X).round().T, sum(p.size for p in params), "parameters")
