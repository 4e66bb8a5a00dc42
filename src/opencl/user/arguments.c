/* A user's arguments: checked on the caller, so that a mistake is told at its line, and passed on
 * the worker. */
#include "opencl/user/function.h"

#include "base/memory.h"
#include "opencl/runtime/invocation.h"
#include "opencl/runtime/kernels.h"
#include <math.h>
#include <string.h>

typedef struct NumberType {
    const char *name;
    size_t size;
    bool is_float;
    bool is_signed;
} NumberType;

/* Of a scalar or a vector; NULL for a type of the user's own. Drivers differ in how they spell the
 * unsigned ones. */
static const NumberType *find_type(const char *name) {
    static const NumberType types[] = {
        {"float", 4, true, true},
        {"double", 8, true, true},
        {"half", 2, true, true},
        {"char", 1, false, true},
        {"uchar", 1},
        {"unsigned char", 1},
        {"short", 2, false, true},
        {"ushort", 2},
        {"unsigned short", 2},
        {"int", 4, false, true},
        {"uint", 4},
        {"unsigned int", 4},
        {"long", 8, false, true},
        {"ulong", 8},
        {"unsigned long", 8},
    };
    for (const NumberType *type = types; type < types + COUNT_OF(types); type++) {
        size_t length = strlen(type->name);
        if (strncmp(name, type->name, length) == 0 &&
            name[length + strspn(name + length, "0123456789 ")] == '\0') {
            return type;
        }
    }
    return NULL;
}

/* The 16-bit floats may be handled as their bits. */
static bool check_array(const UserFunction *function, int position, NDDType dtype) {
    const char *name = function->parameters[position].type;
    const NumberType *type = find_type(name);
    bool is_bits = type != NULL && type->size == 2 && !type->is_float;
    bool is_float = dtype_is_float(dtype) && dtype != ND_BFLOAT16;
    return type == NULL ||
           (type->size == nd_dtype_size(dtype) && (is_bits || type->is_float == is_float)) ||
           FAIL(ND_ERROR_DTYPE, "parameter %d of %s points to %s, but its array is %s", position,
                function->name, name, nd_dtype_name(dtype));
}

static bool fits(const NumberType *type, double number) {
    double end = ldexp(1, 8 * (int)type->size - type->is_signed);
    return number == trunc(number) && number >= (type->is_signed ? -end : 0) && number < end;
}

/* An integer's low bytes come first, as on every OpenCL host. */
static bool convert(const UserFunction *function, int position, double number, Scalar *scalar) {
    const char *name = function->parameters[position].type;
    const NumberType *type = find_type(name);
    if (type == NULL || strcmp(type->name, name) != 0 || strcmp(name, "half") == 0) {
        return FAIL(ND_ERROR_ARGUMENT,
                    "parameter %d of %s is a %s, but a scalar must be a float, a "
                    "double or an integer, under that name",
                    position, function->name, name);
    }
    if (type->is_float) {
        *scalar = scalar_from_double(type->size == sizeof(float) ? ND_FLOAT32 : ND_FLOAT64, number);
        return true;
    }
    if (!fits(type, number)) {
        return FAIL(ND_ERROR_ARGUMENT, "parameter %d of %s has type %s, which cannot hold %.17g",
                    position, function->name, name, number);
    }
    scalar->as_long = type->is_signed ? (int64_t)number : (int64_t)(uint64_t)number;
    return true;
}

static bool check_counts(const UserFunction *function, int array_count, size_t scalar_count) {
    int pointers = 0;
    for (int position = 0; position < function->parameter_count; position++) {
        pointers += function->parameters[position].is_pointer;
    }
    int others = function->parameter_count - pointers;
    if (others > MOST_USER_SCALARS) {
        return FAIL(ND_ERROR_ARGUMENT, "%s takes %d scalars, but the limit is %d", function->name,
                    others, MOST_USER_SCALARS);
    }
    return (pointers == array_count && (size_t)others == scalar_count) ||
           FAIL(ND_ERROR_ARGUMENT, "%s takes %d arrays and %d scalars, but was given %d and %zu",
                function->name, pointers, others, array_count, scalar_count);
}

bool user_function_bind(const UserFunction *function, const NDDType *dtypes, int array_count,
                        NDValues scalars, Kernel *kernel) {
    bool is_bound = check_counts(function, array_count, scalars.count);
    Scalar *constants = kernel->program.constants;
    for (int position = 0; position < function->parameter_count && is_bound; position++) {
        is_bound = function->parameters[position].is_pointer
                       ? check_array(function, position, *dtypes++)
                       : convert(function, position, *scalars.values++, constants++);
    }
    kernel->user.function = function;
    return is_bound;
}

bool opencl_run_user_kernel(Driver *driver, const Kernel *kernel) {
    const UserKernel *user = &kernel->user;
    const UserFunction *function = user->function;
    if (function == NULL) {
        return true;
    }
    Invocation invocation = {.driver = driver, .kernel = function->kernel};
    const Operand *operand = kernel->operands;
    const Scalar *scalar = kernel->program.constants;
    for (int position = 0; position < function->parameter_count; position++) {
        const UserParameter *parameter = &function->parameters[position];
        if (parameter->is_pointer) {
            pass_memory(&invocation, operand++->buffer->memory);
        } else {
            pass_bytes(&invocation, scalar++, find_type(parameter->type)->size);
        }
    }
    return invocation_launch_range(&invocation, user->dimensions, user->global_size,
                                   user->local_size[0] > 0 ? user->local_size : NULL);
}
