/* Trees: arrays inside lists, tuples and dicts, to any depth. */
#include "modules/modules.h"

static Value gap = {.kind = KIND_ELLIPSIS, .references = SIZE_MAX / 2};

static bool is_branch(const Value *value) {
    return is_sequence(value) || value->kind == KIND_DICT;
}

Value *tree_map(Value *tree, Value *(*change)(Value *leaf, void *state), void *state) {
    check_stack();
    if (!is_branch(tree)) {
        return change(tree, state);
    }
    Value *copy = new_value(tree->kind);
    const Value *items = tree->kind == KIND_DICT ? dict_pairs(tree) : tree;
    for (size_t item = 0; item < items->count; item++) {
        Value *own = items->items[item];
        if (tree->kind == KIND_DICT) {
            dict_set(copy, own->items[0], tree_map(own->items[1], change, state));
        } else {
            append(copy, tree_map(own, change, state));
        }
    }
    return copy;
}

static Value *take_array(Value *leaf, void *arrays) {
    if (leaf->kind != KIND_ARRAY) {
        return leaf;
    }
    append(arrays, leaf);
    return &gap;
}

Value *tree_take_arrays(Value *tree, Value *arrays) {
    return tree_map(tree, take_array, arrays);
}

typedef struct Filling {
    Value *arrays;
    size_t used;
} Filling;

static Value *fill_gap(Value *leaf, void *state) {
    Filling *filling = state;
    return leaf == &gap ? filling->arrays->items[filling->used++] : leaf;
}

Value *tree_put_arrays(Value *form, Value *arrays) {
    return tree_map(form, fill_gap, &(Filling){arrays, 0});
}
