/* Interprets an element-wise program one tile at a time, so that intermediate values stay in the
 * first-level cache. Dense operands are read and written where they lie. */
#ifndef CPU_KERNELS_EVALUATION_H
#define CPU_KERNELS_EVALUATION_H

#include "cpu/runtime/walk.h"

enum {
    /* A program of up to REDUCED_MOST_INSTRUCTIONS therefore gets whole tiles. */
    ARENA_BYTES = REDUCED_MOST_INSTRUCTIONS * sizeof(Tile)
};

typedef struct Step {
    MapLoop loop;
    MapLoop round;
    int slot;   /* where the result goes in the arena */
    int output; /* an output that the result may go straight to instead */
    int last_use;
    int turn;      /* among the steps that fetch the next tile ahead, from 1; 0 for the others */
    bool constant; /* the same in every tile, so computed once */
} Step;

/* Fill in the first five fields, and then plan it. Threads may share it. */
typedef struct Evaluation {
    const Program *program;
    int input_count;
    int output_count;
    int64_t count;
    Walk walks[PROGRAM_MOST_OPERANDS];
    int tile;
    int fetching_steps;
    size_t slot_bytes;
    Step steps[PROGRAM_MOST_INSTRUCTIONS];
} Evaluation;

void evaluation_plan(Evaluation *evaluation);

/* One thread's values. */
typedef struct Registers {
    _Alignas(64) char arena[ARENA_BYTES];
    const void *values[PROGRAM_MOST_INSTRUCTIONS];
} Registers;

/* Computes the constants, which all later tiles share. */
void evaluation_begin(const Evaluation *evaluation, Registers *registers);

/* At most a tile of elements. It stores the outputs, and returns the first result. */
const void *evaluate(const Evaluation *evaluation, Registers *registers, int64_t first, int count);

/* biases.c: false, with nothing done, unless the program is one that a single loop can run. */
bool run_if_biased_sum(const Kernel *kernel);

#endif
