/* Compiling programs, and keeping their binaries for later processes. */
#include "opencl/runtime/compiler.h"

#include "base/memory.h"
#include "base/settings.h"
#include "base/text.h"
#include "opencl/runtime/disk_cache.h"
#include "opencl/runtime/notice.h"

static const size_t most_cached_bytes = (size_t)512 << 20;

static void fail_with_log(const Driver *driver, cl_program program) {
    size_t size = 0;
    clGetProgramBuildInfo(program, driver->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = allocate_zeroed(size + 1, 1);
    if (log != NULL) {
        clGetProgramBuildInfo(program, driver->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
        fault_record(ND_ERROR_DEVICE, "a kernel did not build on %s:", driver->device.description);
        fault_append_lines("\n");
        fault_append_lines(log);
    }
    free(log);
}

cl_program build_from_source(Driver *driver, const char *source, const char *options) {
    cl_int status = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(driver->context, 1, &source, NULL, &status);
    if (!driver_check(driver, status, "clCreateProgramWithSource")) {
        return NULL;
    }
    CompileTimer timer;
    compile_timer_start(&timer, driver);
    status = clBuildProgram(program, 1, &driver->id, options, NULL, NULL);
    compile_timer_stop(&timer);
    if (status == CL_BUILD_PROGRAM_FAILURE) {
        fail_with_log(driver, program);
    }
    if (!driver_check(driver, status, "a build")) {
        clReleaseProgram(program);
        return NULL;
    }
    return program;
}

static cl_program load_binary(Driver *driver, const char *key, const char *options) {
    size_t size = 0;
    const unsigned char *binary = (unsigned char *)disk_cache_load(KERNEL_SUBFOLDER, key, &size);
    if (binary == NULL) {
        return NULL;
    }
    cl_program program =
        clCreateProgramWithBinary(driver->context, 1, &driver->id, &size, &binary, NULL, NULL);
    if (program != NULL &&
        clBuildProgram(program, 1, &driver->id, options, NULL, NULL) != CL_SUCCESS) {
        clReleaseProgram(program);
        program = NULL;
    }
    free((void *)binary);
    return program;
}

/* Some drivers compile further when they are asked, so that waits until the answer can be kept. */
static void store_binary(Driver *driver, const char *key, cl_program program) {
    size_t size = 0;
    if (!disk_cache_is_writable(KERNEL_SUBFOLDER) ||
        clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) !=
            CL_SUCCESS) {
        return;
    }
    if (!driver->has_trimmed_cache) {
        disk_cache_trim(KERNEL_SUBFOLDER, most_cached_bytes);
        driver->has_trimmed_cache = true;
    }
    unsigned char *binary = size > 0 ? malloc(size) : NULL;
    if (binary != NULL && clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary,
                                           NULL) == CL_SUCCESS) {
        disk_cache_store(KERNEL_SUBFOLDER, key, binary, size);
    }
    free(binary);
}

cl_program build_through_cache(Driver *driver, const char *source) {
    /* Without -w, some drivers print their warnings to the program's standard error. */
    const char *options = driver->limits.rounds_division
                              ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                              : "-cl-std=CL1.2 -w";
    Text key = {0};
    text_append(&key, "%s%s\n%s", driver->identity, options, source);
    bool uses_cache = !key.failed && settings()->caches_kernels;
    cl_program program = uses_cache ? load_binary(driver, key.characters, options) : NULL;
    if (program == NULL && !key.failed) {
        program = build_from_source(driver, source, options);
        driver->device.source_builds += program != NULL;
        if (program != NULL && uses_cache) {
            store_binary(driver, key.characters, program);
        }
    }
    free(key.characters);
    driver->device.kernel_builds += program != NULL;
    return program;
}

bool kernel_group_limit(const Driver *driver, cl_kernel kernel, size_t *limit) {
    cl_int status = clGetKernelWorkGroupInfo(kernel, driver->id, CL_KERNEL_WORK_GROUP_SIZE,
                                             sizeof *limit, limit, NULL);
    return driver_check(driver, status, "asking for a kernel's limits");
}

bool kernel_local_bytes(const Driver *driver, cl_kernel kernel, cl_ulong *bytes) {
    cl_int status = clGetKernelWorkGroupInfo(kernel, driver->id, CL_KERNEL_LOCAL_MEM_SIZE,
                                             sizeof *bytes, bytes, NULL);
    return driver_check(driver, status, "asking for a kernel's local memory");
}
