/* The kernels that a device has built, by their keys. */
#include "opencl/runtime/kernel_cache.h"

#include "base/memory.h"
#include "opencl/runtime/compiler.h"
#include <search.h>
#include <string.h>
#include <zlib.h>

enum {
    LARGEST_GROUP = 256,
    LARGEST_SERIAL_GROUP = 64,
    LOCAL_BYTES_PER_ITEM = 96, /* no kernel that sizes its local memory by the group needs more */
};

typedef struct Compiled {
    SourceWriter write;
    const void *key;
    size_t key_size;
    BuiltKernel built;
    char key_bytes[];
} Compiled;

void source_begin(Text *source, bool uses_double) {
    text_append(source, "#define USES_DOUBLE %d\n%s%s", uses_double, source_prelude,
                source_quotients);
}

void source_name_dtype(Text *source, const char *role, NDDType dtype) {
    text_append(source, "#define %s(part) %s_##part\n#define %s_IS_FLOAT %d\n", role,
                nd_dtype_name(dtype), role, dtype_is_float(dtype));
    text_append(source, "#define %s_IS_DOUBLE %d\n", role, dtype == ND_FLOAT64);
}

void source_add_sums(Text *source, NDDType dtype, bool compensates_doubles) {
    bool is_float = dtype_is_float(dtype);
    source_name_dtype(source, "ADDEND", is_float ? dtype : ND_INT64);
    text_append(source, "#define IS_COMPENSATED %d\n%s",
                is_float && (dtype != ND_FLOAT64 || compensates_doubles), source_sums);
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

static int halve_to_fit(int size, size_t limit) {
    while (size > 1 && (size_t)size > limit) {
        size /= 2;
    }
    return size;
}

static int largest_group(const Driver *driver) {
    int size = driver->is_serial ? LARGEST_SERIAL_GROUP : LARGEST_GROUP;
    size = halve_to_fit(size, driver->limits.group);
    return halve_to_fit(size, driver->limits.local_bytes / LOCAL_BYTES_PER_ITEM);
}

/* A kernel that needs many registers is allowed smaller groups than its device is. */
static bool create_kernel(const Driver *driver, cl_program program, int group, BuiltKernel *built) {
    cl_int status = CL_SUCCESS;
    built->kernel = clCreateKernel(program, "run", &status);
    if (!driver_check(driver, status, "clCreateKernel")) {
        return false;
    }
    if (!kernel_group_limit(driver, built->kernel, &built->most_items) ||
        !kernel_local_bytes(driver, built->kernel, &built->local_bytes)) {
        clReleaseKernel(built->kernel);
        return false;
    }
    built->group_size = halve_to_fit(group, built->most_items);
    return true;
}

static bool build_for_group(Driver *driver, Compiled *entry, int group) {
    Text source = {0};
    text_append(&source, "#define SERIAL %d\n#define LARGEST_GROUP %d\n", driver->is_serial,
                driver->is_serial ? 1 : group);
    text_append(&source, "#define ROUNDS_DIVISION %d\n", driver->limits.rounds_division);
    text_append(&source, "#define FEW_REGISTERS %d\n", driver->limits.has_few_registers);
    entry->write(&source, entry->key);
    cl_program program = source.failed ? NULL : build_through_cache(driver, source.characters);
    const Bytef *bytes = (const Bytef *)source.characters;
    entry->built.checksum =
        (uint64_t)crc32_z(0, bytes, source.length) << 32 | adler32_z(1, bytes, source.length);
    free(source.characters);
    if (program == NULL) {
        return false;
    }
    bool is_built = create_kernel(driver, program, group, &entry->built);
    clReleaseProgram(program);
    return is_built;
}

/* A driver may need more local memory than a kernel declares: rusticl counts it twice. The group is
 * then halved, for as long as that helps. */
static bool build(Driver *driver, Compiled *entry) {
    cl_ulong before = 0;
    for (int group = largest_group(driver); build_for_group(driver, entry, group); group /= 2) {
        cl_ulong needed = entry->built.local_bytes;
        if (needed <= driver->limits.local_bytes || needed == before || group == 1) {
            return true;
        }
        before = needed;
        clReleaseKernel(entry->built.kernel);
    }
    return false;
}

static bool remember(Driver *driver, const Compiled *entry) {
    if (tsearch(entry, &driver->compiled, compare_compiled) != NULL) {
        return true;
    }
    clReleaseKernel(entry->built.kernel);
    return FAIL(ND_ERROR_MEMORY, "out of host memory for the kernel cache");
}

BuiltKernel *compile_kernel(Driver *driver, SourceWriter write, const void *key, size_t key_size) {
    const Compiled wanted = {.write = write, .key = key, .key_size = key_size};
    Compiled **found = tfind(&wanted, &driver->compiled, compare_compiled);
    if (found != NULL) {
        return &(*found)->built;
    }
    Compiled *entry = allocate(sizeof *entry + key_size);
    if (entry == NULL) {
        return NULL;
    }
    *entry = wanted;
    entry->key = memcpy(entry->key_bytes, key, key_size);
    if (!build(driver, entry) || !remember(driver, entry)) {
        free(entry);
        return NULL;
    }
    return &entry->built;
}
