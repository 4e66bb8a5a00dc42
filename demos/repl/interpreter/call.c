/* Calls functions, builtins, operators and types. */
#include "interpreter/interpreter.h"

enum {
    MAX_CALL_DEPTH = 1000
};

static Value *call_function(const Value *function, Value **bound) {
    const Node *node = function->node;
    if (current_call->depth == MAX_CALL_DEPTH) {
        raise_error(ERROR_RECURSION, "more than %d calls are in progress; does the recursion end?",
                    MAX_CALL_DEPTH);
    }
    Frame captured = {.cells = function->items[2]};
    Frame frame = {new_cells(node->locals), &captured, new_value(KIND_CELL), NULL, false};
    size_t position = 0;
    for (const Node *item = node->items; item != NULL; item = item->next, position++) {
        if (item->value != NULL) {
            Value *given = bound[position];
            variable_set(&frame, item->value,
                         given != NULL ? given : function->items[1]->items[position]);
        }
    }
    CallRecord call = {&node->location, node->value->bytes, current_call->depth + 1, current_call};
    current_call = &call;
    Flow flow = execute_block(node->body, &frame);
    current_call = call.caller;
    return flow == FLOW_RETURN ? frame.result->items[0] : NONE;
}

static Value *call_type(Value *type, Value *positional, Value *keywords) {
    if (type->kind == KIND_ERROR_TYPE) {
        Value *message = positional->count == 1 ? positional->items[0] : positional;
        bool is_status = type->integer == ERROR_EXIT && is_integer(message);
        message = positional->count == 0 ? new_text("") : message;
        return new_error((ErrorKind)type->integer, is_status ? message : str_of(message));
    }
    if (type->kind == KIND_DTYPE && positional->count == 1) {
        return cast_to_dtype(positional->items[0], (NDDType)type->integer);
    }
    const Builtin *constructor = type->kind == KIND_TYPE ? types[type->integer].constructor : NULL;
    if (constructor == NULL) {
        raise_error(ERROR_TYPE, "a value of type %s cannot be called", type_name(type));
    }
    return call_value(new_builtin(constructor, NULL), positional, keywords);
}

static Value *dispatch(Value *callee, Value *positional, Value *keywords) {
    if (callee->kind != KIND_FUNCTION && callee->kind != KIND_BUILTIN &&
        callee->kind != KIND_OPERATOR) {
        return call_type(callee, positional, keywords);
    }
    if (callee->kind != KIND_FUNCTION && callee->count > 0) {
        positional = extend(append(new_value(KIND_TUPLE), callee->items[0]), positional);
    }
    if (callee->kind == KIND_OPERATOR) {
        return (callee->count > 0 ? call_operator
                                  : call_operator_as_function)(callee->op, positional, keywords);
    }
    Value **bound = bind_arguments(signature_of(callee), positional, keywords);
    return callee->kind == KIND_FUNCTION ? call_function(callee, bound)
                                         : callee->builtin->function(bound);
}

Value *call_value(Value *callee, Value *positional, Value *keywords) {
    check_stack();
    size_t mark = pool_mark();
    return pool_drain_except(mark, dispatch(callee, positional, keywords));
}

Value *call_with(Value *callee, Value *argument) {
    return call_value(callee, append(new_value(KIND_TUPLE), argument), NULL);
}
