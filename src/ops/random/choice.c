/* Random choices among an array's own elements. */
#include "ops/index/index.h"
#include "ops/random/random.h"
#include <math.h>

/* As jax.random.permutation does it: sorts by 32-bit draws, often enough that ties do not matter.
 */
static Array *shuffle_compose(const Composition *self) {
    if (self->shape.ndim == 0) {
        return REFUSE(ND_ERROR_SHAPE, "the array has no axes, so no rows");
    }
    NDShape row = ND_SHAPE(1, self->shape.dims[0], 1);
    Key key = random_key_or_next(((const NDShuffleOptions *)self->parameters)->key);
    int rounds = (int)ceil(3 * log(fmax((double)row.dims[1], 1)) / log(UINT32_MAX));
    Array *order = reshape_exactly(counting_along(&row, 1, self->ctx), &row);
    for (int round = 0; round < rounds; round++) {
        order =
            gather(order, sorting_order(random_bits_array(key_fold_in(key, 1), 32, &row, self->ctx),
                                        false));
        key = key_fold_in(key, 0);
    }
    return reshape_exactly(gather(reshape_around(self->data, 0), order), &self->shape);
}

OPTIONS_SCHEMA(shuffle_schema, NDShuffleOptions, KEY_KEYWORD(NDShuffleOptions));

NAMED_OPERATOR(random_shuffle, "random.shuffle", "shuffle", "data", "The rows in a random order.",
               .schema = &shuffle_schema, .compose = shuffle_compose);
PUBLIC_UNARY(random_shuffle, NDShuffleOptions)

typedef struct Multinomial {
    NDMultinomialOptions options;
    bool gives_log_prob;
} Multinomial;

enum {
    CELLS = 1 << 23
};

/* floor(total * cell / CELLS), with no product that could overflow. */
static Array *start_of_cell(Array *total, Array *cell) {
    Array *whole = op_multiply(op_divide(total, op_scalar(CELLS)), cell);
    Array *rest = op_multiply(op_modulo(total, op_scalar(CELLS)), cell);
    return op_add(whole, op_divide(rest, op_scalar(CELLS)));
}

/* Whole numbers below the total. The key's uniform sample picks one of 2^23 cells, which is too
 * coarse for a long row, so a second draw picks a place within the cell. */
static Array *throw_darts(Array *total, const NDShape *draws, NDDType dtype, Key key) {
    NDContext ctx = context_of(total);
    Array *units = random_uniform_array(key, 0, 1, draws, dtype, ctx);
    Array *cell = op_cast(times(units, CELLS), ND_INT64);
    Array *start = start_of_cell(total, cell);
    Array *width = op_subtract(start_of_cell(total, plus(cell, 1)), start);
    return op_add(
        start, op_modulo(random_bits_array(key_fold_in(key, UINT64_MAX), 62, draws, ctx), width));
}

/* The weights become whole numbers, whose running sums are exact. With floats, a device that sums
 * in a tree would leave a sliver of probability on weights of 0, such as those of masked words. */
static Array *draw_positions(Array *rows, const NDShape *draws, Key key) {
    ND_PAUSE;
    int64_t count = shape_of(rows).dims[1];
    Array *greatest = op_max(rows, .axis = 1, .keepdims = true);
    Array *shares = op_cast(times(op_divide(rows, greatest), 0x1p48 / (double)count), ND_INT64);
    Array *bounds = running_sums(shares);
    Array *total = view_slice(bounds, 1, count - 1, 1);
    Array *darts = throw_darts(total, draws, dtype_of(rows), key);
    Array *positions = count_at_most(bounds, darts);
    Array *is_sound = op_greater_equal(op_min(rows, .axis = 1, .keepdims = true), op_scalar(0));
    is_sound = op_logical_and(is_sound, op_logical_and(greatest, op_isfinite(greatest)));
    return resolve_or_complain(choose(is_sound, positions, op_scalar(-1)), count,
                               "the weights must be finite, not negative, and not all 0; "
                               "scores need nd_softmax first");
}

static Array *multinomial_compose(const Composition *self) {
    const Multinomial *multinomial = self->parameters;
    const NDShape *each = &multinomial->options.shape;
    int last = self->shape.ndim - 1;
    if (last < 0 || self->shape.dims[last] == 0) {
        return REFUSE(ND_ERROR_SHAPE, "shape %s has no weights along its last axis",
                      SHAPE_TEXT(&self->shape));
    }
    NDDType dtype = chosen_dtype(self, multinomial->options.dtype, ND_INT32);
    NDShape result;
    if (!shape_check(each) || !shape_splice(&self->shape, last, last + 1, each, &result) ||
        !check_positions_fit(dtype, self->shape.dims[last])) {
        return NULL;
    }
    result = result.ndim > 0 ? result : ND_SHAPE(1);
    NDShape draws = ND_SHAPE(shape_product(&self->shape, 0, last), shape_size(each), 1);
    Array *rows = reshape_around(self->data, last);
    Array *wide_rows = as_dtype(op_detach(rows), dtype_widened(self->dtype));
    Array *positions =
        call_status() == ND_OK
            ? draw_positions(wide_rows, &draws, random_key_or_next(multinomial->options.key))
            : NULL;
    Array *samples = reshape_exactly(op_cast(positions, dtype), &result);
    if (multinomial->gives_log_prob) {
        add_result(self, reshape_exactly(op_log(gather(rows, positions)), &result));
    }
    return samples;
}

PARAMETERS_SCHEMA(multinomial_schema, NDMultinomialOptions, Multinomial,
                  KEYWORD(NDMultinomialOptions, shape,
                          "The shape of the draws from each distribution.", IMPLIES("()")),
                  KEYWORD(Multinomial, gives_log_prob,
                          "Also return the logarithm of each draw's weight.", NAMED("get_prob")),
                  KEYWORD(NDMultinomialOptions, dtype, "The dtype of the positions.", DTYPE,
                          IMPLIES("'int32'")),
                  KEY_KEYWORD(NDMultinomialOptions));

NAMED_OPERATOR(random_multinomial, "random.multinomial", "sample_multinomial", "data",
               "Positions drawn with the weights along the last axis.",
               .schema = &multinomial_schema, .accepts = ACCEPTS_FLOATS, .traits = SEVERAL_RESULTS,
               .compose = multinomial_compose, EXAMPLE("x, shape=4", "x, .shape = ND_SHAPE(4)"));

NDArray *(nd_random_multinomial)(NDArray *data, const NDMultinomialOptions *options) {
    PUBLIC_CALL(options);
    NDMultinomialOptions chosen = {ND_DEFAULTS(NDMultinomialOptions)};
    NDArray *results[2] = {NULL};
    if (call_read_options(&chosen, sizeof chosen, options)) {
        Multinomial multinomial = {.gives_log_prob = chosen.log_prob != NULL};
        operator_call_several(&random_multinomial_operator, ND_LIST(data), options, &multinomial,
                              results, 2);
    }
    if (chosen.log_prob != NULL) {
        *chosen.log_prob = results[1];
    }
    return results[0];
}
