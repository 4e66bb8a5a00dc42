import mxnet as mx
from mxnet import nd

a = nd.arange(3).reshape((3, 1))
b = nd.arange(2).reshape((1, 2))
print(a, b, a + b, a * b)
print(a.broadcast_to((3, 4)), nd.broadcast_axis(b, axis=0, size=2))
print(nd.ones((2, 3, 2)) * b, a.broadcast_like(a + b))
table = nd.arange(12).reshape(3, 4)
print(table - table.mean(axis=0), table / table.sum(axis=1, keepdims=True))
try:
    table + nd.ones(3)
except mx.MXNetError:
    print("these shapes do not broadcast")
