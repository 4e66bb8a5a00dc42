/* Values as text: Python's str() and repr(). */
#include "values/operations.h"
#include <math.h>

/* The containers that are being written, so that one which holds itself ends. */
typedef struct Enclosing {
    const Value *container;
    const struct Enclosing *outer;
} Enclosing;

static bool reads_back(const char *text, const Value *value) {
    double read = strtod(text, NULL);
    if (value->dtype == ND_FLOAT16 || value->dtype == ND_BFLOAT16) {
        int bits = value->dtype == ND_FLOAT16 ? 11 : 8;
        return read == value->number ||
               fabs(read - value->number) < ldexp(1, ilogb(value->number) - bits);
    }
    return (value->dtype == ND_FLOAT32 ? (float)read : read) == value->number;
}

/* Writes the fewest digits that read back as the same number. */
static Value *add_float(Value *text, const Value *value) {
    double number = value->number;
    if (!isfinite(number)) {
        return add_formatted(text, "%g", isnan(number) ? fabs(number) : number);
    }
    char digits[32];
    int precision = 0;
    do {
        snprintf(digits, sizeof digits, "%.*e", precision, number);
    } while (!reads_back(digits, value) && ++precision < 17);
    int exponent = (int)strtol(strchr(digits, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16) {
        return add_formatted(text, "%s", digits);
    }
    return add_formatted(text, "%.*f", precision > exponent ? precision - exponent : 1,
                         strtod(digits, NULL));
}

static Value *add_quoted(Value *text, const Value *string) {
    static const char specials[] = "\n\r\t\\";
    bool has_single = memchr(string->bytes, '\'', string->length) != NULL;
    char quote = has_single && memchr(string->bytes, '"', string->length) == NULL ? '"' : '\'';
    add_bytes(text, &quote, 1);
    for (size_t item = 0; item < string->length; item++) {
        char byte = string->bytes[item];
        const char *special = byte != '\0' ? strchr(specials, byte) : NULL;
        if (special != NULL || byte == quote) {
            add_formatted(text, "\\%c", special != NULL ? "nrt\\"[special - specials] : quote);
        } else if ((unsigned char)byte < ' ' || byte == '\x7F') {
            add_formatted(text, "\\x%02x", (unsigned)byte);
        } else {
            add_bytes(text, &byte, 1);
        }
    }
    return add_bytes(text, &quote, 1);
}

static Value *add_repr(Value *text, Value *value, const Enclosing *outer);

static Value *add_items(Value *text, Value *value, const char *brackets, const Enclosing *outer) {
    add_bytes(text, brackets, 1);
    for (const Enclosing *enclosing = outer; enclosing != NULL; enclosing = enclosing->outer) {
        if (enclosing->container == value) {
            return add_formatted(text, "...%c", brackets[1]);
        }
    }
    bool is_step_one = value->kind == KIND_RANGE && value->items[2]->integer == 1;
    size_t written = 0;
    for (size_t item = 0; item < value->count - is_step_one; item++) {
        if (value->items[item] != NULL) {
            const char *separator = value->kind == KIND_DICT && item % 2 == 1 ? ": " : ", ";
            add_bytes(text, separator, written++ > 0 ? 2 : 0);
            add_repr(text, value->items[item], &(Enclosing){value, outer});
        }
    }
    return add_formatted(text, "%s%c", value->kind == KIND_TUPLE && written == 1 ? "," : "",
                         brackets[1]);
}

static Value *add_opaque(Value *text, const Value *value) {
    switch (value->kind) {
    case KIND_FUNCTION:
        return add_formatted(text, "<function %s>", value->node->value->bytes);
    case KIND_BUILTIN:
        return add_formatted(text, "<built-in function %s>", value->builtin->name);
    case KIND_OPERATOR:
        return add_formatted(text, "<operator %s>", value->op->name);
    case KIND_TYPE:
        return add_formatted(text, "<class '%s%s'>",
                             value->integer == KIND_ARRAY ? "mxnet.ndarray.ndarray." : "",
                             kind_name((Kind)value->integer));
    case KIND_ERROR_TYPE:
        return add_formatted(text, "<class '%s'>", error_name((ErrorKind)value->integer));
    case KIND_DTYPE:
        return add_formatted(
            text, value->dtype != ND_DTYPE_DEFAULT ? "dtype('%s')" : "<class 'numpy.%s'>",
            nd_dtype_name((NDDType)value->integer));
    case KIND_MODULE:
        return add_formatted(text, "<module '%s'>", value->items[1]->bytes);
    case KIND_CONTEXT:
        return add_formatted(text, "%s(%d)", value->ctx.type == ND_DEVICE_GPU ? "gpu" : "cpu",
                             value->ctx.id);
    default:
        return add_formatted(text, "<%s>", type_name(value));
    }
}

static Value *add_repr(Value *text, Value *value, const Enclosing *outer) {
    check_stack();
    check_interrupt();
    switch (value->kind) {
    case KIND_NONE:
    case KIND_ELLIPSIS:
        return add_formatted(text, "%s", value == NONE ? "None" : "Ellipsis");
    case KIND_BOOL:
        return add_formatted(text, "%s", value->integer != 0 ? "True" : "False");
    case KIND_INT:
        return add_formatted(text, "%lld", (long long)value->integer);
    case KIND_FLOAT:
        return add_float(text, value);
    case KIND_STRING:
        return add_quoted(text, value);
    case KIND_TUPLE:
        return add_items(text, value, "()", outer);
    case KIND_LIST:
        return add_items(text, value, "[]", outer);
    case KIND_DICT:
        return add_items(text, value, "{}", outer);
    case KIND_RANGE:
    case KIND_SLICE:
        return add_items(add_formatted(text, "%s", type_name(value)), value, "()", outer);
    case KIND_ERROR:
        add_repr(add_formatted(text, "%s(", type_name(value)), value->items[0], outer);
        return add_formatted(text, ")");
    case KIND_ARRAY:
        return add_string(add_formatted(text, "\n"), array_text(value, ND_PRINT_MXNET));
    case KIND_NUMPY:
        return add_string(text, array_text(value, ND_PRINT_REPR));
    default:
        return add_opaque(text, value);
    }
}

Value *repr_of(Value *value) {
    return add_repr(new_text(""), value, NULL);
}

Value *str_of(Value *value) {
    if (value->kind == KIND_ERROR) {
        return str_of(autorelease(value->items[0]));
    }
    if (value->kind == KIND_NUMPY) {
        return array_text(value, ND_PRINT_STR);
    }
    if (value->kind == KIND_DTYPE && value->dtype != ND_DTYPE_DEFAULT) {
        return new_text(nd_dtype_name(value->dtype));
    }
    return value->kind == KIND_STRING ? value : repr_of(value);
}
