from mxnet import nd

A = nd.arange(20).reshape((5, 4))
x = nd.arange(4)
print(A.T, A.T.shape, x.T is x)
B = nd.array([[1, 2, 3], [2, 0, 4], [3, 4, 5]])
print(B == B.T)
print(nd.dot(x, x), nd.dot(A, x), nd.dot(A, nd.ones((4, 3))))
print(nd.dot(A, A, transpose_a=True))
print(nd.batch_dot(A.reshape(2, 2, 5), A.reshape(2, 5, 2)))
u = nd.array([3, -4])
print(u.norm(), u.abs().sum(), nd.norm(A, axis=1), nd.norm(u, ord=1), B.diag())
