/* Handing OpenCL's own objects to users, and taking theirs. */

#include "base/call.h"
#include "ndarray/array_handle.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/launch.h"
#include "ndarray/interop/wrapping.h"
#include "opencl/runtime/driver.h"
#include <ndarray/opencl.h>

static bool open_driver(Device *device, void *unused) {
    (void)unused;
    return driver_open((Driver *)device);
}

static Driver *opened_driver(NDContext ctx) {
    Device *device = device_for_context(ctx);
    Driver *driver = device != NULL ? driver_of(device) : NULL;
    return driver != NULL && device_call(device, open_driver, NULL) ? driver : NULL;
}

cl_context(nd_opencl_context)(NDContext ctx, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Driver *driver = opened_driver(ctx);
    return driver != NULL ? driver->context : NULL;
}

cl_device_id(nd_opencl_device)(NDContext ctx, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Driver *driver = opened_driver(ctx);
    return driver != NULL ? driver->id : NULL;
}

cl_command_queue(nd_opencl_queue)(NDContext ctx, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Driver *driver = call_check_not_in_jit("using the queue") ? opened_driver(ctx) : NULL;
    if (driver == NULL) {
        return NULL;
    }
    engine_drain();
    return driver->queue;
}

static bool check_exportable(const Array *array, const NDOpenCLBufferOptions *options) {
    if (array_size(array) == 0) {
        return FAIL(ND_ERROR_SHAPE, "an empty array has no buffer");
    }
    if (!layout_is_dense(&array->layout)) {
        return FAIL(ND_ERROR_ARGUMENT, "this view is not dense; nd_identity gives a copy that is");
    }
    return array->layout.offset == 0 || options->offset != NULL ||
           FAIL(ND_ERROR_ARGUMENT,
                "this view starts at element %lld of its buffer: ask for .offset",
                (long long)array->layout.offset);
}

cl_mem(nd_opencl_buffer)(NDArray *array, const NDOpenCLBufferOptions *options) {
    PUBLIC_CALL(options);
    NDOpenCLBufferOptions chosen = {ND_DEFAULTS(NDOpenCLBufferOptions)};
    OWNED Array *self =
        call_read_options(&chosen, sizeof chosen, options) ? array_from_target_handle(array) : NULL;
    if (self == NULL || driver_of(array_device(self)) == NULL || !check_exportable(self, &chosen) ||
        !array_share(self)) {
        return NULL;
    }
    engine_drain();
    if (!launch_and_wait(&(Kernel){.kind = KERNEL_USER}, self)) {
        return NULL;
    }
    if (chosen.offset != NULL) {
        *chosen.offset = self->layout.offset;
    }
    return self->storage->buffer->memory;
}

NDArray *(nd_opencl_wrap)(cl_mem buffer, NDShape shape, const NDOpenCLWrapOptions *options) {
    PUBLIC_CALL(options);
    NDOpenCLWrapOptions chosen = {ND_DEFAULTS(NDOpenCLWrapOptions)};
    if (!call_read_options(&chosen, sizeof chosen, options) || !shape_check(&shape)) {
        return NULL;
    }
    NDDType dtype = chosen.dtype == ND_DTYPE_DEFAULT ? ND_FLOAT32 : chosen.dtype;
    bool is_valid =
        (buffer != NULL || fault_from_failed_call(ND_ERROR_ARGUMENT, "the buffer is NULL")) &&
        dtype_check(dtype) &&
        ((chosen.offset >= 0 && chosen.offset <= INT64_MAX - shape_size(&shape)) ||
         FAIL(ND_ERROR_ARGUMENT, "the offset cannot be %lld", (long long)chosen.offset));
    Driver *driver = is_valid ? opened_driver(chosen.ctx) : NULL;
    if (driver == NULL) {
        return NULL;
    }
    Foreign foreign = {&driver->device, buffer, layout_dense(&shape), dtype};
    foreign.layout.offset = chosen.offset;
    return wrap_foreign(&foreign);
}
