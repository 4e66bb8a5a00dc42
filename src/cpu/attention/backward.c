/* Attention's backward pass, which computes each tile of scores again.
 *
 * A tile adds to the gradients of both its queries and its keys. So that threads can share a set,
 * its tiles of each kind are dealt into bands. In each round every band of queries meets another
 * band of keys, and no two threads add to the same row. The order of each sum depends on sizes
 * alone. */
#include "cpu/attention/tiles.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"

enum {
    ENOUGH_ITEMS = 16,
    FEWEST_TILES_PER_BAND = 4,
};

typedef struct Round {
    const Attention *attention;
    int64_t bands;
    int64_t number;
    float *query_gradient;
    float *key_gradient;
    float *value_gradient;
    float *score_gradient; /* optional */
} Round;

/* The weights are left as exp(score - greatest), and each query's gradient is divided instead. */
typedef struct Levels {
    float greatest[QUERY_TILE];
    float expected[QUERY_TILE];
} Levels;

static int64_t row_of(const Attention *attention, const QueryTile *tile, int64_t query) {
    return tile->matrices[query] * attention->queries + tile->rows[query];
}

static void prepare_queries(const Attention *attention, const Space *space, const QueryTile *tile,
                            Levels *levels) {
    const Operand *saved = kernel_output(attention->kernel) - 3;
    const float *results = operand_elements(&saved[0]);
    const float *statistics = operand_elements(&saved[1]);
    int64_t features = padded(attention->features);
    int64_t outputs = padded(attention->outputs);
    query_tile_load(tile, &saved[2], space->output_rows);
    *levels = (Levels){{0}};
    for (int64_t query = 0; query < tile->count; query++) {
        int64_t row = row_of(attention, tile, query);
        float *gradient = space->output_rows + query * outputs;
        float inverse = statistics[row * ATTENTION_STATISTICS + 1];
        if (inverse == 0) { /* it sees no key, so whatever it holds must have no effect */
            memset(space->query_rows + query * features, 0, (size_t)features * sizeof(float));
            memset(gradient, 0, (size_t)outputs * sizeof(float));
            continue;
        }
        loops.attention.scale(gradient, inverse, outputs);
        levels->greatest[query] = statistics[row * ATTENTION_STATISTICS];
        levels->expected[query] =
            loops.attention.dot(gradient, results + row * attention->outputs, attention->outputs);
    }
    loops.transpose[COMPUTE_FLOAT](space->query_columns, QUERY_TILE, space->query_rows, features,
                                   tile->width, attention->features);
    loops.transpose[COMPUTE_FLOAT](space->output_columns, QUERY_TILE, space->output_rows, outputs,
                                   tile->width, attention->outputs);
    memset(space->query_sums, 0, (size_t)attention->features * QUERY_TILE * sizeof(float));
}

/* Adds (keys by queries) times (queries by length) to the keys' rows of a gradient. */
static void add_to_keys(float *gradient, int64_t first_row, const KeyTile *keys,
                        const QueryTile *tile, float *factors, float *rows, int64_t length) {
    float *first = gradient + first_row * length;
    Matrix sums = {first, length, 1};
    loops.product_in_place(&(Product){COMPUTE_FLOAT, keys->count, tile->count, length,
                                      tile_matrix(factors), (Matrix){rows, padded(length), 1}, sums,
                                      sums});
}

static void store_score_gradients(const Round *round, const Space *space, const QueryTile *tile,
                                  const KeyTile *keys) {
    const Attention *attention = round->attention;
    for (int64_t query = 0; query < tile->count; query++) {
        int64_t first = row_of(attention, tile, query) * attention->keys + keys->range.first;
        loops.load[ND_FLOAT32](round->score_gradient + first, space->gradients + query, QUERY_TILE,
                               (int)keys->count);
    }
}

static void meet_keys(const Round *round, const Space *space, const QueryTile *tile,
                      const KeyTile *keys, const Levels *levels) {
    const Attention *attention = round->attention;
    bool drops = attention->settings->threshold > 0;
    key_tile_score(keys, attention, space, tile);
    if (drops) {
        key_tile_draw(keys, attention, space, tile);
    }
    Matrix gradients = tile_matrix(space->gradients);
    loops.product_in_place(&(Product){COMPUTE_FLOAT, keys->count, attention->outputs, tile->width,
                                      keys->values, tile_matrix(space->output_columns), gradients});
    loops.attention.differentiate(space->scores, space->gradients, drops ? space->factors : NULL,
                                  keys->count, tile->width, levels->greatest, levels->expected);
    int64_t first_row = tile->set * attention->keys + keys->range.first;
    add_to_keys(round->value_gradient, first_row, keys, tile, space->scores, space->output_rows,
                attention->outputs);
    add_to_keys(round->key_gradient, first_row, keys, tile, space->gradients, space->query_rows,
                attention->features);
    Matrix sums = tile_matrix(space->query_sums);
    loops.product_in_place(&(Product){COMPUTE_FLOAT, attention->features, keys->count, tile->width,
                                      matrix_transposed(keys->keys), gradients, sums, sums});
    if (round->score_gradient != NULL) {
        store_score_gradients(round, space, tile, keys);
    }
}

static void store_query_gradients(const Round *round, const Space *space, const QueryTile *tile) {
    const Attention *attention = round->attention;
    int64_t length = attention->features;
    loops.transpose[COMPUTE_FLOAT](space->query_rows, length, space->query_sums, QUERY_TILE, length,
                                   tile->width);
    loops.attention.scale(space->query_rows, (float)attention->settings->scale,
                          tile->count * length);
    for (int64_t query = 0; query < tile->count; query++) {
        int64_t row = row_of(attention, tile, query);
        float *gradient = round->query_gradient + row * length;
        const float *share = space->query_rows + query * length;
        if (round->number == 0) {
            memcpy(gradient, share, (size_t)length * sizeof(float));
        } else {
            loops.map[OP_ADD][COMPUTE_FLOAT](gradient, gradient, share, NULL, (int)length);
        }
    }
}

static void clear_keys(const Round *round, int64_t set, int64_t band) {
    const Attention *attention = round->attention;
    for (int64_t key = band * KEY_TILE; key < attention->keys; key += round->bands * KEY_TILE) {
        int64_t row = set * attention->keys + key;
        size_t bytes = (size_t)min_int64(KEY_TILE, attention->keys - key) * sizeof(float);
        memset(round->key_gradient + row * attention->features, 0,
               bytes * (size_t)attention->features);
        memset(round->value_gradient + row * attention->outputs, 0,
               bytes * (size_t)attention->outputs);
    }
}

static void run_band(const Round *round, const Space *space, int64_t set, int64_t band) {
    const Attention *attention = round->attention;
    if (round->number == 0) {
        clear_keys(round, set, band);
    }
    int64_t first_key = (band + round->number) % round->bands * KEY_TILE;
    for (int64_t query = band * QUERY_TILE; query < attention->queries_per_set;
         query += round->bands * QUERY_TILE) {
        QueryTile tile;
        Levels levels;
        query_tile_open(&tile, attention, space, set, query);
        prepare_queries(attention, space, &tile, &levels);
        for (int64_t key = first_key; key < tile.reach_of_any.end; key += round->bands * KEY_TILE) {
            KeyTile keys;
            if (key_tile_open(&keys, attention, space, &tile, (Range){key, key + KEY_TILE})) {
                meet_keys(round, space, &tile, &keys, &levels);
            }
        }
        store_query_gradients(round, space, &tile);
    }
}

static void run_bands(const void *job, int64_t first, int64_t end) {
    const Round *round = job;
    Space space = attention_space(round->attention);
    for (int64_t item = first; item < end; item++) {
        run_band(round, &space, item / round->bands, item % round->bands);
    }
}

bool attention_run_backward(Attention *attention) {
    if (!attention_reserve(attention, 0)) {
        return false;
    }
    const Operand *outputs = kernel_output(attention->kernel);
    int64_t tiles = min_int64(attention->queries_per_set / QUERY_TILE, attention->keys / KEY_TILE);
    int64_t bands =
        min_int64(divide_up(ENOUGH_ITEMS, attention->sets), tiles / FEWEST_TILES_PER_BAND);
    Round round = {attention,
                   max_int64(bands, 1),
                   0,
                   operand_elements(&outputs[0]),
                   operand_elements(&outputs[1]),
                   operand_elements(&outputs[2])};
    if (attention->kernel->output_count > 3) {
        round.score_gradient = operand_elements(&outputs[3]);
        memset(round.score_gradient, 0,
               (size_t)shape_size(&outputs[3].layout.shape) * sizeof(float));
    }
    for (; round.number < round.bands; round.number++) {
        parallel_for(attention->sets * round.bands, attention->work, run_bands, &round);
    }
    return true;
}
