/* Smaller worlds are parts of the largest, so only that one tells all processes apart. */
#include "base/rank.h"

static int own_rank = NO_RANK;
static int largest_size = 1;

int process_rank(void) {
    return own_rank;
}

void process_join_world(int rank, int size) {
    if (size > largest_size) {
        own_rank = rank;
        largest_size = size;
    }
}
