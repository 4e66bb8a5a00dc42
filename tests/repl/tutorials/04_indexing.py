from mxnet import nd

x = nd.arange(24).reshape((4, 6))
print(x[-1], x[1:3], x[1, 2], x[:, 1], x[::2, ::-2], x[1:3, 2:4])
print(x[..., 0], x[None].shape, x[:, None, 1:3].shape)
print(x[[0, 2]], x[[0, 1], [2, 3]], x[nd.array([3, 0])])
x[1, 2] = 9
x[0:2, :2] = 12
x[3] = nd.arange(6)
x[:, -1] = [1, 2, 3, 4]
x[2, 1:] += 100
x[[0, 3], [3, 3]] = -1
print(x)
row = x[0]
row[:] = 0
print(x[0], [float(r.sum().asscalar()) for r in x])
try:
    x[4]
except IndexError:
    print("no such row")
