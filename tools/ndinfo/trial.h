/* Trying a set of parameters. A bad one may hang the driver or corrupt memory, so each trial is a
 * child process, and the parent never uses the library. */
#ifndef NDINFO_TRIAL_H
#define NDINFO_TRIAL_H

#include "ndinfo.h"

typedef enum Purpose {
    TRIAL_DESCRIBE, /* prints the device, and fails if a tuning could not be stored */
    TRIAL_TIME,
    TRIAL_STORE, /* checks large products and batches, and then stores the set */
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
} Outcome;

/* A NULL set is the one in use. 0 seconds is no limit. */
Outcome run_trial(NDContext ctx, Purpose purpose, const char *set, unsigned seconds);

#endif
