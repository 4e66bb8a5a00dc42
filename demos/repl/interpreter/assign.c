/* Assigns to targets, and deletes them. */
#include "interpreter/interpreter.h"

static void unpack(const Node *targets, Value *value, Frame *frame) {
    size_t wanted = 0;
    bool has_star = false;
    for (const Node *target = targets; target != NULL; target = target->next) {
        wanted += target->kind != NODE_STAR;
        has_star = has_star || target->kind == NODE_STAR;
    }
    iterate(value);
    size_t given = (size_t)length_of(value);
    if (given < wanted || (given > wanted && !has_star)) {
        raise_error(ERROR_VALUE, "%s values to unpack (expected %s%zu, got %zu)",
                    given < wanted ? "not enough" : "too many", has_star ? "at least " : "", wanted,
                    given);
    }
    Value **next = list_of(value)->items;
    for (const Node *target = targets; target != NULL; target = target->next) {
        if (target->kind != NODE_STAR) {
            assign(target, *next++, frame);
            continue;
        }
        Value *rest = new_value(KIND_LIST);
        while (rest->count < given - wanted) {
            append(rest, *next++);
        }
        assign(target->left, rest, frame);
    }
}

/* As in MXNet, x.grad is written through its items. */
static _Noreturn void raise_read_only_attribute(const Node *target, Frame *frame) {
    Value *owner = evaluate(target->left, frame);
    raise_error(ERROR_ATTRIBUTE, "cannot set '%s' of a value of type %s%s", target->value->bytes,
                type_name(owner),
                is_array(owner) && text_is(target->value, "grad") ? "; write x.grad[:] = ..." : "");
}

void assign(const Node *target, Value *value, Frame *frame) {
    if (target->kind == NODE_NAME) {
        variable_set(frame, target->value, value);
    } else if (target->kind == NODE_ATTRIBUTE) {
        raise_read_only_attribute(target, frame);
    } else if (target->kind == NODE_SUBSCRIPT) {
        Value *container = evaluate(target->left, frame);
        Value *key = evaluate(target->right, frame);
        if (value != NULL) {
            item_set(container, key, value);
        } else {
            item_delete(container, key);
        }
    } else if (value != NULL) {
        unpack(target->items, value, frame);
    } else {
        for (const Node *item = target->items; item != NULL; item = item->next) {
            assign(item->kind == NODE_STAR ? item->left : item, NULL, frame);
        }
    }
}

void augmented_assign(const Node *node, Frame *frame) {
    const Node *target = node->left;
    if (target->kind != NODE_SUBSCRIPT) {
        if (target->kind == NODE_ATTRIBUTE) {
            raise_read_only_attribute(target, frame);
        }
        Value *old = evaluate(target, frame);
        assign(target, apply_in_place(node->operation, old, evaluate(node->right, frame)), frame);
        return;
    }
    Value *container = evaluate(target->left, frame);
    Value *key = evaluate(target->right, frame);
    Value *old = item_get(container, key);
    Value *operand = evaluate(node->right, frame);
    /* An array's item may be a view or a copy, so it is written once, through the array. */
    item_set(container, key,
             is_array(container) ? apply_binary(node->operation, old, operand)
                                 : apply_in_place(node->operation, old, operand));
}
