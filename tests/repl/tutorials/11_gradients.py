from mxnet import autograd, nd

x = nd.arange(4).reshape((4, 1))
print(x.grad)
x.attach_grad()
print(x.grad)
with autograd.record():
    y = 2 * nd.dot(x.T, x)
y.backward()
print(y, x.grad, x.grad == 4 * x)

with autograd.record():
    y = x * x
y.backward(nd.array([[10], [1], [0.5], [0]]))
print(x.grad)

with autograd.record():
    y = x * x
    z = y.detach() * x
z.backward()
print(x.grad == y)

x.attach_grad(grad_req="add")
for _ in range(3):
    with autograd.record():
        y = (3 * x).sum()
    y.backward()
print(x.grad)
x.grad[:] = 0
print(x.grad.sum())
