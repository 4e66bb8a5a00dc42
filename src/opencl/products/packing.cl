/* Copies a block of one factor to local memory, on a serial device. An element goes to
 * line / panel * panel_step + line % panel * line_step + depth * depth_step. A kernel has a copy of
 * this text for each factor. */

#if IS_UNFOLDED

/* The spots of eight indices along the fast axis. */
typedef struct OWN(Run) {
    uint8 positions;
    uint8 ys;
    uint8 xs;
    int8 exist;
    bool is_dense;
} OWN(Run);

static inline OWN(Run) OWN(find_run)(const Factor *factor, uint first) {
    const Axis *axis = &factor->fast;
    const uint8 steps = (uint8)(0, 1, 2, 3, 4, 5, 6, 7);
    uint8 indices = first + steps;
    uint8 rests = (mul_hi(indices, (uint8)axis->inner.multiplier) + indices) >> axis->inner.shift;
    uint8 outers = (mul_hi(rests, (uint8)axis->middle.multiplier) + rests) >> axis->middle.shift;
    uint8 inners = indices - rests * axis->inner.value;
    uint8 middles = rests - outers * axis->middle.value;
    OWN(Run) run;
    run.positions = factor->offset + outers * axis->outer_stride + middles * axis->middle_stride +
                    inners * axis->inner_stride;
    run.ys = factor->top + middles * axis->down;
    run.xs = factor->left + inners * axis->across;
    run.exist = indices < axis->extent;
    run.is_dense = all(run.positions == run.positions.s0 + steps);
    return run;
}

static inline Real8 OWN(read)(__global const DATA(stored) * memory, const Factor *factor,
                              const OWN(Run) * run, Spot spot) {
    int8 inside =
        run->exist & (run->ys + spot.y < factor->height) & (run->xs + spot.x < factor->width);
    uint8 at = run->positions + spot.position;
    Real8 values;
    if (run->is_dense && (ulong)at.s0 + 8 <= factor->end) {
        values = DATA(load8)(memory, at.s0);
    } else {
        at &= as_uint8(inside);
        values =
            (Real8)(DATA(load)(memory, at.s0), DATA(load)(memory, at.s1), DATA(load)(memory, at.s2),
                    DATA(load)(memory, at.s3), DATA(load)(memory, at.s4), DATA(load)(memory, at.s5),
                    DATA(load)(memory, at.s6), DATA(load)(memory, at.s7));
    }
#if USES_DOUBLE
    return as_double8(as_long8(values) & convert_long8(inside));
#else
    return as_float8(as_int8(values) & inside);
#endif
}

#else

typedef uint OWN(Run);

static inline uint OWN(find_run)(const Factor *factor, uint first) {
    return first;
}

static inline Real8 OWN(read)(__global const DATA(stored) * memory, const Factor *factor,
                              const uint *run, Spot spot) {
    uint count = *run < factor->fast.extent ? factor->fast.extent - *run : 0;
    return LOAD_UP_TO_8(Real8, DATA, memory, factor->offset + spot.position + *run, count);
}

#endif

enum {
    OWN(along_depth) = ALONG_DEPTH
};

/* `lines` is a multiple of 8. Those that do not exist become zeros. */
__attribute__((always_inline)) static inline void OWN(pack)(__local Real *block, uint4 steps,
                                                            __global const DATA(stored) * memory,
                                                            const Factor *factor, uint2 first,
                                                            uint lines, uint depths) {
    uint panel = steps.x;
    uint run_count = ((ALONG_DEPTH ? depths : lines) + 7) / 8;
    OWN(Run) runs[(ALONG_DEPTH ? BLOCK_DEPTH : BLOCK_COLUMNS) / 8];
    for (uint run = 0; run < run_count; run++) {
        runs[run] = OWN(find_run)(factor, (ALONG_DEPTH ? first.y : first.x) + 8 * run);
    }
    for (uint slow = 0; slow < (ALONG_DEPTH ? lines : depths); slow++) {
        uint index = (ALONG_DEPTH ? first.x : first.y) + slow;
        Spot spot = find_spot(&factor->slow, index);
        bool exists = index < factor->slow.extent;
        for (uint run = 0; run < run_count; run++) {
            Real8 values = exists ? OWN(read)(memory, factor, &runs[run], spot) : (Real8)0;
            uint line = ALONG_DEPTH ? slow : 8 * run;
            uint depth = ALONG_DEPTH ? 8 * run : slow;
            __local Real *place =
                block + line / panel * steps.y + line % panel * steps.z + depth * steps.w;
            SPREAD_8(place, ALONG_DEPTH ? steps.w : steps.z, values)
        }
    }
}
