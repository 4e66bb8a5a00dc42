import mxnet as mx
from mxnet import nd

mx.random.seed(3)
first = nd.random.uniform(shape=(2, 3))
mx.random.seed(3)
print(first.shape, first.dtype, (first == nd.random.uniform(0, 1, (2, 3))).min())
samples = nd.random.normal(5, 2, shape=40000)
mean, variance = nd.moments(samples, axes=0)
print(round(mean.asscalar()), round(variance.sqrt().asscalar()))
rolls = nd.random.multinomial(nd.ones(6) / 6, shape=60000)
print(rolls.dtype, (rolls.astype("float32").one_hot(6).mean(axis=0) * 6).round())
print(nd.random.randn(2, 4).shape, nd.random.randint(0, 3, shape=500).max())
print(nd.random.shuffle(nd.arange(5)).sort(), nd.random_normal(shape=(1, 2)).shape)
