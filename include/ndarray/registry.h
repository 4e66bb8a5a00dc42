/* Listing operators, and calling them by name: for shells, bindings and generated documents. */
#ifndef NDARRAY_REGISTRY_H
#define NDARRAY_REGISTRY_H

#include <ndarray/dict.h>
#include <ndarray/random.h>
#include <ndarray/views.h>

typedef enum NDValueType {
    ND_VALUE_BOOL = 1,
    ND_VALUE_INTEGER = 2,
    ND_VALUE_NUMBER = 3,
    ND_VALUE_STRING = 4,
    ND_VALUE_INTEGERS = 5, /* a shape, or axes */
    ND_VALUE_NUMBERS = 6,
    ND_VALUE_DTYPE = 7,
    ND_VALUE_CONTEXT = 8,
    ND_VALUE_ARRAY = 9,
    ND_VALUE_INDICES = 10,
    ND_VALUE_KEY = 11,
} NDValueType;

typedef struct NDIndices {
    size_t count;
    const NDIndex *items;
} NDIndices;

/* A named value. Whatever it points to is borrowed for the length of a call. An integer is also
 * accepted for a bool, a number or a list of integers, and a string for a dtype or a context. */
typedef struct NDKeyword {
    const char *name;
    NDValueType type;
    union {
        bool boolean;
        int64_t integer;
        double number;
        const char *string;
        NDIntegers integers;
        NDValues numbers;
        NDDType dtype;
        NDContext ctx;
        NDArray *array;
        NDIndices indices;
        NDRandomKey key;
    } value;
} NDKeyword;

typedef struct NDKeywords {
    size_t count;
    const NDKeyword *items;
} NDKeywords;

/* Calls an operator by its name or an alias. Keywords that are left out have MXNet's defaults. */
ND_API NDArray *nd_invoke(const char *name, NDList inputs, NDKeywords keywords,
                          const NDOptions *options);
#define nd_invoke(...) ND_DETAIL_CALL(3, nd_invoke, NDOptions, __VA_ARGS__)

/* The same for any number of results, which are named "0", "1" and so on. */
ND_API NDDict *nd_invoke_all(const char *name, NDList inputs, NDKeywords keywords,
                             const NDOutsOptions *options);
#define nd_invoke_all(...) ND_DETAIL_CALL(3, nd_invoke_all, NDOutsOptions, __VA_ARGS__)

/* What an operator does with one of its arrays. Only a value gets a gradient, and only values must
 * share a dtype. */
typedef enum NDInputRole {
    ND_ROLE_VALUE = 0,
    ND_ROLE_INDEX = 1,     /* it holds positions, labels or lengths */
    ND_ROLE_CONDITION = 2, /* it only matters which of its elements are 0 */
    ND_ROLE_SHAPE = 3,     /* its elements are not read */
    ND_ROLE_STATE = 4,     /* the operator may change it in place */
} NDInputRole;

/* The two structs below belong to the library and last as long as the process. They may grow, so
 * use them only through the pointers that these functions give. */
typedef struct NDOperatorInfo {
    const char *name;     /* MXNet's */
    const char *function; /* the C function */
    const char *aliases;  /* other names, separated by spaces; "" if there are none */
    const char *inputs;   /* names of the arrays, separated by spaces; "arrays..." is any number */
    const char *help;
    NDInputRole roles[8]; /* of the first arrays; any further one is a value */
} NDOperatorInfo;

typedef struct NDParameterInfo {
    const char *name;
    NDValueType type;
    const char *default_text; /* as Python would write it; NULL if the keyword is required */
    const char *help;
    const char *choices; /* the strings that it accepts, separated by spaces; or NULL */
    NDInputRole role;    /* if it is an array */
} NDParameterInfo;

/* The operator at a position in the order of their names, or NULL past the last. */
ND_API const NDOperatorInfo *nd_operator_at(int position);

/* The operator with this name or alias, or NULL if there is none. That is not an error. */
ND_API const NDOperatorInfo *nd_operator_find(const char *name);

/* Whether it may give more than one result, for which it takes nd_invoke_all. */
ND_API bool nd_operator_has_several_results(const NDOperatorInfo *info);

/* An operator's keyword at a position, or NULL past the last. `out` is not listed. */
ND_API const NDParameterInfo *nd_operator_parameter(const NDOperatorInfo *info, int position);

typedef enum NDLanguage {
    ND_LANGUAGE_PYTHON = 0,
    ND_LANGUAGE_C = 1,
} NDLanguage;

/* Writes an example call of the operator, as snprintf would, and returns its whole length. */
ND_API int nd_operator_example(const NDOperatorInfo *info, NDLanguage language, char *text,
                               size_t capacity);

/* The lines that define the variables of those examples. */
ND_API const char *nd_example_setup(NDLanguage language);

#endif
