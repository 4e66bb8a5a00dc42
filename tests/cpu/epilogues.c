/* A bias, a shortcut and an activation, as one loop and as the end of a replayed convolution. */
#include "cpu/helpers.h"

#include "base/memory.h"

typedef struct Layer {
    int64_t batch, channels, side, filters, size, groups;
} Layer;

typedef enum Activation {
    NONE,
    RECTIFIED,
    CLIPPED,
    ACTIVATIONS
} Activation;

typedef struct Block {
    const Layer *layer;
    Activation activation;
    bool has_shortcut;
} Block;

static const Layer layers[] = {
    {1, 70, 7, 40, 1, 1},   {9, 5, 23, 9, 1, 1}, {1, 64, 30, 130, 1, 1}, /* pointwise */
    {2, 19, 40, 19, 3, 19},                                              /* depthwise */
    {2, 16, 12, 24, 3, 1},                                               /* Winograd's */
    {3, 3, 20, 10, 5, 1},                                                /* unfolded */
};

static NDArray *end_block(const Block *block, NDArray *biased, NDArray *shortcut) {
    NDArray *sum = block->has_shortcut ? nd_add(biased, shortcut) : biased;
    if (block->activation == CLIPPED) {
        return nd_clip(sum, -1, 6);
    }
    return block->activation == RECTIFIED ? nd_relu(sum) : sum;
}

static NDArray *run_block(NDArray *const *inputs, void *argument) {
    const Block *block = argument;
    NDArray *biased =
        nd_convolution(inputs[0], inputs[1], .bias = inputs[2],
                       .pad = ND_SHAPE(block->layer->size / 2), .num_group = block->layer->groups);
    return end_block(block, biased, inputs[3]);
}

/* With small integers it is exact, and in float64 it takes none of the ways under test. */
static NDArray *expected_of(const Block *block, NDArray *const *inputs) {
    NDArray *wide[4];
    for (int item = 0; item < 4; item++) {
        wide[item] = nd_cast(inputs[item], ND_FLOAT64);
    }
    return run_block(wide, (void *)block);
}

static void make_inputs(const Layer *layer, NDArray **inputs) {
    const NDShape shapes[] = {
        ND_SHAPE(layer->batch, layer->channels, layer->side, layer->side),
        ND_SHAPE(layer->filters, layer->channels / layer->groups, layer->size, layer->size),
        ND_SHAPE(layer->filters), ND_SHAPE(layer->batch, layer->filters, layer->side, layer->side)};
    for (int item = 0; item < 4; item++) {
        inputs[item] = small_integers(shapes[item], ND_FLOAT32);
    }
}

static NDList list_of(NDArray **inputs) {
    return (NDList){4, inputs};
}

static int64_t check_call(NDGraph *graph, const Block *block, NDArray **inputs, int number) {
    ND_SCOPE;
    double *expected = read_doubles(expected_of(block, inputs));
    int64_t before = nd_counter(nd_cpu(0), ND_COUNTER_KERNELS);
    NDArray *result = nd_call(graph, list_of(inputs));
    nd_wait(result);
    int64_t kernels = nd_counter(nd_cpu(0), ND_COUNTER_KERNELS) - before;
    check_exactly(result, expected, "block", number);
    return kernels;
}

static void check_block(const Block *block, int number) {
    ND_SCOPE;
    NDArray *inputs[4];
    make_inputs(block->layer, inputs);
    NDGraph *graph = nd_jit(run_block, .user_data = (void *)block);
    for (int call = 0; call < 4; call++) {
        check_call(graph, block, inputs, number);
    }
    ck_assert_int_eq(check_call(graph, block, inputs, number), 1);
    for (int item = 0; item < 2; item++) {
        NDArray *spoilt = nd_reshape(inputs[(number + item) % 4], ND_SHAPE(-1));
        nd_assign(nd_index(spoilt, ND_AT(2L * item)), nd_scalar(item == 0 ? INFINITY : NAN));
        check_call(graph, block, inputs, number);
    }
}

REPEATED_TEST(a_replayed_convolution_ends_with_its_bias_and_activation, ON_HOST, WIDTHS) {
    choose_width();
    int number = 0;
    for (size_t layer = 0; layer < COUNT_OF(layers); layer++) {
        for (int form = 0; form < 2 * ACTIVATIONS; form++) {
            check_block(&(Block){&layers[layer], (Activation)(form / 2), form % 2 == 1}, number++);
        }
    }
}

static NDArray *use_features_twice(NDArray *const *inputs, void *unused) {
    (void)unused;
    NDArray *features = nd_convolution(inputs[0], inputs[1]);
    NDArray *biased = nd_relu(nd_add(features, nd_reshape(inputs[2], ND_SHAPE(-1, 1, 1))));
    return nd_concat(ND_LIST(nd_sort(biased), features), 1);
}

TEST(features_that_are_needed_later_keep_their_values, ON_HOST) {
    NDArray *inputs[4];
    make_inputs(&layers[0], inputs);
    NDGraph *graph = nd_jit(use_features_twice);
    for (int call = 0; call < 6; call++) {
        double *expected = read_doubles(use_features_twice(inputs, NULL));
        check_exactly(nd_call(graph, list_of(inputs)), expected, "call", call);
    }
}
