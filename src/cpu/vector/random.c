/* Random bits. Each round of one draw waits for the last, so several vectors of draws take turns.
 */
#include "cpu/vector/width.h"
#include "device/scalar_math.h"

enum {
    BATCH = 256
};

static void random_bits_loop(void *results, const void *keys, const void *counters,
                             const void *bit_counts, int count) {
    const uint64_t key = *(const uint64_t *)keys;
    const int64_t bits = *(const int64_t *)bit_counts;
    uint32_t high[BATCH];
    uint32_t low[BATCH];
    for (int64_t first = 0; first < count; first += BATCH) {
        int64_t length = min_int64(BATCH, count - first);
        for (int64_t item = 0; item < length; item++) {
            ThreefryState state = threefry_begin(key, ((const uint64_t *)counters)[first + item]);
            high[item] = state.high;
            low[item] = state.low;
        }
        _Pragma("GCC unroll 5") for (uint32_t group = 1; group <= THREEFRY_GROUPS; group++) {
            for (int64_t item = 0; item < length; item++) {
                ThreefryState state =
                    threefry_advance((ThreefryState){high[item], low[item]}, key, group);
                high[item] = state.high;
                low[item] = state.low;
            }
        }
        for (int64_t item = 0; item < length; item++) {
            ((int64_t *)results)[first + item] =
                leading_bits(threefry_end((ThreefryState){high[item], low[item]}), bits);
        }
    }
}

/* It replaces the instruction table's loop. */
void FOR_THIS_WIDTH(add_random_loops)(Loops *table) {
    table->map[OP_RANDOM_BITS][COMPUTE_LONG] = random_bits_loop;
}
