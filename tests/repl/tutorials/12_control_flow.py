from mxnet import autograd, nd


def grow(a):
    b = a * 2
    while b.norm().asscalar() < 1000:
        b = b * 2
    if b.sum() > 0:
        c = b
    else:
        c = 100 * b
    return c


for start in (0.3, -1.7, 25):
    a = nd.array([start, start / 2])
    a.attach_grad()
    with autograd.record():
        d = grow(a)
    d.backward()
    print(start, a.grad.asnumpy(), (a.grad == d / a).asnumpy())
