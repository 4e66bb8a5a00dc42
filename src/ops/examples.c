/* A call of each operator, in Python and in C. One that is not listed takes just its arrays. */
#include "base/memory.h"
#include <ndarray.h>
#include <string.h>

typedef struct Example {
    const char *name;
    const char *python; /* the arguments */
    const char *c;
} Example;

#define ALONG_ROWS(name)                                                                           \
    { name, "x, axis=1", "x, .axis = 1" }

#define RECURRENT(name, rows)                                                                      \
    {                                                                                              \
        name, "x[None], nd.ones((" #rows ", 3)), nd.ones((" #rows ", 2)), 0, 0",                   \
            "nd_expand_dims(x, 0), ND_LIST(nd_ones(ND_SHAPE(" #rows                                \
            ", 3)), nd_ones(ND_SHAPE(" #rows ", 2)), nd_scalar(0), nd_scalar(0))"                  \
    }
#define SEQUENCES(name)                                                                            \
    { name, "x, i + 1, axis=1", "x, .sequence_length = nd_add(i, nd_scalar(1)), .axis = 1" }
#define UPDATE(name)                                                                               \
    { name, "x, x, x * 0, lr=0.1", "x, x, nd_zeros_like(x), 0.1" }

static const Example examples[] = {
    {"array", "[[1, 2], [3, 4]]", "ND_VALUES(1, 2, 3, 4), ND_SHAPE(2, 2)"},
    {"empty", "(2, 3)", "ND_SHAPE(2, 3)"},
    {"zeros", "(2, 3)", "ND_SHAPE(2, 3)"},
    {"ones", "(2, 3), dtype='int32'", "ND_SHAPE(2, 3), .dtype = ND_INT32"},
    {"full", "(2, 3), 7", "ND_SHAPE(2, 3), 7"},
    {"arange", "0, 10, step=2", "0, 10, .step = 2"},
    {"linspace", "0, 1, 5", "0, 1, 5"},
    {"eye", "2, M=3", "2, .columns = 3"},
    {"iota", "(2, 3), axis=1", "ND_SHAPE(2, 3), 1"},
    {"random.uniform", "-1, 1, shape=(2, 3)", "-1, 1, ND_SHAPE(2, 3)"},
    {"random.normal", "0, 1, shape=(2, 3)", "0, 1, ND_SHAPE(2, 3)"},
    {"random.randn", "2, 3", "ND_SHAPE(2, 3)"},
    {"random.randint", "0, 10, shape=5", "0, 10, ND_SHAPE(5)"},
    {"random.gamma", "2, 1, shape=3", "2, 1, ND_SHAPE(3)"},
    {"random.exponential", "2, shape=3", "2, ND_SHAPE(3)"},
    {"random.poisson", "4, shape=3", "4, ND_SHAPE(3)"},
    {"random.uniform_like", "x, low=-1, high=1", "x, -1, 1"},
    {"random.normal_like", "x, loc=0, scale=2", "x, 0, 2"},
    {"random.multinomial", "x, shape=4", "x, .shape = ND_SHAPE(4)"},
    {"index", "x, (i, -1)", "x, ND_TAKE(i), ND_AT(-1)"},
    {"index_update", "x, i, (i, -1)", "x, i, ND_TAKE(i), ND_AT(-1)"},
    {"reshape", "x, (3, -1)", "x, ND_SHAPE(3, -1)"},
    {"transpose", "x, axes=(1, 0)", "x, .axes = ND_AXES(1, 0)"},
    {"broadcast_to", "i, (3, 2)", "i, ND_SHAPE(3, 2)"},
    {"expand_dims", "x, axis=0", "x, 0"},
    {"squeeze", "x[:1], axis=0", "nd_index(x, ND_RANGE(0, 1)), .axis = 0"},
    {"reshape_like", "x, x.T", "x, nd_transpose(x)"},
    {"swapaxes", "x, 0, 1", "x, 0, 1"},
    {"moveaxis", "x, 0, -1", "x, ND_AXES(0), ND_AXES(-1)"},
    {"depth_to_space", "nd.ones((1, 4, 1, 1)), 2", "nd_ones(ND_SHAPE(1, 4, 1, 1)), 2"},
    {"space_to_depth", "nd.ones((1, 1, 2, 2)), 2", "nd_ones(ND_SHAPE(1, 1, 2, 2)), 2"},
    {"slice", "x, begin=(0, 1), end=(1, None)", "x, ND_INTEGERS(0, 1), ND_INTEGERS(1, ND_NONE)"},
    {"slice_axis", "x, axis=1, begin=0, end=2", "x, 1, 0, 2"},
    {"slice_like", "x, x.T, axes=1", "x, nd_transpose(x), .axes = ND_AXES(1)"},
    {"reverse", "x, axis=1", "x, ND_AXES(1)"},
    {"diag", "x, k=1", "x, .k = 1"},
    {"broadcast_axis", "x[:1], axis=0, size=2",
     "nd_index(x, ND_RANGE(0, 1)), ND_AXES(0), ND_INTEGERS(2)"},
    {"broadcast_like", "x[:1], x", "nd_index(x, ND_RANGE(0, 1)), x"},
    {"tile", "x, reps=(1, 2)", "x, ND_INTEGERS(1, 2)"},
    {"repeat", "x, repeats=2, axis=1", "x, 2, .axis = 1"},
    {"pad", "x, mode='edge', pad_width=(0, 0, 1, 1)",
     "x, ND_INTEGERS(0, 0, 1, 1), .mode = ND_PAD_EDGE"},
    {"concat", "x, x, dim=0", "ND_LIST(x, x), 0"},
    {"stack", "i, i, axis=1", "ND_LIST(i, i), 1"},
    {"split", "x, num_outputs=3", "x, 3, parts"},
    {"split_v2", "x, (1, 2), axis=1", "x, ND_INTEGERS(1, 2), parts, .axis = 1"},
    {"cast", "x, dtype='int32'", "x, ND_INT32"},
    {"copyto", "x, mx.cpu(0)", "x, nd_cpu(0)"},
    {"as_in_context", "x, mx.cpu(0)", "x, nd_cpu(0)"},
    {"assign", "x[0], out=x", "x, nd_index(x, ND_AT(0))"},
    {"add_n", "x, x, x", "ND_LIST(x, x, x)"},
    {"where", "x > 2, x, -x", "nd_greater(x, nd_scalar(2)), x, nd_negative(x)"},
    {"clip", "x, 2, 5", "x, 2, 5"},
    {"Activation", "x, act_type='tanh'", "x, ND_ACTIVATION_TANH"},
    {"LeakyReLU", "-x, slope=0.1", "nd_negative(x), .slope = 0.1"},
    {"sum", "x, axis=1, keepdims=True", "x, .axis = 1, .keepdims = true"},
    {"mean", "x, axis=(0, 1)", "x, .axes = ND_AXES(0, 1)"},
    ALONG_ROWS("prod"),
    ALONG_ROWS("max"),
    ALONG_ROWS("min"),
    ALONG_ROWS("argmax"),
    ALONG_ROWS("argmin"),
    ALONG_ROWS("logsumexp"),
    ALONG_ROWS("var"),
    ALONG_ROWS("std"),
    ALONG_ROWS("cumsum"),
    {"norm", "x, ord=1", "x, .ord = 1"},
    {"moments", "x, axes=1", "x, .axis = 1"},
    {"sort", "x, is_ascend=False", "x, .is_ascend = false"},
    {"topk", "x, k=2, ret_typ='value'", "x, 2, .ret_typ = ND_TOPK_VALUE"},
    {"histogram", "x, bins=3, range=(0, 6)", "x, .bins = 3, .range = ND_VALUES(0, 6)"},
    {"take", "x, i, axis=1", "x, i, .axis = 1"},
    {"pick", "x, i", "x, i"},
    {"take_along_axis", "x, x.argsort(), axis=1", "x, nd_argsort(x), 1"},
    {"one_hot", "i, depth=3", "i, 3"},
    {"gather_nd", "x, nd.stack(i, i)", "x, nd_stack(ND_LIST(i, i), 0)"},
    {"scatter_nd", "i + 5, nd.stack(i, i), shape=(2, 2)",
     "nd_add(i, nd_scalar(5)), nd_stack(ND_LIST(i, i), 0), ND_SHAPE(2, 2)"},
    {"ravel_multi_index", "nd.stack(i, i), shape=(2, 3)",
     "nd_stack(ND_LIST(i, i), 0), ND_SHAPE(2, 3)"},
    {"unravel_index", "x[0], shape=(2, 2)", "nd_index(x, ND_AT(0)), ND_SHAPE(2, 2)"},
    {"dot", "x, x, transpose_b=True", "x, x, .transpose_b = true"},
    {"fully_connected", "x, x, bias=i", "x, x, .bias = i"},
    {"matmul", "i, x", "i, x"},
    {"batch_dot", "x[None], x[None], transpose_b=True",
     "nd_expand_dims(x, 0), nd_expand_dims(x, 0), .transpose_b = true"},
    {"cross_entropy", "x, i", "x, i"},
    {"random.xavier", "(4, 3)", "ND_SHAPE(4, 3)"},
    {"random.he", "(8, 1, 3, 3), normal=True", "ND_SHAPE(8, 1, 3, 3), .normal = true"},
    {"convolution", "image, nd.ones((4, 2, 3, 3)), pad=1",
     "image, nd_ones(ND_SHAPE(4, 2, 3, 3)), .pad = ND_SHAPE(1)"},
    {"deconvolution", "image, nd.ones((2, 4, 2, 2)), stride=2",
     "image, nd_ones(ND_SHAPE(2, 4, 2, 2)), .stride = ND_SHAPE(2)"},
    {"im2col", "image, (2, 2)", "image, ND_SHAPE(2, 2)"},
    {"col2im", "x[None], output_size=4, kernel=2",
     "nd_expand_dims(x, 0), ND_SHAPE(4), ND_SHAPE(2)"},
    {"max_pool", "image, (2, 2)", "image, ND_SHAPE(2, 2)"},
    {"avg_pool", "image, 3, stride=1", "image, ND_SHAPE(3), .stride = ND_SHAPE(1)"},
    {"Pooling", "image, pool_type='avg', global_pool=True",
     "image, .pool_type = ND_POOL_AVG, .global_pool = true"},
    {"up_sampling", "image, scale=2", "image, 2"},
    {"batch_norm", "image, 1, 0, nd.zeros(2), nd.ones(2)",
     "image, nd_scalar(1), nd_scalar(0), nd_zeros(ND_SHAPE(2)), nd_ones(ND_SHAPE(2))"},
    {"BatchNorm", "image, i, i, i * 0, i * 0 + 1",
     "image, i, i, nd_zeros_like(i), nd_ones_like(i), .eps = 1e-3, .fix_gamma = true"},
    {"layer_norm", "x, nd.ones(3), nd.zeros(3)", "x, nd_ones(ND_SHAPE(3)), nd_zeros(ND_SHAPE(3))"},
    {"group_norm", "image, i, i, num_groups=1", "image, 1, i, i"},
    {"instance_norm", "image, i, i", "image, i, i"},
    {"InstanceNorm", "image, i, i", "image, i, i, .eps = 1e-3"},
    {"dropout", "x, p=0.2", "x, 0.2"},
    {"embedding", "i, x", "i, x"},
    {"attention", "x, x, x, causal=True", "x, x, x, .causal = true"},
    RECURRENT("lstm", 8),
    RECURRENT("gru", 6),
    RECURRENT("rnn_tanh", 2),
    RECURRENT("rnn_relu", 2),
    {"RNN", "x[None], nd.ones(6), nd.zeros((1, 2, 1)), mode='rnn_tanh', state_outputs=True",
     "nd_expand_dims(x, 0), nd_ones(ND_SHAPE(6)), ND_RNN_TANH, .state = nd_zeros(ND_SHAPE(1, 2, "
     "1))"},
    SEQUENCES("sequence_last"),
    SEQUENCES("sequence_mask"),
    SEQUENCES("sequence_reverse"),
    {"softmax_cross_entropy", "x, i", "x, i"},
    {"binary_cross_entropy", "-i, i, reduction='mean'",
     "nd_negative(i), i, .reduction = ND_REDUCTION_MEAN"},
    {"smooth_l1", "x, scalar=0.5", "x, 0.5"},
    {"sgd_update", "x, x, lr=0.1, out=x", "x, x, 0.1, .out = x"},
    UPDATE("sgd_mom_update"),
    UPDATE("nag_mom_update"),
    UPDATE("rmsprop_update"),
    {"adam_update", "x, x, x * 0, x * 0, lr=0.1", "x, x, nd_zeros_like(x), nd_zeros_like(x), 0.1"},
};

static const char *arguments_of(const NDOperatorInfo *info, NDLanguage language) {
    for (size_t item = 0; item < COUNT_OF(examples); item++) {
        if (strcmp(examples[item].name, info->name) == 0) {
            return language == ND_LANGUAGE_C ? examples[item].c : examples[item].python;
        }
    }
    return strchr(info->inputs, ' ') != NULL ? "x, x" : "x";
}

const char *nd_example_setup(NDLanguage language) {
    return language == ND_LANGUAGE_C
               ? "NDArray *x = nd_array(ND_VALUES(1, 2, 3, 4, 5, 6), ND_SHAPE(2, 3));\n"
                 "NDArray *i = nd_array(ND_VALUES(1, 0), ND_SHAPE(2));\n"
                 "NDArray *image = nd_ones(ND_SHAPE(1, 2, 4, 4));\n"
                 "NDArray *parts[3];\n"
               : "x = nd.array([[1, 2, 3], [4, 5, 6]])\n"
                 "i = nd.array([1, 0])\n"
                 "image = nd.ones((1, 2, 4, 4))\n";
}

int nd_operator_example(const NDOperatorInfo *info, NDLanguage language, char *text,
                        size_t capacity) {
    if (info == NULL) {
        return -1;
    }
    bool is_c = language == ND_LANGUAGE_C;
    return snprintf(text, text != NULL ? capacity : 0, "%s%s(%s)", is_c ? "" : "nd.",
                    is_c ? info->function : info->name, arguments_of(info, language));
}
