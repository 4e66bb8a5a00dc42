/* The other ways to share out a program's elements. */
#ifndef OPENCL_CODEGEN_PROGRAM_SHAPES_H
#define OPENCL_CODEGEN_PROGRAM_SHAPES_H

#include "opencl/runtime/driver.h"

/* For a serial device. */
bool program_run_by_spans(Driver *driver, const Kernel *kernel);

/* The output's elements are neighbours along one axis, and some inputs' along another. */
typedef struct TilePlan {
    int across;
    int down;
    bool is_staged[PROGRAM_MOST_OPERANDS];
} TilePlan;

/* False, with no fault, if tiles would not pay. */
bool program_plan_tiles(const Driver *driver, const Kernel *kernel, TilePlan *plan);
bool program_run_by_tiles(Driver *driver, const Kernel *kernel, const TilePlan *plan);

#endif
