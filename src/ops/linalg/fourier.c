/* Fourier transforms of any length. A complex number is a last axis of 2, and *rows* are (count,
 * length, 2). The kernel takes short lengths with small factors, and the others are made of those.
 */
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ops/index/index.h"
#include <inttypes.h>
#include <math.h>

enum {
    LONGEST = 1 << 29
};

static Array *transform(Array *rows, FourierKernel settings);

static Array *complex_product(Array *left, Array *right) {
    int last = layout_of(left).shape.ndim - 1;
    Array *swapped =
        op_multiply(view_reversed(left, last),
                    op_array((double[]){-1, 1}, ND_SHAPE(2), dtype_of(left), context_of(left)));
    int own = layout_of(right).shape.ndim - 1;
    return op_add(op_multiply(left, view_slice(right, own, 0, 1)),
                  op_multiply(swapped, view_slice(right, own, 1, 1)));
}

/* exp(2 pi i * steps / period), or its conjugate. The whole turns go while they are still exact. */
static Array *roots_of_unity(Array *steps, int64_t period, bool is_inverse, NDDType dtype) {
    double half = floor((double)period / 2);
    Array *centred = plus(op_modulo(plus(steps, half), op_scalar((double)period)), -half);
    Array *angles = times(op_cast(centred, dtype), (is_inverse ? 2 : -2) * M_PI / (double)period);
    return op_stack(INPUTS(op_cos(angles), op_sin(angles)), -1);
}

/* Cut, or padded with zeros. */
static Array *with_length(Array *rows, int64_t length) {
    NDShape missing = layout_of(rows).shape;
    if (missing.dims[1] >= length) {
        return view_slice(rows, 1, 0, length);
    }
    missing.dims[1] = length - missing.dims[1];
    return op_concat(INPUTS(rows, op_zeros(missing, dtype_of(rows), context_of(rows))), 1);
}

static Array *transform_columns(Array *matrices, FourierKernel settings) {
    NDShape shape = layout_of(matrices).shape;
    NDShape turned = ND_SHAPE(shape.dims[0], shape.dims[2], shape.dims[1], 2);
    Array *rows = reshape_exactly(view_permuted(matrices, (int[]){0, 2, 1, 3}),
                                  &ND_SHAPE(turned.dims[0] * turned.dims[1], turned.dims[2], 2));
    return reshape_exactly(transform(rows, settings), &turned);
}

/* Each row is laid out as a matrix, whose two axes are transformed in turn. */
static Array *in_two_steps(Array *rows, FourierKernel settings) {
    NDShape shape = layout_of(rows).shape;
    int64_t length = shape.dims[1];
    int64_t down = 1;
    while (down * down * LARGEST_RADIX < length) {
        down *= fourier_radix(length / down);
    }
    NDShape grid = ND_SHAPE(length / down, down);
    Array *steps = op_multiply(counting_along(&grid, 0, context_of(rows)),
                               counting_along(&grid, 1, context_of(rows)));
    Array *matrices = reshape_exactly(rows, &ND_SHAPE(shape.dims[0], down, length / down, 2));
    matrices = complex_product(transform_columns(matrices, settings),
                               roots_of_unity(steps, length, settings.is_inverse, dtype_of(rows)));
    matrices = transform_columns(matrices, (FourierKernel){settings.is_inverse, 1});
    return reshape_exactly(view_permuted(matrices, (int[]){0, 2, 1, 3}), &shape);
}

static bool has_small_factors(int64_t length) {
    while (length > 1 && fourier_radix(length) != 0) {
        length /= fourier_radix(length);
    }
    return length == 1;
}

/* Bluestein's method: the transform is a convolution with a chirp, which a longer one can do. */
static Array *by_convolution(Array *rows, FourierKernel settings) {
    int64_t length = layout_of(rows).shape.dims[1];
    int64_t padded = 1;
    while (padded < 2 * length) {
        padded *= 2;
    }
    padded = padded / 4 * 3 >= 2 * length ? padded / 4 * 3 : padded;
    Array *places = op_arange(padded, ND_INT64, context_of(rows));
    Array *squares = op_square(op_minimum(places, op_subtract(op_scalar((double)padded), places)));
    Array *chirp = roots_of_unity(view_slice(squares, 0, 0, length), 2 * length,
                                  settings.is_inverse, dtype_of(rows));
    Array *filter = roots_of_unity(squares, 2 * length, !settings.is_inverse, dtype_of(rows));
    Array *spectrum = complex_product(
        transform(with_length(complex_product(rows, chirp), padded), (FourierKernel){false, 1}),
        transform(view_with_new_axis(filter, 0), (FourierKernel){false, 1 / (double)padded}));
    return complex_product(
        with_length(transform(spectrum, (FourierKernel){true, settings.scale}), length), chirp);
}

static bool transform_infer(const Call *call, Signature *result) {
    result->shape.dims[1] += ((const FourierKernel *)call->parameters)->is_real;
    return true;
}

static bool suits_kernel(int64_t length) {
    return length > 1 && length <= LONGEST_TRANSFORM && has_small_factors(length);
}

static bool transform_write(const Call *call, Array *target) {
    TEMPORARIES;
    UNRECORDED;
    FourierKernel settings = *(const FourierKernel *)call->parameters;
    Array *rows = call->inputs[0];
    int64_t length = array_shape(rows)->dims[1];
    if (length == 1) {
        return op_assign(target, times(rows, settings.scale));
    }
    if (!suits_kernel(length)) {
        return op_assign(
            target, (has_small_factors(length) ? in_two_steps : by_convolution)(rows, settings));
    }
    bool is_dense = layout_is_dense(&array_source(rows)->layout);
    Array *dense = is_dense ? rows : temporary(array_copy(rows, array_dtype(rows)));
    return dense != NULL &&
           launch_kernel(&(Kernel){KERNEL_FOURIER, .fourier = settings}, &dense, 1, target);
}

static void transform_backward(const Backward *step) {
    const FourierKernel *settings = step->parameters;
    FourierKernel adjoint = {!settings->is_inverse, settings->scale};
    const NDShape *shape = input_shape(step, 0);
    step->shares[0] =
        settings->is_real
            ? reshape_exactly(
                  view_at(transform(with_length(step->gradients[0], 2 * shape->dims[1]), adjoint),
                          2, 0),
                  shape)
            : transform(step->gradients[0], adjoint);
}

PRIVATE_OPERATOR(transform, "fft", "rows", .schema = PRIVATE_SCHEMA(FourierKernel),
                 PRIMITIVE(.infer = transform_infer, .write = transform_write,
                           .backward = transform_backward));

static Array *transform(Array *rows, FourierKernel settings) {
    return op_apply(&transform_operator, INPUTS(rows), &settings);
}

/* An operator's variant. */
enum {
    IS_INVERSE = 1,
    REAL_INPUT = 2,
    REAL_OUTPUT = 4
};

typedef struct Signal {
    Array *rows;
    NDShape batch;
    int64_t length; /* of the transform */
    FourierKernel settings;
} Signal;

static bool signal_read(const Composition *self, Signal *signal) {
    const NDFftOptions *options = self->parameters;
    int variant = self->call->op->variant;
    int parts = (variant & REAL_INPUT) != 0 ? 1 : 2;
    int axis = self->shape.ndim - parts;
    if (axis < 0 || (parts == 2 && self->shape.dims[axis + 1] != 2)) {
        return FAIL(ND_ERROR_SHAPE, "the shape must be %s, but it is %s",
                    parts == 2 ? "(..., length, 2), with real and imaginary parts"
                               : "(..., length)",
                    SHAPE_TEXT(&self->shape));
    }
    int64_t given = self->shape.dims[axis];
    int64_t implied = (variant & REAL_OUTPUT) != 0 ? 2 * (given - 1) : given;
    *signal = (Signal){NULL, self->shape, options->n != ND_NONE ? options->n : implied};
    if (signal->length < 1 || signal->length > LONGEST) {
        return FAIL(ND_ERROR_SHAPE, "the transform's length must be from 1 to %d, but is %" PRId64,
                    LONGEST, signal->length);
    }
    signal->batch.ndim = axis;
    signal->rows = reshape_exactly(self->data, &ND_SHAPE(shape_size(&signal->batch), given, parts));
    bool is_inverse = (variant & IS_INVERSE) != 0;
    double power =
        options->norm == ND_FFT_ORTHO ? 0.5 : is_inverse == (options->norm == ND_FFT_BACKWARD);
    signal->settings = (FourierKernel){is_inverse, pow((double)signal->length, -power)};
    return signal->rows != NULL;
}

static Array *signal_result(const Signal *signal, Array *rows) {
    NDShape shape;
    return rows != NULL && shape_splice(array_shape(rows), 0, 1, &signal->batch, &shape)
               ? reshape_exactly(rows, &shape)
               : NULL;
}

static Array *fft_compose(const Composition *self) {
    Signal signal;
    return signal_read(self, &signal)
               ? signal_result(&signal,
                               transform(with_length(signal.rows, signal.length), signal.settings))
               : NULL;
}

static Array *rfft_compose(const Composition *self) {
    Signal signal;
    if (!signal_read(self, &signal)) {
        return NULL;
    }
    Array *reals = with_length(signal.rows, signal.length);
    if (signal.length % 2 == 0 && suits_kernel(signal.length / 2) &&
        self->ctx.type == ND_DEVICE_CPU) {
        Array *pairs =
            reshape_exactly(reals, &ND_SHAPE(shape_size(&signal.batch), signal.length / 2, 2));
        signal.settings.is_real = true;
        return signal_result(&signal, transform(pairs, signal.settings));
    }
    Array *rows = op_concat(INPUTS(reals, op_full_like(reals, 0)), 2);
    return signal_result(&signal,
                         with_length(transform(rows, signal.settings), signal.length / 2 + 1));
}

/* The missing half is the conjugate of the given one, so it doubles that one's real part. */
static Array *irfft_compose(const Composition *self) {
    Signal signal;
    if (!signal_read(self, &signal)) {
        return NULL;
    }
    int64_t kept = signal.length / 2 + 1;
    Array *twice = times(counting_along(&ND_SHAPE(kept, 1), 0, self->ctx), 2);
    Array *has_mirror = op_modulo(twice, op_scalar((double)signal.length));
    Array *half = with_length(signal.rows, kept);
    Array *real_part = choose(op_arange(2, ND_INT32, self->ctx), op_scalar(0), half);
    Array *rows = with_length(choose(has_mirror, times(half, 2), real_part), signal.length);
    return signal_result(&signal, view_at(transform(rows, signal.settings), 2, 0));
}

OPTIONS_SCHEMA(fft_schema, NDFftOptions,
               KEYWORD(NDFftOptions, n,
                       "The transform's length. The input is cut to fit, or padded with zeros."),
               KEYWORD(NDFftOptions, norm,
                       "Which direction divides by n. With ortho, both divide by its root.",
                       CHOICES("backward ortho forward")));

#define FOURIER(name, formula, form, help, example)                                                \
    OPERATOR(name, "", "a", help, .schema = &fft_schema, .accepts = ACCEPTS_FLOATS,                \
             .traits = WIDENS | AUTOCAST_WIDE, .variant = (form), .compose = (formula),            \
             EXAMPLE(example, example));                                                           \
    PUBLIC_UNARY(name, NDFftOptions)

FOURIER(fft, fft_compose, 0,
        "The Fourier transform of (..., n, 2), whose last axis has real and imaginary parts.",
        "square")
FOURIER(ifft, fft_compose, IS_INVERSE, "The inverse of fft.", "square")
FOURIER(rfft, rfft_compose, REAL_INPUT,
        "The Fourier transform of real numbers: from (..., n) to (..., n / 2 + 1, 2).", "x")
FOURIER(irfft, irfft_compose, IS_INVERSE | REAL_OUTPUT,
        "The inverse of rfft. It needs n if that is odd.", "square")
