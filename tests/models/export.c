/* Exporting. Each file is imported again here; tests/python/graphs runs such files in ONNX Runtime.
 */
#include "models/builder.h"
#include "support.h"

#include <sys/stat.h>
#include <unistd.h>

static NDDict *model;

static const char *path(void) {
    return scratch_path("model.onnx");
}

static NDArray *weight(const char *name) {
    return nd_dict_get(model, name);
}

static void create_model(void) {
    model = nd_dict();
    nd_parameter(model, "filters", nd_random_randn(ND_SHAPE(4, 2, 3, 3)));
    nd_parameter(model, "scale", nd_random_uniform(1, 2, ND_SHAPE(4)));
    nd_parameter(model, "matrix", nd_random_randn(ND_SHAPE(6, 6)));
    nd_parameter(model, "unused", nd_random_randn(ND_SHAPE(2)));
}

static NDArray *pictures(int64_t count) {
    return nd_random_randn(ND_SHAPE(count, 2, 6, 6));
}

static NDArray *convolutional(NDArray *const *inputs, void *unused) {
    (void)unused;
    NDArray *scale = weight("scale");
    NDArray *x = nd_convolution(inputs[0], weight("filters"), .pad = ND_SHAPE(1), .bias = scale);
    x = nd_max_pool(nd_relu(nd_batch_norm(x, scale, scale, scale, scale)), ND_SHAPE(3),
                    .stride = ND_SHAPE(2), .ceil_mode = true);
    x = nd_avg_pool(nd_up_sampling(nd_lrn(nd_dropout(x, 0.5), 3), 2), ND_SHAPE(3),
                    .stride = ND_SHAPE(2), .ceil_mode = true);
    x = nd_deconvolution(x, weight("filters"), .stride = ND_SHAPE(2), .target_shape = ND_SHAPE(6));
    x = nd_fully_connected(nd_reshape(x, ND_SHAPE(-1, 6)), weight("matrix"));
    return nd_log_softmax(nd_reshape(x, ND_SHAPE(-1, 72)));
}

static NDArray *attending(NDArray *const *inputs, void *unused) {
    (void)unused;
    NDArray *angles = nd_index(weight("matrix"), ND_ALL, ND_RANGE(0, 3));
    NDArray *x = nd_layer_norm(inputs[0], nd_index(weight("matrix"), ND_AT(1)), nd_scalar(0));
    x = nd_attention(nd_rotary_embedding(x, nd_cos(angles), nd_sin(angles)), x, nd_gelu(x),
                     .causal = true);
    return nd_rms_norm(nd_dot(x, weight("matrix"), .transpose_b = true), nd_scalar(2));
}

static NDArray *writing_through_views(NDArray *const *inputs, void *unused) {
    (void)unused;
    NDArray *x = inputs[0];
    NDArray *row = nd_index(x, ND_ALL, ND_AT(1), ND_SLICE(ND_NONE, ND_NONE, -2));
    nd_exp(row, .out = row);
    NDArray *result = nd_zeros(ND_SHAPE(nd_shape(x).dims[0], 3, 6));
    nd_assign(nd_index(result, ND_ALL, ND_AT(2)),
              nd_sum(nd_permute(x, ND_AXES(3, 0, 2, 1)), .axes = ND_AXES(0, 3)));
    nd_assign(nd_index(result, ND_ALL, ND_AT(0)),
              nd_diag(nd_index(x, ND_ALL, ND_AT(1)), .axis1 = 1, .axis2 = 2));
    return nd_index(result, ND_ELLIPSIS, ND_RANGE(1, 5));
}

static NDArray *ordering(NDArray *const *inputs, void *unused) {
    (void)unused;
    NDArray *x = nd_flatten(inputs[0]);
    NDArray *labels = nd_argmax(x, .axis = 1, .dtype = ND_INT64);
    NDArray *numbers = nd_arange(0, nd_shape(x).dims[0], .dtype = ND_INT64);
    NDArray *marked = nd_index_update(x, nd_scalar(9), ND_TAKE(numbers), ND_TAKE(labels));
    return nd_stack(ND_LIST(nd_cross_entropy(x, labels),
                            nd_std(nd_cumsum(nd_sort(marked), .axis = 1), .axis = 1, .ddof = 1),
                            nd_take(weight("scale"), labels, .mode = ND_MODE_WRAP),
                            nd_norm(nd_modulo(x, nd_scalar(-0.7)), .axis = 1),
                            nd_divide(nd_max(x, .axis = 1), nd_scalar(nd_shape(x).dims[0]))),
                    1);
}

static void squaring(NDCustomCall *call) {
    call->outputs[0] = nd_square(call->inputs[0]);
}

/* The factor has no form, but is a constant. */
static NDArray *by_other_ways(NDArray *const *inputs, void *unused) {
    (void)unused;
    NDArray *factor = nd_gammaln(nd_add(nd_abs(weight("matrix")), nd_ones(ND_SHAPE(6))));
    NDArray *x = nd_autograd_checkpoint(
        attending, ND_LIST(nd_autograd_function(squaring, squaring, ND_LIST(inputs[0]))));
    return nd_multiply(nd_dot(x, factor), nd_scalar(nd_asscalar(nd_max(weight("scale")))));
}

static const NDFunction functions[] = {convolutional, attending, writing_through_views, ordering,
                                       by_other_ways};

REPEATED_TEST(the_file_gives_the_functions_results_at_other_batch_sizes, EACH_DEVICE, 5) {
    NDFunction function = functions[test_repeat()];
    create_model();
    NDArray *example = pictures(1 + 5 * (test_repeat() % 2));
    NDArray *before = nd_identity(example);
    REQUIRE(nd_export(path(), function, ND_LIST(example), .parameters = model) == ND_OK, "%s",
            nd_last_error()->message);
    ck_assert(nd_allclose(example, before));
    NDGraph *graph = nd_import(path());
    ck_assert(nd_graph_input(graph, 0)->shape.dims[0] == -1);
    for (int64_t count = 1; count < 20; count += 9) {
        NDArray *x = pictures(count);
        NDArray *result = nd_call(graph, ND_LIST(x));
        NDArray *expected = function(&x, NULL);
        ck_assert(nd_shape_equal(nd_shape(result), nd_shape(expected)) &&
                  nd_allclose(result, expected, .atol = 1e-4, .rtol = 1e-4));
    }
}

static NDArray *two_results(NDArray *const *inputs, void *outside) {
    return nd_tuple(ND_LIST(nd_multiply(inputs[0], weight("scale")),
                            nd_add(inputs[1], nd_index(outside, ND_RANGE(0, 2)))));
}

TEST(the_file_has_the_names_and_only_what_is_used, ON_HOST) {
    create_model();
    NDList examples = ND_LIST(nd_ones(ND_SHAPE(3, 4)), VECTOR(1, 2));
    NDArray *outside = nd_random_randn(ND_SHAPE(100000));
    nd_export(path(), two_results, examples, .user_data = outside, .parameters = model,
              .output_names = ND_NAMES("a", "b"));
    NDGraph *graph = nd_import(path());
    ck_assert_str_eq(nd_graph_input(graph, 1)->name, "input1");
    ck_assert_str_eq(nd_graph_output(graph, 1)->name, "b");
    ck_assert(nd_graph_input(graph, 1)->shape.dims[0] == 2);
    ck_assert(nd_dict_has(nd_graph_parameters(graph), "scale") &&
              !nd_dict_has(nd_graph_parameters(graph), "unused"));
    struct stat facts;
    ck_assert(stat(path(), &facts) == 0 && facts.st_size < 1000);
    CHECK_ERROR(nd_export(path(), two_results, examples, .user_data = outside,
                          .output_names = ND_NAMES("a")) != ND_OK,
                ND_ERROR_ARGUMENT, "1 output names for 2");
    CHECK_ERROR(nd_export(path(), two_results, examples, .user_data = outside, .parameters = model,
                          .input_names = ND_NAMES("x", "scale")) != ND_OK,
                ND_ERROR_ARGUMENT, "two things are named 'scale'");
}

static NDArray *times_a_matrix(NDArray *const *inputs, void *matrix) {
    return nd_dot(inputs[0], matrix);
}

TEST(weights_may_go_in_a_file_of_their_own, EACH_DEVICE) {
    NDArray *matrix = nd_random_randn(ND_SHAPE(30, 30));
    nd_export(path(), times_a_matrix, ND_LIST(nd_eye(30)), .user_data = matrix,
              .external_data = true);
    struct stat facts;
    ck_assert(stat(scratch_path("model.onnx.data"), &facts) == 0 && facts.st_size == 3600);
    ck_assert(nd_allclose(nd_call(nd_import(path()), ND_LIST(nd_eye(30))), matrix));
}

static NDArray *by_the_batch_size(NDArray *const *inputs, void *unused) {
    (void)unused;
    NDArray *x = inputs[0];
    int64_t count = nd_shape(x).dims[0];
    switch (test_repeat()) {
    case 0:
        return count == 8 ? nd_sin(x) : nd_cos(x);
    case 1:
        return nd_index(x, ND_RANGE(0, 3));
    case 2:
        return nd_multiply(x, nd_scalar(1 / (double)count));
    case 3:
        return nd_index(x, ND_SLICE(ND_NONE, ND_NONE, 2));
    case 4:
        return nd_roll(nd_stack(ND_LIST(x, x, x), 1), ND_INTEGERS(4));
    default:
        return nd_reshape(x, ND_SHAPE(4, 2));
    }
}

REPEATED_TEST(a_function_of_the_batch_size_fixes_it_and_says_so, ON_HOST, 6) {
    capture_standard_error();
    NDArray *x = nd_arange(0, 8);
    nd_export(path(), by_the_batch_size, ND_LIST(x), .batch_axis = ND_NO_AXIS);
    ck_assert_str_eq(capture_standard_error(), "");
    nd_export(path(), by_the_batch_size, ND_LIST(x));
    ck_assert(strstr(capture_standard_error(), "takes only 8") != NULL && nd_last_error() == NULL);
    NDGraph *graph = nd_import(path());
    ck_assert(nd_graph_input(graph, 0)->shape.dims[0] == 8);
    ck_assert(nd_allclose(nd_call(graph, ND_LIST(x)), by_the_batch_size(&x, NULL)));
}

static NDArray *reversed_without_the_last(NDArray *const *inputs, void *unused) {
    (void)unused;
    return nd_index(inputs[0], ND_SLICE(-2, ND_NONE, -1));
}

TEST(a_backward_slice_may_become_empty, ON_HOST) {
    nd_export(path(), reversed_without_the_last, ND_LIST(nd_arange(0, 8)));
    NDGraph *graph = nd_import(path());
    CHECK_VALUES(nd_call(graph, ND_LIST(VECTOR(1, 2, 3))), 2, 1);
    CHECK_SHAPE(nd_call(graph, ND_LIST(VECTOR(1))), 0);
}

static NDArray *with_no_form(NDArray *const *inputs, void *outside) {
    NDArray *x = inputs[0];
    switch (test_repeat()) {
    case 0:
        return nd_gammaln(x);
    case 1:
        return nd_asscalar(nd_sum(x)) > 0 ? x : nd_negative(x);
    case 2:
        return nd_add(x, nd_random_randn(ND_SHAPE(1)));
    case 3:
        return nd_add(outside, nd_sum(x), .out = outside);
    case 4:
        return nd_nonzero(x);
    case 5:
        return nd_vmap(times_a_matrix, ND_LIST(nd_expand_dims(x, 1)), .user_data = outside);
    default: {
        ND_RECORD;
        return nd_sin(x);
    }
    }
}

static void note_place(const NDError *error, void *first) {
    if (*(char *)first == '\0') {
        snprintf(first, 512, "%s %s", error->where, error->message);
    }
}

REPEATED_TEST(what_has_no_form_is_an_error_at_its_line_and_the_old_file_stays, ON_HOST, 7) {
    static const char *const words[] = {"gammaln has no ONNX form",
                                        "cannot be read",
                                        "draws random numbers",
                                        "outlives the function",
                                        "cannot be read",
                                        "nd_vmap has no",
                                        "predict mode"};
    static char first[512];
    NDArray *outside = VECTOR(1);
    save_text(path(), "old");
    nd_set_error_handler(note_place, first);
    ck_assert(nd_export(path(), with_no_form, ND_LIST(VECTOR(1, 2)), .user_data = outside,
                        .where = "the export") != ND_OK);
    nd_clear_error();
    REQUIRE(strstr(first, __FILE__) == first && strstr(first, words[test_repeat()]) != NULL, "%s",
            first);
    struct stat facts;
    ck_assert(stat(path(), &facts) == 0 && facts.st_size == 3);
    CHECK_VALUES(outside, 1);
}

static NDArray *calling(NDArray *const *inputs, void *graph) {
    return nd_call(graph, ND_LIST(inputs[0]));
}

TEST(an_imported_model_exports_again_with_its_present_weights, EACH_DEVICE) {
    NDGraph *first = nd_import(save_message(scratch_path("first.onnx"), small_network()));
    NDArray *x = nd_random_randn(ND_SHAPE(5, 1, 2, 2));
    nd_assign(nd_dict_get(nd_graph_parameters(first), "gamma"), nd_scalar(-3));
    nd_export(path(), calling, ND_LIST(nd_index(x, ND_RANGE(0, 1))), .user_data = first,
              .parameters = nd_graph_parameters(first));
    NDGraph *second = nd_import(path());
    CHECK_VALUES(nd_dict_get(nd_graph_parameters(second), "gamma"), -3);
    ck_assert(nd_allclose(nd_call(second, ND_LIST(x)), nd_call(first, ND_LIST(x)), .atol = 1e-5));
}
