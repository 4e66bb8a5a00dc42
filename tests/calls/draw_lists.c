/* Lists, each in memory of just its size, so that a sanitizer sees a read past its end. */
#include "calls/draws.h"

#include <string.h>

typedef struct Items {
    size_t count;
    void *items;
} Items;

static Items begin_items(Stage *stage, size_t item_size) {
    static const size_t counts[] = {1, 2, 1, 2, 4, 3, 0, 8, 12};
    size_t count = ONE_OF(stage, counts);
    return (Items){count, lend_items(stage, count, item_size)};
}

/* No memory could hold the last two. */
static Items end_items(Stage *stage, Items list) {
    list = SPOILED(stage, Items, list, {0, NULL}, {list.count, NULL}, {SIZE_MAX, list.items},
                   {SIZE_MAX / 8 + 2, list.items});
    stage->has_empty_list = stage->has_empty_list || list.count == 0;
    return list;
}

#define DRAW_ITEMS(List, Item, draw)                                                               \
    Items list = begin_items(stage, sizeof(Item));                                                 \
    for (size_t item = 0; item < list.count; item++) {                                             \
        ((Item *)list.items)[item] = draw(stage);                                                  \
    }                                                                                              \
    list = end_items(stage, list);                                                                 \
    return (List) {                                                                                \
        list.count, list.items                                                                     \
    }

NDValues draw_values(Stage *stage) {
    DRAW_ITEMS(NDValues, double, draw_double);
}

NDIntegers draw_integers(Stage *stage) {
    DRAW_ITEMS(NDIntegers, int64_t, draw_integer);
}

NDNames draw_names(Stage *stage) {
    DRAW_ITEMS(NDNames, const char *, draw_text);
}

NDContexts draw_contexts(Stage *stage) {
    DRAW_ITEMS(NDContexts, NDContext, draw_context);
}

NDOptimizers draw_optimizers(Stage *stage) {
    DRAW_ITEMS(NDOptimizers, NDOptimizer *, draw_optimizer);
}

NDLoaders draw_loaders(Stage *stage) {
    DRAW_ITEMS(NDLoaders, NDLoader *, draw_loader);
}

static NDList draw_recurrent_weights(Stage *stage) {
    int64_t rows = 2 + 2 * (int64_t)draw_below(stage, 4);
    NDArray **weights = lend_items(stage, 4, sizeof(NDArray *));
    for (int item = 0; item < 4; item++) {
        weights[item] = nd_full(item < 2 ? ND_SHAPE(rows, 2) : ND_SHAPE(rows), 0.5);
        weights[item] = SPOILED(stage, NDArray *, weights[item], NULL);
    }
    Items list = end_items(stage, (Items){4, weights});
    return (NDList){list.count, list.items};
}

NDList draw_list(Stage *stage) {
    if (is_argument(stage, "weights") && draw_below(stage, 4) > 0) {
        return draw_recurrent_weights(stage);
    }
    DRAW_ITEMS(NDList, NDArray *, draw_array);
}

static NDNumber draw_number(Stage *stage) {
    NDNumber number = {draw_text(stage)};
    number.dtype = draw_dtype(stage);
    number.address = SPOILED(stage, void *, lend_items(stage, 1, sizeof(double)), NULL);
    return number;
}

NDNumbers draw_numbers(Stage *stage) {
    DRAW_ITEMS(NDNumbers, NDNumber, draw_number);
}

static NDIndex draw_index(Stage *stage) {
    NDIndex index = {(NDIndexKind)draw_constant(stage, ND_INDEX_MASK)};
    if (index.kind == ND_INDEX_AT || index.kind == ND_INDEX_SLICE) {
        index.start = draw_integer(stage);
        index.stop = draw_integer(stage);
        index.step = draw_integer(stage);
    } else if (index.kind == ND_INDEX_ARRAY || index.kind == ND_INDEX_MASK) {
        index.array = draw_array(stage);
    }
    return index;
}

void draw_indices(Stage *stage, NDIndex *indices) {
    for (int item = 0; item < ND_MAX_INDICES && draw_below(stage, 3) > 0; item++) {
        indices[item] = draw_index(stage);
        if (indices[item].kind == ND_INDEX_END) {
            break;
        }
    }
}

static NDIndices draw_index_list(Stage *stage) {
    DRAW_ITEMS(NDIndices, NDIndex, draw_index);
}

/* One of the words of a text. */
static const char *draw_word(Stage *stage, const char *words) {
    for (int skips = draw_below(stage, 6); skips > 0 && strchr(words, ' ') != NULL; skips--) {
        words = strchr(words, ' ') + 1;
    }
    size_t length = strcspn(words, " ");
    return memcpy(lend_items(stage, length + 1, 1), words, length);
}

static void draw_keyword_value(Stage *stage, NDKeyword *keyword, const char *choices) {
    switch (keyword->type) {
    case ND_VALUE_BOOL:
        keyword->value.boolean = draw_bool(stage);
        break;
    case ND_VALUE_NUMBER:
        keyword->value.number = draw_double(stage);
        break;
    case ND_VALUE_STRING:
        keyword->value.string = choices != NULL ? draw_word(stage, choices) : draw_text(stage);
        break;
    case ND_VALUE_INTEGERS:
        keyword->value.integers = draw_integers(stage);
        break;
    case ND_VALUE_NUMBERS:
        keyword->value.numbers = draw_values(stage);
        break;
    case ND_VALUE_DTYPE:
        keyword->value.dtype = draw_dtype(stage);
        break;
    case ND_VALUE_CONTEXT:
        keyword->value.ctx = draw_context(stage);
        break;
    case ND_VALUE_ARRAY:
        keyword->value.array = draw_array(stage);
        break;
    case ND_VALUE_INDICES:
        keyword->value.indices = draw_index_list(stage);
        break;
    case ND_VALUE_KEY:
        keyword->value.key = draw_random_key(stage);
        break;
    default:
        keyword->value.integer = draw_integer(stage);
    }
}

/* For the operator that was named last: those that it needs, and some of the others. */
NDKeywords draw_keywords(Stage *stage) {
    NDKeyword keywords[SLOTS];
    size_t count = 0;
    const NDParameterInfo *parameter = NULL;
    for (int item = 0; (parameter = nd_operator_parameter(stage->invoked, item)) != NULL; item++) {
        if (parameter->default_text == NULL || draw_below(stage, 4) == 1) {
            NDKeyword *keyword = &keywords[count++];
            keyword->name = SPOILED(stage, const char *, parameter->name, NULL, "other");
            keyword->type = SPOILED(stage, NDValueType, parameter->type, ND_VALUE_INTEGER,
                                    ND_VALUE_STRING, ND_VALUE_INTEGERS, (NDValueType)99);
            draw_keyword_value(stage, keyword, parameter->choices);
        }
    }
    void *items = lend_items(stage, count, sizeof *keywords);
    Items list =
        end_items(stage, (Items){count, memcpy(items, keywords, count * sizeof *keywords)});
    return (NDKeywords){list.count, list.items};
}

NDFields draw_fields(Stage *stage) {
    NDField *fields = lend_items(stage, 2, sizeof *fields);
    fields[0] = (NDField){draw_dtype(stage), {0}};
    fields[1] = (NDField){ND_UINT8, draw_shape(stage)};
    Items list = end_items(stage, (Items){2, fields});
    return (NDFields){list.count, list.items};
}
