/* References for contractions and Fourier transforms, by their definitions. */
#include "conformance/conformance.h"

#include <complex.h>

/* The subscripts have an arrow and no ellipsis, and their letters are from a to h. */
static void sum_products(const Problem *problem, Tensor *result, const char *subscripts) {
    NDShape space = {ND_MAX_AXES, {1, 1, 1, 1, 1, 1, 1, 1}};
    const char *letter = subscripts;
    for (int item = 0; item < problem->input_count; item++, letter++) {
        const NDShape *shape = &problem->inputs[item].shape;
        for (int axis = 0; axis < shape->ndim; axis++, letter++) {
            space.dims[*letter - 'a'] =
                shape->dims[axis] != 1 ? shape->dims[axis] : space.dims[*letter - 'a'];
        }
    }
    memset(result->values, 0, sizeof result->values);
    for (int64_t point = 0; point < shape_size(&space); point++) {
        NDShape at = coordinates_of(&space, point);
        double product = 1;
        letter = subscripts;
        for (int item = 0; item <= problem->input_count;
             item++, letter += strspn(letter, ",->") > 0 ? 1 + (*letter == '-') : 0) {
            NDShape own = {0};
            for (; *letter >= 'a'; letter++) {
                own.dims[own.ndim++] = at.dims[*letter - 'a'];
            }
            if (item < problem->input_count) {
                product *= value_at(&problem->inputs[item], &own);
            } else {
                result->values[own.ndim > 0 ? element_at(&result->shape, &own) : 0] += product;
            }
        }
    }
}

static void einsum(const Problem *problem, Tensor *result) {
    sum_products(problem, result, keyword(problem, "subscripts")->value.string);
}

#define SUMS(name, subscripts)                                                                     \
    static void name(const Problem *problem, Tensor *result) {                                     \
        sum_products(problem, result, subscripts);                                                 \
    }
SUMS(batched_product, "abc,acd->abd")
SUMS(reversed_product, "cb,ba->ac")
SUMS(two_axes, "abc,bcd->ad")
SUMS(chosen_axes, "abc,cda->bd")
SUMS(every_pair, "a,b->ab")
SUMS(scaled, ",a->a")

static void outer(const Problem *problem, Tensor *result) {
    int64_t columns = shape_size(&problem->inputs[1].shape);
    result->shape = ND_SHAPE(shape_size(&problem->inputs[0].shape), columns);
    EACH_ELEMENT(item, result) {
        result->values[item] =
            problem->inputs[0].values[item / columns] * problem->inputs[1].values[item % columns];
    }
}

static void kron(const Problem *problem, Tensor *result) {
    EACH_ELEMENT(item, result) {
        NDShape at = coordinates_of(&result->shape, item);
        result->values[item] = 1;
        for (const Tensor *factor = &problem->inputs[problem->input_count - 1];
             factor >= problem->inputs; factor--) {
            NDShape own = at;
            for (int axis = 0; axis < factor->shape.ndim - is_op(problem, "khatri_rao"); axis++) {
                int place = at.ndim - factor->shape.ndim + axis;
                own.dims[place] %= factor->shape.dims[axis];
                at.dims[place] /= factor->shape.dims[axis];
            }
            result->values[item] *= value_at(factor, &own);
        }
    }
}

/* Of the first two axes. */
static void trace(const Problem *problem, Tensor *result) {
    const Tensor *data = &problem->inputs[0];
    result->dtype = dtype_is_float(data->dtype) ? data->dtype : ND_INT64;
    memset(result->values, 0, sizeof result->values);
    EACH_ELEMENT(item, data) {
        NDShape at = coordinates_of(&data->shape, item);
        bool counts = (double)(at.dims[1] - at.dims[0]) == number_or(problem, "offset", 0);
        result->values[item % shape_size(&result->shape)] += counts ? data->values[item] : 0;
    }
}

/* The number at a place of the whole signal, which the input may be too short for, or hold half of.
 */
static double complex signal_at(const Problem *problem, int64_t row, int64_t place,
                                int64_t length) {
    const Tensor *data = &problem->inputs[0];
    int parts = is_op(problem, "rfft") ? 1 : 2;
    int64_t given = data->shape.dims[data->shape.ndim - parts];
    if (is_op(problem, "irfft") && 2 * place > length) {
        return conj(signal_at(problem, row, length - place, length));
    }
    const double *parts_at = &data->values[(row * given + place) * parts];
    return place < given ? parts_at[0] + (parts == 2 ? parts_at[1] * I : 0) : 0;
}

static void fourier(const Problem *problem, Tensor *result) {
    const NDShape *shape = &problem->inputs[0].shape;
    bool is_inverse = problem->source->op[0] == 'i';
    int parts = is_op(problem, "irfft") ? 1 : 2;
    int64_t kept = result->shape.dims[result->shape.ndim - parts];
    int64_t length = is_op(problem, "rfft")
                         ? (int64_t)number_or(problem, "n", (double)shape->dims[shape->ndim - 1])
                         : kept;
    double power =
        says(problem, "norm", "ortho") ? 0.5 : is_inverse != says(problem, "norm", "forward");
    EACH_ELEMENT(item, result) {
        double complex total = 0;
        for (int64_t place = 0; place < length; place++) {
            double turns = (double)(place * (item / parts % kept) % length) / (double)length;
            total += signal_at(problem, item / parts / kept, place, length) *
                     cexp((is_inverse ? 2 : -2) * M_PI * turns * I);
        }
        result->values[item] =
            (item % parts == 0 ? creal(total) : cimag(total)) / pow((double)length, power);
    }
}

const Case contraction_cases[] = {
    {"einsum", FLOATS, "2x3x4 2x4x2", "subscripts=abc,acd->abd >2x3x2", einsum},
    {"einsum", FLOATS, "2x3 3x2 2x3 3", "subscripts=ab,bc,cd,d->a >2", einsum},
    {"einsum", FLOATS, "3x3x2 2x2", "subscripts=aab,cb->ca >2x3", einsum},
    {"einsum", FLOATS, "2x3x2 1x3x3", "subscripts=abc,adb->dca >3x2x2", einsum},
    {"einsum", FLOATS, "2x3 2x2", "subscripts=ab,cd-> >1", einsum},
    {"einsum", FLOATS, "3x3", "subscripts=aa->a >3", einsum},
    {"einsum", FLOATS, "2x0 0x3", "subscripts=ab,bc->ac >2x3", einsum},
    {"einsum", FLOATS, "0d 3", "subscripts=,a->a >3", einsum},
    {"einsum", FLOATS, "2x3x2 1x2x3", "subscripts=...ij,...jk >2x3x3", batched_product},
    {"einsum", FLOATS, "2x3 3x4", "subscripts=zb,bA >4x2", reversed_product},
    {"einsum", FLOATS, "2x3 2x3", "subscripts=ab,bc", refused},
    {"einsum", FLOATS, "2x3", "subscripts=abc", refused},
    {"tensordot", FLOATS, "2x3x2 3x2x4", ">2x4", two_axes},
    {"tensordot", FLOATS, "2x3x4 4x2x2", "a_axes=(0,-1) b_axes=(2,0) >3x2", chosen_axes},
    {"tensordot", FLOATS, "2 3", "axes=0 >2x3", every_pair},
    {"tensordot", FLOATS, "0d 0", "axes=0 >0", scaled},
    {"tensordot", FLOATS, "2x1 3x2", "axes=1", refused},
    {"outer", NUMBERS, "2x2 3", "", outer},
    {"outer", NUMBERS, "0d 0", "", outer},
    {"kron", NUMBERS, "2x3 3x2", ">6x6", kron},
    {"kron", NUMBERS, "2 2x1x3", ">2x1x6", kron},
    {"kron", NUMBERS, "0d 0x2", ">0x2", kron},
    {"khatri_rao", NUMBERS, "2x3 3x3 2x3", ">12x3", kron},
    {"khatri_rao", NUMBERS, "0x2 3x2", ">0x2", kron},
    {"khatri_rao", NUMBERS, "0d", "", refused},
    {"trace", ANY_DTYPE, "3x4x2", "offset=1 >2", trace},
    {"trace", ANY_DTYPE, "0x0", ">1", trace},
    {"trace", ANY_DTYPE, "0d", "", refused},
    {"fft", FLOATS, "2x8x2", "", fourier},
    {"fft", FLOATS, "11x2", "norm=ortho", fourier},
    {"fft", FLOATS, "3x2", "n=35 norm=forward >35x2", fourier},
    {"fft", FLOATS, "3x1x2", "", fourier},
    {"fft", FLOATS, "0x4x2", "", fourier},
    {"fft", FLOATS, "4x3", "", refused},
    {"fft", FLOATS, "0d", "", refused},
    {"ifft", FLOATS, "2x7x2", "n=6 >2x6x2", fourier},
    {"ifft", FLOATS, "0x2", "", refused},
    {"ifft", FLOATS, "0d", "", refused},
    {"rfft", FLOATS, "2x12", ">2x7x2", fourier},
    {"rfft", FLOATS, "3x4", "n=5 norm=ortho >3x3x2", fourier},
    {"rfft", FLOATS, "0x4", ">0x3x2", fourier},
    {"rfft", FLOATS, "0d", "", refused},
    {"irfft", FLOATS, "2x4x2", ">2x6", fourier},
    {"irfft", FLOATS, "2x2", "n=7 >7", fourier},
    {"irfft", FLOATS, "0x3x2", ">0x4", fourier},
    {"irfft", FLOATS, "0d", "", refused},
    {NULL},
};
