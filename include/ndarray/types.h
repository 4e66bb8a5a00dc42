/* Handles, shapes, dtypes, contexts and the options that most functions share. */
#ifndef NDARRAY_TYPES_H
#define NDARRAY_TYPES_H

#include <ndarray/keywords.h>
#include <ndarray/lists.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ND_VERSION_MAJOR 0
#define ND_VERSION_MINOR 2
#define ND_VERSION_PATCH 0

/* The version of the library that is running, as "major.minor.patch". */
ND_API const char *nd_version(void);

/* A handle to an array. It is not an address: using it after nd_free is an error, not a crash. */
typedef struct NDArray NDArray;

/* What an array option holds when the caller leaves it out. NULL there means a failed call. */
#define ND_ABSENT ((NDArray *)1)

typedef enum NDStatus {
    ND_OK = 0,
    ND_ERROR_ARGUMENT = 1, /* a value that makes no sense */
    ND_ERROR_SHAPE = 2,
    ND_ERROR_DTYPE = 3,
    ND_ERROR_CONTEXT = 4, /* no such device, or operands on different ones */
    ND_ERROR_HANDLE = 5,  /* NULL, freed, or of another kind */
    ND_ERROR_INDEX = 6,   /* an index or label out of range */
    ND_ERROR_KEY = 7,     /* no such name */
    ND_ERROR_MEMORY = 8,
    ND_ERROR_DEVICE = 9, /* a driver or a kernel library failed */
    ND_ERROR_AUTOGRAD = 10,
    ND_ERROR_FILE = 11,    /* the system could not read or write a file */
    ND_ERROR_FORMAT = 12,  /* a file's content is damaged or of another format */
    ND_ERROR_STATE = 13,   /* a bad setting, a fork, or a profiler that was never started */
    ND_ERROR_NUMERIC = 14, /* a NaN or an infinity arose under ND_DETECT_ANOMALIES */
    ND_ERROR_FROZEN = 15,  /* a write to an array that nd_freeze made read-only */
    ND_ERROR_WORLD = 16,   /* ranks disagree, another rank failed or left, or the transport did */
} NDStatus;

typedef enum NDDType {
    ND_DTYPE_INVALID = -1, /* from a failed call */
    ND_DTYPE_DEFAULT = 0,  /* as an option: let the operator choose */
    ND_FLOAT32 = 1,
    ND_FLOAT64 = 2,
    ND_FLOAT16 = 3,
    ND_BFLOAT16 = 4,
    ND_INT8 = 5,
    ND_UINT8 = 6,
    ND_INT32 = 7,
    ND_INT64 = 8,
    ND_BOOL = 9,

    /* The block formats of a quantised matrix: see ndarray/ops/quantization.h. */
    ND_Q8_0 = 32,
    ND_Q5_0 = 33,
    ND_Q4_0 = 34,
    ND_Q4_K = 35,
    ND_Q6_K = 36,
} NDDType;

/* "float32", "q4_0" and so on; "invalid" for anything that is no dtype and no block format. */
ND_API const char *nd_dtype_name(NDDType dtype);

/* Bytes in one element; 0 for anything that is not one of the nine dtypes. */
ND_API size_t nd_dtype_size(NDDType dtype);

#define ND_MAX_AXES 8

/* ndim is -1 in the result of a failed call. */
typedef struct NDShape {
    int ndim;
    int64_t dims[ND_MAX_AXES];
} NDShape;
#define ND_SHAPE(...) ND_DETAIL_TUPLE(NDShape, int64_t, __VA_ARGS__)
#define ND_SHAPE_0D ((NDShape){0, {0}})

/* Whether two shapes have the same extents. A failed call's shape equals nothing. */
ND_API bool nd_shape_equal(NDShape left, NDShape right);

/* A list of axes. Negative ones count from the last. */
typedef struct NDAxes {
    int count;
    int axes[ND_MAX_AXES];
} NDAxes;
#define ND_AXES(...) ND_DETAIL_TUPLE(NDAxes, int, __VA_ARGS__)

/* What an `axis` option holds when no axis is given. */
#define ND_NO_AXIS INT32_MIN

/* A list of numbers, borrowed for the length of a call. */
typedef struct NDValues {
    size_t count;
    const double *values;
} NDValues;
#define ND_VALUES(...) ND_DETAIL_LIST(NDValues, double, __VA_ARGS__)

/* A list of integers, borrowed for the length of a call. */
typedef struct NDIntegers {
    size_t count;
    const int64_t *values;
} NDIntegers;
#define ND_INTEGERS(...) ND_DETAIL_LIST(NDIntegers, int64_t, __VA_ARGS__)

/* A list of names, borrowed for the length of a call. */
typedef struct NDNames {
    size_t count;
    const char *const *names;
} NDNames;
#define ND_NAMES(...) ND_DETAIL_LIST(NDNames, const char *, __VA_ARGS__)

/* A list of arrays, borrowed for the length of a call. */
typedef struct NDList {
    size_t count;
    NDArray *const *arrays;
} NDList;
#define ND_LIST(...) ND_DETAIL_LIST(NDList, NDArray *, __VA_ARGS__)

typedef enum NDDeviceType {
    ND_DEVICE_INVALID = -1, /* from a failed call */
    ND_DEVICE_DEFAULT = 0,  /* as an option: the thread's default context, or the input's */
    ND_DEVICE_CPU = 1,
    ND_DEVICE_GPU = 2, /* any OpenCL device */
} NDDeviceType;

/* Where an array lives. */
typedef struct NDContext {
    NDDeviceType type;
    int id;
} NDContext;

/* The options of a function that has no keywords. Every options struct starts with these fields.
 * `size` lets a struct grow without breaking built programs. `where` may be NULL; otherwise it must
 * stay valid for good, since queued work, the tape and failed arrays point to it. */
typedef struct NDCallOptions {
    size_t size;
    const char *where;
} NDCallOptions;
#define ND_DETAIL_DEFAULTS_NDCallOptions

/* The options of an operator whose only keyword is `out`. Every operator's options start with
 * these fields. `out` must have the result's shape, dtype and context, and may overlap an input. */
typedef struct NDOptions {
    size_t size;
    const char *where;
    NDArray *out;
} NDOptions;
#define ND_DETAIL_DEFAULTS_NDOptions .out = ND_ABSENT,

/* The options of an operator with several results start with these fields. `outs` is empty, or is
 * a target for each result. `out` serves only where there turns out to be one. */
typedef struct NDOutsOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDList outs;
} NDOutsOptions;
#define ND_DETAIL_DEFAULTS_NDOutsOptions .out = ND_ABSENT,

#endif
