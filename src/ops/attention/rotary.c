/* The rotary embedding of positions: a kernel whose gradient is itself, turning the other way, and
 * the formula that it equals. */
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ops/attention/attention.h"

/* Dense along the last axis, and with the target's other axes. */
static Array *read_rows(Array *array, const Array *target) {
    NDShape shape = *array_shape(target);
    shape.dims[shape.ndim - 1] = extent_from_end(array, 1);
    const Layout *layout = &array_source(array)->layout;
    OWNED Array *rows = layout->strides[layout->shape.ndim - 1] == 1
                            ? array_retain(array)
                            : array_copy(array, ND_FLOAT32);
    return rows != NULL ? array_read_broadcast(rows, &shape) : NULL;
}

static bool rotate_write(const Call *call, Array *target) {
    OWNED_LIST ArrayList operands = {0};
    bool is_ready = true;
    for (int item = 0; item < call->input_count && is_ready; item++) {
        is_ready = array_list_add(&operands, read_rows(call->inputs[item], target));
    }
    Kernel kernel = {KERNEL_ROTATE, .rotate = *(const RotateKernel *)call->parameters};
    return is_ready && launch_kernel(&kernel, operands.items, call->input_count, target);
}

static void rotate_backward(const Backward *step) {
    RotateKernel back = *(const RotateKernel *)step->parameters;
    back.turns_back = !back.turns_back;
    step->shares[0] =
        op_apply(step->op, INPUTS(step->gradients[0], step->inputs[1], step->inputs[2]), &back);
}

PRIVATE_OPERATOR(rotate, "rotary_embedding", "data cosines sines",
                 .schema = PRIVATE_SCHEMA(RotateKernel),
                 PRIMITIVE(.write = rotate_write, .backward = rotate_backward,
                           .saves = {1U << 1 | 1U << 2}));

/* The first or the second feature of each pair. */
static Array *side_of_pairs(Array *data, int64_t pairs, bool interleaved, int side) {
    Layout layout = data->layout;
    int last = layout.shape.ndim - 1;
    layout.offset += side * (interleaved ? 1 : pairs) * layout.strides[last];
    layout.strides[last] *= interleaved ? 2 : 1;
    layout.shape.dims[last] = pairs;
    return view_through(data, &layout);
}

static Array *rotary_formula(const Composition *self, int64_t pairs, bool interleaved) {
    Array *cosines = self->inputs[1];
    Array *sines = self->inputs[2];
    Array *a = side_of_pairs(self->data, pairs, interleaved, 0);
    Array *b = side_of_pairs(self->data, pairs, interleaved, 1);
    Inputs sides = INPUTS(op_subtract(op_multiply(a, cosines), op_multiply(b, sines)),
                          op_add(op_multiply(b, cosines), op_multiply(a, sines)));
    int last = self->shape.ndim - 1;
    NDShape shape = self->shape;
    shape.dims[last] = 2 * pairs;
    Array *turned =
        interleaved ? reshape_exactly(op_stack(sides, last + 1), &shape) : op_concat(sides, last);
    int64_t rest = self->shape.dims[last] - 2 * pairs;
    return rest > 0 ? op_concat(INPUTS(turned, view_slice(self->data, last, 2 * pairs, rest)), last)
                    : turned;
}

static bool check_tables(const Composition *self) {
    const NDShape *table = array_shape(self->inputs[1]);
    const NDShape *sines = array_shape(self->inputs[2]);
    bool fits = self->shape.ndim > 0 && table->ndim > 0 && shape_equal(table, sines);
    if (fits) {
        NDShape whole = self->shape;
        whole.dims[whole.ndim - 1] = extent_from_end(self->inputs[1], 1);
        fits = whole.dims[whole.ndim - 1] <= extent_from_end(self->data, 1) / 2 &&
               shape_broadcasts_to(table, &whole);
    }
    return fits || FAIL(ND_ERROR_SHAPE,
                        "cosines of shape %s and sines of shape %s do not fit data of shape %s: "
                        "each needs one number for a pair of features, as in (time, features / 2)",
                        SHAPE_TEXT(table), SHAPE_TEXT(sines), SHAPE_TEXT(&self->shape));
}

static Array *rotary_embedding_compose(const Composition *self) {
    if (!check_tables(self)) {
        return NULL;
    }
    bool interleaved = ((const NDRotaryOptions *)self->parameters)->interleaved;
    int64_t pairs = extent_from_end(self->inputs[1], 1);
    bool learns_angles =
        tape_node_of(self->inputs[1]) != NULL || tape_node_of(self->inputs[2]) != NULL;
    if (self->dtype != ND_FLOAT32 || learns_angles || pairs == 0 || caller->tracer != NULL) {
        return rotary_formula(self, pairs, interleaved);
    }
    return op_apply_into(self->out, &rotate_operator, (Inputs){self->inputs, 3},
                         &(RotateKernel){interleaved});
}

OPTIONS_SCHEMA(rotary_schema, NDRotaryOptions,
               KEYWORD(NDRotaryOptions, interleaved,
                       "Pair neighbouring features, and not those of the two halves."));
COMPOSITE(
    rotary_embedding, "", "data cosines sines",
    "Turns each pair (a, b) of features along the last axis to (a cos - b sin, b cos + a sin).",
    .schema = &rotary_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS | MIXES_INPUTS,
    EXAMPLE("x, nd.zeros(1), nd.ones(1)", "x, nd_zeros(ND_SHAPE(1)), nd_ones(ND_SHAPE(1))"));
PUBLIC_TERNARY(rotary_embedding, NDRotaryOptions)
