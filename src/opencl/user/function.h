/* Kernels that users write. These need the library lock. */
#ifndef OPENCL_USER_FUNCTION_H
#define OPENCL_USER_FUNCTION_H

#include "opencl/runtime/driver.h"

enum {
    MOST_USER_ARRAYS = 32,
    MOST_USER_SCALARS = PROGRAM_MOST_CONSTANTS,
    LONGEST_TYPE_NAME = 64,
};

typedef struct UserParameter {
    bool is_pointer;
    char type[LONGEST_TYPE_NAME]; /* without the star */
} UserParameter;

typedef struct UserFunction {
    struct UserFunction *next;
    char *source;
    char *name;
    char *build_options;

    cl_kernel kernel;
    size_t group_limit;
    int parameter_count;
    UserParameter parameters[MOST_USER_ARRAYS + MOST_USER_SCALARS];
} UserFunction;

/* Builds it the first time, and waits for that. The device keeps it. */
const UserFunction *user_function_find(Driver *driver, const char *source, const char *name,
                                       const char *build_options);

/* Checks arguments against the parameters, and puts the scalars into the kernel. */
bool user_function_bind(const UserFunction *function, const NDDType *dtypes, int array_count,
                        NDValues scalars, Kernel *kernel);

#endif
