/* The methods of dicts. */
#include "modules/modules.h"

static Value *method_keys(Value **arguments) {
    return dict_keys(arguments[0]);
}

static Value *method_values(Value **arguments) {
    return dict_values(arguments[0]);
}

static Value *dict_items(Value **arguments) {
    return dict_pairs(arguments[0]);
}

static Value *dict_get_or_default(Value **arguments) {
    Value *found = dict_get(arguments[0], arguments[1]);
    found = found != NULL ? found : arguments[2];
    return found != NULL ? found : NONE;
}

static Value *dict_setdefault(Value **arguments) {
    Value *value = dict_get_or_default(arguments);
    dict_set(arguments[0], arguments[1], value);
    return value;
}

static Value *dict_pop(Value **arguments) {
    Value *value = dict_get_or_default(arguments);
    if (!dict_remove(arguments[0], arguments[1]) && arguments[2] == NULL) {
        raise_missing_key(arguments[0], arguments[1]);
    }
    return value;
}

static Value *dict_update_method(Value **arguments) {
    if (arguments[1] != NULL) {
        dict_update(arguments[0], arguments[1]);
    }
    dict_update(arguments[0], arguments[2]);
    return NONE;
}

static Value *dict_copy(Value **arguments) {
    Value *copy = new_value(KIND_DICT);
    dict_update(copy, arguments[0]);
    return copy;
}

static Value *dict_clear(Value **arguments) {
    const Value *keys = dict_keys(arguments[0]);
    for (size_t item = 0; item < keys->count; item++) {
        dict_remove(arguments[0], keys->items[item]);
    }
    return NONE;
}

const Builtin dict_methods[] = {
    {"keys", "self", method_keys, "A list of the keys."},
    {"values", "self", method_values, "A list of the values."},
    {"items", "self", dict_items, "A list of (key, value)."},
    {"get", "self, key, default=None", dict_get_or_default, "The key's value, or the default."},
    {"setdefault", "self, key, default=None", dict_setdefault, "As get, but also stores it."},
    {"pop", "self, key, default=None", dict_pop, "Removes a key, and gives its value."},
    {"update", "self, other=(), **keywords", dict_update_method, "Sets each of the pairs."},
    {"copy", "self", dict_copy, "A new dict of the same pairs."},
    {"clear", "self", dict_clear, "Removes every pair."},
    {0},
};
