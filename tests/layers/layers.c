/* Layers that make their own parameters. tests/python/data compares their values with PyTorch's. */
#include "support.h"

#include <string.h>

enum {
    KINDS = 11
};

static NDArray *images(void) {
    return nd_random_randn(ND_SHAPE(2, 4, 6, 6), .key = nd_random_key(1));
}

static NDArray *sequences(void) {
    return nd_random_randn(ND_SHAPE(3, 2, 4), .key = nd_random_key(2));
}

static NDArray *layer_of_kind(NDDict *model, int kind) {
    switch (kind) {
    case 0:
        return nd_dense_layer(model, "a", images(), 5, .flatten = true);
    case 1:
        return nd_convolution_layer(model, "a", images(), 6, ND_SHAPE(3, 2), .num_group = 2);
    case 2:
        return nd_deconvolution_layer(model, "a", images(), 6, ND_SHAPE(2), .stride = ND_SHAPE(2),
                                      .no_bias = true);
    case 3:
        return nd_batch_norm_layer(model, "a", images());
    case 4:
        return nd_group_norm_layer(model, "a", images(), 2);
    case 5:
        return nd_rms_norm_layer(model, "a", nd_layer_norm_layer(model, "", sequences()));
    case 6:
        return nd_embedding_layer(model, "a", VECTOR(0, 1, 2), 3, 7);
    case 7:
        return nd_lstm_layer(model, "a", sequences(), 5).output;
    case 8:
        return nd_gru_layer(model, "a", sequences(), 5, .bidirectional = true, .no_bias = true)
            .output;
    case 9:
        return nd_attention_layer(model, "a", sequences(), 2, .causal = true);
    default:
        return nd_attention_layer(model, "a", sequences(), 2, .no_bias = true,
                                  .memory = nd_reshape(images(), ND_SHAPE(3, -1, 6)));
    }
}

static const char *names_of(NDDict *model) {
    static char text[1024];
    FILE *stream = fmemopen(text, sizeof text, "w");
    for (int64_t item = 0; item < nd_dict_size(model); item++) {
        const char *name = nd_dict_name(model, item);
        fprintf(stream, "%s%s:%lld", item > 0 ? " " : "", name,
                (long long)nd_size(nd_dict_get(model, name)));
    }
    fclose(stream);
    return text;
}

static NDDict *saved_and_loaded(NDDict *model) {
    nd_save(scratch_path("model.params"), model);
    return nd_load(scratch_path("model.params"));
}

static void train_a_step(NDDict *model, NDOptimizer *optimizer, int kind) {
    ND_SCOPE;
    ND_RECORD;
    nd_backward(nd_sum(nd_exp(layer_of_kind(model, kind))));
    nd_optimizer_step(optimizer);
}

REPEATED_TEST(each_layer_has_pytorchs_names_and_trains_them_all, EACH_DEVICE, KINDS) {
    static const char *const names[KINDS] = {
        "a.weight:720 a.bias:5",
        "a.weight:72 a.bias:6",
        "a.weight:96",
        "a.weight:4 a.bias:4 a.running_mean:4 a.running_var:4",
        "a.weight:4 a.bias:4",
        "weight:4 bias:4 a.weight:4",
        "a.weight:21",
        "a.weight_ih_l0:80 a.weight_hh_l0:100 a.bias_ih_l0:20 a.bias_hh_l0:20",
        ("a.weight_ih_l0:60 a.weight_hh_l0:75 a.weight_ih_l0_reverse:60 a.weight_hh_l0_reverse:75"),
        "a.in_proj_weight:48 a.in_proj_bias:12 a.out_proj.weight:16 a.out_proj.bias:4",
        "a.q_proj_weight:16 a.k_proj_weight:24 a.v_proj_weight:24 a.out_proj.weight:16"};
    NDDict *model = nd_dict();
    NDOptimizer *early = nd_sgd(model, 0.01);
    NDArray *first = nd_identity(layer_of_kind(model, test_repeat()));
    ck_assert_str_eq(names_of(model), names[test_repeat()]);
    NDDict *loaded = saved_and_loaded(model);
    NDDict *before = nd_dict_copy(model);
    NDOptimizer *of_loaded = nd_sgd(loaded, 0.01);
    ck_assert(nd_allclose(layer_of_kind(loaded, test_repeat()), first, .rtol = 0, .atol = 0));
    train_a_step(model, early, test_repeat());
    train_a_step(loaded, of_loaded, test_repeat());
    for (int64_t item = 0; item < nd_dict_size(model); item++) {
        const char *name = nd_dict_name(model, item);
        REQUIRE(!nd_allclose(nd_dict_get(model, name), nd_dict_get(before, name)), "%s stayed",
                name);
        ck_assert(
            nd_allclose(nd_dict_get(model, name), nd_dict_get(loaded, name), .rtol = 0, .atol = 0));
    }
}

static uint64_t digest_of_new(const char *name, NDDType dtype) {
    NDDict *model = nd_dict();
    nd_dense_layer(model, name, nd_ones(ND_SHAPE(1, 100), .dtype = dtype), 50);
    NDArray *weight = nd_dict_get(model, ND_NAME("%s.weight", name));
    ck_assert(nd_dtype(weight) == dtype);
    ck_assert_double_eq_tol(nd_asscalar(nd_max(nd_abs(weight))), 0.0995, 0.0005);
    return add_to_digest(0, nd_cast(weight, ND_FLOAT32));
}

TEST(initial_values_depend_only_on_the_seed_and_the_name, ON_HOST) {
    nd_random_seed(3);
    uint64_t draw = add_to_digest(0, nd_random_randn(ND_SHAPE(4)));
    uint64_t digest = digest_of_new("a", ND_FLOAT32);
    nd_random_seed(3);
    ck_assert(digest_of_new("b", ND_FLOAT32) != digest && digest_of_new("a", ND_FLOAT64) == digest);
    ck_assert(add_to_digest(0, nd_random_randn(ND_SHAPE(4))) == draw);
    nd_random_seed(4);
    ck_assert(digest_of_new("a", ND_FLOAT32) != digest);
}

TEST(under_autocast_new_weights_are_float32, ON_HOST) {
    NDDict *model = nd_dict();
    ND_AUTOCAST(ND_BFLOAT16);
    nd_dense_layer(model, "b", nd_dense_layer(model, "a", sequences(), 3), 3);
    ck_assert(nd_dtype(nd_dict_get(model, "b.weight")) == ND_FLOAT32);
}

static NDDict *loaded_by_way(int way, NDDict *model) {
    NDDict *other = way == 2 ? nd_dict_copy(model) : nd_dict();
    NDDict *file = saved_and_loaded(model);
    if (way == 2) {
        nd_dict_assign(other, file);
    } else if (way == 3) {
        nd_dict_set(other, "hidden.weight", nd_dict_get(file, "hidden.weight"));
        nd_dict_set(other, "hidden.bias", nd_dict_get(file, "hidden.bias"));
    } else if (way == 4) {
        nd_save_checkpoint(scratch_path("run"), model);
        nd_load_checkpoint(scratch_path("run"), other);
    }
    return way == 0 ? file : way == 1 ? nd_dict_copy(file) : other;
}

REPEATED_TEST(a_loaded_model_makes_up_nothing_unless_it_is_declared_new, ON_HOST, 5) {
    NDDict *original = nd_dict();
    NDArray *expected = nd_dense_layer(original, "hidden", sequences(), 3);
    NDDict *model = loaded_by_way(test_repeat(), original);
    CHECK_ERROR(nd_dense_layer(model, "hiden", sequences(), 3) == NULL, ND_ERROR_KEY,
                "has no 'hiden.weight'; did you mean 'hidden.weight'");
    nd_declare_new(model, "head");
    nd_declare_new(model, "extra*.scale");
    CHECK_SHAPE(nd_dense_layer(model, "head", sequences(), 2), 3, 2, 2);
    CHECK_VALUES(nd_layer_parameter(model, "extra1.scale", ND_SHAPE(2), .mean = 4), 4, 4);
    CHECK_ERROR(nd_dense_layer(model, "header", sequences(), 2) == NULL, ND_ERROR_KEY,
                "nd_declare_new");
    ck_assert(nd_allclose(nd_dense_layer(model, "hidden", sequences(), 3), expected));
}

TEST(a_call_that_would_leave_out_an_array_or_misread_one_is_refused, ON_HOST) {
    NDDict *model = nd_dict();
    nd_dense_layer(model, "dense", sequences(), 3);
    nd_dense_layer(model, "bare", sequences(), 3, .no_bias = true);
    nd_lstm_layer(model, "lstm", sequences(), 3, .num_layers = 2, .bidirectional = true);
    nd_rnn_tanh_layer(model, "rnn", sequences(), 3, .bidirectional = true);
    nd_batch_norm_layer(model, "norm", images());
    model = saved_and_loaded(model);
    CHECK_ERROR(nd_dense_layer(model, "dense", sequences(), 3, .no_bias = true) == NULL,
                ND_ERROR_KEY, "has 'dense.bias'");
    CHECK_ERROR(nd_dense_layer(model, "bare", sequences(), 3) == NULL, ND_ERROR_KEY,
                "give .no_bias");
    CHECK_ERROR(nd_dense_layer(model, "dense", sequences(), 4) == NULL, ND_ERROR_SHAPE,
                "has shape (3, 4), but this call needs (4, 4)");
    CHECK_ERROR(nd_lstm_layer(model, "lstm", sequences(), 3, .bidirectional = true).output == NULL,
                ND_ERROR_KEY, ".num_layers");
    CHECK_ERROR(nd_rnn_relu_layer(model, "rnn", sequences(), 3).output == NULL, ND_ERROR_KEY,
                ".bidirectional");
    CHECK_ERROR(nd_group_norm_layer(model, "norm", images(), 2) == NULL, ND_ERROR_KEY,
                "the kind of norm");
}

TEST(a_call_that_fails_leaves_no_array, ON_HOST) {
    NDDict *model = nd_dict();
    CHECK_ERROR(nd_convolution_layer(model, "a", images(), 2, ND_SHAPE(9)) == NULL, ND_ERROR_SHAPE,
                "nd_convolution_layer");
    CHECK_ERROR(nd_dense_layer(model, "a", nd_cast(images(), ND_UINT8), 2) == NULL, ND_ERROR_DTYPE,
                "must be floats");
    CHECK_ERROR(nd_attention_layer(model, "a", sequences(), 3) == NULL, ND_ERROR_SHAPE,
                "3 heads do not divide 4");
    CHECK_ERROR(
        nd_attention_layer(model, "a", sequences(), 2, .mask = nd_ones(ND_SHAPE(2, 2, 2))) == NULL,
        ND_ERROR_SHAPE, "ambiguous");
    ck_assert_int_eq(nd_dict_size(model), 0);
}

TEST(a_stopped_parameter_stays_stopped_and_a_computed_one_keeps_its_history, ON_HOST) {
    NDDict *model = nd_dict();
    NDArray *root = nd_reshape(LEAF(1, 2), ND_SHAPE(1, 2));
    NDArray *bias = VECTOR(5);
    nd_attach_grad(bias, .grad_req = ND_GRAD_NULL);
    nd_dict_set(model, "a.bias", bias);
    NDArray *leaf = with_grad(nd_identity(root));
    ND_RECORD;
    nd_dict_set(model, "a.weight", nd_square(leaf));
    nd_backward(nd_dense_layer(model, "a", nd_ones(ND_SHAPE(1, 2)), 1));
    CHECK_VALUES(nd_grad(leaf), 2, 4);
    CHECK_ERROR(nd_optimizer_step(nd_sgd(model, 1)) != ND_OK, ND_ERROR_AUTOGRAD, "no parameter");
}

TEST(the_summary_has_each_layer_and_what_none_uses, ON_HOST) {
    NDDict *model = nd_dict();
    nd_dict_set(model, "old\n", VECTOR(1, 2));
    NDArray *x = nd_batch_norm_layer(model, "stem.norm", images());
    nd_attention_layer(model, "mix", nd_reshape(x, ND_SHAPE(0, 0, -1)), 2);
    char text[1024];
    FILE *stream = fmemopen(text, sizeof text, "w");
    nd_print_summary(model, .stream = stream);
    fclose(stream);
    ck_assert_str_eq(
        text, "Name       Layer          Output               Weight                       Size\n"
              "stem.norm  batch norm     (2, 4, 6, 6)         (4,)                           16\n"
              "mix        attention      (2, 4, 36)           (108, 36)                    5328\n"
              "old\\n      -              -                    (2,)                            2\n"
              "5336 numbers are trained, and 10 are not.\n");
}
