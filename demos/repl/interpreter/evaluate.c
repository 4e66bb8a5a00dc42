/* Evaluates expressions. */
#include "interpreter/interpreter.h"

static Value *evaluate_items(const Node *items, Kind kind, Frame *frame) {
    Value *sequence = new_value(kind);
    for (const Node *item = items; item != NULL; item = item->next) {
        if (item->kind == NODE_STAR) {
            extend(sequence, evaluate(item->left, frame));
        } else {
            append(sequence, evaluate(item, frame));
        }
    }
    return sequence;
}

static void add_element(Value *container, const Node *element, Frame *frame) {
    if (element->kind == NODE_PAIR) {
        Value *key = evaluate(element->left, frame);
        dict_set(container, key, evaluate(element->right, frame));
    } else if (element->kind == NODE_DOUBLE_STAR) {
        dict_update(container, evaluate(element->left, frame));
    } else {
        append(container, evaluate(element, frame));
    }
}

static Value *evaluate_dict(const Node *node, Frame *frame) {
    Value *dict = new_value(KIND_DICT);
    for (const Node *item = node->items; item != NULL; item = item->next) {
        add_element(dict, item, frame);
    }
    return dict;
}

typedef struct Comprehension {
    const Node *element;
    Value *result;
    Frame frame;
} Comprehension;

/* `outer` is the frame for the clause's own iterable: the first cannot see the loop's variables. */
static void run_clause(Comprehension *self, const Node *clause, Frame *outer) {
    if (clause == NULL) {
        add_element(self->result, self->element, &self->frame);
    } else if (clause->kind == NODE_IF) {
        if (is_true(evaluate(clause->left, &self->frame))) {
            run_clause(self, clause->next, &self->frame);
        }
    } else {
        Iterator iterator = iterate(evaluate(clause->right, outer));
        size_t mark = pool_mark();
        for (Value *item = NULL; iterator_next(&iterator, &item); pool_drain(mark)) {
            assign(clause->left, item, &self->frame);
            run_clause(self, clause->next, &self->frame);
        }
    }
}

static Value *evaluate_comprehension(const Node *node, Frame *frame) {
    bool is_dict = node->left->kind == NODE_PAIR || node->left->kind == NODE_DOUBLE_STAR;
    Comprehension self = {node->left, new_value(is_dict ? KIND_DICT : KIND_LIST),
                          (Frame){.cells = new_cells(node->locals), .parent = frame}};
    run_clause(&self, node->items, frame);
    return self.result;
}

static Value *evaluate_joined(const Node *node, Frame *frame) {
    Value *text = new_text("");
    for (const Node *part = node->items; part != NULL; part = part->next) {
        add_string(text, evaluate(part, frame));
    }
    return text;
}

static Value *evaluate_field(const Node *node, Frame *frame) {
    Value *value = convert_value(evaluate(node->left, frame), (char)node->value->integer);
    return format_value(value, node->right != NULL ? evaluate(node->right, frame)->bytes : "");
}

static Value *evaluate_comparison(const Node *node, Frame *frame) {
    Value *left = evaluate(node->left, frame);
    for (const Node *link = node->items;; link = link->next) {
        Value *right = evaluate(link->left, frame);
        Value *result = apply_comparison(link->operation, left, right);
        if (link->next == NULL || !is_true(result)) {
            return result;
        }
        left = right;
    }
}

static Value *evaluate_logical(const Node *node, Frame *frame) {
    Value *left = evaluate(node->left, frame);
    return is_true(left) == (node->operation == OP_OR) ? left : evaluate(node->right, frame);
}

static Value *evaluate_with_two_operands(const Node *node, Frame *frame) {
    Value *left = evaluate(node->left, frame);
    Value *right = evaluate(node->right, frame);
    current_call->location = &node->location;
    return node->kind == NODE_SUBSCRIPT ? item_get(left, right)
                                        : apply_binary(node->operation, left, right);
}

static void add_keyword(Value *given, Value *name, Value *value) {
    const char *text = as_text(name, "a keyword");
    if (dict_get(given, name) != NULL) {
        raise_error(ERROR_TYPE, "the keyword '%s' is given twice", text);
    }
    dict_set(given, name, value);
}

static Value *evaluate_call(const Node *node, Frame *frame) {
    Value *callee = evaluate(node->left, frame);
    Value *positional = new_value(KIND_TUPLE);
    Value *keywords = new_value(KIND_DICT);
    for (const Node *item = node->items; item != NULL; item = item->next) {
        if (item->kind == NODE_KEYWORD) {
            add_keyword(keywords, item->value, evaluate(item->left, frame));
        } else if (item->kind == NODE_DOUBLE_STAR) {
            Value *more = new_value(KIND_DICT);
            dict_update(more, evaluate(item->left, frame));
            for (size_t pair = 0; pair < more->count; pair += 2) {
                add_keyword(keywords, more->items[pair], more->items[pair + 1]);
            }
        } else if (item->kind == NODE_STAR) {
            extend(positional, evaluate(item->left, frame));
        } else {
            append(positional, evaluate(item, frame));
        }
    }
    current_call->location = &node->location;
    return call_value(callee, positional, keywords);
}

static Value *evaluate_function(const Node *node, Frame *frame) {
    Value *defaults = new_value(KIND_TUPLE);
    for (const Node *parameter = node->items; parameter != NULL; parameter = parameter->next) {
        append(defaults, parameter->left != NULL ? evaluate(parameter->left, frame) : NONE);
    }
    Value *captured = new_value(KIND_DICT);
    for (size_t item = 0; item < node->captures->count; item++) {
        Value *cell = find_cell(frame, node->captures->items[item]);
        if (cell != NULL) {
            dict_set(captured, node->captures->items[item], cell);
        }
    }
    Value *function = new_value(KIND_FUNCTION);
    function->node = node;
    return append(append(append(function, node->location.source->owner), defaults), captured);
}

Value *evaluate(const Node *node, Frame *frame) {
    check_stack();
    current_call->location = &node->location;
    switch (node->kind) {
    case NODE_CONSTANT:
        return autorelease(node->value);
    case NODE_NAME:
        return variable_get(frame, node->value);
    case NODE_TUPLE:
        return evaluate_items(node->items, KIND_TUPLE, frame);
    case NODE_LIST:
        return evaluate_items(node->items, KIND_LIST, frame);
    case NODE_SLICE:
        return evaluate_items(node->items, KIND_SLICE, frame);
    case NODE_DICT:
        return evaluate_dict(node, frame);
    case NODE_COMPREHENSION:
        return evaluate_comprehension(node, frame);
    case NODE_JOINED_STRING:
        return evaluate_joined(node, frame);
    case NODE_FIELD:
        return evaluate_field(node, frame);
    case NODE_UNARY:
        return apply_unary(node->operation, evaluate(node->left, frame));
    case NODE_BINARY:
    case NODE_SUBSCRIPT:
        return evaluate_with_two_operands(node, frame);
    case NODE_COMPARISON:
        return evaluate_comparison(node, frame);
    case NODE_LOGICAL:
        return evaluate_logical(node, frame);
    case NODE_CONDITIONAL:
        return evaluate(is_true(evaluate(node->left, frame)) ? node->body : node->otherwise, frame);
    case NODE_ATTRIBUTE:
        return attribute_get(evaluate(node->left, frame), node->value);
    case NODE_CALL:
        return evaluate_call(node, frame);
    case NODE_FUNCTION:
        return evaluate_function(node, frame);
    default:
        raise_error(ERROR_SYNTAX, "a starred expression cannot be used here");
    }
}
