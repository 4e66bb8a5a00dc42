/* Attention of a few queries to a long cache, as in generating text. The keys lie along the lanes.
 * They are cut into parts, so that threads can share even one head, and the parts' results are then
 * joined in order. */
#include "cpu/attention/tiles.h"

#include "cpu/products/gemm_blocks.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"
#include <math.h>

enum {
    ENOUGH_ITEMS = 64,
    SHORTEST_PART = 64,
};

typedef struct Job {
    Attention *attention;
    int64_t first_key;
    int64_t part_length;
    int64_t parts;
    char *packing;
} Job;

/* A part's running softmax, and its sums for each query. */
typedef struct Partial {
    int64_t matrices[FEW_QUERIES];
    float greatest[FEW_QUERIES];
    float total[FEW_QUERIES];
    float sums[];
} Partial;

static int64_t partial_floats(const Attention *attention) {
    return padded((int64_t)(sizeof(Partial) / sizeof(float)) +
                  attention->queries_per_set * attention->outputs);
}

static Partial *partial_at(const Job *job, int64_t item) {
    return (Partial *)(job->attention->common + item * partial_floats(job->attention));
}

static void add_keys(const Job *job, const Space *space, const QueryTile *tile, const KeyTile *keys,
                     Partial *partial) {
    const Attention *attention = job->attention;
    void *packing = job->packing + (size_t)parallel_member() * PACKING_BYTES;
    Matrix scores = {space->scores, KEYS_PER_ROW, 1};
    Matrix queries = {space->query_rows, 1, padded(attention->features)};
    loops.product_by_dots[COMPUTE_FLOAT](&(Product){COMPUTE_FLOAT, keys->count, attention->features,
                                                    tile->count, keys->keys, queries,
                                                    matrix_transposed(scores)},
                                         packing);
    int64_t length = padded(keys->count);
    for (int64_t query = 0; query < tile->count; query++) {
        float *row = space->scores + query * KEYS_PER_ROW;
        for (int64_t key = keys->count; key < length; key++) {
            row[key] = -INFINITY;
        }
        if (keys->has_offsets) {
            loops.attention.offset(row, space->by_query + query * KEYS_PER_ROW, length);
        }
        float factor = loops.attention.weigh_row(&partial->greatest[query], &partial->total[query],
                                                 row, length);
        loops.attention.scale(partial->sums + query * attention->outputs, factor,
                              attention->outputs);
    }
    Matrix sums = {partial->sums, attention->outputs, 1};
    loops.product_by_patches[COMPUTE_FLOAT](&(Product){COMPUTE_FLOAT, tile->count, keys->count,
                                                       attention->outputs, scores, keys->values,
                                                       sums, sums},
                                            packing);
}

static void attend_parts(const void *argument, int64_t first_item, int64_t end_item) {
    const Job *job = argument;
    const Attention *attention = job->attention;
    Space space = attention_space(attention);
    QueryTile tile;
    for (int64_t item = first_item; item < end_item; item++) {
        if (item == first_item || item % job->parts == 0) {
            query_tile_open(&tile, attention, &space, item / job->parts, 0);
        }
        Partial *partial = partial_at(job, item);
        memset(partial, 0, (size_t)partial_floats(attention) * sizeof(float));
        for (int64_t query = 0; query < tile.count; query++) {
            partial->matrices[query] = tile.matrices[query];
            partial->greatest[query] = -INFINITY;
        }
        int64_t first = job->first_key + item % job->parts * job->part_length;
        for (int64_t end = first + job->part_length; first < end; first += KEYS_PER_ROW) {
            KeyTile keys;
            Range range = {first, min_int64(first + KEYS_PER_ROW, end)};
            if (key_tile_open(&keys, attention, &space, &tile, range)) {
                add_keys(job, &space, &tile, &keys, partial);
            }
        }
    }
}

static void join_parts(const Job *job, int64_t set, int64_t query) {
    const Attention *attention = job->attention;
    int64_t length = attention->outputs;
    int64_t first = set * job->parts;
    float greatest = -INFINITY;
    for (int64_t item = first; item < first + job->parts; item++) {
        float own = partial_at(job, item)->greatest[query];
        greatest = own > greatest ? own : greatest;
    }
    int64_t row =
        partial_at(job, first)->matrices[query] * attention->queries + query % attention->queries;
    float *result = (float *)operand_elements(kernel_output(attention->kernel)) + row * length;
    memset(result, 0, (size_t)length * sizeof(float));
    float total = 0;
    for (int64_t item = first; item < first + job->parts; item++) {
        Partial *partial = partial_at(job, item);
        if (partial->total[query] != 0) {
            float factor = expf(partial->greatest[query] - greatest);
            float *sums = partial->sums + query * length;
            total += factor * partial->total[query];
            loops.attention.scale(sums, factor, length);
            loops.map[OP_ADD][COMPUTE_FLOAT](result, result, sums, NULL, (int)length);
        }
    }
    loops.attention.scale(result, total != 0 ? 1 / total : 0, length);
}

bool attention_run_few_queries(Attention *attention) {
    attention->keys_at_once = KEYS_PER_ROW;
    Range reach = attention_reach(attention->settings, (Range){0, attention->queries},
                                  attention->keys - attention->queries, attention->keys);
    int64_t keys = reach.end - reach.first;
    Job job = {attention, reach.first, .packing = product_reserve_packing()};
    job.parts = min_int64(divide_up(ENOUGH_ITEMS, attention->sets), divide_up(keys, SHORTEST_PART));
    job.part_length = padded(divide_up(keys, job.parts));
    int64_t items = attention->sets * job.parts;
    if (job.packing == NULL || !attention_reserve(attention, items * partial_floats(attention))) {
        return false;
    }
    parallel_for(items, attention->work, attend_parts, &job);
    for (int64_t query = 0; query < attention->sets * attention->queries_per_set; query++) {
        join_parts(&job, query / attention->queries_per_set, query % attention->queries_per_set);
    }
    return true;
}
