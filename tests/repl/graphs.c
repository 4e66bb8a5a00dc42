/* Exporting and importing in the shell. */
#include "repl/shell.h"

#include <unistd.h>

#define EXPORTED                                                                                   \
    "model = {'w': nd.array([[1, 2], [3, 4]])}\n"                                                  \
    "def predict(x):\n"                                                                            \
    "    return nd.dot(x, model['w']), x + 1\n"                                                    \
    "nd.export('m.onnx', predict, nd.ones((1, 2)), parameters=model, input_names='x')\n"           \
    "net = nd.import_graph('m.onnx')\n"

static Outcome run_in_scratch(const char *code) {
    ck_assert(chdir(scratch_path("")) == 0);
    return run_code(code);
}

BARE_TEST(a_graph_is_called_like_a_function_and_trains) {
    CHECK_OUTCOME(run_in_scratch(EXPORTED
                                 "w = nd.graph_parameters(net)['w']\n"
                                 "with autograd.record():\n"
                                 "    y = net(nd.ones((3, 2)))[0]\n"
                                 "y.backward()\n"
                                 "w[:] = 1\n"
                                 "print(w.grad[0].tolist(), net(nd.ones((2, 2)))[0][1].tolist())"),
                  0, "[3.0, 3.0] [2.0, 2.0]");
    CHECK_OUTCOME(run_in_scratch(EXPORTED "nd.print_graph(net)"), 0, "float32 (?, 2)");
}

BARE_TEST(mistakes_name_their_line) {
    CHECK_OUTCOME(
        run_in_scratch(
            "def f(x):\n    return x if x.sum() > 0 else -x\nnd.export('m.onnx', f, nd.ones(2))"),
        1, ":2, in f");
    ck_assert(access("m.onnx", F_OK) != 0);
    CHECK_OUTCOME(run_in_scratch("nd.graph_parameters(len)"), 1, "must come from nd.import_graph");
}

BARE_TEST(an_error_at_another_batch_size_only_fixes_that) {
    CHECK_OUTCOME(
        run_in_scratch(
            "def f(x):\n    assert len(x) == 4\n    return -x\nnd.export('m.onnx', f, nd.ones(4))"),
        0, "takes only 4");
}
