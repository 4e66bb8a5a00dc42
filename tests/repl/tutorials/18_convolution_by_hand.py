from mxnet import nd


def corr2d(X, K):
    h, w = K.shape
    Y = nd.zeros((X.shape[0] - h + 1, X.shape[1] - w + 1))
    for i in range(Y.shape[0]):
        for j in range(Y.shape[1]):
            Y[i, j] = (X[i : i + h, j : j + w] * K).sum()
    return Y


def pool2d(X, size, mode="max"):
    reduce = {"max": nd.max, "avg": lambda window: window.mean()}[mode]
    rows = range(X.shape[0] - size + 1)
    return nd.array(
        [[reduce(X[i : i + size, j : j + size]).asscalar() for j in rows] for i in rows]
    )


X = nd.ones((4, 6))
X[:, 2:4] = 0
print(corr2d(X, nd.array([[1, -1]])))
square = nd.arange(9).reshape(3, 3)
print(nd.add_n(*[corr2d(x, k) for x, k in zip(nd.stack(square, square + 1), nd.ones((2, 2, 2)))]))
print(pool2d(square, 2), pool2d(square, 2, mode="avg"))
