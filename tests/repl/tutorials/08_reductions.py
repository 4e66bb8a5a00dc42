from mxnet import nd

x = (nd.arange(24).reshape((2, 3, 4)) * 7) % 11
print(x.sum(), x.sum(axis=0), x.sum(axis=[0, 1]), x.sum(1, keepdims=True).shape)
print(x.mean(), x.sum() / x.size, x.max(axis=(1, 2)), x.min(axis=-1))
print(nd.sum(x, axis=1, exclude=True), nd.prod(x[0] + 1, axis=1))
print(x.argmax(axis=2), nd.argmin(x, axis=0), nd.cumsum(x[0], axis=1))
mean, variance = nd.moments(x, axes=(0, 2))
print(mean, variance)
counts, edges = nd.histogram(x, bins=3, range=(0, 12))
print(counts, edges)
