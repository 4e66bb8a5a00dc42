/* Which matrix instruction a device has. A wrong guess costs only a failed build or trial. */
#include "opencl/runtime/driver.h"

#include <string.h>

/* From the vendors' extensions. */
enum {
    COMPUTE_CAPABILITY_MAJOR_NV = 0x4000,
    COMPUTE_CAPABILITY_MINOR_NV = 0x4001,
    SUB_GROUP_SIZES_INTEL = 0x4108,
};

static MatrixUnit nvidia_unit(cl_device_id id) {
    cl_uint major = 0;
    cl_uint minor = 0;
    clGetDeviceInfo(id, COMPUTE_CAPABILITY_MAJOR_NV, sizeof major, &major, NULL);
    clGetDeviceInfo(id, COMPUTE_CAPABILITY_MINOR_NV, sizeof minor, &minor, NULL);
    if (major >= 8) {
        return UNIT_AMPERE;
    }
    return major == 7 && minor >= 5 ? UNIT_TURING : UNIT_NONE;
}

/* The instruction works only in the smallest sub-group. */
static MatrixUnit intel_unit(cl_device_id id) {
    size_t sizes[8] = {0};
    clGetDeviceInfo(id, SUB_GROUP_SIZES_INTEL, sizeof sizes, sizes, NULL);
    MatrixUnit unit = UNIT_NONE;
    for (size_t item = 0; item < sizeof sizes / sizeof *sizes && unit != UNIT_INTEL_8; item++) {
        unit = sizes[item] == 8 ? UNIT_INTEL_8 : sizes[item] == 16 ? UNIT_INTEL_16 : unit;
    }
    return unit;
}

/* AMD's own driver names a device by its instruction set. Mesa, which lacks the builtins, does not.
 */
static MatrixUnit amd_unit(const char *name) {
    static const struct {
        const char *prefix;
        MatrixUnit unit;
    } families[] = {{"gfx11", UNIT_RDNA3},  {"gfx120", UNIT_RDNA4}, {"gfx908", UNIT_CDNA1},
                    {"gfx90a", UNIT_CDNA2}, {"gfx94", UNIT_CDNA2},  {"gfx95", UNIT_CDNA2}};
    for (size_t item = 0; item < sizeof families / sizeof *families; item++) {
        if (strncmp(name, families[item].prefix, strlen(families[item].prefix)) == 0) {
            return families[item].unit;
        }
    }
    return UNIT_NONE;
}

MatrixUnit find_matrix_unit(cl_device_id id, const char *name, const char *extensions) {
    if (strstr(extensions, "cl_nv_device_attribute_query") != NULL) {
        return nvidia_unit(id);
    }
    if (strstr(extensions, "cl_intel_subgroup_matrix_multiply_accumulate") != NULL) {
        return intel_unit(id);
    }
    return amd_unit(name);
}
