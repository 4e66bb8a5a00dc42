/* Calls the library's operators. All that the shell knows of them comes from the registry. */
#include "interpreter/interpreter.h"

Value *new_operator(const NDOperatorInfo *op) {
    Value *value = new_value(KIND_OPERATOR);
    value->op = op;
    return value;
}

static void add_names(Value *names, const char *words, const char *prefix) {
    for (; *words != '\0'; words += strspn(words, " ")) {
        size_t length = strcspn(words, " ");
        size_t skipped = strlen(prefix);
        if (strncmp(words, prefix, skipped) == 0 &&
            memchr(words + skipped, '.', length - skipped) == NULL) {
            append(names, new_string(words + skipped, length - skipped));
        }
        words += length;
    }
}

Value *operator_names(const char *prefix) {
    Value *names = new_value(KIND_LIST);
    const NDOperatorInfo *op = NULL;
    for (int position = 0; (op = nd_operator_at(position)) != NULL; position++) {
        add_names(names, op->name, prefix);
        add_names(names, op->aliases, prefix);
    }
    return names;
}

static bool takes_any_number(const NDOperatorInfo *op) {
    return strstr(op->inputs, "...") != NULL;
}

static int input_count(const NDOperatorInfo *op) {
    int count = *op->inputs != '\0';
    for (const char *cursor = op->inputs; *cursor != '\0'; cursor++) {
        count += *cursor == ' ';
    }
    return count;
}

static bool starts_with_shape_alone(const NDOperatorInfo *op) {
    const NDParameterInfo *first = nd_operator_parameter(op, 0);
    const NDParameterInfo *second = nd_operator_parameter(op, 1);
    return first != NULL && strcmp(first->name, "shape") == 0 &&
           (second == NULL || (second->default_text != NULL && second->type != ND_VALUE_INTEGER));
}

/* x.reshape(2, 3) and randn(2, 3) give a shape as several arguments. */
static Value *with_shape_packed(const NDOperatorInfo *op, Value *positional) {
    size_t inputs = (size_t)input_count(op);
    bool is_spread = positional->count > inputs + 1 && starts_with_shape_alone(op);
    Value *packed = new_value(KIND_TUPLE);
    Value *shape = new_value(KIND_TUPLE);
    for (size_t item = 0; item < positional->count && is_spread; item++) {
        is_spread = item < inputs || is_integer(positional->items[item]);
        append(item < inputs ? packed : shape, positional->items[item]);
    }
    return is_spread ? append(packed, shape) : positional;
}

static NDIntegers as_integers(Value *value, const char *what) {
    const Value *list = list_of(value);
    int64_t *integers = allocate(list->count, sizeof *integers);
    for (size_t item = 0; item < list->count; item++) {
        integers[item] = list->items[item] == NONE ? ND_NONE : as_integer(list->items[item], what);
    }
    return (NDIntegers){list->count, integers};
}

static NDKeyword keyword_of(const NDParameterInfo *info, Value *value, NDContext ctx) {
    NDKeyword keyword = {info->name, info->type, {0}};
    bool is_list = is_sequence(value) || value->kind == KIND_RANGE;
    if (info->type == ND_VALUE_BOOL) {
        keyword.value.boolean = is_true(value);
    } else if (info->type == ND_VALUE_INTEGERS && is_list) {
        keyword.value.integers = as_integers(value, new_formatted("each of %s", info->name)->bytes);
    } else if (info->type == ND_VALUE_INTEGER || info->type == ND_VALUE_INTEGERS) {
        keyword.type = ND_VALUE_INTEGER;
        keyword.value.integer = value == NONE ? ND_NO_AXIS : as_integer(value, info->name);
    } else if (info->type == ND_VALUE_NUMBER && is_integer(value)) {
        keyword = (NDKeyword){info->name, ND_VALUE_INTEGER, {.integer = value->integer}};
    } else if (info->type == ND_VALUE_NUMBER) {
        keyword.value.number = as_number(value, info->name);
    } else if (info->type == ND_VALUE_NUMBERS) {
        NDArray *numbers = host_array_of(value);
        keyword.value.numbers = (NDValues){(size_t)nd_size(numbers), numbers_of(numbers)};
    } else if (info->type == ND_VALUE_STRING) {
        keyword.value.string = as_text(value, info->name);
    } else if (info->type == ND_VALUE_DTYPE) {
        keyword.value.dtype = as_dtype(value);
    } else if (info->type == ND_VALUE_CONTEXT) {
        keyword.value.ctx = as_context(value);
    } else if (info->type == ND_VALUE_INDICES) {
        keyword.value.indices = as_indices(value, ctx);
    } else if (info->type == ND_VALUE_KEY) {
        keyword.value.key = as_key(value);
    } else {
        keyword.value.array = as_array(value, info->name);
    }
    return keyword;
}

/* None leaves a keyword out, but axis=None asks for no axis even where the default is one. */
static NDKeywords keywords_of(const NDOperatorInfo *op, Value **given, NDContext ctx) {
    NDKeyword *keywords = allocate(MAX_PARAMETERS, sizeof *keywords);
    size_t count = 0;
    const NDParameterInfo *info = NULL;
    for (int item = 0; (info = nd_operator_parameter(op, item)) != NULL; item++) {
        bool is_axis = info->type == ND_VALUE_INTEGER && strcmp(info->name, "axis") == 0;
        if (is_given(given[item]) || (given[item] == NONE && is_axis)) {
            keywords[count++] = keyword_of(info, given[item], ctx);
        }
    }
    return (NDKeywords){count, keywords};
}

/* An operator that takes any number of arrays also takes one list of them. */
static Value *inputs_of(const NDOperatorInfo *op, Value **bound) {
    Value *inputs = new_value(KIND_LIST);
    int named = input_count(op) - takes_any_number(op);
    for (int item = 0; item < named; item++) {
        append(inputs, bound[item]);
    }
    if (!takes_any_number(op)) {
        return inputs;
    }
    Value *rest = bound[named];
    return extend(inputs, rest->count == 1 && is_sequence(rest->items[0]) ? rest->items[0] : rest);
}

static NDList handles_of(const NDOperatorInfo *op, const Value *inputs) {
    NDArray **arrays = allocate(inputs->count, sizeof(NDArray *));
    for (size_t item = 0; item < inputs->count; item++) {
        Value *input = inputs->items[item];
        arrays[item] = is_number(input) && inputs->count > 1
                           ? temporary(nd_scalar(exact_number(input)))
                           : as_array(input, new_formatted("an input of %s", op->name)->bytes);
    }
    return (NDList){inputs->count, arrays};
}

Value *call_operator(const NDOperatorInfo *op, Value *positional, Value *keywords) {
    const Signature *signature = operator_signature(op);
    Value **bound = bind_arguments(signature, with_shape_packed(op, positional), keywords);
    const Value *inputs = inputs_of(op, bound);
    const Value *first = inputs->count > 0 ? inputs->items[0] : NONE;
    NDContext ctx = is_array(first) ? nd_context(first->array) : nd_default_context();
    if (strcmp(op->name, "divide") == 0) {
        check_division(inputs->items[0], inputs->items[1]);
    }
    NDList arrays = handles_of(op, inputs);
    NDKeywords given = keywords_of(op, bound + input_count(op), ctx);

    Value *out = bound[signature->count - 2];
    NDOutsOptions options = {sizeof options, current_line(), ND_ABSENT, {0, NULL}};
    if (is_given(out) && is_sequence(out)) {
        options.outs = as_arrays(out, "out");
    } else if (is_given(out)) {
        options.out = as_array(out, "out");
    }
    Kind kind = first->kind == KIND_NUMPY ? KIND_NUMPY : KIND_ARRAY;
    Value *results =
        dict_values(take_dict((nd_invoke_all)(op->name, arrays, given, &options), kind));
    if (is_given(out) || results->count != 1) {
        return is_given(out) ? out : results;
    }
    return results->items[0];
}

static bool has_array(const Value *list) {
    bool has_any = false;
    for (size_t item = 0; list != NULL && item < list->count; item++) {
        has_any = has_any || (list->items[item] != NULL && list->items[item]->kind == KIND_ARRAY);
    }
    return has_any;
}

/* In MXNet, nd.random.normal(loc, scale) is sample_normal if its parameters are arrays. The
 * exponential's first is a mean there, and a rate here. */
static Value *call_sampler(const NDOperatorInfo *op, const NDOperatorInfo *of_arrays,
                           Value **bound) {
    Value *parameters = new_value(KIND_TUPLE);
    Value *keywords = new_value(KIND_DICT);
    const Signature *signature = operator_signature(op);
    for (int item = 0; item < signature->count; item++) {
        const char *name = signature->parameters[item].name;
        if (item < input_count(of_arrays)) {
            const char *text = nd_operator_parameter(op, item)->default_text;
            append(parameters, bound[item] != NULL ? bound[item] : new_int(strtol(text, NULL, 10)));
        } else if (bound[item] != NULL && strcmp(name, "ctx") != 0) {
            dict_set(keywords, new_text(name), bound[item]);
        }
    }
    if (strcmp(of_arrays->name, "sample_exponential") == 0) {
        replace(parameters, 0,
                new_array(nd_reciprocal(parameters->items[0]->array, HERE), KIND_ARRAY));
    }
    return call_operator(of_arrays, parameters, keywords);
}

static const NDOperatorInfo *twin_for_arrays(const NDOperatorInfo *op) {
    if (strncmp(op->name, "random.", strlen("random.")) != 0) {
        return NULL;
    }
    const char *name = new_formatted("sample_%s", op->name + strlen("random."))->bytes;
    const NDOperatorInfo *other = nd_operator_at(0);
    for (int position = 1; other != NULL && strcmp(other->name, name) != 0; position++) {
        other = nd_operator_at(position);
    }
    return other;
}

/* NULL unless the call is of a sampler, and has arrays as its parameters. */
static Value *sample_with_arrays(const NDOperatorInfo *op, Value *positional, Value *keywords) {
    const NDOperatorInfo *of_arrays =
        *op->inputs == '\0' && (has_array(positional) || has_array(keywords)) ? twin_for_arrays(op)
                                                                              : NULL;
    if (of_arrays == NULL) {
        return NULL;
    }
    Value **bound = bind_arguments(operator_signature(op), positional, keywords);
    bool has_arrays = false;
    for (int item = 0; item < input_count(of_arrays); item++) {
        has_arrays = has_arrays || (bound[item] != NULL && bound[item]->kind == KIND_ARRAY);
    }
    return has_arrays ? call_sampler(op, of_arrays, bound) : NULL;
}

/* NumPy's einsum takes its subscripts first. */
static Value *with_subscripts_named(const NDOperatorInfo *op, Value *positional, Value *keywords) {
    if (strcmp(op->name, "einsum") != 0 || positional->count == 0 ||
        positional->items[0]->kind != KIND_STRING) {
        return positional;
    }
    dict_set(keywords, new_text("subscripts"), positional->items[0]);
    Value *operands = new_value(KIND_TUPLE);
    for (size_t item = 1; item < positional->count; item++) {
        append(operands, positional->items[item]);
    }
    return operands;
}

/* In MXNet the method x.reshape gives a view, but the function nd.reshape gives a copy. */
Value *call_operator_as_function(const NDOperatorInfo *op, Value *positional, Value *keywords) {
    keywords = keywords != NULL ? keywords : new_value(KIND_DICT);
    Value *result = sample_with_arrays(op, positional, keywords);
    result = result != NULL
                 ? result
                 : call_operator(op, with_subscripts_named(op, positional, keywords), keywords);
    bool has_out = is_given(dict_get(keywords, new_text("out")));
    return strcmp(op->name, "reshape") == 0 && !has_out && is_array(result)
               ? new_array(nd_identity(result->array, HERE), result->kind)
               : result;
}
