/* Building a user's kernel, and learning its parameters. */
#include "opencl/user/function.h"

#include "base/memory.h"
#include "base/text.h"
#include "opencl/runtime/compiler.h"
#include <string.h>

static bool read_parameter(const Driver *driver, UserFunction *function, cl_uint position) {
    UserParameter *parameter = &function->parameters[position];
    cl_kernel_arg_address_qualifier space = 0;
    cl_int status = clGetKernelArgInfo(function->kernel, position, CL_KERNEL_ARG_ADDRESS_QUALIFIER,
                                       sizeof space, &space, NULL);
    if (status == CL_SUCCESS) {
        status = clGetKernelArgInfo(function->kernel, position, CL_KERNEL_ARG_TYPE_NAME,
                                    sizeof parameter->type, parameter->type, NULL);
    }
    if (!driver_check(driver, status, "asking for a kernel's parameters")) {
        return false;
    }
    char *star = strchr(parameter->type, '*');
    parameter->is_pointer = star != NULL;
    if (star != NULL) {
        *star = '\0';
    }
    return space != CL_KERNEL_ARG_ADDRESS_LOCAL ||
           FAIL(ND_ERROR_ARGUMENT,
                "parameter %u of %s is in local memory: declare that inside the kernel instead",
                position, function->name);
}

static bool read_parameters(const Driver *driver, UserFunction *function) {
    cl_uint count = 0;
    cl_int status =
        clGetKernelInfo(function->kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    if (!driver_check(driver, status, "asking for a kernel's parameters") ||
        !kernel_group_limit(driver, function->kernel, &function->group_limit)) {
        return false;
    }
    bool is_read =
        count <= COUNT_OF(function->parameters) ||
        FAIL(ND_ERROR_ARGUMENT, "%s has %u parameters, but the limit is %d arrays and %d scalars",
             function->name, count, MOST_USER_ARRAYS, MOST_USER_SCALARS);
    for (cl_uint position = 0; position < count && is_read; position++) {
        is_read = read_parameter(driver, function, position);
    }
    function->parameter_count = (int)count;
    return is_read;
}

static bool create_kernel(const Driver *driver, cl_program program, UserFunction *function) {
    cl_int status = CL_SUCCESS;
    function->kernel = clCreateKernel(program, function->name, &status);
    if (status == CL_INVALID_KERNEL_NAME) {
        return FAIL(ND_ERROR_KEY, "the source has no kernel called '%s'", function->name);
    }
    if (!driver_check(driver, status, "clCreateKernel")) {
        return false;
    }
    bool is_usable = read_parameters(driver, function);
    if (!is_usable) {
        clReleaseKernel(function->kernel);
    }
    return is_usable;
}

/* Not through the disk cache: a program from a binary need not know its parameters' types. */
static bool build(Device *device, void *argument) {
    Driver *driver = (Driver *)device;
    UserFunction *function = argument;
    Text options = {0};
    text_append(&options, "-cl-kernel-arg-info %s", function->build_options);
    cl_program program = !options.failed && driver_open(driver)
                             ? build_from_source(driver, function->source, options.characters)
                             : NULL;
    free(options.characters);
    if (program == NULL) {
        return false;
    }
    bool is_built = create_kernel(driver, program, function);
    clReleaseProgram(program);
    return is_built;
}

/* The texts follow it in one block. */
static UserFunction *describe(const char *source, const char *name, const char *build_options) {
    size_t bytes = sizeof(UserFunction) + strlen(source) + strlen(name) + strlen(build_options) + 3;
    UserFunction *function = allocate_zeroed(bytes, 1);
    if (function != NULL) {
        function->source = (char *)(function + 1);
        function->name = stpcpy(function->source, source) + 1;
        function->build_options = stpcpy(function->name, name) + 1;
        stpcpy(function->build_options, build_options);
    }
    return function;
}

const UserFunction *user_function_find(Driver *driver, const char *source, const char *name,
                                       const char *build_options) {
    for (const UserFunction *known = driver->user_functions; known != NULL; known = known->next) {
        if (strcmp(known->name, name) == 0 && strcmp(known->build_options, build_options) == 0 &&
            strcmp(known->source, source) == 0) {
            return known;
        }
    }
    UserFunction *function = describe(source, name, build_options);
    if (function == NULL || !device_call(&driver->device, build, function)) {
        free(function);
        return NULL;
    }
    function->next = driver->user_functions;
    driver->user_functions = function;
    return function;
}
