/* The table of every operator, and calls by name. */
#include "base/text.h"
#include "dispatch/invoke.h"
#include "ndarray/dict_object.h"
#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker names the ends of REGISTER's section */
extern const Operator *const __start_ndarray_operators[] __attribute__((visibility("hidden")));
extern const Operator *const __stop_ndarray_operators[] __attribute__((visibility("hidden")));
/* NOLINTEND(bugprone-reserved-identifier) */

enum {
    MOST_NAMES = 2048 /* a power of two, and at least twice the names and aliases */
};

/* A slot of the hash table. An alias is one word of a longer string. */
typedef struct Name {
    const char *text;
    size_t length;
    const Operator *op;
    int input_count; /* or -1 for any number */
} Name;

static uv_once_t once = UV_ONCE_INIT;
static Name names[MOST_NAMES];
static const Operator *listed[MOST_NAMES]; /* the public operators, by name */
static size_t listed_count;

const Operator *registry_entry(size_t position) {
    size_t count = (size_t)(__stop_ndarray_operators - __start_ndarray_operators);
    return position < count ? __start_ndarray_operators[position] : NULL;
}

/* The name's slot, or the empty one where it would go. */
static Name *slot_for(const char *text, size_t length) {
    size_t hash = 0;
    for (size_t item = 0; item < length; item++) {
        hash = hash * 33 + (unsigned char)text[item];
    }
    for (;; hash++) {
        Name *name = &names[hash % MOST_NAMES];
        if (name->op == NULL || (name->length == length && memcmp(name->text, text, length) == 0)) {
            return name;
        }
    }
}

static int count_inputs(const char *words) {
    int count = *words != '\0';
    for (const char *cursor = words; *cursor != '\0'; cursor++) {
        count += *cursor == ' ';
    }
    return strstr(words, "...") == NULL ? count : -1;
}

static void add_names(const char *words, const Operator *op) {
    while (*words != '\0') {
        size_t length = strcspn(words, " ");
        *slot_for(words, length) = (Name){words, length, op, count_inputs(op->info.inputs)};
        words += length + (words[length] == ' ');
    }
}

static int compare_names(const void *left, const void *right) {
    return strcmp((*(const Operator *const *)left)->info.name,
                  (*(const Operator *const *)right)->info.name);
}

static void build_tables(void) {
    for (size_t position = 0; registry_entry(position) != NULL; position++) {
        const Operator *op = registry_entry(position);
        if (op->info.function != NULL) {
            schema_describe(operator_schema(op));
            add_names(op->info.name, op);
            add_names(op->info.aliases, op);
            listed[listed_count++] = op;
        }
    }
    qsort(listed, listed_count, sizeof(const Operator *), compare_names);
}

const NDOperatorInfo *nd_operator_at(int position) {
    uv_once(&once, build_tables);
    return position >= 0 && (size_t)position < listed_count ? &listed[position]->info : NULL;
}

/* Its `op` is NULL if there is no such name. */
static const Name *find_name(const char *name) {
    uv_once(&once, build_tables);
    return name != NULL ? slot_for(name, strlen(name)) : slot_for("", 0);
}

const NDOperatorInfo *nd_operator_find(const char *name) {
    return (const NDOperatorInfo *)find_name(name)->op;
}

bool nd_operator_has_several_results(const NDOperatorInfo *info) {
    return info != NULL && (((const Operator *)info)->traits & SEVERAL_RESULTS) != 0;
}

const NDParameterInfo *nd_operator_parameter(const NDOperatorInfo *info, int position) {
    if (info == NULL) {
        return NULL;
    }
    int passed = 0;
    EACH_KEYWORD (keyword, operator_schema((const Operator *)info)) {
        if (passed++ == position) {
            return &keyword->info;
        }
    }
    return NULL;
}

const char *nd_example_setup(NDLanguage language) {
    return language == ND_LANGUAGE_C
               ? "NDArray *x = nd_array(ND_VALUES(1, 2, 3, 4, 5, 6), ND_SHAPE(2, 3));\n"
                 "NDArray *i = nd_array(ND_VALUES(1, 0), ND_SHAPE(2));\n"
                 "NDArray *square = nd_array(ND_VALUES(4, 2, 2, 5), ND_SHAPE(2, 2));\n"
                 "NDArray *image = nd_ones(ND_SHAPE(1, 2, 4, 4));\n"
                 "NDArray *parts[3];\n"
               : "x = nd.array([[1, 2, 3], [4, 5, 6]])\n"
                 "i = nd.array([1, 0])\n"
                 "square = nd.array([[4, 2], [2, 5]])\n"
                 "image = nd.ones((1, 2, 4, 4))\n";
}

int nd_operator_example(const NDOperatorInfo *info, NDLanguage language, char *text,
                        size_t capacity) {
    if (info == NULL) {
        return -1;
    }
    bool is_c = language == ND_LANGUAGE_C;
    const char *arguments = ((const Operator *)info)->example[is_c];
    if (arguments == NULL) {
        arguments = strchr(info->inputs, ' ') != NULL ? "x, x" : "x";
    }
    return snprintf(text, text != NULL ? capacity : 0, "%s%s(%s)", is_c ? "" : "nd.",
                    is_c ? info->function : info->name, arguments);
}

static bool fail_unknown(const char *name) {
    Suggestion suggestion = {.wanted = name != NULL ? name : "NULL"};
    for (size_t position = 0; position < listed_count; position++) {
        suggestion_consider(&suggestion, listed[position]->info.name);
    }
    return FAIL(ND_ERROR_KEY, "there is no operator '%s'%s", suggestion.wanted, suggestion.hint);
}

static bool prepare(const Name *found, const char *name, NDList inputs, NDKeywords keywords,
                    ParameterSpace *parameters) {
    if (found->op == NULL) {
        return fail_unknown(name);
    }
    if (found->input_count >= 0 && inputs.count != (size_t)found->input_count) {
        return FAIL(ND_ERROR_ARGUMENT, "takes %d %s (%s), but got %zu", found->input_count,
                    found->input_count == 1 ? "array" : "arrays", found->op->info.inputs,
                    inputs.count);
    }
    const Schema *schema = operator_schema(found->op);
    memcpy(parameters, schema->defaults, schema->size);
    return keywords_apply(schema, keywords, parameters);
}

NDArray *(nd_invoke)(const char *name, NDList inputs, NDKeywords keywords,
                     const NDOptions *options) {
    const Name *found = find_name(name);
    PUBLIC_CALL_AS(found->op != NULL ? found->op->info.function : __func__, options);
    ParameterSpace parameters;
    bool complete = prepare(found, name, inputs, keywords, &parameters) &&
                    call_read_options(&parameters, sizeof(NDOptions), options);
    return complete ? operator_invoke(found->op, inputs, &parameters) : NULL;
}

static Dict *dict_of(const ArrayList *results) {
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
    const Name *found = find_name(name);
    PUBLIC_CALL_AS(found->op != NULL ? found->op->info.function : __func__, options);
    NDOutsOptions chosen = {ND_DEFAULTS(NDOutsOptions)};
    ParameterSpace parameters;
    if (!prepare(found, name, inputs, keywords, &parameters) ||
        !call_read_options(&chosen, sizeof chosen, options)) {
        return NULL;
    }
    memcpy(parameters.bytes + offsetof(NDOptions, out), &chosen.out, sizeof(NDArray *));
    OWNED_LIST ArrayList results = {0};
    bool invoked = operator_invoke_several(found->op, inputs, &parameters, chosen.outs, &results);
    return invoked ? dict_into_handle(dict_of(&results)) : NULL;
}
