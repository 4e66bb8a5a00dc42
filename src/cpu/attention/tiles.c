/* Finding a tile's queries and keys, and which of them may meet. */
#include "cpu/attention/tiles.h"

#include "base/memory.h"
#include "cpu/products/gemm_blocks.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include <math.h>

static int64_t extent_from_end(const Operand *operand, int place) {
    return operand->layout.shape.dims[operand->layout.shape.ndim - place];
}

static int64_t stride_from_end(const Operand *operand, int place) {
    return operand->layout.strides[operand->layout.shape.ndim - place];
}

static int64_t count_matrices(const Operand *operand) {
    return shape_product(&operand->layout.shape, 0, operand->layout.shape.ndim - 2);
}

static int64_t matrix_start(const Operand *operand, int64_t matrix) {
    return layout_position(&operand->layout,
                           matrix * extent_from_end(operand, 2) * extent_from_end(operand, 1));
}

static const void *element_at(const Operand *operand, int64_t position) {
    return (const char *)operand->buffer->memory + dtype_bytes(operand->dtype, position);
}

Attention attention_describe(const Kernel *kernel) {
    const Operand *operands = kernel->operands;
    const AttentionKernel *settings = &kernel->attention;
    Attention attention = {
        .kernel = kernel,
        .settings = settings,
        .query = &operands[0],
        .key = &operands[1],
        .value = &operands[2],
        .mask = settings->has_mask ? &operands[3] : NULL,
        .bias = settings->has_bias ? &operands[3 + settings->has_mask] : NULL,
        .queries = extent_from_end(&operands[0], 2),
        .keys = extent_from_end(&operands[1], 2),
        .features = extent_from_end(&operands[0], 1),
        .outputs = extent_from_end(&operands[2], 1),
        .sets = count_matrices(&operands[1]),
        .keys_at_once = KEY_TILE,
    };
    attention.queries_per_set = count_matrices(&operands[0]) / attention.sets * attention.queries;
    attention.work =
        attention.sets * product_work(attention.queries_per_set,
                                      attention.features + attention.outputs, attention.keys);
    return attention;
}

/* Returns the floats that it takes. With no memory, it only counts them. */
static int64_t lay_out_space(const Attention *attention, float *memory, Space *space) {
    int64_t features = padded(attention->features);
    int64_t outputs = padded(attention->outputs);
    const struct {
        float **place;
        int64_t size;
    } parts[] = {
        {&space->query_rows, QUERY_TILE * features},
        {&space->query_columns, QUERY_TILE * features},
        {&space->output_rows, QUERY_TILE * outputs},
        {&space->output_columns, QUERY_TILE * outputs},
        {&space->query_sums, QUERY_TILE * features},
        {&space->key_rows, attention->keys_at_once * features},
        {&space->value_rows, attention->keys_at_once * outputs},
        {&space->scores, TILE_SCORES},
        {&space->gradients, TILE_SCORES},
        {&space->factors, TILE_SCORES},
        {&space->by_query, TILE_SCORES},
        {&space->greatest_offsets, KEYS_PER_ROW},
    };
    int64_t size = 0;
    for (size_t item = 0; item < COUNT_OF(parts); item++) {
        *parts[item].place = memory != NULL ? memory + size : NULL;
        size += parts[item].size;
    }
    return size;
}

bool attention_reserve(Attention *attention, int64_t common_floats) {
    attention->space_size = lay_out_space(attention, NULL, &(Space){NULL});
    int64_t for_team = attention->space_size * parallel_members_for(attention->work);
    attention->spaces =
        scratch_reserve(SCRATCH_OPERANDS, (size_t)(for_team + common_floats) * sizeof(float));
    attention->common = attention->spaces != NULL ? attention->spaces + for_team : NULL;
    return attention->spaces != NULL;
}

Space attention_space(const Attention *attention) {
    Space space;
    lay_out_space(attention, attention->spaces + parallel_member() * attention->space_size, &space);
    return space;
}

/* The number, among all matrices of queries, of one of those that share a set. */
static int64_t matrix_of_member(const Attention *attention, int64_t set, int64_t member) {
    const NDShape *all = &attention->query->layout.shape;
    int64_t matrix = 0;
    int64_t place = 1;
    for (int axis = all->ndim - 3; axis >= 0; axis--) {
        int64_t *number = attention->key->layout.shape.dims[axis] == 1 ? &member : &set;
        matrix += *number % all->dims[axis] * place;
        *number /= all->dims[axis];
        place *= all->dims[axis];
    }
    return matrix;
}

void query_tile_starts(const QueryTile *tile, const Operand *operand, int64_t *starts) {
    int64_t start = 0;
    for (int64_t query = 0; query < tile->count; query++) {
        if (query == 0 || tile->matrices[query] != tile->matrices[query - 1]) {
            start = matrix_start(operand, tile->matrices[query]);
        }
        starts[query] = start + tile->rows[query] * stride_from_end(operand, 2);
    }
}

static void load_row(float *row, const Operand *operand, int64_t start, int64_t count) {
    int64_t stride = stride_from_end(operand, 1);
    if (stride == 1) {
        loops.widen[operand->dtype](row, operand->buffer->memory, start, count);
    } else {
        loops.load[operand->dtype](row, element_at(operand, start), stride, (int)count);
    }
}

void query_tile_load(const QueryTile *tile, const Operand *operand, float *rows) {
    int64_t starts[QUERY_TILE];
    query_tile_starts(tile, operand, starts);
    int64_t length = extent_from_end(operand, 1);
    int64_t first_zero = length == padded(length) ? tile->count : 0;
    memset(rows + first_zero * length, 0,
           (size_t)((tile->width - first_zero) * padded(length)) * sizeof(float));
    for (int64_t query = 0; query < tile->count; query++) {
        load_row(rows + query * padded(length), operand, starts[query], length);
    }
}

static void find_reaches(QueryTile *tile, const Attention *attention) {
    tile->reach_of_any = (Range){attention->keys, 0};
    tile->reach_of_all = (Range){0, attention->keys};
    for (int64_t query = 0; query < tile->count; query++) {
        int64_t row = tile->rows[query];
        Range reach = attention_reach(attention->settings, (Range){row, row + 1},
                                      attention->keys - attention->queries, attention->keys);
        tile->reaches[query] = reach;
        tile->reach_of_any.first = min_int64(tile->reach_of_any.first, reach.first);
        tile->reach_of_any.end = max_int64(tile->reach_of_any.end, reach.end);
        tile->reach_of_all.first = max_int64(tile->reach_of_all.first, reach.first);
        tile->reach_of_all.end = min_int64(tile->reach_of_all.end, reach.end);
    }
}

void query_tile_open(QueryTile *tile, const Attention *attention, const Space *space, int64_t set,
                     int64_t first) {
    tile->set = set;
    tile->count = min_int64(QUERY_TILE, attention->queries_per_set - first);
    tile->width = padded(tile->count);
    int64_t member = first / attention->queries;
    int64_t row = first % attention->queries;
    for (int64_t query = 0; query < tile->count; query++) {
        tile->matrices[query] = query == 0 || row == 0 ? matrix_of_member(attention, set, member++)
                                                       : tile->matrices[query - 1];
        tile->rows[query] = row;
        row = row + 1 < attention->queries ? row + 1 : 0;
    }
    find_reaches(tile, attention);
    if (attention->mask != NULL) {
        query_tile_starts(tile, attention->mask, tile->mask_starts);
    }
    if (attention->bias != NULL) {
        query_tile_starts(tile, attention->bias, tile->bias_starts);
    }
    query_tile_load(tile, attention->query, space->query_rows);
    loops.attention.scale(space->query_rows, (float)attention->settings->scale,
                          tile->count * padded(attention->features));
}

static void fill(float *values, float value, int64_t count) {
    loops.load[ND_FLOAT32](values, &value, 0, (int)count);
}

/* What is added to one query's scores, which is -inf for a hidden key and past the last. */
static void find_offsets(float *offsets, const Attention *attention, const QueryTile *tile,
                         int64_t query, Range range) {
    fill(offsets, -INFINITY, padded(range.end - range.first));
    int64_t first = max_int64(range.first, tile->reaches[query].first);
    int64_t count = min_int64(range.end, tile->reaches[query].end) - first;
    if (count <= 0) {
        return;
    }
    offsets += first - range.first;
    if (attention->bias != NULL) {
        int64_t skipped = first * stride_from_end(attention->bias, 1);
        load_row(offsets, attention->bias, tile->bias_starts[query] + skipped, count);
    } else {
        fill(offsets, 0, count);
    }
    if (attention->mask != NULL) {
        int64_t stride = stride_from_end(attention->mask, 1);
        const uint8_t *mask =
            element_at(attention->mask, tile->mask_starts[query] + first * stride);
        loops.attention.hide(offsets, mask, stride, count);
    }
}

/* Returns how many of the keys no query sees. */
static int64_t find_all_offsets(const KeyTile *keys, const Attention *attention, const Space *space,
                                const QueryTile *tile) {
    int length = (int)padded(keys->count);
    float *greatest = space->greatest_offsets;
    fill(greatest, -INFINITY, length);
    for (int64_t query = 0; query < tile->count; query++) {
        float *offsets = space->by_query + query * attention->keys_at_once;
        find_offsets(offsets, attention, tile, query, keys->range);
        loops.map[OP_MAXIMUM][COMPUTE_FLOAT](greatest, greatest, offsets, NULL, length);
    }
    int64_t unseen = 0;
    for (int64_t key = 0; key < keys->count; key++) {
        unseen += greatest[key] == -INFINITY;
    }
    return unseen;
}

/* In a product, a weight of 0 would not hide a NaN in a row that no query sees. `greatest_offsets`
 * is NULL if there is no such row. */
static Matrix read_rows(const Operand *operand, int64_t set, Range range,
                        const float *greatest_offsets, float *copy) {
    int64_t stride = stride_from_end(operand, 2);
    int64_t start = matrix_start(operand, set) + range.first * stride;
    int64_t length = extent_from_end(operand, 1);
    if (operand->dtype == ND_FLOAT32 && stride_from_end(operand, 1) == 1 &&
        greatest_offsets == NULL) {
        return (Matrix){(float *)operand->buffer->memory + start, stride, 1};
    }
    for (int64_t row = 0; row < range.end - range.first; row++) {
        if (greatest_offsets != NULL && greatest_offsets[row] == -INFINITY) {
            fill(copy + row * length, 0, length);
        } else {
            load_row(copy + row * length, operand, start + row * stride, length);
        }
    }
    return (Matrix){copy, length, 1};
}

bool key_tile_open(KeyTile *keys, const Attention *attention, const Space *space,
                   const QueryTile *tile, Range range) {
    range.first = max_int64(range.first, tile->reach_of_any.first);
    range.end = min_int64(range.end, tile->reach_of_any.end);
    keys->range = range;
    keys->count = range.end - range.first;
    if (keys->count <= 0) {
        return false;
    }
    keys->has_offsets = attention->mask != NULL || attention->bias != NULL ||
                        range.first < tile->reach_of_all.first ||
                        range.end > tile->reach_of_all.end;
    int64_t unseen = keys->has_offsets ? find_all_offsets(keys, attention, space, tile) : 0;
    if (unseen == keys->count) {
        return false;
    }
    const float *greatest_offsets = unseen > 0 ? space->greatest_offsets : NULL;
    keys->keys = read_rows(attention->key, tile->set, range, greatest_offsets, space->key_rows);
    keys->values =
        read_rows(attention->value, tile->set, range, greatest_offsets, space->value_rows);
    return true;
}

/* From `by_query` to `factors`, whose lanes past the last query are then 0. */
static void transpose_by_query(const KeyTile *keys, const Attention *attention, const Space *space,
                               const QueryTile *tile) {
    if (tile->count < QUERY_TILE) {
        fill(space->factors, 0, keys->count * QUERY_TILE);
    }
    loops.transpose[COMPUTE_FLOAT](space->factors, QUERY_TILE, space->by_query,
                                   attention->keys_at_once, tile->count, keys->count);
}

void key_tile_score(const KeyTile *keys, const Attention *attention, const Space *space,
                    const QueryTile *tile) {
    loops.product_in_place(&(Product){COMPUTE_FLOAT, keys->count, attention->features, tile->width,
                                      keys->keys, tile_matrix(space->query_columns),
                                      tile_matrix(space->scores)});
    if (!keys->has_offsets) {
        return;
    }
    transpose_by_query(keys, attention, space, tile);
    for (int64_t first = 0; first < keys->count * QUERY_TILE; first += QUERY_TILE) {
        loops.attention.offset(space->scores + first, space->factors + first, tile->width);
    }
}

void key_tile_draw(const KeyTile *keys, const Attention *attention, const Space *space,
                   const QueryTile *tile) {
    const AttentionKernel *settings = attention->settings;
    const int64_t bits = DROPOUT_BITS;
    int64_t draws[KEYS_PER_ROW];
    for (int64_t query = 0; query < tile->count; query++) {
        int64_t row = tile->matrices[query] * attention->queries + tile->rows[query];
        loops.count_from(draws, row * attention->keys + keys->range.first, (int)keys->count);
        loops.map[OP_RANDOM_BITS][COMPUTE_LONG](draws, &settings->key, draws, &bits,
                                                (int)keys->count);
        loops.attention.survive(space->by_query + query * attention->keys_at_once, draws,
                                settings->threshold, (float)settings->survivor_scale, keys->count);
    }
    transpose_by_query(keys, attention, space, tile);
}
