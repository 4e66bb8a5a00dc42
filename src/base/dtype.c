/* The table of dtypes, and conversions of single elements. */
#include "base/dtype.h"

#include "base/error.h"
#include "base/half.h"
#include "base/shape.h"
#include <math.h>
#include <ndarray/ops/quantization.h>

const DTypeFacts dtype_facts[FORMAT_LIMIT] = {
    [ND_FLOAT32] = {"float32", 4, ND_FLOAT32, COMPUTE_FLOAT, 0, INT64_C(1) << 24},
    [ND_FLOAT64] = {"float64", 8, ND_FLOAT64, COMPUTE_DOUBLE, 0, INT64_C(1) << 53},
    [ND_FLOAT16] = {"float16", 2, ND_FLOAT32, COMPUTE_FLOAT, 0, 2048},
    [ND_BFLOAT16] = {"bfloat16", 2, ND_FLOAT32, COMPUTE_FLOAT, 0, 256},
    [ND_INT8] = {"int8", 1, ND_INT32, COMPUTE_INT, INT8_MIN, INT8_MAX},
    [ND_UINT8] = {"uint8", 1, ND_INT32, COMPUTE_INT, 0, UINT8_MAX},
    [ND_INT32] = {"int32", 4, ND_INT32, COMPUTE_INT, INT32_MIN, INT32_MAX},
    [ND_INT64] = {"int64", 8, ND_INT64, COMPUTE_LONG, -0x1p63, INT64_MAX},
    [ND_BOOL] = {"bool", 1, ND_INT32, COMPUTE_INT, 0, 1},
    [ND_Q8_0] = {"q8_0", 34, ND_FLOAT32, COMPUTE_LIMIT, .block_shift = 5},
    [ND_Q5_0] = {"q5_0", 22, ND_FLOAT32, COMPUTE_LIMIT, .block_shift = 5},
    [ND_Q4_0] = {"q4_0", 18, ND_FLOAT32, COMPUTE_LIMIT, .block_shift = 5},
    [ND_Q4_K] = {"q4_k", 144, ND_FLOAT32, COMPUTE_LIMIT, .block_shift = 8},
    [ND_Q6_K] = {"q6_k", 210, ND_FLOAT32, COMPUTE_LIMIT, .block_shift = 8},
};

static bool is_dtype(NDDType dtype) {
    return dtype >= ND_FLOAT32 && dtype <= ND_BOOL;
}

const char *nd_dtype_name(NDDType dtype) {
    return is_dtype(dtype) || dtype_is_quantised(dtype) ? dtype_facts[dtype].name : "invalid";
}

size_t nd_dtype_size(NDDType dtype) {
    return is_dtype(dtype) ? dtype_facts[dtype].size : 0;
}

int64_t nd_block_length(NDDType format) {
    return dtype_is_quantised(format) ? INT64_C(1) << dtype_facts[format].block_shift : 0;
}

bool dtype_check_unquantised(NDDType dtype) {
    return !dtype_is_quantised(dtype) ||
           FAIL(ND_ERROR_DTYPE,
                "a matrix that is quantised (%s) serves only as the weight of a dense layer or an "
                "embedding; nd_dequantize gives its values",
                dtype_facts[dtype].name);
}

bool dtype_check_blocks(NDDType format, const NDShape *shape) {
    int length = (int)nd_block_length(format);
    return (shape->ndim == 2 && shape->dims[1] % length == 0) ||
           FAIL(ND_ERROR_SHAPE,
                "%s needs a matrix whose rows have a multiple of %d weights, but the shape is %s",
                dtype_facts[format].name, length, SHAPE_TEXT(shape));
}

bool dtype_check(NDDType dtype) {
    if (dtype_is_quantised(dtype)) {
        return FAIL(ND_ERROR_DTYPE, "%s is a block format, which only nd_quantize makes",
                    dtype_facts[dtype].name);
    }
    if (dtype == ND_DTYPE_INVALID) {
        return fault_from_failed_call(ND_ERROR_DTYPE, "the dtype came from a failed call");
    }
    return is_dtype(dtype) || FAIL(ND_ERROR_DTYPE, "%d is not a dtype", (int)dtype);
}

bool dtype_from_name(const char *name, NDDType *dtype) {
    for (NDDType candidate = ND_FLOAT32; candidate <= ND_Q6_K; candidate++) {
        const char *known = dtype_facts[candidate].name;
        if (known != NULL && strcmp(name, known) == 0) {
            *dtype = candidate;
            return true;
        }
    }
    return FAIL(ND_ERROR_DTYPE, "'%s' is not a dtype", name);
}

size_t compute_size(Compute compute) {
    return compute == COMPUTE_DOUBLE || compute == COMPUTE_LONG ? 8 : 4;
}

int64_t dtype_exact_limit(NDDType dtype) {
    return dtype_facts[dtype].exact_limit;
}

bool dtype_check_number(NDDType dtype, Number number) {
    const DTypeFacts *type = &dtype_facts[dtype];
    if (dtype_is_float(dtype)) {
        return true;
    }
    bool in_range = number >= type->lowest && number <= (Number)type->exact_limit;
    return (in_range && number == truncl(number)) ||
           FAIL(ND_ERROR_DTYPE, "%s cannot hold %.15Lg; cast the array to a dtype that can",
                type->name, number);
}

Scalar scalar_from_number(NDDType dtype, Number number) {
    return dtype == ND_INT64 ? (Scalar){.as_long = (int64_t)number}
                             : scalar_from_double(dtype, (double)number);
}

Scalar scalar_from_double(NDDType dtype, double number) {
    Scalar scalar = {.as_long = 0};
    switch (dtype) {
    case ND_FLOAT32:
        scalar.as_float = (float)number;
        break;
    case ND_FLOAT64:
        scalar.as_double = number;
        break;
    case ND_FLOAT16:
        scalar.as_float = float16_to_float(float16_from_float((float)number));
        break;
    case ND_BFLOAT16:
        scalar.as_float = bfloat16_to_float(bfloat16_from_float((float)number));
        break;
    case ND_INT64:
        scalar.as_long = (int64_t)number;
        break;
    default:
        scalar.as_int = (int32_t)number;
    }
    return scalar;
}

double scalar_to_double(NDDType dtype, Scalar scalar) {
    switch (dtype_compute(dtype)) {
    case COMPUTE_FLOAT:
        return scalar.as_float;
    case COMPUTE_DOUBLE:
        return scalar.as_double;
    case COMPUTE_INT:
        return scalar.as_int;
    default:
        return (double)scalar.as_long;
    }
}

Scalar element_read(NDDType dtype, const void *elements, int64_t position) {
    const uint8_t *address =
        (const uint8_t *)elements + position * (int64_t)dtype_facts[dtype].size;
    Scalar scalar = {.as_long = 0};
    uint16_t half = 0;
    switch (dtype) {
    case ND_FLOAT16:
    case ND_BFLOAT16:
        memcpy(&half, address, sizeof half);
        scalar.as_float = dtype == ND_FLOAT16 ? float16_to_float(half) : bfloat16_to_float(half);
        break;
    case ND_INT8:
        scalar.as_int = *address > INT8_MAX ? *address - 256 : *address;
        break;
    case ND_UINT8:
        scalar.as_int = *address;
        break;
    case ND_BOOL:
        scalar.as_int = *address != 0;
        break;
    default:
        memcpy(&scalar, address, dtype_facts[dtype].size);
    }
    return scalar;
}

void element_write(NDDType dtype, void *elements, int64_t position, Scalar scalar) {
    uint8_t *address = (uint8_t *)elements + position * (int64_t)dtype_facts[dtype].size;
    if (dtype_facts[dtype].size == 1) {
        *address = (uint8_t)scalar.as_int;
    } else if (dtype_facts[dtype].size == 2) {
        uint16_t half = dtype == ND_FLOAT16 ? float16_from_float(scalar.as_float)
                                            : bfloat16_from_float(scalar.as_float);
        memcpy(address, &half, sizeof half);
    } else {
        memcpy(address, &scalar, dtype_facts[dtype].size);
    }
}
