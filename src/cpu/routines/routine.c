/* The routines of device/routine.h, with the items' parts shared among the threads. */
#include "cpu/routines/lapack.h"
#include "cpu/runtime/kernels.h"
#include "cpu/runtime/parallel.h"
#include <string.h>
#include <tgmath.h>

#define NAMED(name) ND_DETAIL_JOIN(name##_, T)
#define LIST(name, function, file) [ROUTINE_##name] = NAMED(function),

#define DEFINE_RUN_PARTS                                                                           \
    static void NAMED(run_parts)(const void *argument, int64_t first, int64_t end) {               \
        static void (*const routines[])(const Job *) = {ROUTINES(LIST, LIST)};                     \
        const Kernel *kernel = argument;                                                           \
        int64_t parts = max_int64(kernel->routine.parts, 1);                                       \
        Job job = {.number = (T)kernel->routine.number, .part = first % parts};                    \
        memcpy(job.sizes, kernel->routine.sizes, sizeof job.sizes);                                \
        for (int64_t item = first / parts; item * parts < end; item++) {                           \
            routine_find_operands(kernel, item, job.operands);                                     \
            for (; job.part < min_int64(parts, end - item * parts); job.part++) {                  \
                routines[kernel->routine.routine](&job);                                           \
            }                                                                                      \
            job.part = 0;                                                                          \
        }                                                                                          \
    }

/* clang-format off */
#define T float
#include "device/routine_math.h"
#include "device/matrix_math.h"
#include "device/region_math.h"
#include "device/sequence_math.h"
DEFINE_RUN_PARTS
#undef T

/* NOLINTBEGIN(readability-duplicate-include): once for each type */
#define T double
#include "device/routine_math.h"
#include "device/matrix_math.h"
#include "device/region_math.h"
#include "device/sequence_math.h"
DEFINE_RUN_PARTS
#undef T
/* NOLINTEND(readability-duplicate-include) */
/* clang-format on */

bool cpu_run_routine(const Kernel *kernel) {
    if (kernel->routine.by_lapack) {
        return lapack_run(kernel);
    }
    int64_t items = routine_items(kernel);
    parallel_for(items * max_int64(kernel->routine.parts, 1), items * kernel->routine.work,
                 kernel->operands[0].dtype == ND_FLOAT64 ? run_parts_double : run_parts_float,
                 kernel);
    return true;
}
