/* The builtin functions that look at single values. */
#include "modules/modules.h"
#include <errno.h>
#include <math.h>

static Value *builtin_print(Value **arguments) {
    const char *separator = is_given(arguments[1]) ? as_text(arguments[1], "sep") : " ";
    Value *line = new_text("");
    for (size_t item = 0; item < arguments[0]->count; item++) {
        add_string(add_repeated(line, separator, item > 0), str_of(arguments[0]->items[item]));
    }
    add_repeated(line, is_given(arguments[2]) ? as_text(arguments[2], "end") : "\n", 1);
    bool flushes = arguments[3] != NULL && is_true(arguments[3]);
    if (fwrite(line->bytes, 1, line->length, stdout) != line->length ||
        (flushes && fflush(stdout) != 0)) {
        clearerr(stdout);
        check_interrupt();
        raise_error(ERROR_RUNTIME, "cannot print: %s", strerror(errno));
    }
    return NONE;
}

static Value *builtin_len(Value **arguments) {
    return new_int(length_of(arguments[0]));
}

static Value *builtin_abs(Value **arguments) {
    Value *value = arguments[0];
    if (is_array(value)) {
        return call_with(new_operator(nd_operator_find("abs")), value);
    }
    return apply_unary(signbit(as_number(value, "abs's argument")) ? OP_NEGATE : OP_PLUS, value);
}

/* Going through decimal text rounds the exact value, as Python does. */
static Value *builtin_round(Value **arguments) {
    double number = as_number(arguments[0], "round's argument");
    int64_t digits = is_given(arguments[1]) ? as_integer(arguments[1], "ndigits") : 0;
    if (is_integer(arguments[0]) && digits >= 0) {
        return new_int(arguments[0]->integer);
    }
    double rounded = number;
    if (digits < 0) {
        double unit = pow(10, fmin(-(double)digits, 308));
        rounded = nearbyint(number / unit) * unit;
    } else if (digits < 330) {
        rounded = strtod(new_formatted("%.*f", (int)digits, number)->bytes, NULL);
    }
    return is_given(arguments[1]) && !is_integer(arguments[0])
               ? new_typed_float(rounded, arguments[0]->dtype)
               : new_int(integer_from_float(rounded));
}

static bool is_instance(const Value *value, const Value *type) {
    check_stack();
    if (type->kind == KIND_TUPLE) {
        bool found = false;
        for (size_t item = 0; item < type->count && !found; item++) {
            found = is_instance(value, type->items[item]);
        }
        return found;
    }
    if (type->kind == KIND_ERROR_TYPE) {
        return value->kind == KIND_ERROR && error_is(value, (ErrorKind)type->integer);
    }
    if (type->kind == KIND_DTYPE) {
        return is_number(value) && value->dtype == type->integer;
    }
    if (type->kind != KIND_TYPE) {
        raise_error(ERROR_TYPE, "isinstance needs a type, not a value of type %s", type_name(type));
    }
    return value->kind == type->integer || (is_integer(value) && type->integer == KIND_INT);
}

static Value *builtin_isinstance(Value **arguments) {
    return new_bool(is_instance(arguments[0], arguments[1]));
}

static Value *builtin_id(Value **arguments) {
    return new_int((int64_t)(intptr_t)arguments[0]);
}

static Value *builtin_dir(Value **arguments) {
    Value *names = arguments[0] != NULL ? attribute_names(arguments[0]) : dict_keys(globals);
    sort_list(names, NULL, false);
    return names;
}

static Value *builtin_getattr(Value **arguments) {
    as_text(arguments[1], "an attribute's name");
    if (arguments[2] == NULL) {
        return attribute_get(arguments[0], arguments[1]);
    }
    Value *found = attribute_find(arguments[0], arguments[1]);
    return found != NULL ? found : arguments[2];
}

static Value *builtin_hasattr(Value **arguments) {
    as_text(arguments[1], "an attribute's name");
    return new_bool(attribute_find(arguments[0], arguments[1]) != NULL);
}

static Value *builtin_repr(Value **arguments) {
    return repr_of(arguments[0]);
}

static Value *builtin_format(Value **arguments) {
    return format_value(arguments[0],
                        arguments[1] != NULL ? as_text(arguments[1], "a format") : "");
}

static Value *builtin_pow(Value **arguments) {
    return apply_binary(OP_POWER, arguments[0], arguments[1]);
}

static Value *builtin_divmod(Value **arguments) {
    return new_pair(apply_binary(OP_FLOOR_DIVIDE, arguments[0], arguments[1]),
                    apply_binary(OP_MODULO, arguments[0], arguments[1]));
}

static Value *builtin_chr(Value **arguments) {
    return add_character(new_text(""), as_integer(arguments[0], "a character's number"));
}

static Value *builtin_ord(Value **arguments) {
    if (arguments[0]->kind != KIND_STRING || character_count(arguments[0]) != 1) {
        raise_error(ERROR_TYPE, "ord needs a string of one character");
    }
    return new_int(code_point_of(arguments[0]));
}

static Value *builtin_exit(Value **arguments) {
    Value *status = is_given(arguments[0]) ? arguments[0] : new_int(0);
    raise_value(new_error(ERROR_EXIT, is_integer(status) ? status : str_of(status)));
}

const Builtin general_builtins[] = {
    {"print", "*values, sep=' ', end='\\n', flush=False", builtin_print, "Writes the values."},
    {"len", "value", builtin_len, "The number of items; of an array, its first extent."},
    {"abs", "x", builtin_abs, "The absolute value."},
    {"round", "number, ndigits=None", builtin_round, "Rounds; halves go to the even neighbour."},
    {"isinstance", "value, types", builtin_isinstance, "Whether the value has one of the types."},
    {"id", "value", builtin_id, "A number that no other living value has."},
    {"dir", "value=None", builtin_dir, "The names of its attributes, or of your variables."},
    {"getattr", "value, name, default=None", builtin_getattr, "An attribute, by its name."},
    {"hasattr", "value, name", builtin_hasattr, "Whether it has the attribute."},
    {"repr", "value", builtin_repr, "The value as the prompt would show it."},
    {"format", "value, format_spec=''", builtin_format, "As a field of an f-string would."},
    {"pow", "base, exp", builtin_pow, "base ** exp."},
    {"divmod", "a, b", builtin_divmod, "(a // b, a % b)."},
    {"chr", "number", builtin_chr, "The character with this Unicode number."},
    {"ord", "character", builtin_ord, "The character's Unicode number."},
    {"exit", "status=0", builtin_exit, "Ends the shell."},
    {"quit", "status=0", builtin_exit, "Ends the shell."},
    {0},
};
