/* Building one element-wise program over arrays. These need the library lock. A fusion borrows its
 * arrays, and its builder keeps it within a program's limits. */
#ifndef NDARRAY_FUSION_FUSION_H
#define NDARRAY_FUSION_FUSION_H

#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"

typedef struct Fusion {
    Kernel kernel;
    NDShape shape;
    Array *inputs[PROGRAM_MOST_INPUTS];
    Register input_registers[PROGRAM_MOST_INPUTS];
    Write outputs[PROGRAM_MOST_OUTPUTS];
    const Levels *drawn_levels; /* see Request */
    int absorbed_count;
    Storage *absorbed[PROGRAM_MOST_INSTRUCTIONS];
    Register absorbed_registers[PROGRAM_MOST_INSTRUCTIONS];
} Fusion;

void fusion_begin(Fusion *fusion, const NDShape *shape);

static inline Program *fusion_program(Fusion *fusion) {
    return &fusion->kernel.program;
}

/* Reads the array from memory, as one instruction. */
Register fusion_load(Fusion *fusion, Array *array);

/* Takes in the array's recipe if it has one that fits, and otherwise loads it. */
Register fusion_absorb(Fusion *fusion, Array *array);
bool fusion_can_absorb(const Array *array, const NDShape *shape);

/* Converts the arguments to the dtype, then applies the instruction. */
Register fusion_apply(Fusion *fusion, Opcode opcode, NDDType dtype, const Register *arguments);
int fusion_conversion_length(const Formula *formula, int operand);

/* Converts the value to the target's dtype. */
void fusion_store(Fusion *fusion, Write write, Register value);

/* The guard and the schedule are optional; see Request. */
bool fusion_run(Fusion *fusion, Variable *guard, const Schedule *schedule);

/* Fusions that have absorbed nothing, for launch_batch. */
typedef struct Batch {
    int count;
    Fusion fusions[MOST_BATCHED];
    Schedule schedules[MOST_BATCHED]; /* each is unused while its counter is NULL */
    Request requests[MOST_BATCHED];
} Batch;

/* Empty, for the caller to free. */
Batch *batch_create(void);

/* Begins the next fusion of a batch that is not full. */
Fusion *batch_add(Batch *batch, const NDShape *shape);

/* Queues any that it has, and leaves it empty. */
bool batch_run(Batch *batch, Variable *guard);

bool fusion_compute_recipe(Storage *storage);

/* Launches a reduction, which computes deferred terms as it goes if that pays. */
bool fusion_reduce(const ReduceKernel *reduce, Array *terms, Array *target);

/* Gives the fusion a short program whose first result is the array, for a kernel that computes its
 * input as it goes. That kernel's other inputs may follow the program's. */
void fusion_begin_prologue(Fusion *fusion, Array *array);

#endif
