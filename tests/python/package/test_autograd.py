import gc
import weakref

import libndarray as mx
import pytest
from libndarray import autograd, nd


def leaf(values, ctx=None):
    x = nd.array(values, ctx)
    x.attach_grad()
    return x


def test_gradients_of_any_order(ctx):
    x = leaf([2], ctx)
    with autograd.record():
        (slope,) = autograd.grad(nd.array(x) ** 3, x, create_graph=True)
    slope.backward()
    assert (float(slope), float(x.grad), slope.grad) == (12, 12, None)
    assert not autograd.is_recording() and not autograd.is_training()


@pytest.mark.parametrize("detaches", [True, False])
def test_a_state_that_is_carried_over_needs_a_detach_even_if_its_result_is_dropped(detaches):
    weight, state = leaf([3]), nd.ones(1)
    with autograd.record():
        hidden = state * weight
        state = hidden + 1  # which the backward pass does not reach
    hidden.backward()
    if detaches:
        state.detach()
    with autograd.record():
        hidden = state * weight
    if detaches:
        hidden.backward()
        assert float(weight.grad) == 4
    else:
        with pytest.raises(mx.MXNetError, match=r"with detach\(\)"):
            hidden.backward()


def test_a_detach_leaves_a_live_tape_alone():
    x = leaf([3])
    with autograd.record():
        y = x * x
    y.detach()
    x.detach()
    y.backward()
    assert float(x.grad) == 6


class Product(autograd.Function):
    def forward(self, x, y):
        self.save_for_backward(x, y)
        return x * y, x + y

    def backward(self, of_product, of_sum):
        x, y = self.saved_tensors
        return of_product * y + of_sum, of_product * x + of_sum


def test_a_function_sees_its_values_as_they_were_and_lasts_as_long_as_its_tape(ctx):
    x, y, function = leaf([2], ctx), nd.array([5], ctx), Product()
    alive = weakref.ref(function)
    with autograd.record():
        product, total = function(x, y)
    del function
    gc.collect()
    y[:] = 0
    autograd.backward([product, total], retain_graph=True)
    assert float(x.grad) == 6 and alive() is not None
    del product, total
    assert alive() is None


def test_a_function_that_fails_gives_its_own_exception():
    class Failing(Product):
        def backward(self, *grads):
            raise KeyError("its own")

    class Short(Product):
        def backward(self, *grads):
            return grads[0]

    x = leaf([2])
    for function, kind, words, records in [
        (Failing(), KeyError, "its own", False),
        (Short(), mx.MXNetError, "2 inputs, but 1 gradients", False),
        (Product(), mx.MXNetError, "cannot be differentiated again", True),
    ]:
        with autograd.record(), pytest.raises(kind, match=words):
            autograd.grad(function(x, x)[0], x, create_graph=records)
    with pytest.raises(mx.MXNetError, match="only once"):
        function(x, x)
