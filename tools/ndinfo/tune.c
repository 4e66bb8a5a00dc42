/* ndinfo --tune: the search within its budget, and storing the winner. */
#include "base/memory.h"
#include "candidates.h"
#include "opencl/products/gemm_parameters.h"
#include "opencl/products/routes.h"
#include "trial.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* A smaller gain may be noise. */
static const double least_gain = 1.05;

typedef struct Tuning {
    NDContext ctx;
    double deadline;
    double trial_seconds; /* of the slowest that ended well */
    Search search;
    double speeds[MOST_CANDIDATES];
    Choice best_route; /* of those that need no new set */
    double route_speed;
} Tuning;

static void print_outcome(const Outcome *outcome) {
    static const char *const verdicts[] = {
        [VERDICT_CRASHED] = "rejected: it crashed",
        [VERDICT_TIMED_OUT] = "out of time",
        [VERDICT_FAILED] = "rejected: it did not run",
        [VERDICT_WRONG] = "rejected: it gave a wrong product",
    };
    if (outcome->verdict == VERDICT_RIGHT) {
        printf("%.1f GFLOP/s\n", outcome->speed);
    } else {
        printf("%s\n", verdicts[outcome->verdict]);
    }
}

/* A trial that hangs gets a quarter of what is left, or a few times as long as the others took. */
static double time_choice(Tuning *tuning, const char *label, const Choice *choice) {
    double start = seconds_now();
    double left = tuning->deadline - start;
    double limit = choice == NULL ? left : fmin(left, fmax(left / 4, 4 * tuning->trial_seconds));
    printf("  %-24s", label);
    fflush(stdout);
    Outcome outcome = run_trial(tuning->ctx, TRIAL_TIME, choice, (unsigned)fmax(ceil(limit), 1));
    print_outcome(&outcome);
    if (outcome.verdict == VERDICT_RIGHT) {
        tuning->trial_seconds = fmax(tuning->trial_seconds, seconds_now() - start);
    }
    return outcome.verdict == VERDICT_TIMED_OUT && choice == NULL ? INFINITY : outcome.speed;
}

/* The number of the fastest candidate that beats this speed, or -1. */
static int fastest_above(const Tuning *tuning, double speed) {
    int best = -1;
    for (int item = 0; item < tuning->search.count; item++) {
        best = tuning->speeds[item] > (best < 0 ? speed : tuning->speeds[best]) ? item : best;
    }
    return best;
}

/* A serial device has one size of block. */
static void time_plain_routes(Tuning *tuning) {
    static const struct {
        const char *label;
        Choice choice;
    } routes[] = {{"tiles", {ROUTE_TILES, 128}},
                  {"tiles of at most 64", {ROUTE_TILES, 64}},
                  {"clblast", {ROUTE_CLBLAST}}};
    for (size_t item = 0; item < COUNT_OF(routes) && seconds_now() < tuning->deadline; item++) {
        if (routes[item].choice.largest_tile == 64 && tuning->search.is_serial) {
            continue;
        }
        double speed = time_choice(tuning, routes[item].label, &routes[item].choice);
        if (speed > tuning->route_speed) {
            tuning->route_speed = speed;
            tuning->best_route = routes[item].choice;
        }
    }
}

static void search_until_deadline(Tuning *tuning) {
    Search *search = &tuning->search;
    while (seconds_now() < tuning->deadline) {
        int best = fastest_above(tuning, 0);
        const Candidate *candidate = search_next(search, best >= 0 ? &search->tried[best] : NULL);
        if (candidate == NULL) {
            return;
        }
        char label[32];
        char set[LONGEST_CANDIDATE_TEXT];
        snprintf(label, sizeof label, "set %d", search->count);
        candidate_write(candidate, set);
        tuning->speeds[search->count - 1] =
            time_choice(tuning, label, &(Choice){ROUTE_CLBLAST, 0, set});
    }
}

static bool store_route(const Tuning *tuning) {
    const char *name = route_name(tuning->best_route.route);
    printf("Checking the route '%s' on large products and batches.\n", name);
    Outcome outcome = run_trial(tuning->ctx, TRIAL_STORE, &tuning->best_route, 0);
    if (outcome.verdict != VERDICT_RIGHT) {
        print_outcome(&outcome);
        return false;
    }
    printf("Stored the route '%s', at %.1f GFLOP/s, for later runs. The last bits of products may "
           "change.\n",
           name, tuning->route_speed);
    return true;
}

static int store_fastest(Tuning *tuning, double speed_in_use) {
    int best = -1;
    while ((best = fastest_above(tuning, fmax(least_gain * speed_in_use, tuning->route_speed))) >=
           0) {
        char set[LONGEST_CANDIDATE_TEXT];
        candidate_write(&tuning->search.tried[best], set);
        printf("Checking set %d on large products and batches.\n", best + 1);
        Outcome outcome = run_trial(tuning->ctx, TRIAL_STORE, &(Choice){ROUTE_CLBLAST, 0, set}, 0);
        if (outcome.verdict == VERDICT_RIGHT) {
            printf("Stored set %d, at %.1f GFLOP/s, for later runs. The last bits of products may "
                   "change.\n%s\n",
                   best + 1, tuning->speeds[best], set);
            return 0;
        }
        print_outcome(&outcome);
        tuning->speeds[best] = 0;
    }
    if (tuning->route_speed > least_gain * speed_in_use && store_route(tuning)) {
        return 0;
    }
    if (isinf(speed_in_use)) {
        printf("Nothing was stored: there was no time to try anything. Give more --seconds.\n");
        return 1;
    }
    printf(speed_in_use > 0
               ? "Nothing was stored: nothing was clearly faster than the route in use.\n"
               : "Nothing was stored: no set gave right products.\n");
    return speed_in_use == 0;
}

int tune_device(NDContext ctx, int seconds) {
    static Tuning tuning;
    tuning.ctx = ctx;
    tuning.deadline = seconds_now() + seconds;
    setenv("NDARRAY_QUIET", "1", 1);
    Outcome device = run_trial(ctx, TRIAL_DESCRIBE, NULL, 0);
    if (device.verdict != VERDICT_RIGHT) {
        return 1;
    }
    tuning.search.limits = device.limits;
    tuning.search.is_serial = device.is_serial;
    printf("Timing float32 matrix products for %d seconds. Each set must be compiled first.\n",
           seconds);
    double speed_in_use = time_choice(&tuning, "the route in use", NULL);
    if (device.products != PRODUCTS_BY_CLBLAST) {
        time_plain_routes(&tuning);
    }
    if (device.products != PRODUCTS_BY_TILES) {
        search_until_deadline(&tuning);
    }
    return store_fastest(&tuning, speed_in_use);
}

int forget_tuning(NDContext ctx) {
    const Driver *driver = find_driver(ctx);
    if (driver == NULL) {
        return 1;
    }
    bool had_route = routes_remove_choice(driver);
    if (gemm_remove_tuning(driver) || (had_route && errno == ENOENT)) {
        printf("Removed the tuning of %s\n", driver->device.description);
    } else if (errno == ENOENT) {
        printf("There is no tuning of %s\n", driver->device.description);
    } else {
        perror("ndinfo: cannot remove the tuning");
        return 1;
    }
    return 0;
}
