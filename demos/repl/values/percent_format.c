/* Fills in the strings of `%` and of str.format. */
#include "values/arrays.h"

typedef struct Filling {
    const char *cursor;
    Value *positional;
    Value *named;
    size_t used;
} Filling;

static Value *next_value(Filling *filling) {
    if (filling->used == filling->positional->count) {
        raise_error(ERROR_TYPE, "not enough values for the format string");
    }
    return filling->positional->items[filling->used++];
}

static Value *take_span(Filling *filling, size_t length) {
    filling->cursor += length;
    return new_string(filling->cursor - length, length);
}

static Value *take_amount(Filling *filling) {
    if (*filling->cursor != '*') {
        return take_span(filling, strspn(filling->cursor, "0123456789"));
    }
    filling->cursor++;
    return new_formatted("%lld", (long long)as_integer(next_value(filling), "a width"));
}

static Value *take_named(Filling *filling) {
    Value *name = take_span(filling, strcspn(++filling->cursor, ")"));
    filling->cursor += *filling->cursor == ')';
    return item_get(filling->named, name);
}

static Value *converted_for(Value *value, char type) {
    if (strchr("sra", type) != NULL) {
        return convert_value(value, type);
    }
    value = is_array(value) ? array_scalar(value) : value;
    double number = as_number(value, new_formatted("the value for %%%c", type)->bytes);
    return strchr("diu", type) != NULL && !is_integer(value) ? new_int(integer_from_float(number))
                                                             : value;
}

/* After the percent sign. It becomes a format specification. */
static Value *fill_directive(Filling *filling) {
    Value *value = *filling->cursor == '(' ? take_named(filling) : NULL;
    const char *flags = take_span(filling, strspn(filling->cursor, "-+ #0"))->bytes;
    Value *amounts = take_amount(filling);
    if (*filling->cursor == '.') {
        filling->cursor++;
        add_formatted(amounts, ".0%s", take_amount(filling)->bytes);
    }
    filling->cursor += strspn(filling->cursor, "hlL");
    char type = *filling->cursor++;
    if (type == '\0' || strchr("diuoxXeEfFgGsra", type) == NULL) {
        raise_error(ERROR_VALUE, "a %% in the format string has no valid type");
    }
    bool is_text = strchr("sra", type) != NULL;
    bool is_left = strchr(flags, '-') != NULL;
    bool has_zeros = strchr(flags, '0') != NULL && !is_left && !is_text;
    Value *format = new_text(is_left ? "<" : ">");
    format = has_zeros ? new_text("") : format;
    add_bytes(format, strchr(flags, '+') != NULL ? "+" : " ", strpbrk(flags, "+ ") != NULL);
    add_bytes(add_bytes(format, "#", strchr(flags, '#') != NULL), "0", has_zeros);
    add_bytes(add_string(format, amounts), &type, strchr("iura", type) == NULL);
    return format_value(converted_for(value != NULL ? value : next_value(filling), type),
                        format->bytes);
}

Value *format_with_percent(Value *template, Value *values) {
    Value *tuple = values->kind == KIND_TUPLE ? values : append(new_value(KIND_TUPLE), values);
    Filling filling = {as_text(template, "a format string"), tuple, values, 0};
    Value *text = new_text("");
    for (;;) {
        add_string(text, take_span(&filling, strcspn(filling.cursor, "%")));
        if (*filling.cursor++ == '\0') {
            break;
        }
        add_string(text,
                   *filling.cursor == '%' ? take_span(&filling, 1) : fill_directive(&filling));
    }
    if (filling.used < tuple->count && values->kind != KIND_DICT) {
        raise_error(ERROR_TYPE, "too many values for the format string");
    }
    return text;
}

static Value *fill_braces(Filling *filling, bool is_format);

static Value *field_value(Filling *filling) {
    Value *name = take_span(filling, strcspn(filling->cursor, ".!:}"));
    Value *value = NULL;
    if (name->length == 0) {
        value = next_value(filling);
    } else if (strspn(name->bytes, "0123456789") == name->length) {
        value = item_get(filling->positional, new_int(strtoll(name->bytes, NULL, 10)));
    } else {
        value = item_get(filling->named, name);
    }
    while (*filling->cursor == '.') {
        value = attribute_get(value, take_span(filling, strcspn(++filling->cursor, ".!:}")));
    }
    return value;
}

/* After the opening brace. */
static Value *fill_field(Filling *filling) {
    check_stack();
    Value *value = field_value(filling);
    if (*filling->cursor == '!' && filling->cursor[1] != '\0') {
        value = convert_value(value, filling->cursor[1]);
        filling->cursor += 2;
    }
    filling->cursor += *filling->cursor == ':';
    Value *format = fill_braces(filling, true);
    if (*filling->cursor++ != '}') {
        raise_error(ERROR_VALUE, "a '{' in the format string is never closed");
    }
    return format_value(value, format->bytes);
}

static Value *fill_braces(Filling *filling, bool is_format) {
    Value *text = new_text("");
    for (;;) {
        add_string(text, take_span(filling, strcspn(filling->cursor, "{}")));
        char brace = *filling->cursor;
        if (brace == '\0' || (is_format && brace == '}')) {
            return text;
        }
        if (*++filling->cursor == brace) {
            add_string(text, take_span(filling, 1));
        } else if (brace == '{') {
            add_string(text, fill_field(filling));
        } else {
            raise_error(ERROR_VALUE, "a '}' in the format string must be doubled");
        }
    }
}

Value *format_with_braces(Value *template, Value *positional, Value *keywords) {
    return fill_braces(&(Filling){as_text(template, "a format string"), positional, keywords, 0},
                       false);
}
