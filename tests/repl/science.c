/* The modules linalg and contrib, and the calls that the shell spells in its own way. */
#include "repl/shell.h"

#define CHECK_PRINTS(code, words) CHECK_OUTCOME(run_code(code), 0, words)

BARE_TEST(linalg_and_contrib_are_modules) {
    CHECK_PRINTS("a = nd.array([[4, 0], [0, 9]])\n"
                 "q, r = nd.linalg.qr(a)\n"
                 "print(nd.linalg.cholesky(a).tolist(), nd.linalg_det(a).item(), r.shape,\n"
                 "      nd.contrib.AdaptiveAvgPooling2D(a[None, None], 1).item(),\n"
                 "      nd.einsum('ii,ij->j', a, a).tolist())",
                 "[[2.0, 0.0], [0.0, 3.0]] 36.0 (2, 2) 3.25 [16.0, 81.0]");
}

BARE_TEST(samplers_take_arrays_as_parameters) {
    CHECK_PRINTS("x = nd.random.normal(nd.array([1, 5]), 0, shape=2)\n"
                 "y = nd.random.exponential(scale=nd.array([100]), shape=4000).mean().item()\n"
                 "z = nd.random.uniform(high=nd.zeros(3))\n"
                 "print(x.tolist(), 90 < y < 110, z.tolist())",
                 "[[1.0, 1.0], [5.0, 5.0]] True [0.0, 0.0, 0.0]");
}

BARE_TEST(mark_variables_fills_the_given_arrays) {
    CHECK_PRINTS("x, y, g, h = nd.array([2]), nd.array([3]), nd.ones(1), nd.ones(1)\n"
                 "autograd.mark_variables([x, y], [g, h], ['write', 'add'])\n"
                 "with autograd.record():\n"
                 "    z = x * y\n"
                 "z.backward()\n"
                 "print(g.item(), h.item(), x.grad.item())",
                 "3.0 3.0 3.0");
    CHECK_OUTCOME(run_code("autograd.mark_variables([nd.ones(1)], [])"), 1, "needs a gradient");
}

BARE_TEST(inplace_gives_a_view) {
    CHECK_PRINTS("x = nd.zeros((1, 2, 1))\n"
                 "x.flatten(inplace=True)[0, 0] = 1\n"
                 "x.squeeze(inplace=True)[1] = 2\n"
                 "x.expand_dims(0, inplace=True)[:] += 1\n"
                 "x.flatten()[:] = 9\n"
                 "print(x.squeeze(0).tolist())",
                 "[[2.0], [3.0]]");
}
