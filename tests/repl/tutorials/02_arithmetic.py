from mxnet import nd

x = nd.array([1, 2, 4, 8])
y = nd.array([2, 2, 2, 2])
print(x + y, x - y, x * y, x / y, x**y, x % 3)
print(1 + x, 1 - x, 2 * x, 1 / x, 2**x, -x, abs(-x))
print(x.exp(), nd.log(x), x.sqrt(), nd.maximum(x, 3), nd.minimum(3, x))
print(x == y, x != y, x < y, x <= 2, x > y, 4 >= x)
print((x > 1).sum().asscalar(), nd.where(x > 2, x, -x), x.clip(2, 4))
print(nd.add_n(x, y, x), nd.power(x, 2), nd.broadcast_mul(x, y))
print(x.astype("int32") / 3, (x / 3).round(), (x / 3).floor())
