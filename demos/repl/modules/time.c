/* The module time. */
#include "modules/modules.h"

#include <math.h>
#include <time.h>

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double monotonic_seconds(void) {
    return seconds_on(CLOCK_MONOTONIC);
}

static Value *time_time(Value **arguments) {
    (void)arguments;
    return new_float(seconds_on(CLOCK_REALTIME));
}

static Value *time_monotonic(Value **arguments) {
    (void)arguments;
    return new_float(monotonic_seconds());
}

/* It sleeps in short steps, since Ctrl-C may be delivered to one of the library's threads. */
static Value *time_sleep(Value **arguments) {
    double left = as_real(arguments[0]);
    if (!(left >= 0)) {
        raise_error(ERROR_VALUE, "the time to sleep must not be negative");
    }
    fflush(stdout);
    double end = monotonic_seconds() + left;
    while (left > 0) {
        nanosleep(&(struct timespec){0, (long)(1e9 * fmin(left, 0.05))}, NULL);
        check_interrupt();
        left = end - monotonic_seconds();
    }
    return NONE;
}

const Builtin time_functions[] = {
    {"time", "", time_time, "Seconds since 1970."},
    {"monotonic", "", time_monotonic, "Seconds on a clock that is never set."},
    {"perf_counter", "", time_monotonic, "Seconds on a clock that is never set."},
    {"sleep", "seconds", time_sleep, "Waits."},
    {0},
};
