/* What attention's kernels share: finding a matrix, and which keys a query sees. The structs are
 * those of attention.c. */

#define BATCH_AXES 6

typedef struct Matrices {
    uint offset;
    uint strides[BATCH_AXES];
    uint row_stride;
    uint column_stride;
} Matrices;

typedef struct Problem {
    long key;
    long threshold;
    long reach_back;
    long reach_ahead;
    uint batch[BATCH_AXES];
    uint shared_axes; /* one bit for each along which the queries share their keys and values */
    uint members;
    uint queries;
    uint keys;
    uint features;
    uint outputs;
    uint keeps_extra; /* the statistics going forward, and the scores' gradient going back */
    float scale;
    float survivor_scale;
    uint unused;
} Problem;

#define INPUT_PARAMETERS                                                                           \
    __global const QUERY(stored) * query, Matrices of_query, __global const KEY(stored) * key,     \
        Matrices of_key, __global const VALUE(stored) * value, Matrices of_value,                  \
        __global const uchar *mask, Matrices of_mask, __global const BIAS(stored) * bias,          \
        Matrices of_bias, Problem problem

/* Of the operand's matrix that goes with this matrix of queries. */
static inline uint matrix_start(const Matrices *operand, const Problem *problem, uint matrix) {
    uint position = operand->offset;
    UNROLLED(place, BATCH_AXES) {
        int axis = BATCH_AXES - 1 - place;
        position += matrix % problem->batch[axis] * operand->strides[axis];
        matrix /= problem->batch[axis];
    }
    return position;
}

/* The keys that a run of queries can reach, as (first, end). */
static inline uint2 keys_in_reach(const Problem *problem, uint first, uint end) {
    long lag = (long)problem->keys - problem->queries;
    return (uint2)((uint)clamp(first + lag - problem->reach_back, 0L, (long)problem->keys),
                   (uint)clamp(end + lag + problem->reach_ahead, 0L, (long)problem->keys));
}

/* The mask and the bias of one matrix, and its reach as limits on a key's number less a query's. */
typedef struct Sight {
    uint mask_start;
    uint bias_start;
    int least_lead;
    int most_lead;
} Sight;

static inline Sight find_sight(const Matrices *of_mask, const Matrices *of_bias,
                               const Problem *problem, uint matrix) {
    long lag = (long)problem->keys - problem->queries;
    Sight sight;
    sight.mask_start = HAS_MASK ? matrix_start(of_mask, problem, matrix) : 0;
    sight.bias_start = HAS_BIAS ? matrix_start(of_bias, problem, matrix) : 0;
    sight.least_lead = (int)clamp(lag - problem->reach_back, (long)-INT_MAX, (long)INT_MAX);
    sight.most_lead = (int)clamp(lag + problem->reach_ahead, (long)-INT_MAX, (long)INT_MAX);
    return sight;
}

/* What is added to a score, which is -inf for a key that the query does not see. */
static inline float find_offset(__global const uchar *mask, const Matrices *of_mask,
                                __global const BIAS(stored) * bias, const Matrices *of_bias,
                                const Problem *problem, const Sight *sight, uint query, uint key) {
    int lead = (int)(key - query);
    if (query >= problem->queries || key >= problem->keys || lead < sight->least_lead ||
        lead > sight->most_lead) {
        return -INFINITY;
    }
    if (HAS_MASK &&
        mask[sight->mask_start + query * of_mask->row_stride + key * of_mask->column_stride] == 0) {
        return -INFINITY;
    }
    uint position = sight->bias_start + query * of_bias->row_stride + key * of_bias->column_stride;
    return HAS_BIAS ? BIAS(load)(bias, position) : 0;
}

#define OFFSET(query, key) find_offset(mask, &of_mask, bias, &of_bias, &problem, &sight, query, key)

/* While a query has seen no key, subtracting its greatest score would give NaN. */
static inline float shift_for(float greatest) {
    return greatest == -INFINITY ? 0 : greatest;
}

static inline float inverse_of(float total) {
    return total == 0 ? 0 : 1 / total;
}

/* What dropout multiplies a weight by. */
static inline float survival(const Problem *problem, uint matrix, uint query, uint key) {
#if DROPS
    long position = ((long)matrix * problem->queries + query) * problem->keys + key;
    return random_bits(problem->key, position, DROPOUT_BITS) >= problem->threshold
               ? problem->survivor_scale
               : 0;
#else
    return 1;
#endif
}
