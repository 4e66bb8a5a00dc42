from mxnet import nd

x, y = nd.ones(3), nd.arange(4, dtype="int32").reshape(2, 2)
nd.save("one", x)
print(nd.load("one"))
nd.save("several", [x, y])
x2, y2 = nd.load("several")
print(x2, y2, y2.dtype)
nd.save("named", {"x": x, "y": y})
for name, value in sorted(nd.load("named").items()):
    print(name, value)
