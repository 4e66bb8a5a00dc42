/* Trying a route, or a set of parameters. A bad one may hang the driver or corrupt memory, so each
 * trial is a child process, and the parent never uses the library. */
#ifndef NDINFO_TRIAL_H
#define NDINFO_TRIAL_H

#include "base/settings.h"
#include "ndinfo.h"

typedef enum Purpose {
    TRIAL_DESCRIBE, /* prints the device, and fails if a tuning could not be stored */
    TRIAL_TIME,
    TRIAL_STORE, /* checks large products and batches, and then stores the choice */
} Purpose;

typedef enum Verdict {
    VERDICT_CRASHED,
    VERDICT_TIMED_OUT,
    VERDICT_FAILED,
    VERDICT_WRONG,
    VERDICT_RIGHT,
} Verdict;

typedef struct Outcome {
    Verdict verdict;
    double speed; /* in GFLOP/s: the geometric mean over a few shapes. 0 unless right. */
    Limits limits;
    bool is_serial;
    Products products; /* what the user has asked for */
} Outcome;

typedef struct Choice {
    Route route;
    int largest_tile; /* or 0, to leave it */
    const char *set;  /* of CLBlast's parameters, or NULL to leave them */
} Choice;

/* A NULL choice is the one in use. 0 seconds is no limit. */
Outcome run_trial(NDContext ctx, Purpose purpose, const Choice *choice, unsigned seconds);

#endif
