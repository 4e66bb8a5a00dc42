/* Stepping out of all that follows a thread's calls, and back in. */
#include "transforms/aside.h"

#include "dispatch/trace.h"
#include "ndarray/capture.h"

Aside aside_begin(NDContext ctx) {
    Aside aside = {capture_pause(), trace_pause(),    caller->tracer,       caller->jit_call,
                   caller->mode,    caller->autocast, nd_context_begin(ctx)};
    caller->tracer = NULL;
    caller->jit_call = NULL;
    caller->mode.recording = false;
    caller->autocast = ND_DTYPE_DEFAULT;
    return aside;
}

void aside_end(const Aside *aside) {
    nd_context_end(aside->ctx);
    caller->autocast = aside->autocast;
    caller->mode = aside->mode;
    caller->jit_call = aside->jit_call;
    caller->tracer = aside->tracer;
    trace_resume(&aside->trace);
    capture_resume(&aside->capture);
}
