/* References for the operators that make arrays. */
#include "conformance/conformance.h"

#include "device/scalar_math.h"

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

/* The first draw after seed 0. The runner seeds before each call. */
static void uniform(const Problem *problem, Tensor *result) {
    double low = number_or(problem, "low", 0);
    double high = number_or(problem, "high", 1);
    result->shape = integers_of(problem, "shape");
    EACH_ELEMENT(item, result) {
        uint64_t words = threefry(threefry(0, 0), (uint64_t)item);
        double unit = result->dtype == ND_FLOAT64
                          ? (double)(words >> 12) * 0x1p-52
                          : (double)((uint32_t)(words ^ words >> 32) >> 9) * 0x1p-23;
        result->values[item] = low + (high - low) * unit;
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
    {"arange", NUMBERS, "", "start=3 stop=40 step=2", arange},
    {"arange", NUMBERS, "", "start=1 stop=-1 step=-0.25 repeat=3", arange},
    {"arange", NUMBERS, "", "start=5 stop=2", arange},
    {"random.uniform", FLOATS, "", "low=-1 high=3 shape=(3,40)", uniform},
    {"random.uniform", FLOATS, "", "shape=()", uniform},
    {"random.uniform", FLOATS, "", "shape=(0)", uniform},
    {NULL},
};
