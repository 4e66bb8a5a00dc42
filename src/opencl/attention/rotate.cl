/* The rotary embedding. Each row's first `pairs` places turn a pair, and any others copy a feature.
 * The layouts are those of the rows' starts. */

static inline void turn(__global float *results, __global const float *data,
                        __global const float *cosines, __global const float *sines, long place,
                        long pairs, long pairs_neighbours, float direction) {
    if (place >= pairs) {
        results[pairs + place] = data[pairs + place];
        return;
    }
    long first = pairs_neighbours ? 2 * place : place;
    long second = pairs_neighbours ? first + 1 : first + pairs;
    float a = data[first];
    float b = data[second];
    float sine = direction * sines[place];
    results[first] = a * cosines[place] - b * sine;
    results[second] = b * cosines[place] + a * sine;
}

__kernel void run(__global const float *data, Layout of_data, __global const float *cosines,
                  Layout of_cosines, __global const float *sines, Layout of_sines,
                  __global float *results, long first_result, long rows, long features, long pairs,
                  long lanes, long pairs_neighbours, long turns_back) {
    long row = get_global_id(0) / lanes;
    if (row >= rows) {
        return;
    }
    data += layout_position(&of_data, row);
    cosines += layout_position(&of_cosines, row);
    sines += layout_position(&of_sines, row);
    results += first_result + row * features;
    for (long place = get_global_id(0) % lanes; place < features - pairs; place += lanes) {
        turn(results, data, cosines, sines, place, pairs, pairs_neighbours, turns_back ? -1 : 1);
    }
}
