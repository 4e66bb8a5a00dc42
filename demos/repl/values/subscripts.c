/* Reading, writing and deleting items with square brackets. */
#include "values/operations.h"

size_t position_in(Value *sequence, Value *index) {
    int64_t length = length_of(sequence);
    int64_t position = as_integer(index, "an index");
    if (position < -length || position >= length) {
        raise_error(ERROR_INDEX, "index %lld is out of range for length %lld", (long long)position,
                    (long long)length);
    }
    return (size_t)(position < 0 ? position + length : position);
}

static int64_t clamp_bound(Value *bound, int64_t length, bool is_backward, int64_t open) {
    if (bound == NONE) {
        return open;
    }
    int64_t position = as_integer(bound, "a slice's bound");
    position += position < 0 ? length : 0;
    if (position < 0) {
        return is_backward ? -1 : 0;
    }
    return position >= length ? length - is_backward : position;
}

/* The range of positions that a slice picks. */
static Value *positions_of(const Value *slice, int64_t length) {
    int64_t step = slice->items[2] != NONE ? as_integer(slice->items[2], "a slice's step") : 1;
    bool is_backward = step < 0;
    return new_range(
        clamp_bound(slice->items[0], length, is_backward, is_backward ? length - 1 : 0),
        clamp_bound(slice->items[1], length, is_backward, is_backward ? -1 : length), step);
}

static Value *slice_of(Value *sequence, const Value *slice) {
    const Value *positions = positions_of(slice, length_of(sequence));
    Value *part = new_value(sequence->kind == KIND_TUPLE ? KIND_TUPLE : KIND_LIST);
    check_item_count((size_t)range_length(positions));
    for (int64_t item = 0; item < range_length(positions); item++) {
        append(part, element_at(sequence, range_at(positions, item)));
    }
    return part;
}

void raise_missing_key(Value *dict, Value *key) {
    raise_error(ERROR_KEY, "%s%s", repr_of(key)->bytes,
                key->kind == KIND_STRING ? suggestion(key->bytes, dict_keys(dict)) : "");
}

static Value *string_item(const Value *string, Value *key) {
    Value *picked = item_get(characters_of(string), key);
    if (picked->kind == KIND_STRING) {
        return picked;
    }
    Value *joined = new_text("");
    for (size_t item = 0; item < picked->count; item++) {
        add_string(joined, picked->items[item]);
    }
    return joined;
}

Value *item_get(Value *container, Value *key) {
    if (is_array(container)) {
        return array_item_get(container, key);
    }
    if (container->kind == KIND_DICT) {
        Value *value = dict_get(container, key);
        if (value == NULL) {
            raise_missing_key(container, key);
        }
        return value;
    }
    if (container->kind == KIND_STRING) {
        return string_item(container, key);
    }
    if (!is_sequence(container) && container->kind != KIND_RANGE) {
        raise_error(ERROR_TYPE, "a value of type %s has no items", type_name(container));
    }
    return key->kind == KIND_SLICE ? slice_of(container, key)
                                   : element_at(container, (int64_t)position_in(container, key));
}

static void check_is_list(const Value *container) {
    if (container->kind != KIND_LIST) {
        raise_error(ERROR_TYPE, "the items of a value of type %s cannot be changed this way",
                    type_name(container));
    }
}

static void set_slice(Value *list, const Value *slice, Value *replacement) {
    const Value *positions = positions_of(slice, (int64_t)list->count);
    size_t count = (size_t)range_length(positions);
    if (positions->items[2]->integer == 1) {
        splice(list, (size_t)range_at(positions, 0), count, replacement);
        return;
    }
    if (replacement->count != count) {
        raise_error(ERROR_VALUE, "a slice of %zu items with a step cannot take %zu", count,
                    replacement->count);
    }
    for (size_t item = 0; item < count; item++) {
        replace(list, (size_t)range_at(positions, (int64_t)item), replacement->items[item]);
    }
}

void item_set(Value *container, Value *key, Value *value) {
    if (is_array(container)) {
        array_item_set(container, key, value);
    } else if (container->kind == KIND_DICT) {
        dict_set(container, key, value);
    } else if (key->kind == KIND_SLICE) {
        check_is_list(container);
        set_slice(container, key, list_of(value));
    } else {
        check_is_list(container);
        replace(container, position_in(container, key), value);
    }
}

void item_delete(Value *container, Value *key) {
    if (container->kind == KIND_DICT) {
        if (!dict_remove(container, key)) {
            raise_missing_key(container, key);
        }
        return;
    }
    check_is_list(container);
    if (key->kind != KIND_SLICE) {
        splice(container, position_in(container, key), 1, NULL);
        return;
    }
    const Value *positions = positions_of(key, (int64_t)container->count);
    for (int64_t item = 0; item < range_length(positions); item++) {
        replace(container, (size_t)range_at(positions, item), NULL);
    }
    size_t kept = 0;
    for (size_t item = 0; item < container->count; item++) {
        container->items[kept] = container->items[item];
        kept += container->items[item] != NULL;
    }
    container->count = kept;
}
