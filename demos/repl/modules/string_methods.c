/* The methods of strings. Only ASCII's white space counts as such. */
#include "modules/modules.h"
#include <locale.h>
#include <wctype.h>

#define WHITE_SPACE " \t\n\r\f\v"

static Value *string_format(Value **arguments) {
    return format_with_braces(arguments[0], arguments[1], arguments[2]);
}

static Value *string_join(Value **arguments) {
    const Value *parts = list_of(arguments[1]);
    Value *text = new_text("");
    for (size_t item = 0; item < parts->count; item++) {
        add_bytes(text, arguments[0]->bytes, item > 0 ? arguments[0]->length : 0);
        add_repeated(text, as_text(parts->items[item], "each joined item"), 1);
    }
    return text;
}

static Value *split_at(const Value *string, const char *separator) {
    if (*separator == '\0') {
        raise_error(ERROR_VALUE, "the separator is empty");
    }
    Value *parts = new_value(KIND_LIST);
    const char *start = string->bytes;
    for (const char *end = NULL; (end = strstr(start, separator)) != NULL;) {
        append(parts, new_string(start, (size_t)(end - start)));
        start = end + strlen(separator);
    }
    return append(parts, new_text(start));
}

static Value *string_split(Value **arguments) {
    if (is_given(arguments[1])) {
        return split_at(arguments[0], as_text(arguments[1], "the separator"));
    }
    Value *words = new_value(KIND_LIST);
    for (const char *text = arguments[0]->bytes; *(text += strspn(text, WHITE_SPACE)) != '\0';) {
        size_t length = strcspn(text, WHITE_SPACE);
        append(words, new_string(text, length));
        text += length;
    }
    return words;
}

static Value *string_replace(Value **arguments) {
    as_text(arguments[2], "the replacement");
    Value *parts = split_at(arguments[0], as_text(arguments[1], "what is replaced"));
    return string_join((Value *[]){arguments[2], parts});
}

static Value *string_count(Value **arguments) {
    return new_int((int64_t)split_at(arguments[0], as_text(arguments[1], "a part"))->count - 1);
}

static Value *string_find(Value **arguments) {
    const char *text = arguments[0]->bytes;
    const char *found = strstr(text, as_text(arguments[1], "a part"));
    return new_int(found != NULL ? character_count(new_string(text, (size_t)(found - text))) : -1);
}

static Value *stripped(Value **arguments, bool from_start, bool from_end) {
    const char *unwanted = is_given(arguments[1]) ? as_text(arguments[1], "chars") : WHITE_SPACE;
    const Value *characters = characters_of(arguments[0]);
    size_t first = 0;
    size_t last = characters->count;
    while (from_start && first < last && strstr(unwanted, characters->items[first]->bytes)) {
        first++;
    }
    while (from_end && first < last && strstr(unwanted, characters->items[last - 1]->bytes)) {
        last--;
    }
    Value *text = new_text("");
    while (first < last) {
        add_string(text, characters->items[first++]);
    }
    return text;
}

static Value *string_strip(Value **arguments) {
    return stripped(arguments, true, true);
}

static Value *string_lstrip(Value **arguments) {
    return stripped(arguments, true, false);
}

static Value *string_rstrip(Value **arguments) {
    return stripped(arguments, false, true);
}

static Value *string_startswith(Value **arguments) {
    const char *prefix = as_text(arguments[1], "a prefix");
    return new_bool(strncmp(arguments[0]->bytes, prefix, strlen(prefix)) == 0);
}

static Value *string_endswith(Value **arguments) {
    size_t length = strlen(as_text(arguments[1], "a suffix"));
    const Value *string = arguments[0];
    return new_bool(length <= string->length &&
                    text_is(arguments[1], string->bytes + string->length - length));
}

static Value *with_case(const Value *string, wint_t (*change)(wint_t, locale_t)) {
    static locale_t unicode;
    unicode = unicode != NULL ? unicode : newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (unicode == NULL) {
        raise_error(ERROR_RUNTIME, "changing case needs the locale C.UTF-8");
    }
    const Value *characters = characters_of(string);
    Value *text = new_text("");
    for (size_t item = 0; item < characters->count; item++) {
        add_character(text, change((wint_t)code_point_of(characters->items[item]), unicode));
    }
    return text;
}

static Value *string_upper(Value **arguments) {
    return with_case(arguments[0], towupper_l);
}

static Value *string_lower(Value **arguments) {
    return with_case(arguments[0], towlower_l);
}

static Value *aligned(Value **arguments, char align) {
    int64_t width = as_integer(arguments[1], "a width");
    const char *fill = arguments[2] != NULL ? as_text(arguments[2], "the fill") : " ";
    Value *format = new_formatted("%s%c%lld", fill, align, (long long)(width > 0 ? width : 1));
    return width > 0 ? format_value(arguments[0], format->bytes) : arguments[0];
}

static Value *string_ljust(Value **arguments) {
    return aligned(arguments, '<');
}

static Value *string_rjust(Value **arguments) {
    return aligned(arguments, '>');
}

const Builtin string_methods[] = {
    {"format", "self, *values, **keywords", string_format, "Fills in the fields in braces."},
    {"join", "self, iterable", string_join, "The strings, with this one between them."},
    {"split", "self, sep=None", string_split, "A list of the parts; by default, of the words."},
    {"replace", "self, old, new", string_replace, "A copy with each old part replaced."},
    {"count", "self, part", string_count, "How often the part occurs."},
    {"find", "self, part", string_find, "Where the part first occurs, or -1."},
    {"strip", "self, chars=None", string_strip, "Without those characters at either end."},
    {"lstrip", "self, chars=None", string_lstrip, "Without those characters at the start."},
    {"rstrip", "self, chars=None", string_rstrip, "Without those characters at the end."},
    {"startswith", "self, prefix", string_startswith, "Whether it starts so."},
    {"endswith", "self, suffix", string_endswith, "Whether it ends so."},
    {"upper", "self", string_upper, "In capitals."},
    {"lower", "self", string_lower, "In small letters."},
    {"ljust", "self, width, fillchar=' '", string_ljust, "Padded at the end."},
    {"rjust", "self, width, fillchar=' '", string_rjust, "Padded at the start."},
    {0},
};
