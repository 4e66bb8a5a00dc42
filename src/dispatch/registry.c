/* The list of every operator, and calls by name. */
#include "base/text.h"
#include "dispatch/keywords.h"
#include "ndarray/dict_object.h"
#include "ops/families.h"
#include <string.h>

static const Operator *const *const families[] = {
    creation_operators,      range_operators,    sampler_operators,    choice_operators,
    initializer_operators,   index_operators,    reshape_operators,    shaping_operators,
    axes_operators,          slicing_operators,  repeating_operators,  joining_operators,
    copy_operators,          unary_operators,    binary_operators,     selection_operators,
    activation_operators,    reduce_operators,   statistics_operators, ordering_operators,
    gathering_operators,     product_operators,  matmul_operators,     softmax_operators,
    convolution_operators,   pooling_operators,  upsampling_operators, batch_norm_operators,
    normalization_operators, dropout_operators,  embedding_operators,  attention_operators,
    recurrent_operators,     sequence_operators, loss_operators,       update_operators,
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

static bool is_called(const Operator *op, void *name) {
    const char *wanted = *(const char **)name;
    return strcmp(op->info.name, wanted) == 0 || word_position(op->info.aliases, wanted) >= 0;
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

static const char *function_for(const char *name, const char *fallback) {
    const NDOperatorInfo *known = nd_operator_find(name);
    return known != NULL ? known->function : fallback;
}

static const Operator *prepare(const char *name, NDList inputs, NDKeywords keywords,
                               ParameterSpace *parameters) {
    const Operator *op = find_or_fail(name);
    if (op == NULL || !check_input_count(op, inputs.count)) {
        return NULL;
    }
    const Schema *schema = operator_schema(op);
    memcpy(parameters, schema->defaults, schema->size);
    return keywords_apply(schema, keywords, parameters) ? op : NULL;
}

NDArray *(nd_invoke)(const char *name, NDList inputs, NDKeywords keywords,
                     const NDOptions *options) {
    PUBLIC_CALL_AS(function_for(name, __func__), options);
    ParameterSpace parameters;
    const Operator *op = prepare(name, inputs, keywords, &parameters);
    bool complete = op != NULL && call_read_options(&parameters, sizeof(NDOptions), options);
    return complete ? operator_invoke(op, inputs, &parameters) : NULL;
}

static Dict *dict_of(const Results *results) {
    Dict *dict = dict_create();
    for (size_t item = 0; item < results->count && dict != NULL; item++) {
        if (!dict_set(dict, NUMBER_TEXT(item), results->items[item])) {
            dict_release(dict);
            dict = NULL;
        }
    }
    return dict;
}

NDDict *(nd_invoke_all)(const char *name, NDList inputs, NDKeywords keywords,
                        const NDOutsOptions *options) {
    PUBLIC_CALL_AS(function_for(name, __func__), options);
    NDOutsOptions chosen = {ND_DEFAULTS(NDOutsOptions)};
    ParameterSpace parameters;
    const Operator *op = prepare(name, inputs, keywords, &parameters);
    if (op == NULL || !call_read_options(&chosen, sizeof chosen, options)) {
        return NULL;
    }
    /* Not `size`, which stays that of the operator's own options. */
    ((NDOptions *)&parameters)->where = chosen.where;
    ((NDOptions *)&parameters)->out = chosen.out;
    Results results = {0};
    bool invoked = operator_invoke_several(op, inputs, &parameters, &results) &&
                   results_write_to(&results, chosen.outs);
    Dict *dict = invoked ? dict_of(&results) : NULL;
    results_clear(&results);
    return dict_into_handle(dict);
}
