/* References for the operators that make arrays. */
#include "conformance/conformance.h"

static void fill(const Problem *problem, Tensor *result) {
    if (problem->input_count == 0) {
        result->shape = integers_of(problem, "shape");
    }
    EACH_ELEMENT(item, result) {
        result->values[item] =
            number_or(problem, "val", strncmp(problem->source->op, "ones", 4) == 0);
    }
}

static void listed(const Problem *problem, Tensor *result) {
    result->shape = integers_of(problem, "shape");
    EACH_ELEMENT(item, result) {
        result->values[item] = keyword(problem, "values")->value.numbers.values[item];
    }
}

static void arange(const Problem *problem, Tensor *result) {
    double step = number_or(problem, "step", 1);
    double value = number_or(problem, "start", 0);
    result->shape = ND_SHAPE(0);
    while ((number_or(problem, "stop", 0) - value) / step > 0) {
        for (int copy = 0; copy < number_or(problem, "repeat", 1); copy++) {
            result->values[result->shape.dims[0]++] = value;
        }
        value += step;
    }
}

static void linspace(const Problem *problem, Tensor *result) {
    double start = number_or(problem, "start", 0);
    double intervals = fmax(number_or(problem, "num", 0) - number_or(problem, "endpoint", true), 1);
    result->shape = ND_SHAPE((int64_t)number_or(problem, "num", 0));
    EACH_ELEMENT(item, result) {
        result->values[item] =
            start + (number_or(problem, "stop", 0) - start) * (double)item / intervals;
    }
}

static void eye(const Problem *problem, Tensor *result) {
    double rows = number_or(problem, "N", 0);
    result->shape = ND_SHAPE((int64_t)rows, (int64_t)number_or(problem, "M", rows));
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        result->values[item] = (double)(at.dims[1] - at.dims[0]) == number_or(problem, "k", 0);
    }
}

static void iota(const Problem *problem, Tensor *result) {
    result->shape = integers_of(problem, "shape");
    EACH_ELEMENT(item, result) {
        result->values[item] = (double)coordinates_of(&result->shape, item)
                                   .dims[axis_or(problem, "axis", 0, result->shape.ndim)];
    }
}

static void extents(const Problem *problem, Tensor *result) {
    const NDShape *shape = &problem->inputs[0].shape;
    result->dtype = ND_INT64;
    result->shape = ND_SHAPE(is_op(problem, "size_array") ? 1 : shape->ndim);
    EACH_ELEMENT(item, result) {
        result->values[item] =
            (double)(is_op(problem, "size_array") ? shape_size(shape) : shape->dims[item]);
    }
}

const Case creation_cases[] = {
    {"array", ANY_DTYPE, "", "values=(1,0,0,1,1,0) shape=(2,3)", listed},
    {"array", ANY_DTYPE, "", "values=(-2.5) shape=()", listed},
    {"array", ANY_DTYPE, "", "values=() shape=(0,2)", listed},
    {"empty", ANY_DTYPE, "", "shape=(0,3)", fill},
    {"zeros", ANY_DTYPE, "", "shape=(2,3)", fill},
    {"zeros", ANY_DTYPE, "", "shape=()", fill},
    {"ones", ANY_DTYPE, "", "shape=(2,3)", fill},
    {"ones", ANY_DTYPE, "", "shape=(3,0) ctx=cpu", fill},
    {"full", ANY_DTYPE, "", "shape=(4) val=1", fill},
    {"full", ANY_DTYPE, "", "shape=(2,1,2) val=-0.1", fill},
    {"zeros_like", ANY_DTYPE, "2x3", "", fill},
    {"zeros_like", ANY_DTYPE, "0d", "dtype=int8", fill},
    {"ones_like", ANY_DTYPE, "2x3", "", fill},
    {"ones_like", ANY_DTYPE, "0x3", "", fill},
    {"ones_like", ANY_DTYPE, "0d", "", fill},
    {"zeros_like", ANY_DTYPE, "0x3", "", fill},
    {"arange", NUMBERS, "", "start=3 stop=40 step=2", arange},
    {"arange", NUMBERS, "", "start=1 stop=-1 step=-0.25 repeat=3", arange},
    {"arange", NUMBERS, "", "start=5 stop=2", arange},
    {"linspace", NUMBERS, "", "start=1 stop=21 num=9", linspace},
    {"linspace", NUMBERS, "", "start=1 stop=-2 num=7 endpoint=False", linspace},
    {"linspace", NUMBERS, "", "start=4 stop=9 num=1", linspace},
    {"linspace", NUMBERS, "", "start=4 stop=9 num=0", linspace},
    {"eye", ANY_DTYPE, "", "N=3 M=5 k=1", eye},
    {"eye", ANY_DTYPE, "", "N=3 k=-2", eye},
    {"eye", ANY_DTYPE, "", "N=0", eye},
    {"iota", NUMBERS, "", "shape=(2,3,4) axis=-2", iota},
    {"iota", NUMBERS, "", "shape=(0,2)", iota},
    {"shape_array", ANY_DTYPE, "2x3", "", extents},
    {"shape_array", ANY_DTYPE, "0d", "", extents},
    {"shape_array", ANY_DTYPE, "0x2", "", extents},
    {"size_array", ANY_DTYPE, "2x3", "", extents},
    {"size_array", ANY_DTYPE, "0d", "", extents},
    {"size_array", ANY_DTYPE, "0x2", "", extents},
    {NULL},
};
