import time

import mxnet as mx
import mxnet.ndarray as nd
from mxnet import cpu, gpu

print(gpu(1), gpu() == gpu(0), cpu() == gpu(), gpu(2).device_type, gpu(2).device_id)
x = nd.array([1, 2, 3])
here = x.context
print(x.as_in_context(here) is x, x.copyto(here) is x, here == mx.current_context())
with mx.cpu(0):
    y = nd.ones(3)
print(y.context == cpu(), (x.as_in_context(cpu()) + y).asnumpy(), y.copyto(x))

start = time.time()
product = nd.dot(nd.ones((64, 64)), nd.ones((64, 64)))
product.wait_to_read()
nd.waitall()
print(time.time() >= start, product[0, 0])
