/* Each keyword's public type, and its default as Python would write it. */
#include "dispatch/keywords/schema.h"

#include "base/shape.h"
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static NDValueType value_type_of(Field field) {
    static const NDValueType types[] = {
        [FIELD_BOOL] = ND_VALUE_BOOL,         [FIELD_INT] = ND_VALUE_INTEGER,
        [FIELD_INT64] = ND_VALUE_INTEGER,     [FIELD_DOUBLE] = ND_VALUE_NUMBER,
        [FIELD_NUMBER] = ND_VALUE_NUMBER,     [FIELD_SHAPE] = ND_VALUE_INTEGERS,
        [FIELD_AXES] = ND_VALUE_INTEGERS,     [FIELD_VALUES] = ND_VALUE_NUMBERS,
        [FIELD_DTYPE] = ND_VALUE_DTYPE,       [FIELD_CONTEXT] = ND_VALUE_CONTEXT,
        [FIELD_ARRAY] = ND_VALUE_ARRAY,       [FIELD_INDICES] = ND_VALUE_INDICES,
        [FIELD_INTEGERS] = ND_VALUE_INTEGERS, [FIELD_SECTIONS] = ND_VALUE_INTEGERS,
        [FIELD_KEY] = ND_VALUE_KEY,           [FIELD_CHOICE] = ND_VALUE_STRING,
        [FIELD_TEXT] = ND_VALUE_STRING,
    };
    return types[field];
}

static const char *integer_text(Keyword *keyword, int64_t value, int64_t none) {
    snprintf(keyword->default_text, sizeof keyword->default_text, "%" PRId64, value);
    return value != none ? keyword->default_text : "None";
}

/* The program's locale may have a decimal comma. */
static const char *number_text(Keyword *keyword, double value) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t former = uselocale(plain);
    snprintf(keyword->default_text, sizeof keyword->default_text, "%g", value);
    uselocale(former);
    if (plain != NULL) {
        freelocale(plain);
    }
    return !isnan(value) ? keyword->default_text : "None";
}

static const char *shape_default_text(Keyword *keyword, const NDShape *shape) {
    snprintf(keyword->default_text, sizeof keyword->default_text, "%.*s",
             (int)sizeof keyword->default_text - 1, SHAPE_TEXT(shape));
    return shape->ndim > 0 ? keyword->default_text : "None";
}

static const char *choice_text(Keyword *keyword, int choice) {
    const char *word = keyword->info.choices;
    for (; choice > 0; choice--) {
        word += strcspn(word, " ") + 1;
    }
    snprintf(keyword->default_text, sizeof keyword->default_text, "'%.*s'", (int)strcspn(word, " "),
             word);
    return keyword->default_text;
}

static const char *default_text_of(Keyword *keyword, const void *value) {
    switch (keyword->field) {
    case FIELD_BOOL:
        return *(const bool *)value ? "True" : "False";
    case FIELD_INT:
        return integer_text(keyword, *(const int *)value, ND_NO_AXIS);
    case FIELD_INT64:
        return integer_text(keyword, *(const int64_t *)value, ND_NONE);
    case FIELD_DOUBLE:
        return number_text(keyword, *(const double *)value);
    case FIELD_NUMBER:
        return number_text(keyword, (double)*(const Number *)value);
    case FIELD_SHAPE:
        return shape_default_text(keyword, value);
    case FIELD_CHOICE:
        return choice_text(keyword, *(const int *)value);
    case FIELD_INDICES:
    case FIELD_INTEGERS:
        return "()";
    default:
        return "None";
    }
}

void schema_describe(const Schema *schema) {
    EACH_KEYWORD (keyword, schema) {
        keyword->info.type = value_type_of(keyword->field);
        if (!keyword->is_required && keyword->info.default_text == NULL) {
            keyword->info.default_text =
                default_text_of(keyword, (const char *)schema->defaults + keyword->offset);
        }
    }
}
