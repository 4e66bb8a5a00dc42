/* The list of every operator, and calls by name. */
#include "base/text.h"
#include "ops/families.h"
#include "ops/keywords.h"
#include <string.h>

static const Operator *const *const families[] = {
    creation_operators, range_operators,   random_operators,  index_operators,  reshape_operators,
    copy_operators,     shaping_operators, unary_operators,   binary_operators, selection_operators,
    reduce_operators,   product_operators, softmax_operators,
};

/* Visits operators in order until one is accepted. */
static const Operator *search(bool (*accept)(const Operator *, void *), void *state) {
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        for (const Operator *const *op = families[family]; *op != NULL; op++) {
            if (accept(*op, state)) {
                return *op;
            }
        }
    }
    return NULL;
}

static bool count_down(const Operator *op, void *remaining) {
    (void)op;
    return (*(int *)remaining)-- == 0;
}

const NDOperatorInfo *nd_operator_at(int position) {
    return position >= 0 ? (const NDOperatorInfo *)search(count_down, &position) : NULL;
}

static bool has_word(const char *words, const char *word) {
    size_t length = strlen(word);
    while (*words != '\0') {
        size_t span = strcspn(words, " ");
        if (span == length && strncmp(words, word, length) == 0) {
            return true;
        }
        words += span + (words[span] == ' ');
    }
    return false;
}

static bool is_called(const Operator *op, void *name) {
    const char *wanted = *(const char **)name;
    return strcmp(op->info.name, wanted) == 0 || has_word(op->info.aliases, wanted);
}

const NDOperatorInfo *nd_operator_find(const char *name) {
    return name != NULL ? (const NDOperatorInfo *)search(is_called, &name) : NULL;
}

const NDParameterInfo *nd_operator_parameter(const NDOperatorInfo *info, int position) {
    if (info == NULL || position < 0) {
        return NULL;
    }
    const Parameter *keyword = operator_schema((const Operator *)info)->keywords;
    for (; position > 0 && keyword->info.name != NULL; position--) {
        keyword++;
    }
    return keyword->info.name != NULL ? &keyword->info : NULL;
}

static bool suggest(const Operator *op, void *suggestion) {
    suggestion_consider(suggestion, op->info.name);
    return false;
}

static const Operator *find_or_fail(const char *name) {
    const Operator *op = (const Operator *)nd_operator_find(name);
    if (op == NULL) {
        Suggestion suggestion = {.wanted = name != NULL ? name : "NULL"};
        search(suggest, &suggestion);
        fault_record(ND_ERROR_KEY, "there is no operator '%s'%s", suggestion.wanted,
                     suggestion.hint);
    }
    return op;
}

static bool check_input_count(const Operator *op, size_t given) {
    const char *names = op->info.inputs;
    size_t expected = *names != '\0';
    for (const char *cursor = names; *cursor != '\0'; cursor++) {
        expected += *cursor == ' ';
    }
    return given == expected || strstr(names, "...") != NULL ||
           FAIL(ND_ERROR_ARGUMENT, "takes %zu %s (%s), but got %zu", expected,
                expected == 1 ? "array" : "arrays", names, given);
}

NDArray *(nd_invoke)(const char *name, NDList inputs, NDKeywords keywords,
                     const NDOptions *options) {
    const NDOperatorInfo *known = nd_operator_find(name);
    PUBLIC_CALL_AS(known != NULL ? known->function : __func__, options);
    const Operator *op = find_or_fail(name);
    if (op == NULL || !check_input_count(op, inputs.count)) {
        return NULL;
    }
    const Schema *schema = operator_schema(op);
    ParameterSpace parameters;
    memcpy(&parameters, schema->defaults, schema->size);
    bool complete = call_read_options(&parameters, sizeof(NDOptions), options) &&
                    keywords_apply(schema, keywords, &parameters);
    return complete ? operator_invoke(op, inputs, &parameters) : NULL;
}
