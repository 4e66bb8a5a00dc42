/* Converts the arguments of builtins and operators into the library's types. */
#include "interpreter/interpreter.h"

NDArray *as_array(Value *value, const char *what) {
    if (!is_array(value)) {
        raise_error(ERROR_TYPE, "%s must be an NDArray, not %s%s", what, type_name(value),
                    is_sequence(value) ? "; nd.array() makes one" : "");
    }
    return value->array;
}

Value *as_list_of_one_or_more(Value *value) {
    return is_sequence(value) ? value : append(new_value(KIND_LIST), value);
}

Value *keyed_by_position(Value *list) {
    Value *dict = new_value(KIND_DICT);
    for (size_t item = 0; item < list->count; item++) {
        dict_set(dict, new_formatted("%zu", item), list->items[item]);
    }
    return dict;
}

bool flag_or(Value *value, bool fallback) {
    return is_given(value) ? is_true(value) : fallback;
}

NDList as_arrays(Value *value, const char *what) {
    if (!is_given(value)) {
        return (NDList){0, NULL};
    }
    const Value *list = as_list_of_one_or_more(value);
    NDArray **arrays = allocate(list->count, sizeof(NDArray *));
    for (size_t item = 0; item < list->count; item++) {
        arrays[item] = list->items[item] == NONE ? ND_ABSENT : as_array(list->items[item], what);
    }
    return (NDList){list->count, arrays};
}

NDDType as_dtype(Value *value) {
    if (value->kind == KIND_DTYPE) {
        return (NDDType)value->integer;
    }
    Value *name = value->kind == KIND_TYPE ? new_text(kind_name((Kind)value->integer)) : value;
    as_text(name, "a dtype");
    if (text_is(name, "float") || text_is(name, "int")) {
        name = new_formatted("%s64", name->bytes);
    }
    Value *names = new_value(KIND_LIST);
    for (NDDType dtype = ND_FLOAT32; dtype <= ND_Q6_K; dtype++) {
        if (nd_dtype_size(dtype) == 0 && nd_block_length(dtype) == 0) {
            continue;
        }
        if (text_is(name, nd_dtype_name(dtype))) {
            return dtype;
        }
        append(names, new_text(nd_dtype_name(dtype)));
    }
    raise_error(ERROR_TYPE, "there is no dtype %s%s", repr_of(name)->bytes,
                suggestion(name->bytes, names));
}

NDContext as_context(Value *value) {
    if (value->kind != KIND_CONTEXT) {
        raise_error(ERROR_TYPE, "expected a context, such as mx.gpu(0), not a value of type %s",
                    type_name(value));
    }
    return value->ctx;
}

NDRandomKey as_key(Value *value) {
    if (!is_sequence(value) || value->count != 2) {
        raise_error(ERROR_TYPE, "expected a key, such as nd.random.key(42)");
    }
    return (NDRandomKey){{(uint32_t)as_integer(value->items[0], "a key's word"),
                          (uint32_t)as_integer(value->items[1], "a key's word")},
                         true};
}

NDDict *as_library_dict(Value *arrays) {
    if (arrays->kind == KIND_STRING) {
        raise_error(ERROR_TYPE, "expected arrays, not a string; nd.load reads them from a file");
    }
    const Value *pairs = dict_pairs(
        arrays->kind == KIND_DICT ? arrays : keyed_by_position(as_list_of_one_or_more(arrays)));
    NDDict *dict = new_handle(nd_dict(), KIND_HANDLE)->handle;
    for (size_t item = 0; item < pairs->count; item++) {
        Value *const *pair = pairs->items[item]->items;
        const char *name = as_text(pair[0], "an array's name");
        nd_dict_set(dict, name, as_array(pair[1], new_formatted("'%s'", name)->bytes));
        check_library();
    }
    return dict;
}

double as_real(Value *value) {
    return as_number(is_array(value) ? array_scalar(value) : value, "the argument");
}
