/* Finding variables. A local one lives in a cell, which the closures that use it share. They keep
 * nothing else of the call, so its arrays are freed when it returns. */
#include "interpreter/interpreter.h"

Value *globals;
Value *builtins;

Value *new_cells(const Value *names) {
    Value *cells = new_value(KIND_DICT);
    for (size_t item = 0; item < names->count; item++) {
        dict_set(cells, names->items[item], new_value(KIND_CELL));
    }
    return cells;
}

Value *find_cell(const Frame *frame, Value *name) {
    Value *cell = NULL;
    for (; cell == NULL && frame != NULL && frame->cells != NULL; frame = frame->parent) {
        cell = dict_get(frame->cells, name);
    }
    return cell;
}

void cell_set(Value *cell, Value *value) {
    if (cell->count == 0) {
        append(cell, NONE);
    }
    replace(cell, 0, value);
}

Value *visible_names(const Frame *frame) {
    Value *names = new_value(KIND_LIST);
    for (; frame != NULL && frame->cells != NULL; frame = frame->parent) {
        extend(names, frame->cells);
    }
    return extend(extend(names, globals), builtins);
}

static _Noreturn void raise_undefined_name(const Frame *frame, const Value *name) {
    const char *hint = nd_operator_find(name->bytes) != NULL
                           ? new_formatted("; did you mean 'nd.%s'?", name->bytes)->bytes
                           : suggestion(name->bytes, visible_names(frame));
    static const char *const absent[] = {"set",  "open",  "eval",   "exec", "iter",
                                         "next", "input", "object", "super"};
    for (size_t item = 0; item < COUNT_OF(absent); item++) {
        hint = text_is(name, absent[item]) ? "; it is " UNSUPPORTED : hint;
    }
    raise_error(ERROR_NAME, "name '%s' is not defined%s", name->bytes, hint);
}

Value *variable_get(const Frame *frame, Value *name) {
    Value *cell = find_cell(frame, name);
    if (cell != NULL) {
        if (cell->count == 0 || cell->items[0] == NULL) {
            raise_error(ERROR_NAME, "local variable '%s' has no value yet", name->bytes);
        }
        return autorelease(cell->items[0]);
    }
    Value *value = dict_get(globals, name);
    value = value != NULL ? value : dict_get(builtins, name);
    if (value == NULL) {
        raise_undefined_name(frame, name);
    }
    return value;
}

void variable_set(const Frame *frame, Value *name, Value *value) {
    Value *cell = find_cell(frame, name);
    if (cell != NULL) {
        cell_set(cell, value);
    } else if (value != NULL) {
        dict_set(globals, name, value);
    } else if (!dict_remove(globals, name)) {
        raise_undefined_name(frame, name);
    }
}
