/* The cache of built kernels, and their arguments. */
#include "opencl/compile.h"

#include "base/memory.h"
#include <search.h>
#include <string.h>

enum {
    LARGEST_GROUP = 256, /* the kernels size their local memory for this */
    WIDEST_COLUMNS = 32,
    FEWEST_TERMS_PER_LANE = 8,
};

typedef struct Compiled {
    SourceWriter write;
    const void *key;
    size_t key_size;
    cl_kernel kernel;
    int group_size;
    char key_bytes[];
} Compiled;

void source_begin(Text *source, bool uses_double) {
    text_append(source, "#define LARGEST_GROUP %d\n#define USES_DOUBLE %d\n%s", LARGEST_GROUP,
                uses_double, source_prelude);
}

void source_name_dtype(Text *source, const char *role, NDDType dtype) {
    text_append(source, "#define %s(part) %s_##part\n#define %s_IS_FLOAT %d\n", role,
                nd_dtype_name(dtype), role, dtype_is_float(dtype));
}

static int compare_compiled(const void *left_entry, const void *right_entry) {
    const Compiled *left = left_entry;
    const Compiled *right = right_entry;
    if (left->write != right->write) {
        return (uintptr_t)left->write < (uintptr_t)right->write ? -1 : 1;
    }
    if (left->key_size != right->key_size) {
        return left->key_size < right->key_size ? -1 : 1;
    }
    return memcmp(left->key, right->key, left->key_size);
}

static bool fail_with_log(const Driver *driver, cl_program program) {
    size_t size = 0;
    clGetProgramBuildInfo(program, driver->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = allocate_zeroed(size + 1, 1);
    if (log != NULL) {
        clGetProgramBuildInfo(program, driver->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
        fault_record(ND_ERROR_DEVICE, "a kernel did not build on %s:\n%s",
                     driver->device.description, log);
    }
    free(log);
    return false;
}

static bool build(Driver *driver, const char *source, cl_kernel *kernel) {
    cl_int status = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(driver->context, 1, &source, NULL, &status);
    if (!driver_check(driver, status, "clCreateProgramWithSource")) {
        return false;
    }
    /* Without -w, some drivers print their warnings to the program's standard error. */
    const char *options = driver->rounds_division
                              ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                              : "-cl-std=CL1.2 -w";
    status = clBuildProgram(program, 1, &driver->id, options, NULL, NULL);
    if (status == CL_SUCCESS) {
        *kernel = clCreateKernel(program, "run", &status);
    }
    bool built = status == CL_BUILD_PROGRAM_FAILURE ? fail_with_log(driver, program)
                                                    : driver_check(driver, status, "a build");
    clReleaseProgram(program);
    driver->device.kernel_builds += built;
    return built;
}

static int choose_group_size(const Driver *driver, cl_kernel kernel) {
    size_t limit = 1;
    clGetKernelWorkGroupInfo(kernel, driver->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit,
                             NULL);
    size_t size = LARGEST_GROUP;
    while (size > 1 && (size > limit || size > driver->largest_group)) {
        size /= 2;
    }
    return (int)size;
}

static bool build_and_remember(Driver *driver, Compiled *entry) {
    Text source = {0};
    entry->write(&source, entry->key);
    bool built = !source.failed && build(driver, source.characters, &entry->kernel);
    free(source.characters);
    if (!built) {
        return false;
    }
    entry->group_size = choose_group_size(driver, entry->kernel);
    if (tsearch(entry, &driver->compiled, compare_compiled) == NULL) {
        clReleaseKernel(entry->kernel);
        return FAIL(ND_ERROR_MEMORY, "out of host memory for the kernel cache");
    }
    return true;
}

static const Compiled *find_or_build(Driver *driver, const Compiled *wanted) {
    Compiled **found = tfind(wanted, &driver->compiled, compare_compiled);
    if (found != NULL) {
        return *found;
    }
    Compiled *entry = allocate(sizeof *entry + wanted->key_size);
    if (entry == NULL) {
        return NULL;
    }
    *entry = *wanted;
    entry->key = memcpy(entry->key_bytes, wanted->key, wanted->key_size);
    if (!build_and_remember(driver, entry)) {
        free(entry);
        return NULL;
    }
    return entry;
}

bool invocation_begin(Invocation *invocation, Driver *driver, SourceWriter write, const void *key,
                      size_t key_size) {
    const Compiled *compiled =
        find_or_build(driver, &(Compiled){.write = write, .key = key, .key_size = key_size});
    if (compiled == NULL) {
        return false;
    }
    *invocation = (Invocation){driver, compiled->kernel, compiled->group_size, 0, CL_SUCCESS};
    return true;
}

void pass_bytes(Invocation *invocation, const void *bytes, size_t size) {
    if (invocation->status == CL_SUCCESS) {
        invocation->status =
            clSetKernelArg(invocation->kernel, invocation->argument_count++, size, bytes);
    }
}

void pass_long(Invocation *invocation, int64_t value) {
    pass_bytes(invocation, &value, sizeof value);
}

void pass_memory(Invocation *invocation, cl_mem memory) {
    pass_bytes(invocation, &memory, sizeof(cl_mem));
}

void pass_layout(Invocation *invocation, const Layout *layout) {
    /* The prelude's Layout. */
    struct {
        cl_long ndim;
        cl_long offset;
        cl_long dims[ND_MAX_AXES];
        cl_long strides[ND_MAX_AXES];
    } packed = {layout->shape.ndim, layout->offset, {0}, {0}};
    memcpy(packed.dims, layout->shape.dims, sizeof packed.dims);
    memcpy(packed.strides, layout->strides, sizeof packed.strides);
    pass_bytes(invocation, &packed, sizeof packed);
}

void pass_operand(Invocation *invocation, const Operand *operand) {
    pass_memory(invocation, operand->buffer->memory);
    pass_layout(invocation, &operand->layout);
}

void pass_all_operands(Invocation *invocation, const Kernel *kernel) {
    for (int item = 0; item < kernel->input_count + kernel->output_count; item++) {
        pass_operand(invocation, &kernel->operands[item]);
    }
}

/* The local size is always given and never varies: PoCL compiles again for each new one. */
bool invocation_launch(Invocation *invocation, int64_t groups) {
    Driver *driver = invocation->driver;
    size_t local_size = (size_t)invocation->group_size;
    size_t global_size = (size_t)groups * local_size;
    invocation->argument_count = 0;
    return driver_check(driver, invocation->status, "clSetKernelArg") &&
           driver_check(driver,
                        clEnqueueNDRangeKernel(driver->queue, invocation->kernel, 1, NULL,
                                               &global_size, &local_size, 0, NULL, NULL),
                        "launching a kernel") &&
           driver_pace(driver);
}

bool invocation_launch_items(Invocation *invocation, int64_t items) {
    return invocation_launch(invocation, divide_up(items, invocation->group_size));
}

bool rows_interleave(const Layout *layout) {
    return layout->shape.dims[2] > 1 && llabs(layout->strides[2]) < llabs(layout->strides[1]);
}

static int power_of_two_covering(int64_t count, int limit) {
    int power = 1;
    while (power < count && power < limit) {
        power *= 2;
    }
    return power;
}

/* Neighbouring work-items should read neighbouring memory, whichever axis that lies along. */
GroupShape group_shape(const Invocation *invocation, int64_t outputs, int64_t length,
                       bool by_columns) {
    int group_size = invocation->group_size;
    int most_lanes = group_size;
    if (by_columns) {
        most_lanes /= power_of_two_covering(min_int64(outputs, WIDEST_COLUMNS), group_size);
    }
    int lanes = power_of_two_covering(divide_up(length, FEWEST_TERMS_PER_LANE), most_lanes);
    return (GroupShape){lanes, group_size / lanes};
}

bool invocation_launch_rows(Invocation *invocation, const Layout *layout) {
    int64_t rows = layout->shape.dims[0] * layout->shape.dims[2];
    bool by_columns = rows_interleave(layout);
    GroupShape group = group_shape(invocation, rows, layout->shape.dims[1], by_columns);
    pass_long(invocation, group.lanes);
    pass_long(invocation, by_columns);
    return invocation_launch(invocation, divide_up(rows, group.width));
}
