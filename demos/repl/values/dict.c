/* Dicts: pairs in the order of insertion, and an open-addressed table of their positions. */
#include "values/value.h"

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 32);
}

/* Values that are equal, such as 1 and 1.0, must hash alike. */
static uint64_t hash_of(Value *key) {
    uint64_t hash = 0;
    if (key->kind == KIND_STRING) {
        for (size_t item = 0; item < key->length; item++) {
            hash = hash * 31 + (unsigned char)key->bytes[item];
        }
    } else if (is_number(key)) {
        double number = as_number(key, "a key") + 0.0;
        memcpy(&hash, &number, sizeof hash);
        hash ^= hash >> 32;
    } else if (key->kind == KIND_TUPLE) {
        check_stack();
        for (size_t item = 0; item < key->count; item++) {
            hash = mix(hash, hash_of(key->items[item]));
        }
    } else if (key->kind == KIND_LIST || key->kind == KIND_DICT || key->kind == KIND_NUMPY) {
        raise_error(ERROR_TYPE, "unhashable type: '%s'", type_name(key));
    } else {
        hash = (uint64_t)key->integer;
    }
    return mix(hash, 0);
}

/* Unlike `==`, this compares arrays by identity, so a lookup never runs an operator. */
static bool is_same_key(const Value *left, const Value *right) {
    if (left == right || !are_comparable_by_items(left, right)) {
        return left == right || scalars_equal(left, right);
    }
    check_stack();
    bool is_same = left->count == right->count;
    for (size_t item = 0; item < left->count && is_same; item++) {
        is_same = is_same_key(left->items[item], right->items[item]);
    }
    return is_same;
}

/* A slot is 0, or one more than its key's position. */
static size_t *find_slot(Value *dict, Value *key) {
    size_t *slots = (size_t *)(void *)dict->bytes;
    for (size_t slot = hash_of(key) & (dict->buffer_size - 1);;
         slot = (slot + 1) & (dict->buffer_size - 1)) {
        Value *other = slots[slot] != 0 ? dict->items[slots[slot] - 1] : NULL;
        if (slots[slot] == 0 || (other != NULL && is_same_key(other, key))) {
            return &slots[slot];
        }
    }
}

/* Also closes the gaps of removed pairs. */
static void rebuild(Value *dict) {
    size_t slots = 8;
    while (slots < 4 * dict->length) {
        slots *= 2;
    }
    dict->bytes = reallocate(dict->bytes, slots, sizeof(size_t));
    dict->buffer_size = slots;
    memset(dict->bytes, 0, slots * sizeof(size_t));
    size_t kept = 0;
    for (size_t item = 0; item < dict->count; item++) {
        dict->items[kept] = dict->items[item];
        kept += dict->items[item] != NULL;
    }
    dict->count = kept;
    for (size_t item = 0; item < kept; item += 2) {
        *find_slot(dict, dict->items[item]) = item + 1;
    }
}

Value *dict_get(Value *dict, Value *key) {
    size_t slot = dict->buffer_size > 0 ? *find_slot(dict, key) : 0;
    return slot != 0 ? autorelease(dict->items[slot]) : NULL;
}

void dict_set(Value *dict, Value *key, Value *value) {
    if (dict->count >= dict->buffer_size) {
        rebuild(dict);
    }
    size_t *slot = find_slot(dict, key);
    if (*slot != 0) {
        replace(dict, *slot, value);
        return;
    }
    check_item_count(dict->count + 2);
    append(append(dict, key), value);
    *slot = dict->count - 1;
    dict->length++;
}

bool dict_remove(Value *dict, Value *key) {
    size_t slot = dict->buffer_size > 0 ? *find_slot(dict, key) : 0;
    if (slot != 0) {
        replace(dict, slot - 1, NULL);
        replace(dict, slot, NULL);
        dict->length--;
    }
    return slot != 0;
}

static Value *dict_column(Value *dict, int column) {
    Value *list = new_value(KIND_LIST);
    for (size_t item = (size_t)column; item < dict->count; item += 2) {
        if (dict->items[item] != NULL) {
            append(list, dict->items[item]);
        }
    }
    return list;
}

Value *dict_keys(Value *dict) {
    return dict_column(dict, 0);
}

Value *dict_values(Value *dict) {
    return dict_column(dict, 1);
}

Value *dict_pairs(Value *dict) {
    Value *pairs = dict_keys(dict);
    Value *values = dict_values(dict);
    for (size_t item = 0; item < pairs->count; item++) {
        replace(pairs, item, new_pair(pairs->items[item], values->items[item]));
    }
    return pairs;
}
