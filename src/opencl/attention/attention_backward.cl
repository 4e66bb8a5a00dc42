/* One of attention's three gradients: that of the queries, the keys or the values. Each is a
 * kernel of its own, and computes the scores again, so that no two work-groups add to one row.
 *
 * A query's *expected* gradient of a weight is its result's dot product with that result's
 * gradient. The queries' pass finds it, and leaves it for the keys' pass. */

#if WANTS_QUERIES
#define QUERY_LINE(sum) sum_row(item, sum)
#define QUERY_OF(sum) (first_own + sum_row(item, sum))
#define KEY_OF(sum) (first_other + sum_column(item, sum))
#define SCORE_ROWS(dots) DOT_ROWS(dots, query, query, queries, key, key, keys)
#define PULL_ROWS(dots) DOT_ROWS(dots, gradient, gradient, gradients, value, value, values)
#else
#define QUERY_LINE(sum) sum_column(item, sum)
#define QUERY_OF(sum) (first_other + sum_column(item, sum))
#define KEY_OF(sum) (first_own + sum_row(item, sum))
#define SCORE_ROWS(dots) DOT_ROWS(dots, key, key, keys, query, query, queries)
#define PULL_ROWS(dots) DOT_ROWS(dots, value, value, values, gradient, gradient, gradients)
#endif

/* The number, among all matrices of queries, of one of those that share a set of keys. */
static inline uint matrix_of_member(const Problem *problem, uint set, uint member) {
    uint matrix = 0;
    uint place = 1;
    UNROLLED(turn, BATCH_AXES) {
        int axis = BATCH_AXES - 1 - turn;
        uint extent = problem->batch[axis];
        bool is_shared = problem->shared_axes >> axis & 1;
        matrix += (is_shared ? member : set) % extent * place;
        member /= is_shared ? extent : 1;
        set /= is_shared ? 1 : extent;
        place *= extent;
    }
    return matrix;
}

static inline uint2 others_in_reach(const Problem *problem, uint first_own) {
#if WANTS_QUERIES
    uint end = min(first_own + TILE, problem->queries);
    return problem->keeps_extra ? (uint2)(0, problem->keys)
                                : keys_in_reach(problem, first_own, end);
#else
    long first = first_own - ((long)problem->keys - problem->queries);
    return (uint2)((uint)clamp(first - problem->reach_ahead, 0L, (long)problem->queries),
                   (uint)clamp(first + TILE + problem->reach_back, 0L, (long)problem->queries));
#endif
}

#define FLOATS(part) float32_##part

static inline float find_expected(__global const float *results, uint result_start,
                                  __global const float *gradient, uint gradient_start,
                                  uint outputs) {
    float8 sums = 0;
    for (uint first = 0; first < outputs; first += 8) {
        sums += LOAD_UP_TO_8(float8, FLOATS, results, result_start + first, outputs - first) *
                LOAD_UP_TO_8(float8, FLOATS, gradient, gradient_start + first, outputs - first);
    }
    return sum_of_8(sums);
}

TILE_KERNEL void run(INPUT_PARAMETERS, __global const float *results, long first_result,
                     __global const float *statistics, long first_statistic,
                     __global const float *gradient, Matrices of_gradient,
                     __global float *expectations, __global float *target,
                     __global float *score_gradients, long first_group) {
    __local Space space;
    uint own_count = WANTS_QUERIES ? problem.queries : problem.keys;
    uint length = WANTS_VALUES ? problem.outputs : problem.features;
    FIND_OWN(own_count, length);
    uint2 reach = others_in_reach(&problem, first_own);
    uint steps = reach.y > reach.x ? (reach.y - reach.x + TILE - 1) / TILE : 0;
    float sums[SUMS];
    clear(sums);
    /* The queries' pass must find the expectations even if it meets no key. */
    for (uint turn = 0; turn < (WANTS_QUERIES ? max(steps, 1U) : steps * problem.members); turn++) {
        uint first_other = reach.x + (WANTS_QUERIES ? turn : turn % steps) * TILE;
        item = ITEM_AT(first_other);
        uint matrix =
            WANTS_QUERIES ? own_matrix : matrix_of_member(&problem, own_matrix, turn / steps);
        Factor queries = rows_of(&of_query, &problem, matrix, problem.queries, problem.features);
        Factor keys = rows_of(&of_key, &problem, matrix, problem.keys, problem.features);
        Factor values = rows_of(&of_value, &problem, matrix, problem.keys, problem.outputs);
        Factor gradients =
            rows_of(&of_gradient, &problem, matrix, problem.queries, problem.outputs);
        Sight sight = find_sight(&of_mask, &of_bias, &problem, matrix);
        bool is_whole = WANTS_QUERIES ? sees_all(&problem, &sight, first_own, first_other)
                                      : sees_all(&problem, &sight, first_other, first_own);
        EACH_LINE(line) {
            uint row = min((WANTS_QUERIES ? first_own : first_other) + line, problem.queries - 1);
            long number = (long)matrix * problem.queries + row;
            space.is_seen[line] = is_whole;
            space.greatest[line] = shift_for(statistics[first_statistic + 2 * number]);
            space.factors[line] = statistics[first_statistic + 2 * number + 1];
            if (WANTS_KEYS) {
                space.expected[line] = expectations[number];
            } else if (WANTS_QUERIES && turn == 0) {
                space.expected[line] =
                    find_expected(results, first_result + number * problem.outputs, gradient,
                                  gradients.offset + row * of_gradient.row_stride, problem.outputs);
                if (first_column == 0 && first_own + line < problem.queries) {
                    expectations[number] = space.expected[line];
                }
            }
        }
        float weights[SUMS] __attribute__((aligned(32)));
        SCORE_ROWS(weights)
        FINISH_SCORES(weights)
        EACH_SUM(sum) {
            weights[sum] -= weights[sum] == -INFINITY ? 0 : space.greatest[QUERY_LINE(sum)];
        }
        exponentiate(weights);
#if WANTS_VALUES
        EACH_SUM(sum) {
            float factor = space.factors[QUERY_LINE(sum)] *
                           survival(&problem, matrix, QUERY_OF(sum), KEY_OF(sum));
            weights[sum] = weights[sum] == 0 ? 0 : weights[sum] * factor;
        }
        add_weighted_rows(item, sums, weights, &space, gradient, &gradients, first_other,
                          first_column);
#else
        float pulls[SUMS];
        PULL_ROWS(pulls)
        /* A hidden score's gradient is 0, even if its value made that of its weight NaN. */
        EACH_SUM(sum) {
            float excess = pulls[sum] * survival(&problem, matrix, QUERY_OF(sum), KEY_OF(sum)) -
                           space.expected[QUERY_LINE(sum)];
            weights[sum] =
                weights[sum] == 0 ? 0 : weights[sum] * space.factors[QUERY_LINE(sum)] * excess;
        }
#if WANTS_QUERIES
        if (problem.keeps_extra && first_column == 0) {
            store_sums(item, score_gradients + (long)matrix * problem.queries * problem.keys,
                       (uint2)(problem.queries, problem.keys), (uint2)(first_own, first_other),
                       weights);
        }
        add_weighted_rows(item, sums, weights, &space, key, &keys, first_other, first_column);
#else
        add_weighted_rows(item, sums, weights, &space, query, &queries, first_other, first_column);
#endif
#endif
    }
    EACH_SUM(sum) {
        sums[sum] *= WANTS_VALUES ? 1 : problem.scale;
    }
    store_sums(item, target + (long)own_matrix * own_count * length, (uint2)(own_count, length),
               (uint2)(first_own, first_column), sums);
}
