/* What each dtype is, and single elements on the host. */
#ifndef BASE_DTYPE_H
#define BASE_DTYPE_H

#include <float.h>
#include <ndarray/types.h>

enum {
    DTYPE_LIMIT = ND_BOOL + 1,
    /* Of the dtypes and the block formats. A quantised array's layout counts weights, as any other
     * does, and its blocks lie along the axis whose stride is 1. */
    FORMAT_LIMIT = ND_Q6_K + 1
};

/* Kernels compute in one of four types, and round each result to its dtype. */
typedef enum Compute {
    COMPUTE_FLOAT,
    COMPUTE_DOUBLE,
    COMPUTE_INT,
    COMPUTE_LONG,
    COMPUTE_LIMIT
} Compute;

/* A number in its dtype's compute type. */
typedef union Scalar {
    float as_float;
    double as_double;
    int32_t as_int;
    int64_t as_long;
} Scalar;

/* A number as a user gave it. This type holds every double and every int64 exactly. */
typedef long double Number;
_Static_assert(LDBL_MANT_DIG >= 64, "long double must hold every int64");

typedef struct DTypeFacts {
    const char *name;
    size_t size; /* of an element, or of a block */
    NDDType widened;
    Compute compute;
    double lowest; /* of an integer dtype */
    int64_t exact_limit;
    int block_shift; /* a block has 2 to this power weights */
} DTypeFacts;

extern const DTypeFacts dtype_facts[FORMAT_LIMIT];

/* Fails unless dtype is one of the nine. The functions below assume that it is. */
bool dtype_check(NDDType dtype);

/* This knows the block formats too. */
bool dtype_from_name(const char *name, NDDType *dtype);

static inline bool dtype_is_quantised(NDDType dtype) {
    return dtype >= ND_Q8_0 && dtype <= ND_Q6_K;
}

/* Fails, and says what a quantised matrix is for, if the dtype is a block format. */
bool dtype_check_unquantised(NDDType dtype);

/* Fails unless the shape is that of a matrix whose rows are whole blocks of the format. */
bool dtype_check_blocks(NDDType format, const NDShape *shape);

static inline bool dtype_is_float(NDDType dtype) {
    return dtype_facts[dtype].compute <= COMPUTE_DOUBLE;
}

static inline Compute dtype_compute(NDDType dtype) {
    return dtype_facts[dtype].compute;
}

static inline size_t dtype_size(NDDType dtype) {
    return dtype_facts[dtype].size;
}

/* Of so many elements, or of so many weights in whole blocks. */
static inline size_t dtype_bytes(NDDType dtype, int64_t count) {
    return (size_t)(count >> dtype_facts[dtype].block_shift) * dtype_facts[dtype].size;
}

size_t compute_size(Compute compute);

/* The dtype that is stored just as this one is computed: float32 for float16, int32 for bool. */
static inline NDDType dtype_widened(NDDType dtype) {
    return dtype_facts[dtype].widened;
}

static inline bool dtype_is_narrow_float(NDDType dtype) {
    return dtype_is_float(dtype) && dtype_widened(dtype) != dtype;
}

/* Every whole number from 0 up to this one is exact in the dtype. */
int64_t dtype_exact_limit(NDDType dtype);

/* Fails if an integer dtype cannot hold the number exactly. Floats round instead. */
bool dtype_check_number(NDDType dtype, Number number);

/* Rounds, or for integers truncates, a number that is in the dtype's range. */
Scalar scalar_from_double(NDDType dtype, double number);
Scalar scalar_from_number(NDDType dtype, Number number);
double scalar_to_double(NDDType dtype, Scalar scalar);

static inline Number scalar_to_number(NDDType dtype, Scalar scalar) {
    return dtype == ND_INT64 ? (Number)scalar.as_long : (Number)scalar_to_double(dtype, scalar);
}

Scalar element_read(NDDType dtype, const void *elements, int64_t position);
void element_write(NDDType dtype, void *elements, int64_t position, Scalar scalar);

static inline Number element_number(NDDType dtype, const void *elements, int64_t position) {
    return scalar_to_number(dtype, element_read(dtype, elements, position));
}

#endif
