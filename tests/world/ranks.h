/* Worlds of child processes that meet in shared memory, so that these tests need no MPI. */
#ifndef TESTS_WORLD_RANKS_H
#define TESTS_WORLD_RANKS_H

#include "support.h"

/* For a bare test: runs the body on each rank, with the usual checks round it. */
void run_on_ranks(int count, void (*body)(NDWorld *world, int rank));

#define WORLD_TEST(name, count)                                                                    \
    static void name##_on_rank(NDWorld *world, int rank);                                          \
    REPEATED_TEST(name, BARE, 3) {                                                                 \
        run_on_ranks(count, name##_on_rank);                                                       \
    }                                                                                              \
    static void name##_on_rank(NDWorld *world, int rank)

/* How many times this rank's transport has combined arrays, and has broadcast. */
int reductions_so_far(void);
int broadcasts_so_far(void);

/* From now on this rank's transport fails. */
void break_transport(void);

#endif
