/* Finding where the time goes. NDARRAY_PROFILE=FILE profiles a whole program with no change to it:
 * at exit, the trace goes to the file and the table to standard error. */
#ifndef NDARRAY_PROFILER_H
#define NDARRAY_PROFILER_H

#include <ndarray/types.h>
#include <stdio.h>

/* Waits for queued work, forgets the last profile, and records every thread from here on. */
ND_API NDStatus nd_profiler_start(const NDCallOptions *options);
#define nd_profiler_start(...)                                                                     \
    ND_DETAIL_KEYWORDS_CALL(nd_profiler_start, NDCallOptions, __VA_ARGS__)

/* Waits for queued work, and stops recording. The profile stays until the next start. */
ND_API NDStatus nd_profiler_stop(const NDCallOptions *options);
#define nd_profiler_stop(...) ND_DETAIL_KEYWORDS_CALL(nd_profiler_stop, NDCallOptions, __VA_ARGS__)

typedef struct NDProfilerPrintOptions {
    size_t size;
    const char *where;
    FILE *stream; /* NULL: standard output */
} NDProfilerPrintOptions;
#define ND_DETAIL_DEFAULTS_NDProfilerPrintOptions

/* Prints each operator's calls, time and bytes so far, slowest first. Like nd_profiler_save, it
 * waits for queued work, and fails with ND_ERROR_STATE if the profiler was never started. */
ND_API NDStatus nd_profiler_print(const NDProfilerPrintOptions *options);
#define nd_profiler_print(...)                                                                     \
    ND_DETAIL_KEYWORDS_CALL(nd_profiler_print, NDProfilerPrintOptions, __VA_ARGS__)

/* Writes the events so far as a Chrome trace, which Perfetto opens. A failure leaves any old file
 * as it was. */
ND_API NDStatus nd_profiler_save(const char *path, const NDCallOptions *options);
#define nd_profiler_save(...) ND_DETAIL_CALL(1, nd_profiler_save, NDCallOptions, __VA_ARGS__)

#endif
