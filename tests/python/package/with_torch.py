"""Arrays and PyTorch's tensors share their memory both ways."""

import torch
from libndarray import nd

for dtype in "float32", "bfloat16", "int64":
    tensor = torch.zeros(2, 3, dtype=getattr(torch, dtype))
    shared = nd.from_dlpack(tensor.T)
    shared[2] += 5
    assert tensor.tolist() == [[0, 0, 5]] * 2

    array = nd.ones((2, 3), dtype=dtype) * 2
    torch.from_dlpack(array)[0] = 7
    assert array.sum().asscalar() == 27
print("Arrays pass to and from PyTorch.")
