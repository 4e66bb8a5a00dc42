/* Converts tagged values to the C types of parameters. */
#include "dispatch/keywords/schema.h"

#include "base/fault.h"
#include "base/settings.h"
#include "base/text.h"
#include <inttypes.h>
#include <string.h>

static bool fail_type(const Keyword *parameter) {
    static const char *const expected[] = {
        [ND_VALUE_BOOL] = "true or false",
        [ND_VALUE_INTEGER] = "an integer",
        [ND_VALUE_NUMBER] = "a number",
        [ND_VALUE_STRING] = "a string",
        [ND_VALUE_INTEGERS] = "an integer or a list of integers",
        [ND_VALUE_NUMBERS] = "a list of numbers",
        [ND_VALUE_DTYPE] = "a dtype",
        [ND_VALUE_CONTEXT] = "a context",
        [ND_VALUE_ARRAY] = "an array",
        [ND_VALUE_INDICES] = "a list of indices",
        [ND_VALUE_KEY] = "a random key",
    };
    return FAIL(ND_ERROR_ARGUMENT, "'%s' must be %s", parameter->info.name,
                expected[parameter->info.type]);
}

static bool check_exact(const NDKeyword *given) {
    int64_t integer = given->value.integer;
    return (Number)(double)integer == (Number)integer ||
           FAIL(ND_ERROR_ARGUMENT, "'%s' is a float64, which cannot hold %" PRId64 " exactly",
                given->name, integer);
}

/* Makes the looser spellings into the parameter's own type. */
static bool coerce(const Keyword *parameter, const NDKeyword *given, NDKeyword *result) {
    *result = *given;
    result->type = parameter->info.type;
    bool is_integer = given->type == ND_VALUE_INTEGER;
    bool is_string = given->type == ND_VALUE_STRING && given->value.string != NULL;
    if (is_integer && result->type == ND_VALUE_BOOL) {
        result->value.boolean = given->value.integer != 0;
    } else if (is_integer && result->type == ND_VALUE_NUMBER) {
        result->value.number = (double)given->value.integer;
        return parameter->field == FIELD_NUMBER || check_exact(given);
    } else if (is_integer && result->type == ND_VALUE_INTEGERS) {
        result->value.integers = (NDIntegers){1, &given->value.integer};
    } else if (is_string && result->type == ND_VALUE_DTYPE) {
        return dtype_from_name(given->value.string, &result->value.dtype);
    } else if (is_string && result->type == ND_VALUE_CONTEXT) {
        return context_from_text(given->value.string, &result->value.ctx) || fail_type(parameter);
    } else {
        return given->type == result->type || fail_type(parameter);
    }
    return true;
}

static bool store_int(const char *name, int64_t value, int *field) {
    if (value < INT32_MIN || value > INT32_MAX) {
        return FAIL(ND_ERROR_ARGUMENT, "%" PRId64 " is out of range for '%s'", value, name);
    }
    *field = (int)value;
    return true;
}

static bool check_list(const char *name, const void *items, size_t count, size_t most) {
    return (count <= most && (count == 0 || items != NULL)) ||
           FAIL(ND_ERROR_ARGUMENT, "'%s' must be a list of at most %zu items", name, most);
}

bool integers_check(const char *name, NDIntegers list, size_t most) {
    return check_list(name, list.values, list.count, most);
}

static bool store_integers(const Keyword *parameter, NDIntegers list, void *field) {
    if (!check_list(parameter->info.name, list.values, list.count, ND_MAX_AXES)) {
        return false;
    }
    NDShape *shape = field;
    NDAxes *axes = field;
    *(parameter->field == FIELD_SHAPE ? &shape->ndim : &axes->count) = (int)list.count;
    for (size_t item = 0; item < list.count; item++) {
        if (parameter->field == FIELD_SHAPE) {
            shape->dims[item] = list.values[item];
        } else if (!store_int(parameter->info.name, list.values[item], &axes->axes[item])) {
            return false;
        }
    }
    return true;
}

static bool store_indices(const char *name, NDIndices list, NDIndex *field) {
    if (!check_list(name, list.items, list.count, ND_MAX_INDICES)) {
        return false;
    }
    for (size_t item = 0; item < list.count; item++) {
        field[item] = list.items[item];
    }
    return true;
}

int word_position(const char *words, const char *word) {
    size_t length = strlen(word);
    for (int position = 0; *words != '\0'; position++) {
        size_t span = strcspn(words, " ");
        if (span == length && strncmp(words, word, length) == 0) {
            return position;
        }
        words += span + (words[span] == ' ');
    }
    return -1;
}

bool keyword_check_choice(const Keyword *keyword, const void *parameters) {
    int choice = 0;
    memcpy(&choice, (const char *)parameters + keyword->offset, sizeof choice);
    int last = 0;
    for (const char *cursor = keyword->info.choices; *cursor != '\0'; cursor++) {
        last += *cursor == ' ';
    }
    return (choice >= 0 && choice <= last) || FAIL(ND_ERROR_ARGUMENT, "'%s' must be one of: %s",
                                                   keyword->info.name, keyword->info.choices);
}

/* `keyword` has the parameter's own type, and `given` is as the caller spelled it. */
static bool store(const Keyword *parameter, const NDKeyword *keyword, const NDKeyword *given,
                  void *field) {
    static const size_t sizes[] = {
        [FIELD_BOOL] = sizeof(bool),       [FIELD_INT64] = sizeof(int64_t),
        [FIELD_DOUBLE] = sizeof(double),   [FIELD_VALUES] = sizeof(NDValues),
        [FIELD_DTYPE] = sizeof(NDDType),   [FIELD_CONTEXT] = sizeof(NDContext),
        [FIELD_ARRAY] = sizeof(NDArray *), [FIELD_INTEGERS] = sizeof(NDIntegers),
        [FIELD_KEY] = sizeof(NDRandomKey), [FIELD_TEXT] = sizeof(const char *),
    };
    switch (parameter->field) {
    case FIELD_INT:
        return store_int(keyword->name, keyword->value.integer, field);
    case FIELD_NUMBER:
        *(Number *)field =
            given->type == ND_VALUE_INTEGER ? (Number)given->value.integer : given->value.number;
        return true;
    case FIELD_SHAPE:
    case FIELD_AXES:
        return store_integers(parameter, keyword->value.integers, field);
    case FIELD_INDICES:
        return store_indices(keyword->name, keyword->value.indices, field);
    case FIELD_SECTIONS:
        *(Sections *)field = given->type == ND_VALUE_INTEGER
                                 ? (Sections){true, given->value.integer}
                                 : (Sections){false, 0, keyword->value.integers};
        return true;
    case FIELD_CHOICE:
        *(int *)field = keyword->value.string != NULL
                            ? word_position(parameter->info.choices, keyword->value.string)
                            : -1;
        return true;
    default:
        memcpy(field, &keyword->value, sizes[parameter->field]);
        return true;
    }
}

static const Keyword *find_keyword(const Schema *schema, const char *name) {
    EACH_KEYWORD (keyword, schema) {
        if (keyword->info.name[0] == name[0] && strcmp(keyword->info.name, name) == 0) {
            return keyword;
        }
    }
    Suggestion suggestion = {.wanted = name};
    EACH_KEYWORD (keyword, schema) {
        suggestion_consider(&suggestion, keyword->info.name);
    }
    return REFUSE(ND_ERROR_KEY, "there is no keyword '%s'%s", name, suggestion.hint);
}

static uint64_t bit_of(const Schema *schema, const Keyword *keyword) {
    return (uint64_t)1 << (keyword - schema->keywords);
}

static bool check_required(const Schema *schema, uint64_t given) {
    EACH_KEYWORD (keyword, schema) {
        if (keyword->is_required && (given & bit_of(schema, keyword)) == 0) {
            return FAIL(ND_ERROR_ARGUMENT, "the keyword '%s' is required", keyword->info.name);
        }
    }
    return true;
}

bool keywords_apply(const Schema *schema, NDKeywords keywords, void *parameters) {
    if (!check_list("keywords", keywords.items, keywords.count, 64)) {
        return false;
    }
    uint64_t given = 0;
    for (size_t item = 0; item < keywords.count; item++) {
        const NDKeyword *spelled = &keywords.items[item];
        const Keyword *keyword =
            find_keyword(schema, spelled->name != NULL ? spelled->name : "NULL");
        if (keyword == NULL) {
            return false;
        }
        if ((given & bit_of(schema, keyword)) != 0) {
            return FAIL(ND_ERROR_ARGUMENT, "the keyword '%s' is given twice", keyword->info.name);
        }
        given |= bit_of(schema, keyword);
        NDKeyword value;
        if (!coerce(keyword, spelled, &value) ||
            !store(keyword, &value, spelled, (char *)parameters + keyword->offset)) {
            return false;
        }
    }
    return check_required(schema, given);
}
