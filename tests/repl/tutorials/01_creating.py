import mxnet as mx
import numpy as np
from mxnet import nd

x = nd.arange(12)
print(x, x.shape, x.size, x.ndim, len(x))
print(x.context, x.dtype, x.stype, type(x))
print(x.reshape((3, 4)), x.reshape(2, -1), x.reshape((-1, 2, 2)).shape)
print(nd.zeros((2, 3, 4)), nd.ones(3, dtype="int32"), nd.full((2, 2), 2.5))
print(nd.array([[2, 1, 4, 3], [1, 2, 3, 4], [4, 3, 2, 1]]))
print(nd.array(range(4), dtype=np.float64), nd.array((1, 2), ctx=mx.current_context()))
print(nd.arange(2, 10, 2), nd.arange(0, 3, repeat=2), nd.linspace(0, 1, 5), nd.eye(3))
print(nd.empty((2, 3)).shape, x.ones_like()[:2], nd.zeros_like(x).sum())
print(nd.arange(2000).reshape(40, 50))
