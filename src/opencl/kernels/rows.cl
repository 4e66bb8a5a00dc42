/* For kernels that measure each row of (outer, length, inner), and then rewrite it. Most rows take
 * one launch. Where they are few and long, one launch leaves measures of each part of a row in
 * scratch memory, and in another the work-group of each part joins its row's measures. */

typedef INPUT(value) Real;

#if INPUT_IS_DOUBLE
#define QUOTIENT quotient_double
#define ROOT root_double
#else
#define QUOTIENT quotient_float
#define ROOT root_float
#endif

#define WHOLE 0
#define MEASURE 1
#define FINISH 2

typedef struct Measures {
    Real centre;
    Real total;
    Real largest;
} Measures;

#define ROW_PARAMETERS                                                                             \
    __global Measures *scratch, long phase, long parts, long part_length, long lanes,              \
        long by_columns

/* A work-item of a serial device takes several neighbours at once, as a vector. */
#if SERIAL
#define PACK 8
#if INPUT_IS_DOUBLE
typedef double8 Pack;
typedef float64_eight StoredPack;
#else
typedef float8 Pack;
typedef float32_eight StoredPack;
#endif
#define TO_PACK(values) vload8(0, values)
#define FROM_PACK(pack, values) vstore8(pack, 0, values)
#define JOIN_FOUR(pack, combine) combine(combine(pack.s0, pack.s1), combine(pack.s2, pack.s3))
#define JOIN_PACK(pack, combine) combine(JOIN_FOUR(pack.lo, combine), JOIN_FOUR(pack.hi, combine))
#else
#define PACK 1
typedef Real Pack;
typedef Real StoredPack;
#define TO_PACK(values) (values)[0]
#define FROM_PACK(pack, values) (values)[0] = (pack)
#define JOIN_PACK(pack, combine) (pack)
#endif

/* What a work-item does. A phase that skips a step has an empty range for it, so that no barrier
 * is behind a branch. */
typedef struct Share {
    Place place;
    bool leads; /* it is the first lane of a row that exists */
    long part;
    long first;
    long end;
    long measured_end;
    long written_end;
    long known_parts;
} Share;

static inline Share find_share(const Layout *from, ROW_PARAMETERS) {
    Share share;
    share.place = find_place(get_group_id(0) / parts, lanes, by_columns);
    bool active = share.place.output < from->dims[0] * from->dims[2];
    share.leads = active && share.place.lane == 0;
    share.part = get_group_id(0) % parts;
    share.first = share.part * part_length + share.place.lane * PACK;
    share.end = active ? min((share.part + 1) * part_length, from->dims[1]) : 0;
    share.measured_end = phase == FINISH ? 0 : share.end;
    share.written_end = phase == MEASURE ? 0 : share.end;
    share.known_parts = phase == FINISH && active ? parts : 0;
    return share;
}

#define FIND_SHARE(from) find_share(from, scratch, phase, parts, part_length, lanes, by_columns)
#define EACH_PACK(number, end)                                                                     \
    for (long number = share.first; number < (end); number += lanes * PACK)
#define EACH_KNOWN(part) for (long part = share.place.lane; part < share.known_parts; part += lanes)
#define MEASURES(part) scratch[share.place.output * parts + (part)]

/* One row of an operand. */
typedef struct Row {
    long start;
    long step;
} Row;

static inline Row find_row(const Layout *layout, Share share) {
    Row row = {row_start(layout, share.place.output), layout->strides[1]};
    return row;
}

static inline bool is_stored_as_pack(Row row, long number, long end) {
    bool is_stored_as_computed = sizeof(INPUT(stored)) == sizeof(Real);
    return PACK > 1 && is_stored_as_computed && row.step == 1 && number + PACK <= end;
}

/* The filler stands for elements from `end` on. */
static inline Pack load_pack(__global const INPUT(stored) * memory, Row row, long number, long end,
                             Real filler) {
    if (is_stored_as_pack(row, number, end)) {
        return *(__global const StoredPack *)(memory + row.start + number);
    }
    Real values[PACK];
    FROM_PACK((Pack)filler, values);
    for (long item = 0; item < min(end - number, (long)PACK); item++) {
        values[item] = INPUT(load)(memory, row.start + (number + item) * row.step);
    }
    return TO_PACK(values);
}

static inline void store_pack(__global INPUT(stored) * memory, Row row, long number, long end,
                              Pack pack) {
    if (is_stored_as_pack(row, number, end)) {
        *(__global StoredPack *)(memory + row.start + number) = pack;
        return;
    }
    Real values[PACK];
    FROM_PACK(pack, values);
    for (long item = 0; item < min(end - number, (long)PACK); item++) {
        INPUT(store)(memory, row.start + (number + item) * row.step, values[item]);
    }
}

static inline Pack divide_pack(Pack pack, Real divisor) {
#if ROUNDS_DIVISION || INPUT_IS_DOUBLE
    return pack / divisor;
#else
    Real values[PACK];
    FROM_PACK(pack, values);
    for (int item = 0; item < PACK; item++) {
        values[item] = QUOTIENT(values[item], divisor);
    }
    return TO_PACK(values);
#endif
}

/* The total of a pack of sums whose terms cannot cancel. */
static inline Real join_positive(Pack high, Pack low) {
    Pack totals = SETTLED(high, low);
    return JOIN_PACK(totals, PLUS);
}

/* The same for any terms, with all its digits. */
static inline Sum join_exactly(Pack high, Pack low) {
    Real highs[PACK];
    FROM_PACK(high, highs);
    Sum total = sum_of_pair(highs[0], JOIN_PACK(low, PLUS));
    for (int item = 1; item < PACK; item++) {
        total = sum_extend(total, highs[item]);
    }
    return total;
}
