from mxnet import autograd, nd

points = nd.cos(nd.arange(360).reshape((90, 4)) ** 2 % 23)
classes = points[:, :3].argmax(axis=1)
W, b = nd.zeros((4, 3)), nd.zeros(3)
for param in (W, b):
    param.attach_grad()


def softmax(X):
    X_exp = X.exp()
    return X_exp / X_exp.sum(axis=1, keepdims=True)


def accuracy(y_hat, y):
    return (y_hat.argmax(axis=1) == y.astype("float32")).mean().asscalar()


for step in range(1, 41):
    with autograd.record():
        y_hat = softmax(nd.dot(points, W) + b)
        loss = -nd.pick(y_hat, classes).log().mean()
    loss.backward()
    W -= W.grad
    b -= b.grad
    if step % 10 == 0:
        print(
            "step {}, loss {:.4f}, acc {:.1%}".format(
                step, loss.asscalar(), accuracy(y_hat, classes)
            )
        )
print(nd.softmax(W[0]), nd.log_softmax(W, axis=0)[0])
