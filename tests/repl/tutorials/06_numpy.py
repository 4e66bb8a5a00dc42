import numpy as np
from mxnet import nd

x = nd.arange(6).reshape((2, 3)) / 4
a = x.asnumpy()
print(type(a), a.shape, a.dtype, a.size, isinstance(a, np.ndarray))
print(a)
print(repr(a), repr(np.array([1, 2, 3])), repr(np.array([[True], [False]])))
print(a[1], a[1, 2], a.T, a.tolist(), a.sum(), a.max(axis=0), a.argmax(), a.flatten())
print(a * 2 + 1, a > 0.5, (a == a).all(), np.array([1, 2]) / 2, np.array([1, 2]) + [0.5, 1])
a[0, 0] = 7
print(x[0, 0], nd.array(a), nd.array(np.array([1, 2], dtype=np.int64)).dtype)

value = nd.array([3.3]).asscalar()
print(value, type(value), float(value), int(value), value.item(), value * value, value * 2)
print(f"{value} {value:.3f}", "%s %d" % (value, value), round(value, 1), [value])
print(nd.array([7], dtype="int32").asscalar() + 1, nd.array([0.1], dtype="float16").asscalar())
