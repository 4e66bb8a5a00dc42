/* A profile in Chrome's trace format. */
#ifndef IO_PROFILER_TRACE_H
#define IO_PROFILER_TRACE_H

#include "base/profile.h"
#include <stdio.h>

/* Check the stream for errors afterwards. */
void trace_write(FILE *stream, const Profile *profile);

/* What follows the function in the name of a row or an event. */
static inline const char *origin_suffix(const Origin *origin) {
    return origin->is_gradient ? " backward" : "";
}

#endif
