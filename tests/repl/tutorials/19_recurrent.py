from mxnet import autograd, nd

text = "the time machine "
vocabulary = sorted({c: None for c in text})
index_of = dict([(c, i) for i, c in enumerate(vocabulary)])
size, hidden = len(vocabulary), 8
tokens = nd.array([index_of[c] for c in text])
print(vocabulary, size)


def weights(*shape):
    p = 0.3 * nd.sin(nd.arange(shape[0] * shape[1]) * 3.5).reshape(shape)
    p.attach_grad()
    return p


params = W_xh, W_hh, W_hq = weights(size, hidden), weights(hidden, hidden), weights(hidden, size)


def clip_gradients(theta):
    norm = nd.array([0])
    for p in params:
        norm += (p.grad**2).sum()
    norm = norm.sqrt().asscalar()
    if norm > theta:
        for p in params:
            p.grad[:] *= theta / norm


for epoch in range(21):
    H, outputs = nd.zeros((1, hidden)), []
    with autograd.record():
        for x in nd.one_hot(tokens[:-1], size):
            H = nd.tanh(nd.dot(x.reshape(1, -1), W_xh) + nd.dot(H, W_hh))
            outputs.append(nd.dot(H, W_hq))
        loss = -nd.log_softmax(nd.concat(*outputs, dim=0)).pick(tokens[1:]).mean()
    loss.backward()
    clip_gradients(0.25)
    for p in params:
        p -= p.grad
    if not epoch % 10:
        print("perplexity", round(loss.exp().asscalar(), 3))
