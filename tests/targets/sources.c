/* `sources FOLDER UNIT FEW [sample]` writes the source of each kind of kernel, as a GPU with that
 * matrix instruction, and with few registers if FEW is 1, would get it. It runs the library on any
 * driver, but puts an empty kernel in the place of each, and launches none. */
#include "../../tools/ndinfo/primitives.h"

#include "base/call.h"
#include "base/memory.h"
#include "ndarray/devices.h"
#include "opencl/tiles/tiles.h"
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) (__extension__(__typeof__(function) *) dlsym(RTLD_NEXT, #function))

static const char *folder;
static char subject[64];
static int written;

/* The first kinds must not spill their registers. */
static const char *kind_of(const char *source) {
    if (strstr(source, "INPUT_PARAMETERS") != NULL) {
        return "attention";
    }
    if (strstr(source, "PRODUCT_PARAMETERS") != NULL) {
        return strstr(source, "#define IS_UNFOLDED 1") != NULL ? "convolution" : "product";
    }
    return strstr(source, "#define WANTS_WEIGHTS") != NULL ? "convolution" : "other";
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **sources,
                                     const size_t *lengths, cl_int *status) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s-%03d-%s.cl", folder, kind_of(sources[0]), ++written,
             subject);
    FILE *file = fopen(path, "w");
    if (file == NULL || fputs(sources[0], file) < 0 || fclose(file) != 0) {
        perror(path);
        _Exit(1);
    }
    const char *empty = "__kernel void run() {}";
    return REAL(clCreateProgramWithSource)(context, 1, &empty, NULL, status);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint number, size_t size, const void *value) {
    return CL_SUCCESS;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint count, const cl_event *awaited, cl_event *event) {
    return CL_SUCCESS;
}

/* Nothing is read but statuses, and those are good. */
cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, size_t offset,
                           size_t size, void *host, cl_uint count, const cl_event *awaited,
                           cl_event *event) {
    *(Record *)host = (Record){all_indices_good};
    return clEnqueueMarkerWithWaitList(queue, 0, NULL, event);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,misc-unused-parameters) */

static void begin(const char *what, NDDType dtype) {
    nd_wait_all();
    snprintf(subject, sizeof subject, "%s%s%s", what, dtype != ND_DTYPE_DEFAULT ? "_" : "",
             dtype != ND_DTYPE_DEFAULT ? nd_dtype_name(dtype) : "");
    for (char *letter = subject; *letter != '\0'; letter++) {
        if (strchr(" ,'-", *letter) != NULL) {
            *letter = '_';
        }
    }
}

static NDArray *leaf(NDShape shape, NDDType dtype) {
    NDArray *array =
        nd_copyto(nd_zeros(shape, .dtype = dtype, .ctx = nd_cpu(0)), nd_default_context());
    nd_attach_grad(array);
    return array;
}

static void differentiate(NDArray *result) {
    nd_backward(result, .out_grad = nd_detach(result));
}

/* Its three passes have three of the four forms. */
static void dense_layer(int64_t side, NDDType dtype) {
    begin(ND_NAME("dense_%d", (int)side), dtype);
    ND_RECORD;
    differentiate(
        nd_fully_connected(leaf(ND_SHAPE(side, side), dtype), leaf(ND_SHAPE(side, side), dtype)));
}

static void convolution(int64_t channels, NDDType dtype) {
    begin(ND_NAME("channels_%d", (int)channels), dtype);
    ND_RECORD;
    differentiate(nd_convolution(leaf(ND_SHAPE(2, channels, 16, 16), dtype),
                                 leaf(ND_SHAPE(channels, channels, 3, 3), dtype)));
}

static void attention(int64_t tokens, NDDType dtype, bool has_everything) {
    begin(ND_NAME("%s_%d", has_everything ? "masked" : "tokens", (int)tokens), dtype);
    ND_RECORD;
    NDArray *x = leaf(ND_SHAPE(tokens, 64), dtype);
    NDArray *bias = leaf(ND_SHAPE(tokens), dtype);
    differentiate(has_everything ? nd_attention(x, x, x, .mask = nd_cast(bias, ND_BOOL),
                                                .bias = bias, .dropout = 0.1)
                                 : nd_attention(x, x, x));
}

static void weights(NDDType format) {
    begin("weights", format);
    NDArray *weight = nd_zeros(ND_SHAPE(256, 256));
    weight = dtype_is_quantised(format) ? nd_quantize(weight, format) : nd_cast(weight, format);
    const int64_t rows[] = {1, 4, 256};
    for (size_t item = 0; item < COUNT_OF(rows); item++) {
        nd_fully_connected(nd_zeros(ND_SHAPE(rows[item], 256)), weight);
    }
}

static void write_every_kind(const Driver *driver, NDDType narrow) {
    const NDDType formats[] = {ND_FLOAT32, ND_FLOAT16, ND_Q8_0, ND_Q5_0, ND_Q4_0, ND_Q4_K, ND_Q6_K};
    for (size_t item = 0; item < COUNT_OF(formats); item++) {
        weights(formats[item]);
    }
    const NDDType dtypes[] = {ND_FLOAT32, narrow};
    for (size_t item = 0; item < COUNT_OF(dtypes); item++) {
        dense_layer(256, dtypes[item]);
        dense_layer(48, dtypes[item]);
        dense_layer(16, dtypes[item]);
        convolution(64, dtypes[item]);
        convolution(16, dtypes[item]);
        attention(100, dtypes[item], false);
        attention(100, dtypes[item], true);
        attention(16, dtypes[item], false);
    }
    dense_layer(256, ND_FLOAT16);
    begin("deep_and_narrow", ND_FLOAT32);
    nd_convolution(nd_zeros(ND_SHAPE(1, 300, 3, 3)), nd_zeros(ND_SHAPE(2, 300, 3, 3)));
    NDArray *x = nd_zeros(ND_SHAPE(1499, 1499));
    nd_wait(x);
    for (const Primitive *primitive = primitives; primitive->name != NULL; primitive++) {
        ND_SCOPE;
        begin(primitive->name, ND_DTYPE_DEFAULT);
        if (!primitive->needs_float64 || driver->device.has_float64) {
            nd_wait(primitive->compute(x));
        }
    }
}

static Driver *pretend(MatrixUnit unit, bool has_few_registers) {
    UNNAMED_CALL;
    Driver *driver = (Driver *)device_for_context(nd_gpu(0));
    driver->is_serial = false;
    driver->device.has_float64 = !has_few_registers;
    driver->limits = (Limits){.group = 256,
                              .local_bytes = 48 << 10,
                              .compute_units = 1,
                              .launch_terms = INT32_MAX,
                              .longest_run = 8192,
                              .has_few_registers = has_few_registers,
                              .unit = unit};
    driver->routes = (Routes){
        .is_prepared = true, .largest_tile = INT_MAX, .is_forced = true, .forced = ROUTE_MATRIX};
    return driver;
}

int main(int argc, char **argv) {
    if (argc < 4) {
        fprintf(stderr, "usage: sources FOLDER UNIT FEW [sample]\n");
        return 2;
    }
    setenv("NDARRAY_KERNEL_CACHE", "0", 1);
    nd_set_error_handler(nd_exit_on_error, NULL);
    folder = argv[1];
    ND_SCOPE;
    ND_CONTEXT(nd_gpu(0));
    const Driver *driver =
        pretend((MatrixUnit)strtol(argv[2], NULL, 10), strcmp(argv[3], "1") == 0);
    NDDType narrow = unit_takes(driver, ND_BFLOAT16) || driver->limits.unit == UNIT_NONE
                         ? ND_BFLOAT16
                         : ND_FLOAT16;
    if (argc > 4) {
        begin("sample", narrow);
        NDArray *x = leaf(ND_SHAPE(256, 256), narrow);
        nd_dot(x, x);
        nd_attention(x, x, x);
    } else {
        write_every_kind(driver, narrow);
    }
    nd_wait_all();
    return 0;
}
