/* Proving on the user's device that a kernel multiplies rightly, before its first use. */
#ifndef OPENCL_PRODUCTS_PROOF_H
#define OPENCL_PRODUCTS_PROOF_H

#include "opencl/products/plan.h"

/* A product of whole numbers, which every order of adding gets exactly right. */
typedef struct Trial {
    int64_t batch;
    int64_t rows;
    int64_t columns;
    int64_t depth;
    bool is_ragged;   /* nothing is aligned, there are gaps between lines, and there is an addend */
    bool has_24_bits; /* one element of a float32 factor needs them all */
    int64_t parts;
} Trial;

typedef bool (*TrialRunner)(void *runner, const Plan *plan, const Trial *trial);

/* Runs it with factors of the same kinds as the model's. UNPROVED comes with a fault. */
RouteVerdict trial_judge(Driver *driver, const Plan *model, const Trial *trial, TrialRunner run,
                         void *runner);

/* The disk cache of verdicts. The subject names the code that was judged. */
RouteVerdict verdict_load(const Driver *driver, const char *subject);
void verdict_store(const Driver *driver, const char *subject, RouteVerdict verdict);

#endif
