import numpy as np
from mxnet import nd

a = nd.array([[3, 1.5, 2.5], [-0.5, 0.125, 7]]).asnumpy()
print(a.round(), a.round(2), a.take([1, -1]), a.take(4), a.take([2], axis=1), (a > 1).sum())
print(a.argsort(), a.argmax(1), a.argmax(axis=0).dtype, a[0].sum(axis=0), a.sum(1, keepdims=True))
print(a.transpose(1, 0), a.reshape(3, -1).shape, a[:1, :1].squeeze().shape, a.clip(min=1))
print(a[0].dot(a[1]), a[0] @ a[1], a.any(), a.all(axis=0), a % 2, a.flatten(), a.var(ddof=1))

a.T[2, 0] = 9
a.swapaxes(0, -1)[0] += 1
a[:1].squeeze()[1] = 0
print(a, a.sort(), a)

counts = np.array([200, 100, 1], dtype=np.uint8)
large = np.array([2**53 + 1])
print(counts.sum(), counts.mean(), counts.cumsum(), counts / 8, (counts > 1) * 2, counts // 3)
print(large + np.array([2], dtype=np.int32), large - 2**53, (counts * a[0]).dtype)

x = nd.arange(6)
copy = nd.reshape(x, (3, 2))
copy[:] = 0
print(x)
x.reshape((3, 2))[0] = 7
print(x)
