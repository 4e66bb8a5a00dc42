from mxnet import nd

scores = nd.array([[0.1, 0.7, 0.2], [0.5, 0.3, 0.4], [0.9, 0.0, 0.6]])
labels = nd.array([1, 2, 0])
print(scores.sort(), nd.sort(scores, axis=None, is_ascend=False), scores.argsort(axis=0))
values, positions = nd.topk(scores, k=2, ret_typ="both")
print(values, positions)
print(nd.pick(scores, labels), nd.take(scores, labels[:2]), labels.one_hot(3))
print(nd.gather_nd(scores, nd.array([[0, 2], [1, 0]])))
hits = scores.argmax(axis=1) == labels
print("accuracy %.2f" % hits.mean().asscalar())
