from mxnet import autograd, nd

x = nd.array([0.5, 1, 2])
x.attach_grad()
with autograd.record():
    y = nd.sin(x)
    (slope,) = autograd.grad(y, [x], create_graph=True, retain_graph=True)
slope.backward()
print(slope, x.grad)

w = nd.array([3, 4, 5])
w.attach_grad()
with autograd.record():
    first, second = x * w, x + w
autograd.backward([first, second], [nd.ones(3), nd.ones(3) * 10], retain_graph=True)
print(x.grad, w.grad)
first.backward()
print(x.grad)
