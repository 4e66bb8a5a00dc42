/* Making quantised matrices, and reading their values back. */
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"
#include "ops/index/index.h"
#include "ops/linalg/linalg.h"

typedef struct Quantize {
    NDOptions options;
    NDDType format;
} Quantize;

static bool pack_infer(const Call *call, Signature *result) {
    result->dtype = ((const Quantize *)call->parameters)->format;
    return true;
}

static bool pack_write(const Call *call, Array *target) {
    OWNED Array *dense = array_dense(call->inputs[0]);
    return dense != NULL && launch_kernel(&(Kernel){.kind = KERNEL_QUANTISE},
                                          (Array *[]){dense, call->inputs[1]}, 2, target);
}

PRIVATE_OPERATOR(pack, "quantize", "matrix verdict", .schema = PRIVATE_SCHEMA(Quantize),
                 ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX),
                 PRIMITIVE(.infer = pack_infer, .write = pack_write));

/* It fails unless every weight fits a block's float16 scale. */
static Array *range_verdict(Array *matrix) {
    Array *greatest = size_of(matrix) > 0 ? op_max(op_abs(matrix)) : op_sum(matrix);
    Array *is_beyond = op_logical_not(op_lesser_equal(greatest, op_scalar(65504)));
    return resolve_or_complain(op_cast(is_beyond, ND_INT32), 1,
                               "a weight is NaN, or its magnitude is beyond 65504");
}

static Array *quantize_compose(const Composition *self) {
    NDDType format = ((const Quantize *)self->parameters)->format;
    if (!dtype_is_quantised(format)) {
        return REFUSE(ND_ERROR_DTYPE, "%s is none of q8_0, q6_k, q5_0, q4_k and q4_0",
                      nd_dtype_name(format));
    }
    if (self->out != NULL) {
        return REFUSE(ND_ERROR_ARGUMENT, "a quantised matrix never changes, so there is no out");
    }
    if (!dtype_check_blocks(format, &self->shape)) {
        return NULL;
    }
    Array *matrix = as_dtype(op_detach(self->data), ND_FLOAT32);
    return op_apply(&pack_operator, INPUTS(matrix, range_verdict(matrix)), self->parameters);
}

PARAMETERS_SCHEMA(quantize_schema, NDOptions, Quantize,
                  KEYWORD(Quantize, format, "One of q8_0, q6_k, q5_0, q4_k and q4_0.", DTYPE,
                          REQUIRED));
COMPOSITE(quantize, "", "matrix",
          "A matrix in a block format, for the weight of a dense layer or an embedding.",
          .schema = &quantize_schema, .accepts = ACCEPTS_FLOATS, .traits = NO_HISTORY,
          EXAMPLE("nd.ones((2, 32)), 'q8_0'", "nd_ones(ND_SHAPE(2, 32)), ND_Q8_0"));

NDArray *(nd_quantize)(NDArray *matrix, NDDType format, const NDOptions *options) {
    return operator_call(&quantize_operator, ND_LIST(matrix), options,
                         &(Quantize){.format = format});
}

static bool unpack_infer(const Call *call, Signature *result) {
    if (!dtype_is_quantised(result->dtype)) {
        return FAIL(ND_ERROR_DTYPE, "the array is %s, and not quantised",
                    nd_dtype_name(result->dtype));
    }
    result->dtype = ND_FLOAT32;
    if (call->input_count == 1) {
        return true;
    }
    int64_t columns = result->shape.dims[1];
    result->shape = *array_shape(call->inputs[1]);
    return shape_append(&result->shape, columns);
}

static bool unpack_write(const Call *call, Array *target) {
    bool takes_rows = call->input_count > 1;
    OWNED Array *positions = takes_rows ? array_dense(call->inputs[1]) : NULL;
    return (positions != NULL || !takes_rows) &&
           launch_kernel(&(Kernel){.kind = KERNEL_DEQUANTISE},
                         (Array *[]){call->inputs[0], positions}, call->input_count, target);
}

#define UNPACKS                                                                                    \
    .weights = 1U << 0, .traits = NO_HISTORY,                                                      \
    PRIMITIVE(.infer = unpack_infer, .write = unpack_write)

OPERATOR(dequantize, "", "matrix", "The float32 values that a quantised matrix stands for.",
         UNPACKS,
         EXAMPLE("nd.quantize(nd.ones((2, 32)), 'q8_0')",
                 "nd_quantize(nd_ones(ND_SHAPE(2, 32)), ND_Q8_0)"));
PUBLIC_UNARY(dequantize, NDOptions)

PRIVATE_OPERATOR(unpack_rows, "embedding", "matrix positions", UNPACKS,
                 ROLES(ND_ROLE_VALUE, ND_ROLE_INDEX));

Array *dequantise_rows(Array *matrix, Array *positions) {
    return op_apply(&unpack_rows_operator, INPUTS(matrix, positions), NULL);
}
