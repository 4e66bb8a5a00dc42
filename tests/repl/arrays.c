/* What the shell's arrays must give, where a plainer rule would be quietly wrong. */
#include "repl/shell.h"

#include "base/memory.h"

/* Each script is followed by the start of what it prints. */
static const char *const answers[][2] = {
    {"y = nd.array([5, -1, 7, -3])\ny[y < 0] = 0\nprint(y.tolist(), y[1 - (y > 5)].tolist())",
     "[5.0, 0.0, 7.0, 0.0] [5.0, 0.0, 0.0]"},
    {"a = nd.arange(6)\nb = nd.reshape(a, (3, 2))\nb[:] = 0\na.reshape(3, 2)[0] = "
     "9\nprint(a.tolist())",
     "[9.0, 9.0, 2.0, 3.0, 4.0, 5.0]"},
    {"s = 2**53 + 1\nx = nd.arange(s, s + 3, dtype='int64')\n"
     "print(x.tolist(), (x - s).tolist(), nd.full(1, s, dtype='int64').item(), (x // 1)[0].item() "
     "- s)",
     "[9007199254740993, 9007199254740994, 9007199254740995] [0, 1, 2] 9007199254740993 0"},
    {"x = nd.array([7, -7], dtype='int32')\nprint((x / 2).tolist(), (x // 2).tolist())",
     "[3, -3] [3, -4]"},
    {"print(nd.array([2**53 + 1, 1.0], dtype='int64').tolist())", "[9007199254740993, 1]"},
    {"a = np.array([1, 2])\nb = +a\nb[0] = 9\nprint(a)", "[1 2]"},
    {"print(nd.arange(12).reshape(2, 5, allow_fewer=True).shape)", "(2, 5)"},
    {"a = nd.array([[2.5, 0.5], [1.5, 3]]).asnumpy()\nb = a.T\nb[0, 1] = 4.5\n"
     "print(a.round().tolist(), a.take([-1, 2]).tolist(), (a > 1).sum(), a.transpose(1, 0)[0, 1], "
     "a.sort(), b.tolist())",
     "[[2.0, 0.0], [4.0, 3.0]] [3.0, 4.5] 3 4.5 None [[0.5, 3.0], [2.5, 4.5]]"},
    {"a = np.array([2**53 + 1]) + np.array([2], dtype='int32')\nprint(a, a.dtype, np.array([1.0]) "
     "% 0)",
     "[9007199254740995] int64 [nan]"},
    {"l = train.loader(nd.arange(6), 2)\nprint([(i, l.position) for i, x in enumerate(l, 5)], "
     "l.epoch)",
     "[(5, 1), (6, 2), (7, 3)] 1"},
    {"print('\u00e9t\u00e9'.upper(), '\u0394'.lower())", "\u00c9T\u00c9 \u03b4"},
};

static const char *const refusals[][2] = {
    {"nd.arange(12).reshape(2, 5)", "that drops elements"},
    {"nd.ones(1, dtype='uint8') / 255", "floor_divide"},
    {"nd.ones(1, dtype='int32') / 255.0", "astype('float32')"},
    {"nd.divide(nd.ones(1, dtype='int64'), 255.0)", "floor_divide"},
    {"nd.ones(3)[[0.9]]", "not a whole number"},
    {"nd.ones(3).take(nd.array([7])).asnumpy()", "index 7 is out of range"},
    {"np.array([1, 2]).take([2])", "index 2 is out of range"},
    {"a = np.array([1, 2])\na /= 2", "int64 cannot hold"},
    {"nd.ones(1, dtype='uint8')[0] = 300", "uint8 cannot hold 300"},
    {"nd.array([1, -1], dtype='uint8')", "uint8 cannot hold -1"},
    {"np.array([1, 2])[True]", "True or False"},
    {"np.array([2]) ** -1", "negative integer powers"},
    {"np.array([1, 2]).sort(kind='stable')", "no keyword 'kind'"},
    {"np.array([1, 2]).reshape(0, 2)", "sizes differ"},
};

static Outcome run_on_default_context(const char *code) {
    const char *ctx = nd_default_context().type == ND_DEVICE_CPU ? "cpu:0" : "gpu:0";
    return run_shell(ARGUMENTS("--ctx", ctx, "-c", code), "", 0);
}

TEST(arrays_give_the_answers_that_their_users_expect, EACH_DEVICE) {
    for (size_t item = 0; item < COUNT_OF(answers); item++) {
        CHECK_OUTCOME(run_on_default_context(answers[item][0]), 0, answers[item][1]);
    }
}

TEST(what_would_lose_something_is_refused, EACH_DEVICE) {
    for (size_t item = 0; item < COUNT_OF(refusals); item++) {
        CHECK_OUTCOME(run_on_default_context(refusals[item][0]), 1, refusals[item][1]);
    }
}

/* Each call would leak 1 MB. A cycle that is still in use must survive the collections. */
TEST(values_that_refer_to_themselves_are_freed, EACH_DEVICE) {
    const char *code = "def counter():\n"
                       "    x = nd.ones(2**18)\n"
                       "    x.wait_to_read()\n"
                       "    loop = [x]\n"
                       "    loop.append(loop)\n"
                       "    def down(n): return down(n - 1) if n else x.size + len(loop[1])\n"
                       "    return down\n"
                       "kept = counter()\n"
                       "for i in range(50): counter()(3)\n"
                       "del i\n"
                       "print(kept(3))\n"
                       "del kept\n"
                       "nd.ones(2**20)\n"
                       "%mem";
    Outcome outcome = run_on_default_context(code);
    CHECK_OUTCOME(outcome, 0, "262146");
    const char *row =
        strstr(outcome.output, nd_default_context().type == ND_DEVICE_CPU ? "cpu(0)" : "gpu(0)");
    double in_use = 0;
    double peak = 0;
    REQUIRE(row != NULL && sscanf(row, "%*s %lf B %*f %*s %lf MiB", &in_use, &peak) == 2, "%s",
            outcome.output);
    ck_assert(in_use == 0 && peak <= 4);
}
