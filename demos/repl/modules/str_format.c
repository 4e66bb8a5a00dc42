/* str.format, which fills in the fields in braces. */
#include "modules/modules.h"

static Value *fill_braces(Formatter *formatter, bool is_format);

static Value *field_value(Formatter *formatter) {
    Value *name = formatter_take(formatter, strcspn(formatter->cursor, ".!:}"));
    Value *value = NULL;
    if (name->length == 0) {
        value = formatter_next_value(formatter);
    } else if (strspn(name->bytes, "0123456789") == name->length) {
        value = item_get(formatter->positional, new_int(strtoll(name->bytes, NULL, 10)));
    } else {
        value = item_get(formatter->named, name);
    }
    while (*formatter->cursor == '.') {
        value =
            attribute_get(value, formatter_take(formatter, strcspn(++formatter->cursor, ".!:}")));
    }
    return value;
}

/* The cursor is after the opening brace. */
static Value *fill_field(Formatter *formatter) {
    check_stack();
    Value *value = field_value(formatter);
    if (*formatter->cursor == '!' && formatter->cursor[1] != '\0') {
        value = convert_value(value, formatter->cursor[1]);
        formatter->cursor += 2;
    }
    formatter->cursor += *formatter->cursor == ':';
    Value *format = fill_braces(formatter, true);
    if (*formatter->cursor++ != '}') {
        raise_error(ERROR_VALUE, "a '{' in the format string is never closed");
    }
    return format_value(value, format->bytes);
}

static Value *fill_braces(Formatter *formatter, bool is_format) {
    Value *text = new_text("");
    for (;;) {
        add_string(text, formatter_take(formatter, strcspn(formatter->cursor, "{}")));
        char brace = *formatter->cursor;
        if (brace == '\0' || (is_format && brace == '}')) {
            return text;
        }
        if (*++formatter->cursor == brace) {
            add_string(text, formatter_take(formatter, 1));
        } else if (brace == '{') {
            add_string(text, fill_field(formatter));
        } else {
            raise_error(ERROR_VALUE, "a '}' in the format string must be doubled");
        }
    }
}

Value *format_with_braces(Value *template, Value *positional, Value *keywords) {
    return fill_braces(&(Formatter){as_text(template, "a format string"), positional, keywords, 0},
                       false);
}
