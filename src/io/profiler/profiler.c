/* The public profiler, and its table. */
#include "base/call.h"
#include "base/settings.h"
#include "io/profiler/trace.h"
#include "io/streams/output.h"
#include "ndarray/devices.h"
#include <errno.h>
#include <inttypes.h>
#include <ndarray/profiler.h>
#include <stdlib.h>
#include <uv.h>

NDStatus(nd_profiler_start)(const NDCallOptions *options) {
    PUBLIC_CALL(options);
    if (finish_all_work()) {
        profile_start();
    }
    return call_status();
}

NDStatus(nd_profiler_stop)(const NDCallOptions *options) {
    PUBLIC_CALL(options);
    finish_all_work();
    profile_stop();
    return call_status();
}

static bool await_profile(void) {
    if (!finish_all_work()) {
        return false;
    }
    bool exists = profile_borrow()->start != 0;
    profile_give_back();
    return exists || FAIL(ND_ERROR_STATE, "there is no profile; call nd_profiler_start first");
}

static bool check_stream(FILE *stream) {
    return (fflush(stream) == 0 && !ferror(stream)) ||
           FAIL(ND_ERROR_FILE, "cannot write: %s", uv_strerror(-errno));
}

static int slowest_first(const void *left_total, const void *right_total) {
    const Total *left = left_total;
    const Total *right = right_total;
    if (left->kernel_time != right->kernel_time) {
        return left->kernel_time < right->kernel_time ? 1 : -1;
    }
    return (left->caller_time < right->caller_time) - (left->caller_time > right->caller_time);
}

static void print_row(FILE *stream, const Total *total, uint64_t all_kernel_time) {
    char name[64];
    snprintf(name, sizeof name, "%s%s", total->origin.site.function, origin_suffix(&total->origin));
    double share =
        total->kernel_time > 0 ? (double)total->kernel_time / (double)all_kernel_time : 0;
    fprintf(stream, "%-32s %9" PRId64 " %11.3f %9" PRId64 " %11.3f %5.1f%% %14" PRIu64 "\n", name,
            total->calls, 1e-6 * (double)total->caller_time, total->kernels,
            1e-6 * (double)total->kernel_time, 100 * share, total->bytes);
}

static void print_table(FILE *stream, Profile *profile) {
    Total all = {{{"Total"}}};
    for (size_t item = 0; item < profile->total_count; item++) {
        const Total *total = &profile->totals[item];
        all.calls += total->calls;
        all.caller_time += total->caller_time;
        all.kernels += total->kernels;
        all.kernel_time += total->kernel_time;
        all.bytes += total->bytes;
    }
    if (profile->total_count > 0) {
        qsort(profile->totals, profile->total_count, sizeof(Total), slowest_first);
    }
    fprintf(stream, "%-32s %9s %11s %9s %11s %6s %14s\n", "Operator", "Calls", "Caller ms",
            "Kernels", "Kernel ms", "Share", "Bytes");
    for (size_t item = 0; item < profile->total_count; item++) {
        print_row(stream, &profile->totals[item], all.kernel_time);
    }
    print_row(stream, &all, all.kernel_time);
    if (profile->events_left_out > 0) {
        fprintf(stream,
                "The trace has only the first %zu events. The table counts %" PRId64 " more.\n",
                profile->event_count, profile->events_left_out);
    }
}

NDStatus(nd_profiler_print)(const NDProfilerPrintOptions *options) {
    PUBLIC_CALL(options);
    NDProfilerPrintOptions chosen = {ND_DEFAULTS(NDProfilerPrintOptions)};
    if (call_read_options(&chosen, sizeof chosen, options) && await_profile()) {
        FILE *stream = chosen.stream != NULL ? chosen.stream : stdout;
        call_unlock();
        print_table(stream, profile_borrow());
        profile_give_back();
        check_stream(stream);
        call_relock();
    }
    return call_status();
}

static bool save_trace(const char *path) {
    Output output;
    bool written = output_open(&output, path);
    if (written) {
        call_unlock();
        trace_write(output.stream, profile_borrow());
        profile_give_back();
        written = check_stream(output.stream);
        call_relock();
    }
    if (!output_close(&output, written)) {
        fault_prefix("%s: ", path);
        return false;
    }
    return true;
}

NDStatus(nd_profiler_save)(const char *path, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    if (path == NULL) {
        fault_record(ND_ERROR_ARGUMENT, "the path is NULL");
    } else if (await_profile()) {
        save_trace(path);
    }
    return call_status();
}

/* This runs after the exit handlers, when all work has ended. The program's error handler might
 * call exit again, so a failure is only printed. */
__attribute__((destructor)) static void report_at_exit(void) {
    if (profile_file() == NULL || call_in_forked_child()) {
        return;
    }
    UNNAMED_CALL;
    if (!settings_check()) { /* the program has been told */
        fault_clear();
        return;
    }
    print_table(stderr, profile_borrow());
    profile_give_back();
    if (!save_trace(profile_file())) {
        fprintf(stderr, "libndarray: NDARRAY_PROFILE: %s\n", fault_current()->message);
        fault_clear();
    }
}
