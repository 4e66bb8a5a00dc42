/* nd.jit, nd.vmap and the derivatives of functions, in the shell. */
#include "repl/shell.h"

#define CHECK_PRINTS(code, words) CHECK_OUTCOME(run_code(code), 0, words)
#define CHECK_RAISES(code, words) CHECK_OUTCOME(run_code(code), 1, words)

BARE_TEST(a_jitted_step_trains_and_skips_its_python) {
    CHECK_PRINTS(
        "w = nd.zeros(2); w.attach_grad(); sgd = train.sgd([w], 0.25); runs = []\n"
        "def step(target, scale, name):\n"
        "    runs.append(name)\n"
        "    with autograd.record():\n"
        "        loss = ((w - target * scale) ** 2).sum()\n"
        "    loss.backward()\n"
        "    sgd.step()\n"
        "    return {'loss': loss, 'more': [name, w * 2]}\n"
        "fast = nd.jit(step)\n"
        "for i in range(60):\n"
        "    out = fast(nd.array([1, 2]), 0.5 + 1.5 * (i > 9), 'a')\n"
        "print(len(runs), out['more'][0], [round(v, 3) for v in out['more'][1].tolist()])\n"
        "print(fast(nd.array([1, 2]), 2.0, 'b')['more'][0])",
        "7 a [4.0, 8.0]\nb\n");
}

BARE_TEST(a_rebound_global_is_seen_or_reported) {
    CHECK_PRINTS("w = nd.array([1]); f = nd.jit(lambda x: x * w); x = nd.array([2]); seen = []\n"
                 "for i in range(12):\n"
                 "    w = w + 1 if i == 6 else w\n"
                 "    seen.append(int(f(x).asscalar()))\n"
                 "print(seen)",
                 "[2, 2, 2, 2, 2, 2, 4, 4, 4, 4, 4, 4]");
    CHECK_RAISES("f = nd.jit(lambda x: x * n)\nfor n in range(4):\n    f(nd.ones(2))",
                 "did something else than in an earlier call");
    CHECK_RAISES("nd.jit(lambda x: print(x))(nd.ones(2))", "cannot be replayed");
}

BARE_TEST(transforms_nest_over_trees) {
    CHECK_PRINTS("def loss(p, x):\n"
                 "    return (p['w'] * x + p['b']).sum() ** 2\n"
                 "each = nd.jit(nd.vmap(nd.grad(loss), in_axes=(None, 0)))\n"
                 "p = {'w': nd.array([1]), 'b': nd.array([1])}\n"
                 "for i in range(6):\n"
                 "    g = each(p, nd.array([[1], [i]]))\n"
                 "print(g['w'].tolist(), g['b'].tolist())",
                 "[[4.0], [60.0]] [[4.0], [12.0]]");
    CHECK_PRINTS("f = lambda s, x: s * x ** 3\n"
                 "x = nd.array([1, 2])\n"
                 "value, slope = nd.jvp(f, (2, x), (None, nd.ones(2)))\n"
                 "print(slope.tolist(), nd.jacobian(f, 1)(2, x).tolist(),\n"
                 "      nd.hessian(lambda x: f(1, x).sum())(x).tolist(),\n"
                 "      nd.value_and_grad(f, argnums=1)(1, x)[0].tolist())",
                 "[6.0, 24.0] [[6.0, 0.0], [0.0, 24.0]] [[6.0, 0.0], [0.0, 12.0]] [1.0, 8.0]");
}

BARE_TEST(an_error_inside_a_transform_is_the_functions_own) {
    CHECK_PRINTS("def f(x):\n"
                 "    raise KeyError('mine')\n"
                 "for g in nd.jit(f), nd.vmap(nd.grad(f)), nd.hessian(f):\n"
                 "    try:\n"
                 "        g(nd.ones(2))\n"
                 "    except KeyError as error:\n"
                 "        print(error, autograd.is_recording(), end=' ')\n"
                 "print(nd.ones(1).asscalar())",
                 "False mine False mine False 1.0");
    CHECK_RAISES("nd.vmap(lambda a, b: a + b)(nd.ones(2), 3)",
                 "argument 1 has no array to map over");
    CHECK_RAISES("nd.grad(lambda x: 1)(nd.ones(2))", "the function's value must be an NDArray");
    CHECK_RAISES("nd.jit(3)", "fun must be a function");
}
