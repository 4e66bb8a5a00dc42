/* What a device is, and what it allows. */
#include "ndinfo.h"

#include "base/call.h"
#include "base/settings.h"
#include "ndarray/devices.h"
#include "opencl/products/gemm_parameters.h"
#include "opencl/products/routes.h"
#include "opencl/runtime/disk_cache.h"
#include <string.h>
#include <sys/utsname.h>

enum {
    MEBIBYTE = 1 << 20
};

static void ignore_error(const NDError *error, void *unused) {
    (void)error;
    (void)unused;
}

Driver *find_driver(NDContext ctx) {
    nd_set_error_handler(ignore_error, NULL);
    if (nd_describe_context(ctx) == NULL) {
        const char *message = nd_last_error()->message;
        const char *after_function = strstr(message, ": ");
        fprintf(stderr, "ndinfo%s\n", after_function != NULL ? after_function : message);
        return NULL;
    }
    UNNAMED_CALL;
    return driver_of(device_for_context(ctx));
}

void print_version(void) {
    struct utsname system = {0};
    uname(&system);
    printf("libndarray %d.%d.%d on %s %s, %s\n", ND_VERSION_MAJOR, ND_VERSION_MINOR,
           ND_VERSION_PATCH, system.sysname, system.release, system.machine);
}

static void print_property(const Driver *driver, const char *label, cl_device_info property) {
    char text[4 * LONGEST_PROPERTY] = "";
    clGetDeviceInfo(driver->id, property, sizeof text, text, NULL);
    printf("  %-16s%s\n", label, text + strspn(text, " "));
}

static void print_platform(const Driver *driver) {
    char name[4 * LONGEST_PROPERTY] = "";
    char version[4 * LONGEST_PROPERTY] = "";
    clGetPlatformInfo(driver->platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    clGetPlatformInfo(driver->platform, CL_PLATFORM_VERSION, sizeof version, version, NULL);
    printf("  platform        %s (%s)\n", name, version);
}

static void print_routes(Driver *driver) {
    static const char *const sources[] = {
        [GEMM_FROM_CLBLAST] = "CLBlast's own parameters",
        [GEMM_FROM_DEFAULTS] = "our parameters for PoCL",
        [GEMM_FROM_TUNING] = "parameters tuned by ndinfo --tune",
    };
    routes_prepare(driver);
    const Routes *routes = &driver->routes;
    printf("  matrix unit     %s\n", unit_name(driver->limits.unit));
    printf("  routes          rows, %s%s, simple (%s; ndinfo --routes gives their rates)\n",
           driver->limits.unit != UNIT_NONE ? "matrix, " : "",
           routes->prefers_clblast ? "clblast, tiles" : "tiles, clblast",
           routes->is_tuned ? "as tuned" : "not tuned");
    printf("  clblast         %s\n", sources[gemm_source(driver)]);
}

void print_device(Driver *driver) {
    const Device *device = &driver->device;
    const Limits *limits = &driver->limits;
    printf("\n%s\n", device->description);
    print_property(driver, "vendor", CL_DEVICE_VENDOR);
    printf("  type            %s, %d compute units\n", driver->type, limits->compute_units);
    print_platform(driver);
    print_property(driver, "driver", CL_DRIVER_VERSION);
    print_property(driver, "language", CL_DEVICE_OPENCL_C_VERSION);
    printf("  memory          %zu MiB, and at most %zu MiB in one array\n",
           device->memory_size / MEBIBYTE, device->largest_buffer / MEBIBYTE);
    printf("  work-groups     at most %zu work-items, and %zu KiB of local memory\n", limits->group,
           limits->local_bytes / 1024);
    printf("  float64         %s\n", device->has_float64 ? "yes" : "no");
    printf("  kernels         shaped for a %s\n", driver->is_serial ? "CPU" : "GPU");
    print_routes(driver);
}

void print_all_devices(void) {
    for (int id = 0; id < nd_num_gpus(); id++) {
        print_device(find_driver(nd_gpu(id)));
    }
    const char *folder = settings()->cache_folder;
    if (folder[0] == '\0') {
        printf("\nThere is no cache folder: set NDARRAY_CACHE_DIR.\n");
    } else {
        printf("\nThe cache is in %s%s.\n", folder,
               disk_cache_is_writable(KERNEL_SUBFOLDER) ? "" : ", which cannot be written");
    }
}
