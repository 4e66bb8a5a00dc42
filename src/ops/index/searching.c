/* Finding places in sorted arrays, distinct values, and elements that are not 0. */
#include "ops/index/index.h"

static Array *as_row(Array *array) {
    return reshape_exactly(array, &ND_SHAPE(1, size_of(array), 1));
}

/* As in a sort, NaN is greater than any number and equal to itself. */
static Array *sorts_before(Array *a, Array *b) {
    return op_logical_or(op_lesser(a, b), op_greater(op_isnan(b), op_isnan(a)));
}

static Array *sorts_no_later(Array *a, Array *b) {
    return op_logical_or(op_lesser_equal(a, b), op_isnan(b));
}

static Array *searchsorted_compose(const Composition *self) {
    NDShape values = shape_of(self->inputs[1]);
    int last = self->shape.ndim - 1;
    bool fits = last == 0 || (last > 0 && values.ndim == last + 1);
    for (int axis = 0; axis < last; axis++) {
        fits = fits && values.dims[axis] == self->shape.dims[axis];
    }
    if (!fits) {
        return REFUSE(ND_ERROR_SHAPE,
                      "needs one sorted vector, or a sorted row for each row of values, but the "
                      "shapes are %s and %s",
                      SHAPE_TEXT(&self->shape), SHAPE_TEXT(&values));
    }
    bool is_right = ((const NDSearchsortedOptions *)self->parameters)->side == ND_SIDE_RIGHT;
    Array *wanted = last == 0 ? as_row(self->inputs[1]) : reshape_around(self->inputs[1], last);
    Array *counts = count_leading(op_detach(reshape_around(self->data, last)), op_detach(wanted),
                                  is_right ? sorts_no_later : sorts_before);
    return reshape_exactly(counts, &values);
}

OPTIONS_SCHEMA(searchsorted_schema, NDSearchsortedOptions,
               KEYWORD(NDSearchsortedOptions, side,
                       "Whether a value goes before its equals, or after.", CHOICES("left right")));
COMPOSITE(searchsorted, "", "a v", "Where each value would go in an ascending vector, as int64.",
          .schema = &searchsorted_schema, EXAMPLE("nd.arange(4), x", "nd_arange(0, 4), x"));
PUBLIC_BINARY(searchsorted, NDSearchsortedOptions)

static Array *nonzero_compose(const Composition *self) {
    Array *positions = view_with_new_axis(nonzero_positions(op_detach(self->data)), 0);
    int ndim = self->shape.ndim > 0 ? self->shape.ndim : 1;
    Array *coordinates[ND_MAX_AXES];
    for (int axis = ndim - 1; axis > 0; axis--) {
        Array *extent = op_scalar((double)self->shape.dims[axis]);
        coordinates[axis] = op_modulo(positions, extent);
        positions = op_divide(positions, extent);
    }
    coordinates[0] = positions;
    return op_concat((Inputs){coordinates, ndim}, 0);
}

COMPOSITE(nonzero, "", "a",
          "The coordinates of the elements that are not 0, as int64, with a row for each axis.");
PUBLIC_UNARY(nonzero, NDOptions)

static Array *unique_compose(const Composition *self) {
    const NDUniqueOptions *options = self->parameters;
    int64_t size = shape_size(&self->shape);
    Array *row = as_row(self->data);
    Array *order = sorting_order(row, false);
    Array *sorted = gather(op_detach(row), order);
    Array *turns = as_row(op_arange(size, ND_INT64, self->ctx));
    Array *former = gather(sorted, op_maximum(plus(turns, -1), op_scalar(0)));
    Array *is_first =
        op_logical_or(op_cast(sorts_before(former, sorted), ND_INT64), op_logical_not(turns));
    Array *starts = as_row(nonzero_positions(is_first));
    Array *firsts = gather(order, starts);
    NDShape distinct = ND_SHAPE(size_of(starts));
    if (options->return_index) {
        add_result(self, reshape_exactly(firsts, &distinct));
    }
    if (options->return_inverse) {
        Array *groups = scatter(order, order, plus(running_sums(is_first), -1), false, NULL);
        add_result(self, reshape_exactly(groups, &self->shape));
    }
    if (options->return_counts && starts != NULL) {
        Array *edges =
            op_concat(INPUTS(starts, op_full(ND_SHAPE(1, 1, 1), size, ND_INT64, self->ctx)), 1);
        add_result(self,
                   reshape_exactly(op_subtract(view_slice(edges, 1, 1, distinct.dims[0]), starts),
                                   &distinct));
    }
    return reshape_exactly(gather(row, firsts), &distinct);
}

OPTIONS_SCHEMA(unique_schema, NDUniqueOptions,
               KEYWORD(NDUniqueOptions, return_index, "Also give where each first occurs."),
               KEYWORD(NDUniqueOptions, return_inverse, "Also give which of them each element is."),
               KEYWORD(NDUniqueOptions, return_counts, "Also give how often each occurs."));
COMPOSITE(unique, "", "ar", "The distinct values, ascending. All NaNs count as one.",
          .schema = &unique_schema, .traits = SEVERAL_RESULTS,
          EXAMPLE("x, return_counts=True", "x, .return_counts = true"));

NDUnique(nd_unique)(NDArray *ar, const NDUniqueOptions *options) {
    PUBLIC_CALL(options);
    NDUniqueOptions chosen = {ND_DEFAULTS(NDUniqueOptions)};
    NDArray *results[4] = {NULL};
    if (call_read_options(&chosen, sizeof chosen, options)) {
        operator_call_several(&unique_operator, ND_LIST(ar), options, NULL, results, 4);
    }
    NDUnique unique = {results[0]};
    NDArray **next = results + 1;
    unique.indices = chosen.return_index ? *next++ : NULL;
    unique.inverse = chosen.return_inverse ? *next++ : NULL;
    unique.counts = chosen.return_counts ? *next : NULL;
    return unique;
}
