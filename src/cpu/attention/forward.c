/* Attention's forward pass. A tile of queries lies along the lanes, so that its running softmax
 * needs no sum across a vector, and the keys and values are read where they lie. */
#include "cpu/attention/tiles.h"

#include "cpu/runtime/kernels.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"
#include <math.h>

static void add_keys(const Attention *attention, const Space *space, const QueryTile *tile,
                     const KeyTile *keys, RunningSoftmax *softmax) {
    key_tile_score(keys, attention, space, tile);
    loops.attention.weigh_tile(softmax, space->scores, keys->count, tile->width,
                               space->output_columns, attention->outputs);
    if (attention->settings->threshold > 0) {
        key_tile_draw(keys, attention, space, tile);
        for (int64_t first = 0; first < keys->count * QUERY_TILE; first += QUERY_TILE) {
            loops.map[OP_MULTIPLY][COMPUTE_FLOAT](space->scores + first, space->scores + first,
                                                  space->factors + first, NULL, (int)tile->width);
        }
    }
    Matrix sums = tile_matrix(space->output_columns);
    loops.product_in_place(&(Product){COMPUTE_FLOAT, attention->outputs, keys->count, tile->width,
                                      matrix_transposed(keys->values), tile_matrix(space->scores),
                                      sums, sums});
}

static void store_results(const Attention *attention, const Space *space, const QueryTile *tile,
                          const RunningSoftmax *softmax) {
    const Operand *outputs = kernel_output(attention->kernel);
    int64_t length = attention->outputs;
    loops.transpose[COMPUTE_FLOAT](space->output_rows, length, space->output_columns, QUERY_TILE,
                                   length, tile->width);
    for (int64_t query = 0; query < tile->count; query++) {
        int64_t row = tile->matrices[query] * attention->queries + tile->rows[query];
        float *result = (float *)operand_elements(&outputs[0]) + row * length;
        float inverse = softmax->total[query] != 0 ? 1 / softmax->total[query] : 0;
        if (inverse != 0) {
            loops.attention.scale(space->output_rows + query * length, inverse, length);
            memcpy(result, space->output_rows + query * length, (size_t)length * sizeof(float));
        } else {
            memset(result, 0, (size_t)length * sizeof(float));
        }
        if (attention->kernel->output_count > 1) {
            float *statistics = (float *)operand_elements(&outputs[1]) + row * ATTENTION_STATISTICS;
            statistics[0] = softmax->greatest[query];
            statistics[1] = inverse;
        }
    }
}

static void attend(const Attention *attention, const Space *space, const QueryTile *tile) {
    RunningSoftmax softmax;
    for (int query = 0; query < QUERY_TILE; query++) {
        softmax.greatest[query] = -INFINITY;
        softmax.total[query] = 0;
    }
    loops.transpose[COMPUTE_FLOAT](space->query_columns, QUERY_TILE, space->query_rows,
                                   padded(attention->features), tile->width, attention->features);
    memset(space->output_columns, 0, (size_t)attention->outputs * QUERY_TILE * sizeof(float));
    Range reach = tile->reach_of_any;
    for (int64_t first = reach.first; first < reach.end; first += KEY_TILE) {
        KeyTile keys;
        if (key_tile_open(&keys, attention, space, tile, (Range){first, first + KEY_TILE})) {
            add_keys(attention, space, tile, &keys, &softmax);
        }
    }
    store_results(attention, space, tile, &softmax);
}

/* Under a causal mask the later tiles cost more. They go first, so that threads end together. */
static void attend_tiles(const void *job, int64_t first, int64_t end) {
    const Attention *attention = job;
    Space space = attention_space(attention);
    int64_t tiles = divide_up(attention->queries_per_set, QUERY_TILE);
    for (int64_t item = first; item < end; item++) {
        QueryTile tile;
        query_tile_open(&tile, attention, &space, item / tiles,
                        (tiles - 1 - item % tiles) * QUERY_TILE);
        attend(attention, &space, &tile);
    }
}

static bool run_forward(Attention *attention) {
    if (!attention_reserve(attention, 0)) {
        return false;
    }
    parallel_for(attention->sets * divide_up(attention->queries_per_set, QUERY_TILE),
                 attention->work, attend_tiles, attention);
    return true;
}

/* Backward must compute the very same scores again, so it needs those of a tile. */
bool cpu_run_attention(const Kernel *kernel) {
    Attention attention = attention_describe(kernel);
    if (kernel->attention.is_backward) {
        return attention_run_backward(&attention);
    }
    bool has_few = attention.queries_per_set <= FEW_QUERIES && kernel->output_count == 1 &&
                   kernel->attention.threshold == 0;
    return has_few ? attention_run_few_queries(&attention) : run_forward(&attention);
}
