/* What attention's two passes share. They never hold more than a tile of scores.
 *
 * A *set* is one matrix of keys with its values. The queries of all the matrices that share a set
 * are numbered in turn, and are taken a tile at a time, so that grouped heads read their keys once.
 */
#ifndef CPU_ATTENTION_TILES_H
#define CPU_ATTENTION_TILES_H

#include "cpu/runtime/loops.h"

enum {
    KEY_TILE = 64,
    TILE_SCORES = KEY_TILE * QUERY_TILE,
    /* So few queries would leave most of a vector empty. Their scores lie in rows instead. */
    FEW_QUERIES = 8,
    KEYS_PER_ROW = TILE_SCORES / FEW_QUERIES / 2,
    WIDEST_VECTOR = 16,
};

typedef struct Attention {
    const Kernel *kernel;
    const AttentionKernel *settings;
    const Operand *query;
    const Operand *key;
    const Operand *value;
    const Operand *mask; /* these two are optional */
    const Operand *bias;
    int64_t queries; /* of one matrix */
    int64_t keys;
    int64_t features;
    int64_t outputs;
    int64_t sets;
    int64_t queries_per_set;
    int64_t keys_at_once;
    int64_t work;

    float *spaces; /* one for each member of the team */
    int64_t space_size;
    float *common;
} Attention;

/* A thread's working memory. Each `rows` has a row for each query or key, which is padded to whole
 * vectors, and each `columns` has a row of QUERY_TILE for each feature or output. */
typedef struct Space {
    float *query_rows; /* scaled */
    float *query_columns;
    float *output_rows;
    float *output_columns;
    float *query_sums;
    float *key_rows;
    float *value_rows;
    float *scores; /* these hold TILE_SCORES */
    float *gradients;
    float *factors;
    float *by_query;
    float *greatest_offsets; /* of each key */
} Space;

typedef struct QueryTile {
    int64_t set;
    int64_t count;
    int64_t width; /* the count, in whole vectors */
    int64_t matrices[QUERY_TILE];
    int64_t rows[QUERY_TILE];
    Range reaches[QUERY_TILE];
    Range reach_of_any;
    Range reach_of_all;
    int64_t mask_starts[QUERY_TILE];
    int64_t bias_starts[QUERY_TILE];
} QueryTile;

/* Some keys, as the tile's queries meet them. */
typedef struct KeyTile {
    Range range;
    int64_t count;
    bool has_offsets; /* in the space's `by_query`, in rows of `keys_at_once` */
    Matrix keys;      /* float32 and dense along rows, which are 0 if no query sees them */
    Matrix values;
} KeyTile;

static inline int64_t padded(int64_t count) {
    return divide_up(count, WIDEST_VECTOR) * WIDEST_VECTOR;
}

static inline Matrix tile_matrix(float *elements) {
    return (Matrix){elements, QUERY_TILE, 1};
}

/* Sets everything but the memory. `keys_at_once` is KEY_TILE. */
Attention attention_describe(const Kernel *kernel);
bool attention_reserve(Attention *attention, int64_t common_floats);
Space attention_space(const Attention *attention);

/* Takes the set's queries from this one on, and loads them into the space's `query_rows`. */
void query_tile_open(QueryTile *tile, const Attention *attention, const Space *space, int64_t set,
                     int64_t first);

/* Where each query's row of an operand starts. */
void query_tile_starts(const QueryTile *tile, const Operand *operand, int64_t *starts);

/* Loads those rows as float32, with rows of zeros up to the tile's width. */
void query_tile_load(const QueryTile *tile, const Operand *operand, float *rows);

/* Returns false if none of the tile's queries sees any of these keys. */
bool key_tile_open(KeyTile *keys, const Attention *attention, const Space *space,
                   const QueryTile *tile, Range range);

/* Fills the space's `scores`, with a row for each key, from its `query_columns`. */
void key_tile_score(const KeyTile *keys, const Attention *attention, const Space *space,
                    const QueryTile *tile);

/* Puts dropout's factors in the space's `by_query`, and transposes them to its `factors`. */
void key_tile_draw(const KeyTile *keys, const Attention *attention, const Space *space,
                   const QueryTile *tile);

/* The kernel's other forms. The first neither drops weights nor gives statistics. */
bool attention_run_few_queries(Attention *attention);
bool attention_run_backward(Attention *attention);

#endif
