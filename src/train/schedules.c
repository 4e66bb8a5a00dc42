/* Learning rates as functions of the step. They keep no state, so a resumed run needs none. */
#include "base/call.h"
#include "train/optimizer.h"
#include <inttypes.h>
#include <math.h>

static bool check_at_least(const char *name, int64_t value, int64_t least) {
    return value >= least ||
           FAIL(ND_ERROR_ARGUMENT, "%s is %" PRId64 ", but must be at least %" PRId64, name, value,
                least);
}

static bool read_schedule(double rate, int64_t step, const NDScheduleOptions *options,
                          NDScheduleOptions *chosen) {
    *chosen = (NDScheduleOptions){ND_DEFAULTS(NDScheduleOptions)};
    return call_read_options(chosen, sizeof *chosen, options) &&
           check_range("the rate", rate, INFINITY) &&
           check_range("final_rate", chosen->final_rate, INFINITY) &&
           check_at_least("the step", step, 0) && check_at_least("warmup", chosen->warmup, 0);
}

static double warming(double rate, int64_t step, int64_t warmup) {
    return rate * (double)(step + 1) / (double)warmup;
}

static double decay(double rate, int64_t step, int64_t last_step, bool is_cosine,
                    const NDScheduleOptions *options) {
    NDScheduleOptions chosen;
    if (!read_schedule(rate, step, options, &chosen) ||
        !check_at_least("last_step, which ends the warmup too,", last_step, chosen.warmup)) {
        return NAN;
    }
    if (step < chosen.warmup) {
        return warming(rate, step, chosen.warmup);
    }
    if (step >= last_step) {
        return chosen.final_rate;
    }
    double done = (double)(step - chosen.warmup) / (double)(last_step - chosen.warmup);
    double left = is_cosine ? (1 + cos(M_PI * done)) / 2 : 1 - done;
    return chosen.final_rate + (rate - chosen.final_rate) * left;
}

double(nd_schedule_cosine)(double rate, int64_t step, int64_t last_step,
                           const NDScheduleOptions *options) {
    PUBLIC_CALL(options);
    return decay(rate, step, last_step, true, options);
}

double(nd_schedule_linear)(double rate, int64_t step, int64_t last_step,
                           const NDScheduleOptions *options) {
    PUBLIC_CALL(options);
    return decay(rate, step, last_step, false, options);
}

double(nd_schedule_stepwise)(double rate, int64_t step, int64_t period, double factor,
                             const NDScheduleOptions *options) {
    PUBLIC_CALL(options);
    NDScheduleOptions chosen;
    if (!read_schedule(rate, step, options, &chosen) || !check_at_least("the period", period, 1) ||
        !check_range("the factor", factor, INFINITY)) {
        return NAN;
    }
    int64_t periods = step / period;
    return step < chosen.warmup ? warming(rate, step, chosen.warmup)
                                : fmax(rate * pow(factor, (double)periods), chosen.final_rate);
}
