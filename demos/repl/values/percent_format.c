/* Formatting with the `%` operator. */
#include "values/operations.h"

Value *formatter_next_value(Formatter *formatter) {
    if (formatter->used == formatter->positional->count) {
        raise_error(ERROR_TYPE, "not enough values for the format string");
    }
    return formatter->positional->items[formatter->used++];
}

Value *formatter_take(Formatter *formatter, size_t length) {
    formatter->cursor += length;
    return new_string(formatter->cursor - length, length);
}

static Value *take_amount(Formatter *formatter) {
    if (*formatter->cursor != '*') {
        return formatter_take(formatter, strspn(formatter->cursor, "0123456789"));
    }
    formatter->cursor++;
    return new_formatted("%lld", (long long)as_integer(formatter_next_value(formatter), "a width"));
}

static Value *take_named(Formatter *formatter) {
    Value *name = formatter_take(formatter, strcspn(++formatter->cursor, ")"));
    formatter->cursor += *formatter->cursor == ')';
    return item_get(formatter->named, name);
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

/* Translates the directive after a percent sign into a format specification, and applies it. */
static Value *fill_directive(Formatter *formatter) {
    Value *value = *formatter->cursor == '(' ? take_named(formatter) : NULL;
    const char *flags = formatter_take(formatter, strspn(formatter->cursor, "-+ #0"))->bytes;
    Value *amounts = take_amount(formatter);
    if (*formatter->cursor == '.') {
        formatter->cursor++;
        add_formatted(amounts, ".0%s", take_amount(formatter)->bytes);
    }
    formatter->cursor += strspn(formatter->cursor, "hlL");
    char type = *formatter->cursor++;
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
    return format_value(
        converted_for(value != NULL ? value : formatter_next_value(formatter), type),
        format->bytes);
}

Value *format_with_percent(Value *template, Value *values) {
    Value *tuple = values->kind == KIND_TUPLE ? values : append(new_value(KIND_TUPLE), values);
    Formatter formatter = {as_text(template, "a format string"), tuple, values, 0};
    Value *text = new_text("");
    for (;;) {
        add_string(text, formatter_take(&formatter, strcspn(formatter.cursor, "%")));
        if (*formatter.cursor++ == '\0') {
            break;
        }
        add_string(text, *formatter.cursor == '%' ? formatter_take(&formatter, 1)
                                                  : fill_directive(&formatter));
    }
    if (formatter.used < tuple->count && values->kind != KIND_DICT) {
        raise_error(ERROR_TYPE, "too many values for the format string");
    }
    return text;
}
