from mxnet import nd

x = nd.arange(12).reshape((3, 4))
y = -x
print(nd.concat(x, y, dim=0).shape, nd.concat(x, y), nd.concat(*[x, y, x], dim=1).shape)
print(nd.stack(x, y).shape, nd.stack(x[0], y[0], axis=1), nd.concatenate([x, y]).shape)
left, right = nd.split(x, num_outputs=2, axis=1)
print(left, right, len(x.split(3, axis=0, squeeze_axis=True)))
print(x.expand_dims(0).shape, x.reshape(1, 3, 1, 4).squeeze().shape, x.reshape(3, 2, 2).flatten())
print(x.reshape(0, -4, 2, -1).transpose((2, 0, 1)), x.swapaxes(0, 1).shape)
print(nd.tile(x[0], (2, 2)), x[0].repeat(2), x.flip(1), x.slice_axis(axis=1, begin=1, end=None))
print(nd.slice(x, begin=(0, None), end=(2, 3)))
print(nd.pad(x.reshape(1, 1, 3, 4), mode="edge", pad_width=(0, 0, 0, 0, 1, 0, 0, 1)))
