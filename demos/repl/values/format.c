/* Python's format specifications: [[fill]align][sign][#][0][width][,][.precision][type]. */
#include "syntax/utf8.h"
#include "values/operations.h"
#include <ctype.h>
#include <math.h>

enum {
    MAX_WIDTH = 1000000
};

typedef struct Format {
    const char *fill;
    char align;
    char sign;
    bool is_alternate;
    bool pads_with_zeros;
    int width;
    char separator;
    int precision; /* -1 if there is none */
    char type;
} Format;

/* Takes the next character if it is one of these, and otherwise gives 0. */
static char take_one_of(const char **text, const char *choices) {
    return (char)(**text != '\0' && strchr(choices, **text) != NULL ? *(*text)++ : '\0');
}

static int take_count(const char **text) {
    int count = 0;
    while (isdigit((unsigned char)**text)) {
        count = count * 10 + *(*text)++ - '0';
        if (count > MAX_WIDTH) {
            raise_error(ERROR_VALUE, "a width or a precision may be at most %d", MAX_WIDTH);
        }
    }
    return count;
}

static Format parse_format(const char *specification) {
    const char *text = specification;
    Format format = {0};
    size_t first = utf8_character_size(text);
    if (*text != '\0' && text[first] != '\0' && strchr("<>=^", text[first]) != NULL) {
        format.fill = new_string(text, first)->bytes;
        text += first;
    }
    format.align = take_one_of(&text, "<>=^");
    format.sign = take_one_of(&text, "+- ");
    format.is_alternate = take_one_of(&text, "#") != '\0';
    format.pads_with_zeros = take_one_of(&text, "0") != '\0';
    format.width = take_count(&text);
    format.separator = take_one_of(&text, ",_");
    format.precision = take_one_of(&text, ".") != '\0' ? take_count(&text) : -1;
    format.type = take_one_of(&text, "bdoxXeEfFgG%s");
    if (*text != '\0') {
        raise_error(ERROR_VALUE, "'%s' is not a valid format", specification);
    }
    return format;
}

static Value *integer_digits(int64_t integer, char type) {
    uint64_t magnitude = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    const char *digits = type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    unsigned base = tolower(type) == 'x' ? 16 : 10;
    base = type == 'b' ? 2 : base - 2U * (type == 'o');
    char reversed[64];
    size_t start = sizeof reversed;
    do {
        reversed[--start] = digits[magnitude % base];
        magnitude /= base;
    } while (magnitude > 0);
    return new_string(reversed + start, sizeof reversed - start);
}

/* With no type, a precision is as for g, but a whole number keeps one decimal. */
static Value *general_digits(double magnitude, int precision) {
    Value *text = new_formatted("%.*g", precision, magnitude);
    if (strpbrk(text->bytes, ".en") != NULL) {
        return text;
    }
    if ((int)text->length < precision) {
        return add_formatted(text, ".0");
    }
    int digits = (int)text->length;
    while (digits > 1 && text->bytes[digits - 1] == '0') {
        digits--;
    }
    return new_formatted("%.*e", digits - 1, magnitude);
}

static Value *float_digits(double magnitude, const Format *format) {
    int precision = format->precision >= 0 ? format->precision : 6;
    Value *text = NULL;
    if (format->type == '\0') {
        text = format->precision < 0 ? repr_of(new_float(magnitude))
                                     : general_digits(magnitude, precision);
    } else if (format->type == '%') {
        text = new_formatted("%.*f%%", precision, magnitude * 100);
    } else if (tolower(format->type) == 'g') {
        text = new_formatted(format->is_alternate ? "%#.*g" : "%.*g", precision, magnitude);
    } else {
        text = new_formatted(tolower(format->type) == 'e' ? "%.*e" : "%.*f", precision, magnitude);
    }
    for (size_t item = 0; item < text->length && isupper(format->type); item++) {
        text->bytes[item] = (char)toupper(text->bytes[item]);
    }
    return text;
}

static Value *with_separators(const Value *digits, char separator) {
    size_t whole = strspn(digits->bytes, "0123456789");
    Value *text = new_text("");
    for (size_t item = 0; item < digits->length; item++) {
        add_bytes(text, &separator, item > 0 && item < whole && (whole - item) % 3 == 0);
        add_bytes(text, digits->bytes + item, 1);
    }
    return text;
}

static Value *padded(const Value *prefix, const Value *body, const Format *format, char fallback) {
    int64_t padding = format->width - character_count(prefix) - character_count(body);
    const char *default_fill = format->pads_with_zeros ? "0" : " ";
    const char *fill = format->fill != NULL ? format->fill : default_fill;
    int align = format->align != '\0' ? format->align : fallback;
    int64_t before = align == '>' ? padding : (align == '^') * (padding / 2);
    int64_t inside = align == '=' ? padding : 0;
    Value *text = add_string(add_repeated(new_text(""), fill, before), prefix);
    add_string(add_repeated(text, fill, inside), body);
    return add_repeated(text, fill, padding - before - inside);
}

static Value *format_number(Value *value, const Format *format) {
    double number = as_number(value, "a formatted value");
    bool is_whole = is_integer(value) && strchr("bdoxX", format->type) != NULL;
    Value *digits = is_whole ? integer_digits(value->integer, format->type)
                             : float_digits(fabs(number), format);
    Value *prefix = new_text(signbit(number) && !isnan(number) ? "-" : "");
    add_bytes(prefix, &format->sign, prefix->length == 0 && strchr("-", format->sign) == NULL);
    if (format->is_alternate && is_whole && strchr("d", format->type) == NULL) {
        add_formatted(prefix, "0%c", format->type);
    }
    digits = format->separator != '\0' ? with_separators(digits, format->separator) : digits;
    return padded(prefix, digits, format, format->pads_with_zeros ? '=' : '>');
}

Value *format_value(Value *value, const char *specification) {
    if (*specification == '\0') {
        /* NumPy 1 formats its scalars as Python's floats. */
        return str_of(value->kind == KIND_FLOAT ? new_float(value->number) : value);
    }
    Format format = parse_format(specification);
    const char *types = is_integer(value) ? "bdoxXeEfFgG%" : "eEfFgG%";
    if (is_number(value) && strchr(types, format.type) != NULL) {
        return format_number(value, &format);
    }
    if (value->kind != KIND_STRING || strchr("s", format.type) == NULL) {
        raise_error(ERROR_VALUE, "the format '%s' does not suit a value of type %s%s",
                    specification, type_name(value),
                    value->kind == KIND_ARRAY ? "; use .asscalar()" : "");
    }
    if (format.precision >= 0) {
        Value *slice = append(new_value(KIND_SLICE), NONE);
        value = item_get(value, append(append(slice, new_int(format.precision)), NONE));
    }
    return padded(new_text(""), value, &format, '<');
}

Value *convert_value(Value *value, char conversion) {
    if (strchr("sra", conversion) == NULL) {
        raise_error(ERROR_VALUE, "only s, r or a may follow ! in a field");
    }
    if (conversion == '\0') {
        return value;
    }
    return conversion == 's' ? str_of(value) : repr_of(value);
}
