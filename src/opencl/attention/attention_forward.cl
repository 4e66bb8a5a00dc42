/* Attention's forward pass, under a running softmax. Each work-item keeps its own part of the
 * queries' totals, so a meeting needs only their greatest scores from the others. */

#define QUERY_OF(sum) (first_own + sum_row(item, sum))
#define KEY_OF(sum) (first_other + sum_column(item, sum))

static inline void share_values(uint item, __local Space *space, const float *values) {
    EACH_SUM(sum) {
        space->scores[SCORE_AT(sum_row(item, sum), sum_column(item, sum))] = values[sum];
    }
    await_group();
}

/* Leaves in `factors` what each query's sums so far must be multiplied by. */
static inline void raise_greatest(uint item, __local Space *space, const float *scores) {
    share_values(item, space, scores);
    EACH_LINE(line) {
        float former = space->greatest[line];
        float greatest = former;
        for (uint other = 0; other < TILE; other++) {
            float score = space->scores[SCORE_AT(line, other)];
            greatest = score > greatest ? score : greatest;
        }
        space->greatest[line] = greatest;
        space->factors[line] = exp(former - shift_for(greatest));
    }
    await_group();
}

static inline void invert_totals(uint item, __local Space *space, const float *totals) {
    share_values(item, space, totals);
    EACH_LINE(line) {
        float total = 0;
        for (uint other = 0; other < TILE; other++) {
            total += space->scores[SCORE_AT(line, other)];
        }
        space->factors[line] = inverse_of(total);
    }
    await_group();
}

TILE_KERNEL void run(INPUT_PARAMETERS, __global float *results, long first_result,
                     __global float *statistics, long first_group) {
    __local Space space;
    FIND_OWN(problem.queries, problem.outputs);
    Factor queries = rows_of(&of_query, &problem, own_matrix, problem.queries, problem.features);
    Factor keys = rows_of(&of_key, &problem, own_matrix, problem.keys, problem.features);
    Factor values = rows_of(&of_value, &problem, own_matrix, problem.keys, problem.outputs);
    Sight sight = find_sight(&of_mask, &of_bias, &problem, own_matrix);
    uint2 reach = keys_in_reach(&problem, first_own, min(first_own + TILE, problem.queries));
    float sums[SUMS];
    float totals[SUMS];
    clear(sums);
    clear(totals);
    EACH_LINE(line) {
        space.greatest[line] = -INFINITY;
    }
    for (uint first_other = reach.x; first_other < reach.y; first_other += TILE) {
        item = ITEM_AT(first_other);
        float scores[SUMS] __attribute__((aligned(32)));
        bool is_whole = sees_all(&problem, &sight, first_own, first_other);
        EACH_LINE(line) {
            space.is_seen[line] = is_whole;
        }
        DOT_ROWS(scores, query, query, queries, key, key, keys)
        FINISH_SCORES(scores)
        raise_greatest(item, &space, scores);
        EACH_SUM(sum) {
            scores[sum] -= shift_for(space.greatest[sum_row(item, sum)]);
        }
        exponentiate(scores);
        EACH_SUM(sum) {
            float factor = space.factors[sum_row(item, sum)];
            totals[sum] = totals[sum] * factor + scores[sum];
            sums[sum] *= factor;
            scores[sum] *= survival(&problem, own_matrix, QUERY_OF(sum), KEY_OF(sum));
        }
        add_weighted_rows(item, sums, scores, &space, value, &values, first_other, first_column);
    }
    invert_totals(item, &space, totals);
    EACH_SUM(sum) {
        float inverse = space.factors[sum_row(item, sum)];
        sums[sum] = inverse == 0 ? 0 : sums[sum] * inverse;
    }
    long first_row = (long)own_matrix * problem.queries;
    store_sums(item, results + first_result + first_row * problem.outputs,
               (uint2)(problem.queries, problem.outputs), (uint2)(first_own, first_column), sums);
    EACH_LINE(line) {
        if (problem.keeps_extra && first_column == 0 && first_own + line < problem.queries) {
            statistics[2 * (first_row + first_own + line)] = space.greatest[line];
            statistics[2 * (first_row + first_own + line) + 1] = space.factors[line];
        }
    }
}
