/* Running a kernel on arrays. These need the library lock. */
#ifndef NDARRAY_FUSION_LAUNCH_H
#define NDARRAY_FUSION_LAUNCH_H

#include "ndarray/fusion/write.h"

typedef struct Request {
    Kernel *kernel; /* says how many inputs and outputs there are */
    Array *const *inputs;
    Write *outputs;
    Device *device;  /* NULL: that of the first output */
    Variable *guard; /* optional: while it is poisoned, the kernel is skipped */
    const Schedule *schedule;
    /* For a sampler: the levels at which each example gets draws of its own. Its positions then
     * count on from one example to the next. */
    const Levels *drawn_levels;
} Request;

/* Computes deferred inputs, and queues the kernel. With empty outputs there is nothing to run. */
bool launch_request(const Request *request);

/* Submits a launch that has all of its operands and accesses. */
void launch_queue(Launch *launch);

/* Whether it may be an operand in a batch, as may an input with no axes. */
bool array_suits_batch(const Array *array);

/* Queues up to MOST_BATCHED programs as one task, so that the device can share launches between
 * them. They have one device and one guard, and none reads what another writes. */
bool launch_batch(const Request *requests, int count);

/* The usual case: one output, whose elements are all written. */
bool launch_kernel(Kernel *kernel, Array *const *inputs, int input_count, Array *output);

/* For a kernel with one input and no output, which ends only when that input really exists. */
Launch *launch_observer(Kernel *kernel, Array *input);

/* Runs such a kernel and waits, as engine_run does. */
bool launch_and_wait(Kernel *kernel, Array *input);

#endif
