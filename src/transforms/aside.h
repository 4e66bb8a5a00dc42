/* Work that is no part of the user's function: it is not recorded, captured, traced or exported. */
#ifndef TRANSFORMS_ASIDE_H
#define TRANSFORMS_ASIDE_H

#include "base/call.h"

typedef struct Aside {
    struct Capture *capture;
    struct Trace *trace;
    struct Tracer *tracer;
    const Site *jit_call;
    NDMode mode;
    NDDType autocast;
    NDContext ctx;
} Aside;

Aside aside_begin(NDContext ctx);
void aside_end(const Aside *aside);

/* It lasts until the closing brace, and has this default context. */
#define ASIDE(ctx) Aside aside __attribute__((cleanup(aside_end), unused)) = aside_begin(ctx)

#endif
