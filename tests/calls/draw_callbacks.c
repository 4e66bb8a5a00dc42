/* The caller's functions. Under the fuzzer, some make further calls of their own. */
#include "calls/draws.h"

#include <string.h>

enum {
    /* A world lasts as long as the process. */
    MOST_WORLDS = 200
};

static void call_further(void) {
    Stage *stage = current_stage;
    if (stage->bytes != NULL && stage->depth < 2) {
        stage->depth++;
        stage_call_any(stage);
        stage->depth--;
    }
}

static void release_with_a_call(void *user_data) {
    (void)user_data;
    nd_free(nd_ones(ND_SHAPE(2)));
}

Release draw_release(Stage *stage) {
    return SPOILED(stage, Release, release_with_a_call, NULL);
}

static NDArray *square_of_a_leaf(NDArray *const *inputs, void *user_data) {
    (void)inputs;
    (void)user_data;
    call_further();
    return nd_square(current_stage->handles[KIND_ARRAY][PROP_MATRIX_LEAF]);
}

static NDArray *square_of_the_first(NDArray *const *inputs, void *user_data) {
    if (current_stage->has_empty_list) {
        return square_of_a_leaf(inputs, user_data);
    }
    call_further();
    return nd_square(inputs[0]);
}

static NDArray *give_nothing(NDArray *const *inputs, void *user_data) {
    (void)inputs;
    (void)user_data;
    return NULL;
}

static NDArray *give_a_dict(NDArray *const *inputs, void *user_data) {
    (void)inputs;
    (void)user_data;
    return (NDArray *)nd_dict();
}

static NDArray *sum_of_squares(NDArray *const *inputs, void *user_data) {
    return nd_sum(square_of_a_leaf(inputs, user_data));
}

NDFunction draw_function(Stage *stage) {
    prop(stage, KIND_ARRAY, PROP_MATRIX_LEAF);
    if (is_argument(stage, "loss")) {
        return SPOILED(stage, NDFunction, sum_of_squares, NULL, square_of_a_leaf, give_nothing,
                       give_a_dict);
    }
    return SPOILED(stage, NDFunction, square_of_the_first, NULL, square_of_a_leaf, give_nothing,
                   give_a_dict);
}

static void forward(NDCustomCall *call) {
    call_further();
    for (int output = 0; output < call->output_count; output++) {
        call->outputs[output] = call->input_count > 0 ? nd_square(call->inputs[0]) : nd_scalar(1);
    }
}

static void backward(NDCustomCall *call) {
    call_further();
    if (call->input_count > 0) {
        call->input_grads[0] = nd_multiply(call->output_grads[0], call->inputs[0]);
    }
}

static void do_nothing(NDCustomCall *call) {
    (void)call;
}

static void give_dicts(NDCustomCall *call) {
    if (call->input_grads == NULL) {
        call->outputs[0] = (NDArray *)nd_dict();
    } else if (call->input_count > 0) {
        call->input_grads[0] = (NDArray *)nd_dict();
    }
}

NDCustomCallback draw_custom_callback(Stage *stage) {
    NDCustomCallback half = is_argument(stage, "forward") ? forward : backward;
    return SPOILED(stage, NDCustomCallback, half, NULL, do_nothing, give_dicts);
}

static NDStatus leave_zeros(const NDRow *row, void *user_data) {
    (void)row;
    (void)user_data;
    return ND_OK;
}

static NDStatus fail_oddly(const NDRow *row, void *user_data) {
    (void)user_data;
    memset(row->problem, '%', ND_MAX_PROBLEM);
    return (NDStatus)(row->index - 1);
}

NDRowReader draw_row_reader(Stage *stage) {
    return SPOILED(stage, NDRowReader, leave_zeros, NULL, fail_oddly);
}

static void note_ready(const NDError *error, void *user_data) {
    (void)error;
    (void)user_data;
}

NDReadyCallback draw_ready_callback(Stage *stage) {
    return SPOILED(stage, NDReadyCallback, note_ready, NULL);
}

static const char *open_alone(void *state, int *rank, int *world_size, bool *needs_caller) {
    static int worlds;
    *rank = *(int *)state;
    *world_size = 1;
    *needs_caller = worlds % 2 == 0;
    return ++worlds > MOST_WORLDS ? "there are enough worlds" : NULL;
}

static const char *gather_alone(void *state, void *memory, size_t bytes) {
    (void)state;
    return memory != NULL || bytes == 0 ? NULL : "there is no memory";
}

static const char *broadcast_alone(void *state, void *memory, size_t bytes, int root) {
    return root == 0 ? gather_alone(state, memory, bytes) : "there is no such root";
}

static const char *reduce_alone(void *state, void *memory, size_t count, NDDType dtype,
                                NDCombine combine) {
    (void)combine;
    return gather_alone(state, memory, count * nd_dtype_size(dtype));
}

const NDTransport *draw_transport(Stage *stage) {
    static int ranks[] = {0, -1};
    NDTransport *transport = lend_items(stage, 1, sizeof *transport);
    *transport = (NDTransport){SPOILED(stage, size_t, sizeof *transport, 0, SIZE_MAX),
                               .open = open_alone, gather_alone, broadcast_alone, reduce_alone};
    transport->state = SPOILED(stage, int *, &ranks[0], &ranks[1]);
    return SPOILED(stage, const NDTransport *, transport, NULL);
}
