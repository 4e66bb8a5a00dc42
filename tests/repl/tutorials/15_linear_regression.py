from mxnet import autograd, nd

count, true_w, true_b = 200, nd.array([2, -3.4]), 4.2
features = nd.sin(nd.arange(count * 2).reshape((count, 2)) ** 2 % 17)
labels = nd.dot(features, true_w) + true_b


def batches(size):
    order = [(i * 37) % count for i in range(count)]
    parts = [nd.array(order[i : min(i + size, count)]) for i in range(0, count, size)]
    return [(features.take(j), labels.take(j)) for j in parts]


def squared_loss(y_hat, y):
    return (y_hat - y.reshape(y_hat.shape)) ** 2 / 2


def sgd(params, lr, batch_size):
    for param in params:
        param[:] = param - lr * param.grad / batch_size


w, b = nd.zeros((2, 1)), nd.zeros(1)
w.attach_grad()
b.attach_grad()
for epoch in range(4):
    for X, y in batches(10):
        with autograd.record():
            loss = squared_loss(nd.dot(X, w) + b, y)
        loss.backward()
        sgd([w, b], 0.05, 10)
    total = squared_loss(nd.dot(features, w) + b, labels)
    print("epoch %d, loss %f" % (epoch + 1, total.mean().asnumpy()))
print(w, b)
