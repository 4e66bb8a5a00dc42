/* What calling a type does. */
#include "modules/modules.h"
#include <errno.h>

static void check_all_was_read(Value *text, const char *end, const char *kind) {
    if (end == text->bytes || end[strspn(end, " \t\n")] != '\0') {
        raise_error(ERROR_VALUE, "%s is not %s", repr_of(text)->bytes, kind);
    }
}

static Value *construct_int(Value **arguments) {
    Value *value = arguments[0] != NULL ? arguments[0] : new_int(0);
    if (value->kind == KIND_STRING) {
        char *end = NULL;
        errno = 0;
        long long integer = strtoll(value->bytes, &end, 10);
        if (errno == ERANGE) {
            raise_error(ERROR_OVERFLOW, "this integer does not fit in 64 bits");
        }
        check_all_was_read(value, end, "an integer");
        return new_int(integer);
    }
    value = is_array(value) ? array_scalar(value) : value;
    return new_int(is_integer(value) ? value->integer
                                     : integer_from_float(as_number(value, "int's argument")));
}

static Value *construct_float(Value **arguments) {
    Value *value = arguments[0] != NULL ? arguments[0] : new_int(0);
    if (value->kind == KIND_STRING) {
        char *end = NULL;
        double number = strtod(value->bytes, &end);
        check_all_was_read(value, end, "a number");
        return new_float(number);
    }
    return new_float(as_number(is_array(value) ? array_scalar(value) : value, "float's argument"));
}

static Value *construct_bool(Value **arguments) {
    return new_bool(arguments[0] != NULL && is_true(arguments[0]));
}

static Value *construct_str(Value **arguments) {
    return arguments[0] != NULL ? str_of(arguments[0]) : new_text("");
}

static Value *construct_list(Value **arguments) {
    return arguments[0] != NULL ? list_of(arguments[0]) : new_value(KIND_LIST);
}

static Value *construct_tuple(Value **arguments) {
    return extend(new_value(KIND_TUPLE), construct_list(arguments));
}

static Value *construct_dict(Value **arguments) {
    Value *dict = new_value(KIND_DICT);
    for (size_t item = 0; item < arguments[0]->count; item++) {
        dict_update(dict, arguments[0]->items[item]);
    }
    dict_update(dict, arguments[1]);
    return dict;
}

static Value *construct_range(Value **arguments) {
    int64_t first = as_integer(arguments[0], "a range's bound");
    if (arguments[1] == NULL) {
        return new_range(0, first, 1);
    }
    return new_range(first, as_integer(arguments[1], "a range's bound"),
                     arguments[2] != NULL ? as_integer(arguments[2], "a range's step") : 1);
}

static Value *construct_slice(Value **arguments) {
    Value *slice = append(new_value(KIND_SLICE), arguments[1] != NULL ? arguments[0] : NONE);
    append(slice, arguments[1] != NULL ? arguments[1] : arguments[0]);
    return append(slice, arguments[2] != NULL ? arguments[2] : NONE);
}

static Value *construct_type(Value **arguments) {
    const Value *value = arguments[0];
    if (is_number(value) && value->dtype != ND_DTYPE_DEFAULT) {
        return new_tagged(KIND_DTYPE, value->dtype);
    }
    return value->kind == KIND_ERROR ? new_tagged(KIND_ERROR_TYPE, value->integer)
                                     : new_tagged(KIND_TYPE, value->kind);
}

const Builtin constructors[] = {
    {"int", "x=0", construct_int, "A 64-bit integer. Floats truncate."},
    {"float", "x=0", construct_float, "A double-precision number."},
    {"bool", "x=False", construct_bool, "Whether the value is true."},
    {"str", "value=''", construct_str, "The value as print would write it."},
    {"list", "iterable=()", construct_list, "A new list of the items."},
    {"tuple", "iterable=()", construct_tuple, "A tuple of the items."},
    {"dict", "*pairs, **keywords", construct_dict, "A new dict."},
    {"range", "start, stop=None, step=1", construct_range, "Integers from start up to stop."},
    {"slice", "start, stop=None, step=None", construct_slice, "start:stop:step."},
    {"type", "value", construct_type, "The value's type."},
    {0},
};
