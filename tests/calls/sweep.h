/* Doing something to every public function, in several tests that share them out. */
#ifndef TESTS_CALLS_SWEEP_H
#define TESTS_CALLS_SWEEP_H

#include "calls/stage.h"
#include "support.h"

enum {
    SWEEP_PARTS = 4
};

/* Visits this repeat's functions, each with seeds that give good calls, and sums the results. On
 * gpu(0) those are the functions that need OpenCL, and on cpu(0) all the others. */
long sweep_functions(long (*visit)(const PublicFunction *function, uint64_t seed));

#endif
