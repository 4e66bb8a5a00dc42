/* References for the operators that search, rank or move elements along the last axis. */
#include "conformance/conformance.h"

static int64_t width_of(const Tensor *tensor) {
    return tensor->shape.ndim > 0 ? tensor->shape.dims[tensor->shape.ndim - 1] : 1;
}

/* How many of a run of values are less than one, or no greater. */
static int64_t count_below(const double *values, int64_t count, double value, bool with_equals) {
    int64_t below = 0;
    for (int64_t item = 0; item < count; item++) {
        below += values[item] < value || (with_equals && values[item] == value);
    }
    return below;
}

static void searchsorted(const Problem *problem, Tensor *result) {
    const Tensor *sorted = &problem->inputs[0];
    const Tensor *values = &problem->inputs[1];
    result->shape = values->shape;
    result->dtype = ND_INT64;
    EACH_ELEMENT(item, result) {
        int64_t row = sorted->shape.ndim > 1 ? item / width_of(values) : 0;
        result->values[item] =
            (double)count_below(sorted->values + row * width_of(sorted), width_of(sorted),
                                values->values[item], says(problem, "side", "right"));
    }
}

static void nonzero(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    result->dtype = ND_INT64;
    result->shape = ND_SHAPE(data->shape.ndim > 0 ? data->shape.ndim : 1, 0);
    int64_t filled = 0;
    for (int axis = 0; axis < result->shape.dims[0]; axis++) {
        EACH_ELEMENT(item, data) {
            result->values[filled] =
                data->shape.ndim > 0 ? (double)coordinates_of(&data->shape, item).dims[axis] : 0;
            filled += data->values[item] != 0;
        }
    }
    result->shape.dims[1] = filled / result->shape.dims[0];
}

/* Every option is given, or none. */
static void unique(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    int64_t size = shape_size(&data->shape);
    static double distinct[MOST_ELEMENTS];
    static int64_t firsts[MOST_ELEMENTS];
    int64_t count = 0;
    EACH_ELEMENT(item, data) {
        distinct[count] = data->values[item];
        firsts[count] = item;
        count += count_below(distinct, count, distinct[count], true) ==
                 count_below(distinct, count, distinct[count], false);
    }
    result->shape = problem->result == 2 ? data->shape : ND_SHAPE(count);
    result->dtype = problem->result > 0 ? ND_INT64 : data->dtype;
    EACH_ELEMENT(item, result) {
        double value = problem->result == 2 ? data->values[item] : distinct[item];
        int64_t rank = count_below(distinct, count, value, false);
        int64_t equals = count_below(data->values, size, value, true) -
                         count_below(data->values, size, value, false);
        const double parts[] = {value, (double)firsts[item], (double)rank, (double)equals};
        result->values[problem->result == 2 ? item : rank] =
            parts[problem->result > 0 ? problem->result : 0];
    }
}

static double with_rank(const double *values, int64_t count, double rank) {
    double least = INFINITY;
    for (int64_t item = 0; item < count; item++) {
        least = (double)count_below(values, count, values[item], true) > rank
                    ? fmin(least, values[item])
                    : least;
    }
    return least;
}

/* Over the last axes. */
static void quantile(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    const NDKeyword *given = keyword(problem, "q");
    NDValues q = given != NULL ? given->value.numbers : ND_VALUES(0.5);
    int64_t rows = shape_size(&result->shape) / (int64_t)q.count;
    result->dtype = dtype_is_float(data->dtype) ? data->dtype : ND_FLOAT32;
    EACH_ELEMENT(item, result) {
        int64_t count = shape_size(&data->shape) / rows;
        const double *row = data->values + item % rows * count;
        double place = q.values[item / rows] * (double)(count - 1);
        double share = says(problem, "method", "midpoint") ? 0.5
                       : says(problem, "method", "higher") ? 1
                                                           : place - floor(place);
        result->values[item] = (1 - share) * with_rank(row, count, floor(place)) +
                               share * with_rank(row, count, ceil(place));
    }
}

static void cumprod(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    bool is_flat = keyword(problem, "axis") == NULL;
    NDShape rows = is_flat
                       ? ND_SHAPE(1, shape_size(&data->shape), 1)
                       : shape_around(&data->shape, axis_or(problem, "axis", 0, data->shape.ndim));
    result->shape = is_flat ? ND_SHAPE(rows.dims[1]) : data->shape;
    result->dtype = dtype_is_float(data->dtype) ? data->dtype : ND_INT64;
    EACH_ELEMENT(item, result) {
        bool is_first = item / rows.dims[2] % rows.dims[1] == 0;
        result->values[item] =
            data->values[item] * (is_first ? 1 : result->values[item - rows.dims[2]]);
    }
}

static void roll(const Problem *problem, Tensor *result) {
    NDShape shifts = integers_of(problem, "shift");
    NDShape axes = integers_of(problem, "axis");
    NDShape shape = axes.ndim > 0 ? result->shape : ND_SHAPE(shape_size(&result->shape));
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&shape, item);
        for (int turn = 0; turn < axes.ndim || turn == 0; turn++) {
            int64_t axis = (axes.dims[turn] + shape.ndim) % shape.ndim;
            at.dims[axis] =
                (at.dims[axis] + 9 * shape.dims[axis] + shifts.dims[turn % shifts.ndim]) %
                shape.dims[axis];
        }
        result->values[element_at(&shape, &at)] = problem->inputs[0].values[item];
    }
}

static void argmax_channel(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    result->dtype = ND_FLOAT32;
    EACH_ELEMENT(item, result) {
        const double *row = data->values + item * width_of(data);
        int64_t best = 0;
        for (int64_t column = 0; column < width_of(data); column++) {
            best = row[column] > row[best] ? column : best;
        }
        result->values[item] = (double)best;
    }
}

static void fill_element(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        int64_t row = item / width_of(result);
        bool is_chosen = (double)(item % width_of(result)) == problem->inputs[2].values[row];
        result->values[item] =
            is_chosen ? problem->inputs[1].values[row] : problem->inputs[0].values[item];
    }
}

static void all_finite(const Problem *problem, Tensor *result) {
    *result = (Tensor){ND_SHAPE(1), ND_FLOAT32, .values = {1}};
    EACH_ELEMENT(item, &problem->inputs[0]) {
        result->values[0] *= isfinite(problem->inputs[0].values[item]) != 0;
    }
}

#define EVERY_PART "return_index=True return_inverse=True return_counts=True "

const Case searching_cases[] = {
    {"searchsorted", ANY_DTYPE, "7:sorted 2x5", "", searchsorted},
    {"searchsorted", ANY_DTYPE, "2x6:sorted 2x3", "side=right", searchsorted},
    {"searchsorted", ANY_DTYPE, "0 0d", "", searchsorted},
    {"searchsorted", ANY_DTYPE, "2x3:sorted 3x1", "", refused},
    {"nonzero", ANY_DTYPE, "3x4x2:below2", "", nonzero},
    {"nonzero", ANY_DTYPE, "0x2", "", nonzero},
    {"nonzero", ANY_DTYPE, "0d", "", nonzero},
    {"unique", ANY_DTYPE, "4x5:below7", "#0", unique},
    {"unique", ANY_DTYPE, "9:below4", EVERY_PART "#1", unique},
    {"unique", ANY_DTYPE, "3x3:below4", EVERY_PART "#2", unique},
    {"unique", ANY_DTYPE, "9:below5", EVERY_PART "#3", unique},
    {"unique", ANY_DTYPE, "5", "#0", unique},
    {"unique", ANY_DTYPE, "0x2", EVERY_PART "#3", unique},
    {"unique", ANY_DTYPE, "0d", "#0", unique},
    {"quantile", NUMBERS, "2x5", "q=(0,0.3,1) axis=-1 >3x2", quantile},
    {"quantile", NUMBERS, "2x2x3", "q=(0.7) axis=(1,2) keepdims=True method=midpoint >2x1x1",
     quantile},
    {"quantile", NUMBERS, "6", "q=(0.25) method=higher >1", quantile},
    {"quantile", NUMBERS, "0x3", "q=(0.5) axis=1 >0", quantile},
    {"quantile", NUMBERS, "0d", "q=(0.5) >1", quantile},
    {"median", NUMBERS, "3x4", "axis=1 >3", quantile},
    {"median", NUMBERS, "0d", ">1", quantile},
    {"median", NUMBERS, "0", "", refused},
    {"cumprod", ANY_DTYPE, "2x5x2", "axis=1", cumprod},
    {"cumprod", ANY_DTYPE, "2x3", "", cumprod},
    {"cumprod", ANY_DTYPE, "2x0", "axis=-1", cumprod},
    {"cumprod", ANY_DTYPE, "0d", "", cumprod},
    {"roll", ANY_DTYPE, "3x4", "shift=(1,-5) axis=(0,-1)", roll},
    {"roll", ANY_DTYPE, "3x4", "shift=5", roll},
    {"roll", ANY_DTYPE, "0x2", "shift=1 axis=(0,1)", roll},
    {"roll", ANY_DTYPE, "0d", "shift=1", roll},
    {"argmax_channel", ANY_DTYPE, "3x5", ">3", argmax_channel},
    {"argmax_channel", ANY_DTYPE, "0x5", ">0", argmax_channel},
    {"argmax_channel", ANY_DTYPE, "0d", "", refused},
    {"fill_element_0index", ANY_DTYPE, "3x4 3 3:index4", "", fill_element},
    {"fill_element_0index", ANY_DTYPE, "0x4 0 0:index4", "", fill_element},
    {"fill_element_0index", ANY_DTYPE, "0d 0d 0d:index1", "", refused},
    {"all_finite", ANY_DTYPE, "3x4", "", all_finite},
    {"all_finite", ANY_DTYPE, "0", "", all_finite},
    {"all_finite", ANY_DTYPE, "0d", "", all_finite},
    {NULL},
};
