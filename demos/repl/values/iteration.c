/* Lengths, and iteration over every kind of value that has items. */
#include "values/operations.h"

static int64_t shortest_length(const Value *zip) {
    check_stack();
    int64_t shortest = zip->count > 0 ? INT64_MAX : 0;
    for (size_t item = 0; item < zip->count; item++) {
        int64_t length = length_of(zip->items[item]);
        shortest = length < shortest ? length : shortest;
    }
    return shortest;
}

int64_t length_of(Value *value) {
    if (value->kind == KIND_ZIP) {
        return shortest_length(value);
    }
    if (is_sequence(value)) {
        return (int64_t)value->count;
    }
    if (value->kind == KIND_RANGE) {
        return range_length(value);
    }
    if (value->kind == KIND_STRING) {
        return character_count(value);
    }
    if (value->kind == KIND_DICT) {
        return (int64_t)value->length;
    }
    if (value->kind == KIND_LOADER) {
        return nd_loader_size(value->handle);
    }
    if (!is_array(value) || nd_shape(value->array).ndim == 0) {
        raise_error(ERROR_TYPE, "a %s of type %s has no length",
                    is_array(value) ? "0-d value" : "value", type_name(value));
    }
    return nd_shape(value->array).dims[0];
}

static Iterator iterate_zip(Value *zip) {
    check_stack();
    Iterator *parts = allocate(zip->count, sizeof *parts);
    for (size_t item = 0; item < zip->count; item++) {
        parts[item] = iterate(zip->items[item]);
    }
    return (Iterator){zip, 0, parts};
}

static bool next_row(Iterator *iterator, Value **row) {
    *row = new_value(KIND_TUPLE);
    for (Value *item = NULL; (*row)->count < iterator->over->count; append(*row, item)) {
        if (!iterator_next(&iterator->parts[(*row)->count], &item)) {
            break;
        }
    }
    bool is_whole = (*row)->count == iterator->over->count && (*row)->count > 0;
    *row = is_whole ? *row : NULL;
    return is_whole;
}

Iterator iterate(Value *iterable) {
    if (iterable->kind == KIND_STRING || iterable->kind == KIND_DICT) {
        bool is_dict = iterable->kind == KIND_DICT;
        return (Iterator){is_dict ? dict_keys(iterable) : characters_of(iterable), 0, NULL};
    }
    if (iterable->kind == KIND_LOADER) {
        return (Iterator){iterable, loader_begin_loop(iterable), NULL};
    }
    if (iterable->kind == KIND_ZIP) {
        return iterate_zip(iterable);
    }
    if (!is_sequence(iterable) && iterable->kind != KIND_RANGE && !is_array(iterable)) {
        raise_error(ERROR_TYPE, "a value of type %s cannot be iterated over", type_name(iterable));
    }
    return (Iterator){iterable, 0, NULL};
}

Value *element_at(Value *sequence, int64_t position) {
    if (is_array(sequence)) {
        return array_item_get(sequence, new_int(position));
    }
    return is_sequence(sequence) ? autorelease(sequence->items[position])
                                 : new_int(range_at(sequence, position));
}

bool iterator_next(Iterator *iterator, Value **item) {
    check_interrupt();
    if (iterator->parts != NULL) {
        return next_row(iterator, item);
    }
    if (iterator->over->kind == KIND_LOADER) {
        *item = loader_next_batch(iterator->over, iterator->position);
        return *item != NULL;
    }
    if (iterator->position >= length_of(iterator->over)) {
        return false;
    }
    *item = element_at(iterator->over, iterator->position++);
    return true;
}

Value *extend(Value *container, Value *iterable) {
    /* The count is taken first, so that a list can be extended by itself. A loader ends its
     * epoch only when it is asked for one batch more. */
    Iterator iterator = iterate(iterable);
    int64_t count = length_of(iterable) + is_lazy_iterable(iterable);
    check_item_count(container->count + (size_t)count);
    size_t mark = pool_mark();
    for (Value *item = NULL; count-- > 0 && iterator_next(&iterator, &item); pool_drain(mark)) {
        append(container, item);
    }
    return container;
}

Value *list_of(Value *iterable) {
    return extend(new_value(KIND_LIST), iterable);
}

void dict_update(Value *dict, Value *other) {
    Value *pairs = other->kind == KIND_DICT ? dict_pairs(other) : list_of(other);
    for (size_t item = 0; item < pairs->count; item++) {
        Value *pair = list_of(pairs->items[item]);
        if (pair->count != 2) {
            raise_error(ERROR_VALUE, "a dict is made of pairs, but item %zu has length %zu", item,
                        pair->count);
        }
        dict_set(dict, pair->items[0], pair->items[1]);
    }
}
