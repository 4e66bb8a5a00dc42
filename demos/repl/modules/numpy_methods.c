/* The methods that NumPy's arrays share with MXNet's by name, but not by meaning or by the order of
 * their arguments. A keyword that is not in a signature here is refused. */
#include "modules/modules.h"
#include <math.h>

static Value *as_numpy(NDArray *array) {
    return new_array(array, KIND_NUMPY);
}

static Value *flattened(Value *self) {
    NDShape shape = ND_SHAPE(nd_size(self->array));
    NDArray *model = temporary(nd_empty(shape, .ctx = nd_cpu(0), HERE));
    return as_numpy(nd_reshape_like(self->array, model, HERE));
}

/* Calls an operator with the keywords that are given, as pairs of a name and a value. */
static Value *call_with_keywords(const char *name, Value *inputs, const char *const *names,
                                 Value *const *values, size_t count) {
    Value *keywords = new_value(KIND_DICT);
    for (size_t item = 0; item < count; item++) {
        if (is_given(values[item])) {
            dict_set(keywords, new_text(names[item]), values[item]);
        }
    }
    return call_operator(nd_operator_find(name), inputs, keywords);
}

static Value *only(Value *self) {
    return append(new_value(KIND_TUPLE), self);
}

static Value *dtype_or(Value *given, NDDType fallback) {
    return is_given(given) ? given : new_tagged(KIND_DTYPE, fallback);
}

/* Reducing every axis gives a scalar. */
static Value *reduce(const char *name, Value *self, Value *axis, Value *keepdims,
                     const char *keyword, Value *value) {
    size_t axes =
        is_given(axis) ? as_list_of_one_or_more(axis)->count : (size_t)nd_shape(self->array).ndim;
    if (is_given(axis) && axes == 0) {
        raise_error(ERROR_VALUE, "axis=() is not supported");
    }
    Value *result =
        call_with_keywords(name, only(self), (const char *[]){"axis", "keepdims", keyword},
                           (Value *[]){axis, keepdims, value}, 3);
    bool is_scalar = axes == (size_t)nd_shape(self->array).ndim && !flag_or(keepdims, false);
    return is_scalar ? array_scalar(result) : result;
}

static Value *as_floats(Value *self) {
    return is_float_dtype(nd_dtype(self->array)) ? self : cast_to_dtype(self, ND_FLOAT64);
}

#define METHOD(name, result)                                                                       \
    static Value *numpy_##name(Value **arguments) {                                                \
        Value *self = arguments[0];                                                                \
        return result;                                                                             \
    }
#define TOTAL(name, data)                                                                          \
    METHOD(name, reduce(#name, data, arguments[1], arguments[4], "dtype", arguments[2]))
#define EXTREME(name, data)                                                                        \
    METHOD(name, reduce(#name, data, arguments[1], arguments[3], NULL, NULL))
#define SPREAD(name)                                                                               \
    METHOD(name, reduce(#name, as_floats(self), arguments[1], arguments[4], "ddof", arguments[3]))
#define POSITION(name)                                                                             \
    METHOD(name, reduce(#name, self, arguments[1], arguments[3], "dtype", dtype_or(NULL, ND_INT64)))

TOTAL(sum, self)
TOTAL(prod, self)
TOTAL(mean, as_floats(self))
EXTREME(max, self)
EXTREME(min, self)
EXTREME(any, cast_to_dtype(self, ND_BOOL))
EXTREME(all, cast_to_dtype(self, ND_BOOL))
SPREAD(var)
SPREAD(std)
POSITION(argmax)
POSITION(argmin)

static int axis_of(Value *given, int fallback) {
    int64_t axis = is_given(given) ? as_integer(given, "an axis") : fallback;
    if (is_given(given) && (axis < -ND_MAX_AXES || axis >= ND_MAX_AXES)) {
        raise_error(ERROR_VALUE, "there is no axis %lld", (long long)axis);
    }
    return given == NONE ? ND_NO_AXIS : (int)axis;
}

static Value *numpy_sort(Value **arguments) {
    NDArray *self = arguments[0]->array;
    nd_sort(self, .axis = axis_of(arguments[1], -1), .out = self, HERE);
    check_library();
    return NONE;
}

static Value *numpy_argsort(Value **arguments) {
    return as_numpy(nd_argsort(arguments[0]->array, .axis = axis_of(arguments[1], -1),
                               .dtype = ND_INT64, HERE));
}

/* A tie goes to the even neighbour, which is 2 * round(x / 2). */
static NDArray *round_to_even(NDArray *x) {
    NDArray *two = temporary(nd_scalar(2));
    NDArray *fraction = temporary(nd_subtract(x, temporary(nd_trunc(x, HERE)), HERE));
    NDArray *is_half =
        temporary(nd_equal(temporary(nd_abs(fraction, HERE)), temporary(nd_scalar(0.5)), HERE));
    NDArray *even = temporary(
        nd_multiply(temporary(nd_round(temporary(nd_divide(x, two, HERE)), HERE)), two, HERE));
    return temporary(nd_where(is_half, even, temporary(nd_round(x, HERE)), HERE));
}

static Value *numpy_round(Value **arguments) {
    NDArray *self = arguments[0]->array;
    int64_t decimals = is_given(arguments[1]) ? as_integer(arguments[1], "decimals") : 0;
    if (!is_float_dtype(nd_dtype(self))) {
        if (decimals < 0) {
            raise_error(ERROR_VALUE, "rounding integers to tens is not supported");
        }
        return as_numpy(nd_identity(self, HERE));
    }
    NDArray *unit = temporary(nd_scalar(pow(10, fabs((double)decimals))));
    NDOptions options = {sizeof options, current_line(), ND_ABSENT};
    NDArray *scaled = temporary((decimals < 0 ? nd_divide : nd_multiply)(self, unit, &options));
    return as_numpy(
        (decimals < 0 ? nd_multiply : nd_divide)(round_to_even(scaled), unit, &options));
}

static Value *numpy_take(Value **arguments) {
    Value *self = is_given(arguments[2]) ? arguments[0] : flattened(arguments[0]);
    bool raises = !is_given(arguments[4]) || strcmp(as_text(arguments[4], "mode"), "raise") == 0;
    Value *indices = as_numpy(nd_detach(host_array_of(arguments[1]), HERE));
    Value *result =
        call_with_keywords("take", new_pair(self, indices), (const char *[]){"axis", "mode"},
                           (Value *[]){arguments[2], raises ? NULL : arguments[4]}, 2);
    nd_wait(result->array, HERE);
    check_library();
    bool is_scalar = nd_shape(self->array).ndim == 1 && nd_shape(indices->array).ndim == 0;
    return is_scalar ? array_scalar(result) : result;
}

/* f(1, 0) and f((1, 0)) mean the same. */
static const Value *spread_integers(Value *given) {
    const Value *list = given->count == 1 ? as_list_of_one_or_more(given->items[0]) : given;
    if (list->count > ND_MAX_AXES) {
        raise_error(ERROR_VALUE, "an array has at most %d axes", ND_MAX_AXES);
    }
    return list;
}

static Value *numpy_transpose(Value **arguments) {
    const Value *list = spread_integers(arguments[1]);
    NDAxes axes = {0};
    for (; (size_t)axes.count < list->count && list->items[0] != NONE; axes.count++) {
        axes.axes[axes.count] = axis_of(list->items[axes.count], 0);
    }
    return as_numpy(nd_permute(arguments[0]->array, axes, HERE));
}

static Value *numpy_reversed_axes(Value **arguments) {
    return as_numpy(nd_permute(arguments[0]->array, (NDAxes){0}, HERE));
}

static Value *numpy_swapaxes(Value **arguments) {
    NDAxes axes = {nd_shape(arguments[0]->array).ndim, {0, 1, 2, 3, 4, 5, 6, 7}};
    int swapped[2];
    for (int side = 0; side < 2; side++) {
        int axis = axis_of(arguments[1 + side], 0);
        if (axis < -axes.count || axis >= axes.count) {
            raise_error(ERROR_VALUE, "there is no axis %d", axis);
        }
        swapped[side] = (axis + axes.count) % axes.count;
    }
    axes.axes[swapped[0]] = swapped[1];
    axes.axes[swapped[1]] = swapped[0];
    return as_numpy(nd_permute(arguments[0]->array, axes, HERE));
}

/* MXNet's reshape would take 0, and numbers below -1, as its special codes. */
static Value *numpy_reshape(Value **arguments) {
    const Value *list = spread_integers(arguments[1]);
    NDShape shape = {(int)list->count, {0}};
    bool is_empty = false;
    for (int axis = 0; axis < shape.ndim; axis++) {
        int64_t extent = as_integer(list->items[axis], "an extent");
        shape.dims[axis] = extent < 0 ? -1 : extent;
        is_empty = is_empty || extent == 0;
    }
    NDArray *self = arguments[0]->array;
    return as_numpy(
        is_empty ? nd_reshape_like(self, temporary(nd_empty(shape, .ctx = nd_cpu(0), HERE)), HERE)
                 : nd_reshape(self, shape, HERE));
}

static Value *numpy_squeeze(Value **arguments) {
    Value *self = arguments[0];
    NDShape shape = nd_shape(
        call_with_keywords("squeeze", only(self), (const char *[]){"axis"}, &arguments[1], 1)
            ->array);
    size_t listed = is_given(arguments[1]) ? as_list_of_one_or_more(arguments[1])->count : 0;
    bool keeps_none = nd_size(self->array) == 1 &&
                      (!is_given(arguments[1]) || listed == (size_t)nd_shape(self->array).ndim);
    shape.ndim = keeps_none ? 0 : shape.ndim;
    return as_numpy(nd_size(self->array) > 0
                        ? nd_reshape(self->array, shape, HERE)
                        : nd_zeros(shape, .dtype = nd_dtype(self->array), .ctx = nd_cpu(0), HERE));
}

static Value *numpy_clip(Value **arguments) {
    bool has_float = false;
    Value *bounds[2];
    for (int side = 0; side < 2; side++) {
        Value *given = arguments[1 + side];
        bounds[side] = is_given(given) ? given : new_float(side == 0 ? -INFINITY : INFINITY);
        has_float = has_float || (is_given(given) && given->kind == KIND_FLOAT);
    }
    Value *self = has_float ? as_floats(arguments[0]) : arguments[0];
    return call_with_keywords("clip", only(self), (const char *[]){"a_min", "a_max"}, bounds, 2);
}

static Value *numpy_dot(Value **arguments) {
    NDArray *other = host_array_of(arguments[1]);
    if (nd_shape(other).ndim > 2) {
        raise_error(ERROR_VALUE, "dot with more than two axes on the right is not supported");
    }
    return array_binary(OP_MATMUL, arguments[0], as_numpy(nd_detach(other, HERE)), false);
}

static Value *numpy_flatten(Value **arguments) {
    return flattened(arguments[0]);
}

#define TOTAL_SIGNATURE "self, axis=None, dtype=None, *, keepdims=False"
#define EXTREME_SIGNATURE "self, axis=None, *, keepdims=False"
#define SPREAD_SIGNATURE "self, axis=None, *, ddof=0, keepdims=False"

const Builtin numpy_methods[] = {
    {"sum", TOTAL_SIGNATURE, numpy_sum, "The sum."},
    {"prod", TOTAL_SIGNATURE, numpy_prod, "The product."},
    {"mean", TOTAL_SIGNATURE, numpy_mean, "The mean."},
    {"max", EXTREME_SIGNATURE, numpy_max, "The greatest element."},
    {"min", EXTREME_SIGNATURE, numpy_min, "The least element."},
    {"any", EXTREME_SIGNATURE, numpy_any, "Whether any element is true."},
    {"all", EXTREME_SIGNATURE, numpy_all, "Whether every element is true."},
    {"argmax", EXTREME_SIGNATURE, numpy_argmax, "The position of the first greatest element."},
    {"argmin", EXTREME_SIGNATURE, numpy_argmin, "The position of the first least element."},
    {"var", SPREAD_SIGNATURE, numpy_var, "The variance."},
    {"std", SPREAD_SIGNATURE, numpy_std, "The standard deviation."},
    {"sort", "self, axis=-1", numpy_sort, "Sorts the array in place."},
    {"argsort", "self, axis=-1", numpy_argsort, "The positions that would sort it."},
    {"round", "self, decimals=0", numpy_round, "Rounds; halves go to the even neighbour."},
    {"take", "self, indices, axis=None, *, mode='raise'", numpy_take,
     "The elements at these indices."},
    {"transpose", "self, *axes", numpy_transpose, "A view with the axes in another order."},
    {"swapaxes", "self, axis1, axis2", numpy_swapaxes, "A view with two axes exchanged."},
    {"reshape", "self, *shape", numpy_reshape, "The same elements in another shape."},
    {"squeeze", "self, axis=None", numpy_squeeze, "A view without axes of extent 1."},
    {"clip", "self, min=None, max=None", numpy_clip, "The elements, held within two bounds."},
    {"dot", "self, b", numpy_dot, "The matrix product."},
    {"flatten", "self", numpy_flatten, "A copy with one axis."},
    {0},
};

const Builtin numpy_properties[] = {{"T", "self", numpy_reversed_axes, ""}, {0}};
