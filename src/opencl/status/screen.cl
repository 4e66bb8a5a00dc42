/* Reports the first of up to eight inputs that holds a magnitude above its bound. Each input has
 * whole blocks of BLOCK elements to itself. A block is one work-item's on a serial device, and one
 * work-group's elsewhere. */

#define INPUT(n) __global const WORD *words##n, long offset##n, long count##n, long bound##n

#define SEARCH(n)                                                                                  \
    if (start >= 0 && start < count##n &&                                                          \
        exceeds(words##n + offset##n + start, min(count##n - start, (long)BLOCK), bound##n)) {     \
        report_bad_index(status, first_input + n);                                                 \
    }                                                                                              \
    start -= (count##n + BLOCK - 1) / BLOCK * BLOCK

static inline bool exceeds(__global const WORD *words, int count, WORD bound) {
    const WORD magnitude = (WORD)(~(WORD)0) >> 1;
    WORD signs = 0;
#if SERIAL
    for (int item = 0; item < count; item++) {
#else
    for (int item = get_local_id(0); item < count; item += get_local_size(0)) {
#endif
        signs |= (WORD)(bound - (words[item] & magnitude));
    }
    return signs > magnitude;
}

__kernel void run(INPUT(0), INPUT(1), INPUT(2), INPUT(3), INPUT(4), INPUT(5), INPUT(6), INPUT(7),
                  long first_input, __global int *status) {
#if SERIAL
    long start = (long)get_global_id(0) * BLOCK;
#else
    long start = (long)get_group_id(0) * BLOCK;
#endif
    SEARCH(0);
    SEARCH(1);
    SEARCH(2);
    SEARCH(3);
    SEARCH(4);
    SEARCH(5);
    SEARCH(6);
    SEARCH(7);
}
