/* Running products, as a linear recurrence. That is its own gradient, and divides by nothing, so it
 * is right at zeros. */
#include "ops/math/reduce.h"
#include "ops/math/routine.h"

enum {
    /* One work-item takes a whole sequence, which must not meet a driver's watchdog. */
    LONGEST_LAUNCH = 1 << 20
};

/* y[i] = a[i] * y[i - 1] + b[i], along the middle of three axes. */
static Array *recurrence(Array *a, Array *b);

static Array *shifted_along(Array *rows) {
    int64_t length = layout_of(rows).shape.dims[1];
    return op_concat(
        INPUTS(op_full_like(view_slice(rows, 1, 0, 1), 0), view_slice(rows, 1, 0, length - 1)), 1);
}

static bool recurrence_write(const Call *call, Array *target) {
    UNRECORDED;
    NDShape shape = *array_shape(target);
    for (int64_t first = 0; first < shape.dims[1] && call_status() == ND_OK;
         first += LONGEST_LAUNCH) {
        TEMPORARIES;
        int64_t length = min_int64(shape.dims[1] - first, LONGEST_LAUNCH);
        Array *a = view_slice(call->inputs[0], 1, first, length);
        Array *b = view_slice(call->inputs[1], 1, first, length);
        if (first > 0) {
            Array *carried =
                op_multiply(view_slice(a, 1, 0, 1), view_slice(target, 1, first - 1, 1));
            b = op_concat(
                INPUTS(op_add(view_slice(b, 1, 0, 1), carried), view_slice(b, 1, 1, length - 1)),
                1);
        }
        Array *y = length == shape.dims[1] ? target : blank_like(a, shape_of(a));
        RoutineKernel routine = {ROUTINE_RECUR, .parts = shape.dims[2],
                                 .work = length * shape.dims[2],
                                 .sizes = {(int32_t)length, (int32_t)shape.dims[2]}};
        if (run_routine(&routine, INPUTS(a, b), INPUTS(y)) && y != target) {
            op_assign(view_slice(target, 1, first, length), y);
        }
    }
    return call_status() == ND_OK;
}

static void recurrence_backward(const Backward *step) {
    Array *next_factors = shifted_along(view_reversed(step->inputs[0], 1));
    Array *of_b = view_reversed(recurrence(next_factors, view_reversed(step->gradients[0], 1)), 1);
    SHARE(step, 0, chain(of_b, shifted_along(step->results[0])));
    SHARE(step, 1, of_b);
}

PRIVATE_OPERATOR(recurrence, "cumprod", "a b",
                 PRIMITIVE(.write = recurrence_write, .backward = recurrence_backward,
                           .saves = {SAVES_FIRST | SAVES_OUTPUT, SAVES_FIRST}));

static Array *recurrence(Array *a, Array *b) {
    return op_apply(&recurrence_operator, INPUTS(a, b), NULL);
}

/* Integers multiply alike in any order, so each pass doubles the number of factors. */
static Array *by_doubling(Array *rows) {
    int64_t length = layout_of(rows).shape.dims[1];
    Array *products = op_identity(rows);
    for (int64_t reach = 1; reach < length && call_status() == ND_OK; reach *= 2) {
        TEMPORARIES;
        Array *later = view_slice(products, 1, reach, length - reach);
        op_assign(later, op_multiply(later, view_slice(products, 1, 0, length - reach)));
    }
    return products;
}

static Array *cumprod_compose(const Composition *self) {
    const NDCumsumOptions *options = self->parameters;
    NDDType dtype = total_dtype(self->call, options->dtype, ND_INT64);
    Along along;
    if (!along_axis(self, options->axis, &along)) {
        return NULL;
    }
    Array *rows = reshape_around(as_dtype(along.data, dtype), along.axis);
    if (size_of(rows) > 0 && dtype_is_float(dtype)) {
        rows = as_dtype(rows, dtype_widened(dtype));
        NDShape shape = layout_of(rows).shape;
        Array *start = choose(counting_along(&shape, 1, self->ctx), op_scalar(0), rows);
        rows = routine_check_shape(&ND_SHAPE(shape.dims[2])) ? recurrence(rows, start) : NULL;
    } else if (size_of(rows) > 0) {
        rows = by_doubling(rows);
    }
    return reshape_exactly(as_dtype(rows, dtype), &along.shape);
}

OPTIONS_SCHEMA(cumprod_schema, NDCumsumOptions,
               KEYWORD(NDCumsumOptions, axis,
                       "The axis to multiply along; by default the flattened array."),
               KEYWORD(NDCumsumOptions, dtype, "The result's dtype. Integers multiply to int64.",
                       DTYPE));
COMPOSITE(cumprod, "", "a", "Running products.", .schema = &cumprod_schema, .traits = AUTOCAST_WIDE,
          ALONG_ROWS);
PUBLIC_UNARY(cumprod, NDCumsumOptions)
