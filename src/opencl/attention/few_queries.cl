/* Attention for a few queries, as in decoding. A work-group takes 64 outputs of one query. Each
 * work-item keeps a running softmax over its own keys, and these are joined at the end. */
#pragma OPENCL FP_CONTRACT ON

#define RUNS 8

static inline float dot_rows(__global const QUERY(stored) * query, uint query_start,
                             __global const KEY(stored) * key, uint key_start, uint features) {
    float8 sums = 0;
    for (uint first = 0; first < features; first += 8) {
        sums += LOAD_UP_TO_8(float8, QUERY, query, query_start + first, features - first) *
                LOAD_UP_TO_8(float8, KEY, key, key_start + first, features - first);
    }
    return sum_of_8(sums);
}

static inline float8 join_items(float8 own, __local float8 *shared, bool takes_greatest) {
#if !SERIAL
    uint item = get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[item] = own;
    for (uint reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < reach) {
            float8 other = shared[item + reach];
            shared[item] = takes_greatest ? fmax(shared[item], other) : shared[item] + other;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    own = shared[0];
#endif
    return own;
}

__kernel void run(INPUT_PARAMETERS, __global float *results, long first_result,
                  __global float *statistics, long first_group) {
    __local float8 shared[LARGEST_GROUP];
    uint slices = (problem.outputs + 8 * RUNS - 1) / (8 * RUNS);
    uint group = first_group + get_group_id(0);
    uint first_output = group % slices * 8 * RUNS;
    uint row = group / slices % problem.queries;
    uint matrix = group / slices / problem.queries;
    uint query_start = matrix_start(&of_query, &problem, matrix) + row * of_query.row_stride;
    uint key_start = matrix_start(&of_key, &problem, matrix);
    uint value_start = matrix_start(&of_value, &problem, matrix) + first_output;
    uint outputs = problem.outputs - first_output;
    Sight sight = find_sight(&of_mask, &of_bias, &problem, matrix);
    uint2 reach = keys_in_reach(&problem, row, row + 1);

    float greatest = -INFINITY;
    float total = 0;
    float8 sums[RUNS];
    UNROLLED(run, RUNS) {
        sums[run] = 0;
    }
    for (uint own = reach.x + get_local_id(0); own < reach.y; own += get_local_size(0)) {
        float offset = OFFSET(row, own);
        if (offset == -INFINITY) {
            continue;
        }
        float product = dot_rows(query, query_start, key, key_start + own * of_key.row_stride,
                                 problem.features);
        float score = product * problem.scale + offset;
        if (score > greatest) {
            float factor = exp(greatest - score);
            greatest = score;
            total *= factor;
            UNROLLED(run, RUNS) {
                sums[run] *= factor;
            }
        }
        float weight = exp(score - shift_for(greatest));
        total += weight;
        weight *= survival(&problem, matrix, row, own);
        UNROLLED(run, RUNS) {
            uint position = value_start + own * of_value.row_stride + 8 * run;
            uint count = outputs > 8 * run ? outputs - 8 * run : 0;
            sums[run] += weight * LOAD_UP_TO_8(float8, VALUE, value, position, count);
        }
    }

    float greatest_of_all = join_items((float8)greatest, shared, true).s0;
    float factor = exp(greatest - shift_for(greatest_of_all));
    float inverse = inverse_of(join_items((float8)(total * factor), shared, false).s0);
    long number = (long)matrix * problem.queries + row;
    float finished[8 * RUNS];
    UNROLLED(run, RUNS) {
        float8 joined = join_items(sums[run] * factor, shared, false) * inverse;
        SPREAD_8(finished + 8 * run, 1, joined)
    }
    if (get_local_id(0) == 0) {
        UNROLLED(output, 8 * RUNS) {
            if (output < outputs) {
                results[first_result + number * problem.outputs + first_output + output] =
                    finished[output];
            }
        }
    }
    if (get_local_id(0) == 0 && first_output == 0 && problem.keeps_extra) {
        statistics[2 * number] = greatest_of_all;
        statistics[2 * number + 1] = inverse;
    }
}
