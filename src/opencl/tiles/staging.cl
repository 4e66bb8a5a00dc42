/* Brings a tile of one factor to local memory. A work-item first *fetches* a few runs of elements
 * into registers and later *stages* them, so that a multiplication can hide the memory's latency.
 * A kernel has a copy of this text for each factor. */

#define RUN (IS_UNFOLDED ? 1 : 8)
#define RUNS_ACROSS ((ALONG_DEPTH ? TILE_DEPTH : TILE) / RUN)
#define RUNS (TILE * TILE_DEPTH / RUN)

enum {
    OWN(turns) = (RUNS + ITEMS - 1) / ITEMS
};

#if IS_UNFOLDED
typedef Entry OWN(Run);
#else
typedef Entry8 OWN(Run);
#endif

/* Where in the tile the run of a turn starts. */
static inline uint OWN(fast)(uint item, uint turn) {
    return (turn * ITEMS + item) % RUNS_ACROSS * RUN;
}

static inline uint OWN(slow)(uint item, uint turn) {
    return (turn * ITEMS + item) % RUNS / RUNS_ACROSS;
}

static inline OWN(Run)
    OWN(read)(__global const DATA(stored) * memory, const Factor *factor, uint fast, uint slow) {
    bool exists = fast < factor->fast.extent && slow < factor->slow.extent;
#if IS_UNFOLDED
    Spot first = find_spot(&factor->fast, fast);
    Spot second = find_spot(&factor->slow, slow);
    exists = exists && factor->top + first.y + second.y < factor->height &&
             factor->left + first.x + second.x < factor->width;
    return exists ? DATA(load)(memory, factor->offset + first.position + second.position) : 0;
#else
    uint position = factor->offset + slow * factor->slow.outer_stride + fast;
    uint count = exists ? factor->fast.extent - fast : 0;
    return LOAD_UP_TO_8(Entry8, DATA, memory, position, count);
#endif
}

static inline void OWN(fetch)(uint item, OWN(Run) * runs, __global const DATA(stored) * memory,
                              const Factor *factor, uint line, uint depth) {
    EACH(turn, OWN(turns)) {
        runs[turn] = OWN(read)(memory, factor, (ALONG_DEPTH ? depth : line) + OWN(fast)(item, turn),
                               (ALONG_DEPTH ? line : depth) + OWN(slow)(item, turn));
    }
}

static inline void OWN(stage)(uint item, const OWN(Run) * runs, __local Entry *tile) {
    EACH(turn, OWN(turns)) {
        __local Entry *first =
            tile + (ALONG_DEPTH
                        ? CELL_AT(OWN(slow)(item, turn), OWN(fast)(item, turn), TILE_DEPTH)
                        : CELL_AT(OWN(fast)(item, turn), OWN(slow)(item, turn), TILE_DEPTH));
        if (RUNS % ITEMS == 0 || turn * ITEMS + item < RUNS) {
#if IS_UNFOLDED
            *first = runs[turn];
#elif ALONG_DEPTH && CELL_BYTES == 2
            *(__local Entry8 *)first = runs[turn];
#elif !ALONG_DEPTH && !HAS_UNIT
            ((__local Real4 *)first)[0] = runs[turn].lo;
            ((__local Real4 *)first)[1] = runs[turn].hi;
#else
            SPREAD_8(first, ALONG_DEPTH ? DEPTH_STEP : LINE_STEP(TILE_DEPTH), runs[turn])
#endif
        }
    }
}

#undef RUN
#undef RUNS_ACROSS
#undef RUNS
