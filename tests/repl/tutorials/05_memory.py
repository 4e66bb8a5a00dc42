from mxnet import nd

x = nd.ones((2, 3))
y = nd.arange(6).reshape((2, 3))
before = id(y)
y = y + x
print(id(y) == before)

z = y.zeros_like()
before = id(z)
z[:] = x + y
nd.elemwise_mul(z, y, out=z)
z += x
z -= 2
z *= y
z /= 2
print(id(z) == before, z)

alias, copy = z, z.copy()
z[0] = -1
print(alias is z, alias[0], copy[0])
print(x.copyto(z) is z, z)
print(z.astype("float32", copy=False) is z, z.astype("float32") is z)
