/* Loops that read weights as they are stored: widening them for a product's packing, and
 * multiplying them by one row, which is bound by the rate at which memory delivers them. */
#include "cpu/vector/decoding.h"

enum {
    COLUMNS_AT_ONCE = 4,
    CACHE_LINE = 64,
    /* A processor's own prefetcher loses its way among several short rows. Ours starts this far
     * into the next columns, and keeps the weights out of the outer caches. */
    PREFETCH_BYTES = 1024,
};

SPECIALISED void widen_blocks(NDDType format, float *results, const uint8_t *weights, int64_t first,
                              int64_t count) {
    for (int64_t done = 0; done < count;) {
        uint64_t group = (uint64_t)(first + done) / GROUP;
        int64_t skipped = (first + done) % GROUP;
        int64_t length = min_int64(GROUP - skipped, count - done);
        Vector spare[GROUP_VECTORS];
        decode(length == GROUP ? (Vector *)(results + done) : spare, format, weights, group);
        if (length < GROUP) {
            memcpy(results + done, (float *)spare + skipped, (size_t)length * sizeof(float));
        }
        done += length;
    }
}

/* Nothing past the last element may be read. */
SPECIALISED void widen_floats(NDDType dtype, float *results, const uint8_t *elements,
                              int64_t count) {
    uint64_t groups = (uint64_t)count / GROUP;
    for (uint64_t group = 0; group < groups; group++) {
        decode((Vector *)(results + group * GROUP), dtype, elements, group);
    }
    if (count % GROUP != 0) {
        loops.load[dtype](results + groups * GROUP, elements + group_offset(dtype, groups), 1,
                          (int)(count % GROUP));
    }
}

#if VECTOR_BITS == 256 && defined(__FMA__)
/* Unpacking nibbles would take longer than memory takes to deliver them. So each is only masked,
 * where it lies in its 32 bits, and the row is rearranged and divided to suit. A fifth vector of
 * each group has the sums that the format's offset multiplies. */
#define MASKS_NIBBLES(format) ((format) == ND_Q4_0 || (format) == ND_Q4_K)

/* Keeps the compiler from moving the steps that give this vector past later ones. */
#define IN_THIS_ORDER(vector) __asm__ volatile("" : "+x"(vector))

SPECIALISED int nibble_shift(NDDType format, int part) {
    return part * (format == ND_Q4_0 ? 4 : 8);
}

SPECIALISED void arrange_row(NDDType format, float *arranged, const float *row, int64_t depth) {
    for (Vector *group = (Vector *)arranged; depth > 0; depth -= GROUP, row += GROUP) {
        Vector sums = {0};
        UNROLL for (int part = 0; part < GROUP_VECTORS; part++) {
            Vector factors = {0};
            UNROLL for (int lane = 0; lane < LANES; lane++) {
                int in_q4_0 = lane % 4 * 4 + lane / 4 * 2 + part / 2 + part % 2 * 16;
                factors[lane] = row[format == ND_Q4_0 ? in_q4_0 : 4 * lane + part];
            }
            sums += factors;
            *group++ = factors / (float)(1 << nibble_shift(format, part));
        }
        *group++ = sums * (format == ND_Q4_0 ? -8.0F : -1.0F);
    }
}

SPECIALISED Integers nibbles_of(NDDType format, const uint8_t *block, int64_t group) {
    if (format == ND_Q4_0) {
        return (Integers)_mm256_broadcastsi128_si256(WORDS_AT(block + 2)) >>
               (Integers){0, 0, 0, 0, 16, 16, 16, 16};
    }
    Integers codes;
    memcpy(&codes, block + Q4_K_CODES + group / 2 * GROUP, sizeof codes);
    return codes >> (int)(group % 2 * 4);
}

/* The columns take turns, so that no step has to wait for the one just before it. */
SPECIALISED void add_nibbles(NDDType format, Vector *sums, const uint8_t *const *weights,
                             uint64_t group, const float *arranged) {
    const Vector *factors = (const Vector *)arranged + group * (GROUP_VECTORS + 1);
    const uint64_t block = group_offset(format, group);
    const int own = (int)(group % 8);
    Integers codes[COLUMNS_AT_ONCE];
    Vector dots[COLUMNS_AT_ONCE] = {{0}};
    UNROLL for (int column = 0; column < COLUMNS_AT_ONCE; column++) {
        codes[column] = nibbles_of(format, weights[column] + block, own);
        if (format == ND_Q4_0) {
            dots[column] = factors[GROUP_VECTORS];
        }
    }
    UNROLL for (int part = 0; part < GROUP_VECTORS; part++) {
        UNROLL for (int column = 0; column < COLUMNS_AT_ONCE; column++) {
            Vector values = as_floats(codes[column] & 15 << nibble_shift(format, part));
            dots[column] = FUSED(values, factors[part], dots[column]);
            IN_THIS_ORDER(dots[column]);
        }
    }
    UNROLL for (int column = 0; column < COLUMNS_AT_ONCE; column++) {
        const uint8_t *start = weights[column] + block;
        Vector step = REPEATED_HALF(start);
        if (format == ND_Q4_K) {
            step *= (float)q4_k_factor(start, own, 0);
            Vector minimum = REPEATED_HALF(start + 2) * (float)q4_k_factor(start, own, 1);
            sums[column] = FUSED(minimum, factors[GROUP_VECTORS], sums[column]);
        }
        sums[column] = FUSED(dots[column], step, sums[column]);
    }
}

static void arrange_for_q4_0(float *arranged, const float *row, int64_t depth) {
    arrange_row(ND_Q4_0, arranged, row, depth);
}

static void arrange_for_q4_k(float *arranged, const float *row, int64_t depth) {
    arrange_row(ND_Q4_K, arranged, row, depth);
}
#endif

/* Where a group has just one scale, that multiplies the group's sum, and not each weight. */
SPECIALISED Vector add_group(NDDType format, Vector sum, const uint8_t *weights, uint64_t group,
                             const float *row) {
    const Vector *factors = (const Vector *)(row + group * GROUP);
    const uint8_t *block = weights + group_offset(format, group);
    Vector values[GROUP_VECTORS];
    if (format == ND_Q8_0) {
        decode_q8_0(values, block, REPEATED(1.0F));
    } else if (format == ND_Q5_0) {
        decode_q5_0(values, block, REPEATED(1.0F));
    } else {
        decode(values, format, weights, group);
    }
    Vector dot = values[0] * factors[0];
    UNROLL for (int part = 1; part < GROUP_VECTORS; part++) {
        dot = FUSED(values[part], factors[part], dot);
    }
    if (format == ND_Q8_0 || format == ND_Q5_0) {
        return FUSED(dot, REPEATED_HALF(block), sum);
    }
    return sum + dot;
}

typedef struct Columns {
    const uint8_t *weights[COLUMNS_AT_ONCE];
    float totals[COLUMNS_AT_ONCE];
} Columns;

SPECIALISED void sum_groups(NDDType format, Columns *columns, const float *row, uint64_t groups) {
    Vector sums[COLUMNS_AT_ONCE] = {{0}};
    const uint64_t bytes_at_once = COLUMNS_AT_ONCE * group_offset(format, 8) / 8;
    const uint8_t *ahead =
        columns->weights[COLUMNS_AT_ONCE - 1] + group_offset(format, groups) + PREFETCH_BYTES;
    for (uint64_t group = 0; group < groups; group++, ahead += bytes_at_once) {
        UNROLL for (uint64_t line = 0; line < bytes_at_once; line += CACHE_LINE) {
            __builtin_prefetch(ahead + line, 0, 0);
        }
#ifdef MASKS_NIBBLES
        if (MASKS_NIBBLES(format)) {
            add_nibbles(format, sums, columns->weights, group, row);
            continue;
        }
#endif
        UNROLL for (int column = 0; column < COLUMNS_AT_ONCE; column++) {
            sums[column] = add_group(format, sums[column], columns->weights[column], group, row);
        }
    }
    UNROLL for (int column = 0; column < COLUMNS_AT_ONCE; column++) {
        columns->totals[column] = lane_sum_float(sums[column]);
    }
}

/* Adds the terms past the last whole group, which only floats can have, and the addend. */
SPECIALISED void finish_column(const Product *product, NDDType format, const uint8_t *weights,
                               int64_t column, float total) {
    int64_t whole = product->depth / GROUP * GROUP;
    if (!dtype_is_quantised(format) && whole < product->depth) {
        float last[GROUP];
        loops.widen[format](last, weights, whole, product->depth - whole);
        for (int64_t term = whole; term < product->depth; term++) {
            total += ((const float *)product->a.elements)[term] * last[term - whole];
        }
    }
    const Matrix *addend = &product->addend;
    if (addend->elements != NULL) {
        total += ((const float *)addend->elements)[column * addend->column_stride];
    }
    ((float *)product->c.elements)[column * product->c.column_stride] = total;
}

/* Past the last column, the weights repeat it. */
SPECIALISED void multiply_row(NDDType format, const Product *product) {
    const Matrix *b = &product->b;
    const uint8_t *start = (const uint8_t *)b->elements + dtype_bytes(format, b->first_weight);
    const int64_t step = (int64_t)dtype_bytes(format, b->column_stride);
    for (int64_t first = 0; first < product->columns; first += COLUMNS_AT_ONCE) {
        Columns columns;
        int64_t count = min_int64(COLUMNS_AT_ONCE, product->columns - first);
        UNROLL for (int column = 0; column < COLUMNS_AT_ONCE; column++) {
            columns.weights[column] = start + (first + min_int64(column, count - 1)) * step;
        }
        sum_groups(format, &columns, product->a.elements, (uint64_t)product->depth / GROUP);
        for (int column = 0; column < count; column++) {
            finish_column(product, format, columns.weights[column], first + column,
                          columns.totals[column]);
        }
    }
}

#define FORMATS(EACH)                                                                              \
    EACH(ND_FLOAT32)                                                                               \
    EACH(ND_FLOAT16)                                                                               \
    EACH(ND_BFLOAT16) EACH(ND_Q8_0) EACH(ND_Q5_0) EACH(ND_Q4_0) EACH(ND_Q4_K) EACH(ND_Q6_K)

#define DEFINE_LOOPS(format)                                                                       \
    static void widen_##format(float *results, const void *weights, int64_t first,                 \
                               int64_t count) {                                                    \
        if (dtype_is_quantised(format)) {                                                          \
            widen_blocks(format, results, weights, first, count);                                  \
        } else {                                                                                   \
            widen_floats(format, results, (const uint8_t *)weights + dtype_bytes(format, first),   \
                         count);                                                                   \
        }                                                                                          \
    }                                                                                              \
    static void multiply_row_##format(const Product *product) {                                    \
        multiply_row(format, product);                                                             \
    }
FORMATS(DEFINE_LOOPS)

#define ADD_LOOPS(format)                                                                          \
    table->widen[format] = widen_##format;                                                         \
    table->product_of_row[format] = multiply_row_##format;

void FOR_THIS_WIDTH(add_weights_loops)(Loops *table) {
    FORMATS(ADD_LOOPS)
#ifdef MASKS_NIBBLES
    table->arrange_row[ND_Q4_0] = arrange_for_q4_0;
    table->arrange_row[ND_Q4_K] = arrange_for_q4_k;
#endif
}
