/* Importing MXNet's symbol.json. The texts here have ' for ". */
#include "models/builder.h"
#include "support.h"

#define VARIABLE(name) "{'op': 'null', 'name': '" name "', 'inputs': []}, "

static NDGraph *imported(const char *nodes, const char *heads) {
    char text[2048];
    snprintf(text, sizeof text, "{'nodes': [%s], 'heads': [%s]}", nodes, heads);
    for (char *quote = strchr(text, '\''); quote != NULL; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    NDDict *weights = nd_dict();
    nd_dict_set(weights, "arg:fc_weight", nd_array(ND_VALUES(1, 2, 3, 4), ND_SHAPE(2, 2)));
    nd_dict_set(weights, "arg:bn_gamma", VECTOR(5, 5));
    nd_dict_set(weights, "arg:bn_beta", VECTOR(1, 0));
    nd_dict_set(weights, "aux:bn_moving_mean", VECTOR(1, 1));
    nd_dict_set(weights, "aux:bn_moving_var", VECTOR(0.999, 3.999));
    nd_save(scratch_path("net-0000.params"), weights);
    return nd_import(save_text(scratch_path("net-symbol.json"), text));
}

static NDArray *row(double first, double second) {
    return nd_array(ND_VALUES(first, second), ND_SHAPE(1, 2));
}

TEST(a_current_file_runs_with_hints_and_scalars, EACH_DEVICE | IN_OPENCL_SAMPLE) {
    NDGraph *graph = imported(
        VARIABLE("data") VARIABLE(
            "fc_weight") "{'op': 'FullyConnected', 'name': 'fc', 'inputs': [[0, 0, 0], [1, 0, 0]],"
                         " 'attrs': {'num_hidden': '2', 'no_bias': 'True', '__profiler_scope__': "
                         "'x', 'wd_mult': '0.5'}},"
                         "{'op': '_rminus_scalar', 'name': 'less', 'inputs': [[2, 0, 0]], 'attrs': "
                         "{'scalar': '1.5'}},"
                         "{'op': 'SliceChannel', 'name': 'parts', 'inputs': [[3, 0, 0]], 'attrs': "
                         "{'num_outputs': '2'}}",
        "[4, 1, 0], [2, 0, 0]");
    ck_assert_str_eq(nd_graph_input(graph, 0)->name, "data");
    ck_assert_str_eq(nd_graph_output(graph, 1)->name, "fc_output");
    NDArray *results[2];
    for (int call = 0; call < 6; call++) {
        nd_call_all(graph, ND_LIST(row(1, call)), results, 2);
        CHECK_VALUES(results[0], -1.5 - 4 * call);
    }
}

/* MXNet's batch norm fixes gamma at 1, and has an eps of 0.001. */
TEST(an_old_file_has_pairs_no_statistics_and_mxnets_defaults, EACH_DEVICE) {
    NDGraph *graph =
        imported(VARIABLE("data") VARIABLE("bn_gamma") VARIABLE("bn_beta")
                     VARIABLE("label") "{'op': 'BatchNorm', 'name': 'bn', 'inputs': [[0, 0], [1, "
                                       "0], [2, 0]], 'param': {'momentum': '0.5'}},"
                                       "{'op': 'LinearRegressionOutput', 'name': 'out', 'inputs': "
                                       "[[4, 0], [3, 0]], 'param': {'grad_scale': '1'}}",
                 "[5, 0]");
    CHECK_CLOSE(nd_call(graph, ND_LIST(row(3, 7))), 3, 3);
    ND_RECORD;
    nd_call(graph, ND_LIST(nd_concat(ND_LIST(row(3, 7), row(7, 7)), 0)));
    CHECK_CLOSE(nd_dict_get(nd_graph_parameters(graph), "bn_moving_mean"), 3, 4);
}

TEST(all_that_is_unsupported_is_listed_at_once, ON_HOST) {
    NDGraph *graph = imported(VARIABLE("data") "{'op': 'Custom', 'name': 'a', 'inputs': [[0, 0]]},"
                                               "{'op': 'Pooling', 'name': 'b', 'inputs': [[1, 0]], "
                                               "'attrs': {'layout': 'NHWC'}}",
                              "[2, 0]");
    CHECK_ERROR(graph == NULL, ND_ERROR_FORMAT, "not supported: Custom, Pooling with layout=NHWC");
}

TEST(a_damaged_file_is_refused, ON_HOST) {
    CHECK_ERROR(imported("{'op': 'relu', 'name': 'a', 'inputs': [[0, 0]]}", "[0, 0]") == NULL,
                ND_ERROR_FORMAT, "has a cycle");
    CHECK_ERROR(imported(VARIABLE("data") "{'op': 're", "") == NULL, ND_ERROR_FORMAT,
                "cut off or damaged at line 1");
    CHECK_ERROR(imported("{'op': 'null', 'name': 'a'}", "[0, '1']") == NULL, ND_ERROR_FORMAT,
                "not a list of integers");
    CHECK_ERROR(imported("", "") == NULL, ND_ERROR_FORMAT, "not a symbol.json");
    CHECK_ERROR(imported(VARIABLE("lost_weight") "{'op': 'relu', 'name': 'a', 'inputs': [[0, 0]]}",
                         "[1, 0]") == NULL,
                ND_ERROR_KEY, "lacks the weight 'lost_weight'");
    CHECK_ERROR(nd_import(save_text(scratch_path("other.json"), "{}")) == NULL, ND_ERROR_ARGUMENT,
                "needs the path of its .params");
}
