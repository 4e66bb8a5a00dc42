/* Importing ONNX files, running them and training them. ONNX's own tests cover each operator. */
#include "models/builder.h"
#include "support.h"

#include <sys/stat.h>
#include <unistd.h>

static NDGraph *imported(Message model) {
    return nd_import(save_message(scratch_path("model.onnx"), model));
}

static NDGraph *imported_graph(Message parts) {
    return imported(onnx_model(17, parts));
}

/* The network gives -19 for the first, and 24 less for each after it. */
static NDArray *pictures(int64_t count) {
    return nd_reshape(nd_arange(1, 4 * count + 1), ND_SHAPE(count, 1, 2, 2));
}

static const char *printed(NDGraph *graph, bool graphviz) {
    static char text[4096];
    FILE *stream = fmemopen(text, sizeof text, "w");
    nd_print_graph(graph, .stream = stream, .graphviz = graphviz);
    fclose(stream);
    return text;
}

TEST(a_network_runs_at_any_batch_size_and_replays, EVERYWHERE | IN_OPENCL_SAMPLE) {
    NDGraph *graph = imported(small_network());
    for (int call = 0; call < 7; call++) {
        CHECK_CLOSE(nd_call(graph, ND_LIST(pictures(1))), -19);
        CHECK_CLOSE(nd_call(graph, ND_LIST(pictures(2))), -19, -43);
    }
    CHECK_SHAPE(nd_call(graph, ND_LIST(pictures(3))), 3, 1);
}

/* The batch is large, or on the CPU a shape might take over the buffer of a queued kernel. */
TEST(shape_arithmetic_waits_for_no_device, EACH_DEVICE | IN_OPENCL_SAMPLE) {
    NDGraph *graph = imported(small_network());
    nd_wait(nd_call(graph, ND_LIST(pictures(1))));
    Gate *gate = close_gate(test_context());
    NDArray *result = nd_call(graph, ND_LIST(pictures(64)));
    open_gate(gate);
    CHECK_SHAPE(result, 64, 1);
    CHECK_CLOSE(nd_index(result, ND_AT(63)), -19 - 63 * 24);
}

TEST(a_written_or_replaced_weight_counts_though_it_was_folded, EACH_DEVICE) {
    NDGraph *graph = imported(small_network());
    NDDict *weights = nd_graph_parameters(graph);
    for (int round = 0; round < 3; round++) {
        for (int call = 0; call < 6; call++) {
            CHECK_CLOSE(nd_call(graph, ND_LIST(pictures(1))), -19 - round);
        }
        if (round == 0) {
            nd_assign(nd_dict_get(weights, "beta"), nd_scalar(2));
        } else {
            nd_dict_set(weights, "bias", VECTOR(9));
        }
    }
}

TEST(it_trains_all_but_its_statistics, EACH_DEVICE) {
    NDGraph *graph = imported(small_network());
    NDDict *weights = nd_graph_parameters(graph);
    NDOptimizer *sgd = nd_sgd(weights, 0.5);
    ck_assert(nd_dict_size(weights) == 7 && !nd_dict_has(weights, "rest"));
    {
        ND_RECORD;
        nd_backward(nd_call(graph, ND_LIST(pictures(1))));
    }
    CHECK_CLOSE(nd_grad(nd_dict_get(weights, "filter")), -10, -12);
    nd_optimizer_step(sgd);
    CHECK_CLOSE(nd_dict_get(weights, "beta"), 1.5);
    CHECK_CLOSE(nd_dict_get(weights, "mean"), 3);
}

TEST(an_output_is_the_callers_own, ON_HOST) {
    NDGraph *graph =
        imported_graph(JOINED(float_tensor("w", ND_SHAPE(2), ND_VALUES(1, 2)), onnx_outputs("w")));
    nd_assign(nd_call(graph, (NDList){0}), nd_scalar(0));
    CHECK_VALUES(nd_call(graph, (NDList){0}), 1, 2);
}

TEST(inputs_are_checked_by_name, ON_HOST) {
    NDGraph *graph = imported(small_network());
    const NDPortInfo *port = nd_graph_input(graph, 0);
    ck_assert(strcmp(port->name, "x") == 0 && port->dtype == ND_FLOAT32 &&
              port->shape.dims[0] == -1);
    ck_assert(nd_graph_input(graph, 1) == NULL && nd_graph_output(graph, -1) == NULL);
    CHECK_ERROR(nd_call(graph, (NDList){0}) == NULL, ND_ERROR_ARGUMENT, "1 inputs, not 0: x");
    CHECK_ERROR(nd_call(graph, ND_LIST(VECTOR(1))) == NULL, ND_ERROR_SHAPE,
                "'x' must have the shape (-1, 1, 2, 2)");
    CHECK_ERROR(nd_call(graph, ND_LIST(nd_cast(pictures(1), ND_FLOAT64))) == NULL, ND_ERROR_DTYPE,
                "'x' must be float32");
}

TEST(a_branch_follows_the_data_at_every_call, EACH_DEVICE) {
    Message branches =
        JOINED(graph_attribute("then_branch", JOINED(NODE("a", "Neg", "x"), onnx_outputs("a"))),
               graph_attribute("else_branch", JOINED(NODE("b", "Add", "x x"), onnx_outputs("b"))));
    NDGraph *graph = imported_graph(JOINED(NODE("is_less", "Less", "x limit"),
                                           onnx_node("y", "If", "is_less", branches),
                                           untyped_inputs("x limit"), onnx_outputs("y")));
    for (int x = 0; x < 12; x++) {
        CHECK_VALUES(nd_call(graph, ND_LIST(VECTOR(x), VECTOR(7))), x < 7 ? -x : 2 * x);
    }
}

TEST(a_loop_carries_and_stacks, EACH_DEVICE) {
    Message body = JOINED(NODE("next", "Add", "total x"), untyped_inputs("turn goes_on total"),
                          onnx_outputs("goes_on next total"));
    NDGraph *graph = imported_graph(
        JOINED(onnx_node("last all", "Loop", "turns _ x", graph_attribute("body", body)),
               integer_tensor("turns", ND_SHAPE_0D, ND_INTEGERS(3)), untyped_inputs("x"),
               onnx_outputs("last all")));
    NDArray *results[2];
    for (int x = 1; x < 8; x++) {
        nd_call_all(graph, ND_LIST(VECTOR(x)), results, 2);
        CHECK_VALUES(results[0], 4 * x);
        CHECK_VALUES(results[1], x, 2 * x, 3 * x);
    }
}

TEST(functions_are_inlined_unless_they_call_themselves, ON_HOST) {
    Message model = onnx_model(17, JOINED(call_of("a", "twice", "x"), call_of("y", "twice", "a"),
                                          untyped_inputs("x"), onnx_outputs("y")));
    NDGraph *graph =
        imported(JOINED(model, onnx_function("twice", "in", "out", NODE("out", "Add", "in in"))));
    CHECK_VALUES(nd_call(graph, ND_LIST(VECTOR(3))), 12);
    CHECK_ERROR(imported(JOINED(model, onnx_function("twice", "in", "out",
                                                     call_of("out", "twice", "in")))) == NULL,
                ND_ERROR_FORMAT, "a function calls itself");
}

static Message spelled_out_layer(void) {
    Message last_axis = integers_attribute("axes", ND_INTEGERS(-1));
    Message numbers = JOINED(float_tensor("two", ND_SHAPE_0D, ND_VALUES(2)),
                             float_tensor("eps", ND_SHAPE_0D, ND_VALUES(1e-5)),
                             float_tensor("gamma", ND_SHAPE(3), ND_VALUES(1, 2, 3)),
                             float_tensor("beta", ND_SHAPE(3), ND_VALUES(0, 1, 0)));
    Message norm =
        JOINED(onnx_node("mean", "ReduceMean", "x", last_axis), NODE("d", "Sub", "x mean"),
               NODE("dd", "Pow", "d two"), onnx_node("v", "ReduceMean", "dd", last_axis),
               NODE("ve", "Add", "v eps"), NODE("s", "Sqrt", "ve"), NODE("z", "Div", "d s"),
               NODE("zg", "Mul", "z gamma"), NODE("n", "Add", "zg beta"));
    Message attention = JOINED(NODE("k", "Transpose", "n"), NODE("qk", "MatMul", "x k"),
                               NODE("scores", "Div", "qk two"), NODE("p", "Softmax", "scores"),
                               NODE("y", "MatMul", "p n"));
    return JOINED(norm, attention, numbers, untyped_inputs("x"), onnx_outputs("y"));
}

TEST(norms_and_attention_are_found, EACH_DEVICE) {
    NDGraph *graph = imported_graph(spelled_out_layer());
    const char *summary = printed(graph, false);
    ck_assert(strstr(summary, "Operators: 3") && strstr(summary, "LayerNormalization") &&
              strstr(summary, "Attention"));
    NDArray *x = nd_array(ND_VALUES(1, 0, 2, -1, 0.5, 0), ND_SHAPE(2, 3));
    NDArray *normal = nd_layer_norm(x, VECTOR(1, 2, 3), VECTOR(0, 1, 0));
    ck_assert(nd_allclose(nd_call(graph, ND_LIST(x)), nd_attention(x, normal, normal, .scale = 0.5),
                          .atol = 1e-5));
}

TEST(names_stay_text_in_a_drawing, ON_HOST) {
    const char *name = "a\"];\x1b";
    NDGraph *graph =
        imported_graph(JOINED(NODE("y", "Relu", name), untyped_inputs(name), onnx_outputs("y")));
    const char *drawing = printed(graph, true);
    ck_assert(strstr(drawing, "v0 -> v1;") && strstr(drawing, "a\\\"];") &&
              strchr(drawing, '\x1b') == NULL);
}

TEST(all_that_is_unsupported_is_listed_at_once, ON_HOST) {
    Message nodes = JOINED(NODE("a", "BitShift", "x x"), call_of("b", "Mine", "a"),
                           NODE("c", "BitShift", "b b"),
                           onnx_node("d", "Pad", "c c", text_attribute("mode", "odd")),
                           onnx_node("y", "Cast", "d", integer_attribute("to", 8)));
    CHECK_ERROR(imported_graph(JOINED(nodes, untyped_inputs("x"), onnx_outputs("y"))) == NULL,
                ND_ERROR_FORMAT,
                "not supported: BitShift, own.Mine, Pad with mode=odd, the type string");
    CHECK_ERROR(imported(onnx_model(8, JOINED(NODE("y", "Relu", "x"), untyped_inputs("x"),
                                              onnx_outputs("y")))) == NULL,
                ND_ERROR_FORMAT, "opset 8");
}

TEST(a_tensor_with_too_many_axes_is_refused, ON_HOST) {
    Message extents = nested_field(1, (Message){(const uint8_t *)"\1\1\1\1\1\1\1\1\1", 9});
    Message tensor = nested_field(5, JOINED(extents, integer_field(2, 7), text_field(8, "w")));
    CHECK_ERROR(imported_graph(JOINED(tensor, onnx_outputs("w"))) == NULL, ND_ERROR_FORMAT,
                "tensors of 9 axes");
}

TEST(a_cycle_is_refused, ON_HOST) {
    CHECK_ERROR(imported_graph(JOINED(NODE("a", "Relu", "b"), NODE("b", "Relu", "a"),
                                      onnx_outputs("b"))) == NULL,
                ND_ERROR_FORMAT, "has a cycle");
}

TEST(a_file_that_is_cut_off_anywhere_is_refused, ON_HOST) {
    Message whole = small_network();
    for (size_t size = 0; size < whole.size; size++) {
        CHECK_ERROR(imported((Message){whole.bytes, size}) == NULL, ND_ERROR_FORMAT,
                    size > 0 ? "cut off" : "empty");
    }
}

TEST(limits_of_size_and_nesting_hold, ON_HOST) {
    Message graph = onnx_outputs("x");
    for (int depth = 0; depth < 40; depth++) {
        graph = JOINED(onnx_node("y", "If", "x", graph_attribute("then_branch", graph)),
                       onnx_outputs("y"));
    }
    CHECK_ERROR(imported_graph(JOINED(untyped_inputs("x"), graph)) == NULL, ND_ERROR_FORMAT,
                "more than 32 deep");
    CHECK_ERROR(imported_graph(float_tensor("w", ND_SHAPE(1 << 30, 1 << 20), ND_VALUES(1))) == NULL,
                ND_ERROR_FORMAT, "'w': its data does not fit");
    const char *path = save_message(scratch_path("large.onnx"), small_network());
    ck_assert(truncate(path, 3L << 30) == 0);
    CHECK_ERROR(nd_import(path) == NULL, ND_ERROR_FORMAT, "limit of 2048 MB");
}

static NDGraph *with_external_data(const char *location, const char *offset) {
    Message model =
        onnx_model(17, JOINED(external_tensor("w", 2, location, offset), onnx_outputs("w")));
    return nd_import(save_message(scratch_path("inner/model.onnx"), model));
}

TEST(external_data_comes_only_from_the_models_folder, ON_HOST) {
    Message floats = {(const uint8_t *)(const float[]){1, 2, 3}, 3 * sizeof(float)};
    ck_assert(mkdir(scratch_path("inner"), 0700) == 0 &&
              symlink("../outside", scratch_path("inner/link")) == 0);
    save_message(scratch_path("inner/data"), floats);
    save_message(scratch_path("outside"), floats);
    CHECK_VALUES(nd_call(with_external_data("data", "4"), (NDList){0}), 2, 3);
    CHECK_ERROR(with_external_data("data", "8") == NULL, ND_ERROR_FORMAT, "data, is cut off");
    CHECK_ERROR(with_external_data("data", "-4") == NULL, ND_ERROR_FORMAT, "is no offset");
    CHECK_ERROR(with_external_data("lost", "0") == NULL, ND_ERROR_FILE, "lost: no such file");
    CHECK_ERROR(with_external_data("../outside", "0") == NULL, ND_ERROR_FORMAT,
                "outside the model's folder");
    CHECK_ERROR(with_external_data("link", "0") == NULL, ND_ERROR_FORMAT,
                "outside the model's folder");
    CHECK_ERROR(with_external_data(scratch_path("outside"), "0") == NULL, ND_ERROR_FORMAT,
                "outside the model's folder");
}

TEST(other_files_are_told_apart, ON_HOST) {
    nd_save_array(scratch_path("a.params"), VECTOR(1));
    CHECK_ERROR(nd_import(scratch_path("a.params")) == NULL, ND_ERROR_FORMAT,
                "weights and no graph");
    CHECK_ERROR(nd_load(save_message(scratch_path("a.onnx"), small_network())) == NULL,
                ND_ERROR_FORMAT, "nd_import reads it");
}
