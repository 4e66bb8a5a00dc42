/* What a device has used, and limits on its memory. */
#include "base/call.h"
#include "base/recycling.h"
#include "ndarray/devices.h"
#include <ndarray/context.h>

int64_t(nd_counter)(NDContext ctx, NDCounter counter, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Device *device = device_for_context(ctx);
    if (device == NULL) {
        return -1;
    }
    const int64_t values[] = {
        [ND_COUNTER_BYTES_IN_USE] = (int64_t)device->pool.bytes_in_use,
        [ND_COUNTER_BYTES_CACHED] = (int64_t)device->pool.cache.bytes,
        [ND_COUNTER_PEAK_BYTES] = (int64_t)device->pool.peak_bytes,
        [ND_COUNTER_POOL_REQUESTS] = device->pool.requests,
        [ND_COUNTER_SYSTEM_ALLOCATIONS] = device->pool.system_allocations + device->own_allocations,
        [ND_COUNTER_KERNELS] = device->kernels,
        [ND_COUNTER_KERNEL_BUILDS] = device->kernel_builds,
        [ND_COUNTER_BYTES_FROM_HOST] = device->bytes_from_host,
        [ND_COUNTER_BYTES_TO_HOST] = device->bytes_to_host,
        [ND_COUNTER_SOURCE_BUILDS] = device->source_builds,
        [ND_COUNTER_LAUNCHES] = device->launches,
        [ND_COUNTER_CALLER_WAITS] = device->caller_waits,
        [ND_COUNTER_WORKER_WAITS] = device->worker_waits,
    };
    if ((size_t)counter >= COUNT_OF(values)) {
        fault_record(ND_ERROR_ARGUMENT, "%d is not a counter", (int)counter);
        return -1;
    }
    return values[counter];
}

NDStatus(nd_empty_cache)(NDContext ctx, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Device *device = device_for_context(ctx);
    if (device != NULL && pool_empty(device)) {
        memory_return_to_system();
    }
    return call_status();
}

static Device *device_to_limit(NDContext ctx, int64_t bytes) {
    return bytes >= 0
               ? device_for_context(ctx)
               : REFUSE(ND_ERROR_ARGUMENT, "the limit is %lld bytes; for none, give ND_NO_LIMIT",
                        (long long)bytes);
}

NDStatus(nd_set_memory_limit)(NDContext ctx, int64_t bytes, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Device *device = device_to_limit(ctx, bytes);
    if (device != NULL) {
        pool_set_memory_limit(device, (size_t)bytes);
    }
    return call_status();
}

NDStatus(nd_set_cache_limit)(NDContext ctx, int64_t bytes, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Device *device = device_to_limit(ctx, bytes);
    if (device != NULL) {
        pool_set_cache_limit(device, (size_t)bytes);
    }
    return call_status();
}
