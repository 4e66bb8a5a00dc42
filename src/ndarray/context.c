/* Naming devices, and the default context. */
#include "ndarray/devices.h"

#include "base/call.h"
#include "base/settings.h"
#include "cpu/cpu.h"
#include "opencl/opencl.h"
#include <ndarray/context.h>

static _Thread_local NDContext thread_default;

Device *devices_in_use;

static Device *note_use(Device *device) {
    Device **link = &devices_in_use;
    while (*link != NULL && *link != device) {
        link = &(*link)->next_in_use;
    }
    *link = device;
    return device;
}

static Device *find_device(NDContext context) {
    if (context.type == ND_DEVICE_GPU) {
        return opencl_device(context.id);
    }
    if (context.type == ND_DEVICE_CPU && context.id == 0) {
        return cpu_device();
    }
    if (context.type == ND_DEVICE_CPU) {
        fault_record(ND_ERROR_CONTEXT, "there is no cpu(%d): all cores belong to cpu(0)",
                     context.id);
    } else {
        fault_from_failed_call(ND_ERROR_CONTEXT, "the context is not valid");
    }
    return NULL;
}

Device *device_for_context(NDContext context) {
    if (!call_check_process() || !settings_check()) {
        return NULL;
    }
    return note_use(
        find_device(context.type == ND_DEVICE_DEFAULT ? nd_default_context() : context));
}

Device *host_device(void) {
    return device_for_context(nd_cpu(0));
}

NDContext nd_cpu(int id) {
    return (NDContext){ND_DEVICE_CPU, id};
}

NDContext nd_gpu(int id) {
    return (NDContext){ND_DEVICE_GPU, id};
}

int nd_num_gpus(void) {
    PUBLIC_CALL(NULL);
    return call_check_process() ? opencl_device_count() : 0;
}

NDContext nd_try_gpu(int id) {
    PUBLIC_CALL(NULL);
    bool is_real = id >= 0 && id < nd_num_gpus() && opencl_device(id)->is_real_gpu;
    return is_real ? nd_gpu(id) : nd_cpu(0);
}

bool nd_context_equal(NDContext left, NDContext right) {
    return left.type != ND_DEVICE_INVALID && left.type == right.type && left.id == right.id;
}

NDContext(nd_parse_context)(const char *text, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    NDContext context = {ND_DEVICE_INVALID, 0};
    if (text == NULL || !context_from_text(text, &context)) {
        fault_record(ND_ERROR_CONTEXT, "'%s' is not a context; write cpu:0 or gpu:0",
                     text != NULL ? text : "NULL");
    }
    return context;
}

const char *(nd_describe_context)(NDContext ctx, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    const Device *device = device_for_context(ctx);
    return device != NULL ? device->description : NULL;
}

NDContext nd_default_context(void) {
    return thread_default.type != ND_DEVICE_DEFAULT ? thread_default : settings()->context;
}

NDContext nd_context_begin(NDContext ctx) {
    NDContext previous = thread_default;
    thread_default = ctx.type != ND_DEVICE_DEFAULT ? ctx : previous;
    return previous;
}

void nd_context_end(NDContext previous) {
    thread_default = previous;
}
