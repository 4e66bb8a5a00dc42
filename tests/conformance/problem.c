/* Reads a case's text, and makes its inputs and keywords. */
#include "conformance/conformance.h"

#include <stdio.h>

typedef struct Domain {
    const char *name;
    double low;
    double high;
} Domain;

/* For integer dtypes, a domain's values are stretched by 3 and truncated, but never to 0 unless the
 * domain has it inside. */
static const Domain domains[] = {
    {"", -2, 2},           {"positive", 0.5, 2}, {"unit", -0.9, 0.9},
    {"above_one", 1.1, 3}, {"small", 0, 1.2},    {"wide", -4, 4},
    {"state", 0.5, 2},     {"chance", 0.3, 0.7}, {"negative", -2, -0.5},
};

double rounded(NDDType dtype, double value) {
    if (dtype == ND_BOOL) {
        return value != 0;
    }
    if (dtype == ND_INT8 || dtype == ND_UINT8) {
        return dtype == ND_INT8 ? (double)(int8_t)(int64_t)value : (double)(uint8_t)(int64_t)value;
    }
    return scalar_to_double(dtype, scalar_from_double(dtype, value));
}

static double sample(const char *domain_name, NDDType dtype, Random *random) {
    const Domain *domain = domains;
    while (strcmp(domain->name, domain_name) != 0) {
        domain++;
        REQUIRE(domain < domains + COUNT_OF(domains), "no domain '%s'", domain_name);
    }
    double value = domain->low + (domain->high - domain->low) * random_unit(random);
    if (dtype_is_float(dtype)) {
        /* Exact in float32 too, so that both widths are checked at the same point. */
        return rounded(dtype, (float)value);
    }
    value = trunc(3 * value);
    return dtype == ND_BOOL ? value > 1 : rounded(dtype, dtype == ND_UINT8 ? fabs(value) : value);
}

static NDShape parse_shape(char **text) {
    NDShape shape = {0};
    *text += strncmp(*text, "0d", 2) == 0 ? 2 : 0;
    while (**text != '\0' && **text != ':') {
        shape.dims[shape.ndim++] = strtol(*text + (**text == 'x'), text, 10);
    }
    return shape;
}

/* A heavy diagonal keeps a matrix far from singular, and a rising one keeps its values apart. */
static void shape_matrices(Tensor *tensor, const char *form) {
    int last = tensor->shape.ndim - 1;
    EACH_ELEMENT(item, tensor) {
        NDShape at = coordinates_of(&tensor->shape, item);
        int64_t row = at.dims[last - 1];
        int64_t column = at.dims[last];
        int64_t heavy = strcmp(form, "shuffled") == 0 ? (row + 1) % tensor->shape.dims[last] : row;
        double weight =
            strcmp(form, "definite") == 0 || strcmp(form, "graded") == 0 ? 3 + 3 * (double)row : 3;
        tensor->values[item] =
            rounded(tensor->dtype, (float)(tensor->values[item] + (column == heavy ? weight : 0)));
        at.dims[last - 1] = column;
        at.dims[last] = row;
        if (strcmp(form, "definite") == 0 && column < row) {
            tensor->values[item] = value_at(tensor, &at);
        }
    }
}

static int compare_values(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* Regions lie partly outside two images of about 8 by 8, or belong to none. */
static bool make_input_with_form(Tensor *tensor, const char *form, Random *random) {
    bool are_regions = strcmp(form, "regions") == 0;
    bool is_sorted = strcmp(form, "sorted") == 0;
    tensor->has_form = are_regions || is_sorted ||
                       (*form != '\0' && strstr("definite regular graded shuffled", form) != NULL);
    if (!tensor->has_form) {
        return false;
    }
    tensor->is_index = are_regions;
    tensor->dtype = are_regions ? ND_FLOAT32 : tensor->dtype;
    EACH_ELEMENT(item, tensor) {
        const double corner = random_below(random, 25) / 4.0 + (item % 5 > 2 ? 2.125 : -1.125);
        tensor->values[item] = !are_regions ? sample(is_sorted ? "" : "unit", tensor->dtype, random)
                               : item % 5 == 0 ? (double)((item / 5 + 1) % 3 - 1)
                                               : corner;
    }
    int64_t width = tensor->shape.dims[tensor->shape.ndim - 1];
    for (int64_t first = 0; first < shape_size(&tensor->shape) && is_sorted; first += width) {
        qsort(tensor->values + first, (size_t)width, sizeof(double), compare_values);
    }
    if (!are_regions && !is_sorted) {
        shape_matrices(tensor, form);
    }
    return true;
}

/* "2x3:index4" holds whole numbers below 4, as int32; "index4f" as float32. "2x3:below4" holds
 * them in the case's own dtype, and has no gradient either. "3:length4" is like an index, but from
 * 1 to 4, and so is "3:uptill4" in the case's own dtype. */
static void make_input(Tensor *tensor, char *word, NDDType dtype, Random *random) {
    char *rest = word;
    *tensor = (Tensor){.dtype = dtype};
    tensor->shape = parse_shape(&rest);
    rest += *rest == ':';
    REQUIRE(shape_size(&tensor->shape) <= MOST_ELEMENTS, "%s is too large", word);
    if (make_input_with_form(tensor, rest, random)) {
        return;
    }
    bool has_own_dtype = strncmp(rest, "length", 6) == 0 || strncmp(rest, "index", 5) == 0;
    bool is_length = strncmp(rest, "length", 6) == 0 || strncmp(rest, "uptill", 6) == 0;
    bool is_whole = has_own_dtype || is_length || strncmp(rest, "below", 5) == 0;
    tensor->is_state = strcmp(rest, "state") == 0;
    tensor->is_index = is_whole || tensor->is_state;
    int bound = is_whole ? (int)strtol(rest + 5 + is_length, &rest, 10) : 0;
    if (has_own_dtype) {
        tensor->dtype = *rest == 'f' ? ND_FLOAT32 : ND_INT32;
    }
    if (tensor->is_state && (dtype == ND_FLOAT16 || dtype == ND_BFLOAT16)) {
        tensor->dtype = ND_FLOAT32; /* moving averages need it */
    }
    EACH_ELEMENT(item, tensor) {
        tensor->values[item] = is_whole
                                   ? rounded(tensor->dtype, random_below(random, bound) + is_length)
                                   : sample(rest, dtype, random);
    }
}

static int64_t slice_part(char **text) {
    char *start = *text + (**text == ':');
    int64_t value = strtol(start, text, 10);
    return *text == start ? ND_NONE : value;
}

/* "@1" and "mask@1" hold the input's position until the call. */
static NDIndex parse_index(Problem *problem, char *text) {
    if (strchr(text, '@') != NULL) {
        problem->positional_count--;
        return (NDIndex){*text == '@' ? ND_INDEX_ARRAY : ND_INDEX_MASK,
                         strtol(strchr(text, '@') + 1, NULL, 10)};
    }
    if (strcmp(text, "...") == 0 || strcmp(text, "None") == 0) {
        return *text == '.' ? ND_ELLIPSIS : ND_NEW_AXIS;
    }
    if (strchr(text, ':') == NULL) {
        return ND_AT(strtol(text, NULL, 10));
    }
    int64_t start = *text == ':' ? ND_NONE : slice_part(&text);
    int64_t stop = slice_part(&text);
    return ND_SLICE(start, stop, slice_part(&text));
}

static void parse_list(Problem *problem, NDKeyword *made, char *text) {
    int64_t *integers = problem->integers[problem->keyword_count];
    size_t count = 0;
    for (char *state = NULL, *item = strtok_r(text, "(,)", &state); item != NULL;
         item = strtok_r(NULL, "(,)", &state), count++) {
        if (made->type == ND_VALUE_INDICES) {
            problem->indices[count] = parse_index(problem, item);
        } else if (made->type == ND_VALUE_NUMBERS) {
            problem->numbers[count] = strtod(item, NULL);
        } else {
            integers[count] = strcmp(item, "None") == 0 ? ND_NONE : strtol(item, NULL, 10);
        }
    }
    if (made->type == ND_VALUE_INDICES) {
        made->value.indices = (NDIndices){count, problem->indices};
    } else if (made->type == ND_VALUE_NUMBERS) {
        made->value.numbers = (NDValues){count, problem->numbers};
    } else {
        made->value.integers = (NDIntegers){count, integers};
    }
}

static NDValueType type_of_keyword(const char *op, const char *name) {
    const NDParameterInfo *info = NULL;
    for (int position = 0; info == NULL || strcmp(info->name, name) != 0; position++) {
        info = nd_operator_parameter(nd_operator_find(op), position);
        REQUIRE(info != NULL, "%s has no keyword '%s'", op, name);
    }
    return info->type;
}

static void parse_keyword(Problem *problem, char *name) {
    char *text = strchr(name, '=');
    *text++ = '\0';
    NDKeyword *made = &problem->keywords[problem->keyword_count];
    *made = (NDKeyword){name, type_of_keyword(problem->source->op, name), {0}};
    if (made->type == ND_VALUE_INTEGERS && *text != '(') {
        made->type = ND_VALUE_INTEGER;
    }
    switch (made->type) {
    case ND_VALUE_BOOL:
        made->value.boolean = strcmp(text, "True") == 0;
        break;
    case ND_VALUE_ARRAY: /* holds the input's position until the call */
        problem->positional_count--;
        made->value.integer = strtol(text + 1, NULL, 10);
        break;
    case ND_VALUE_INTEGER:
        made->value.integer = strcmp(text, "None") == 0 ? ND_NO_AXIS : strtol(text, NULL, 10);
        break;
    case ND_VALUE_NUMBER:
        made->value.number = strtod(text, NULL);
        break;
    case ND_VALUE_STRING:
        made->value.string = text;
        break;
    case ND_VALUE_DTYPE:
        REQUIRE(dtype_from_name(text, &made->value.dtype), "no dtype %s", text);
        break;
    case ND_VALUE_CONTEXT:
        made->value.ctx = strcmp(text, "here") == 0 ? nd_default_context() : nd_parse_context(text);
        break;
    default:
        parse_list(problem, made, text);
    }
    problem->keyword_count++;
}

Problem *problem_create(const Case *source, NDDType dtype) {
    Problem *problem = calloc(1, sizeof *problem);
    REQUIRE(problem != NULL, "out of memory");
    problem->source = source;
    problem->result = -1;
    problem->shape.ndim = -1;
    /* Finite differences fail where a sample falls next to a kink; these seeds avoid that. */
    Random random = {strlen(source->inputs) * 137 + strlen(source->keywords)};
    bool needs_dtype = *source->inputs == '\0' && strstr(source->keywords, "dtype=") == NULL;
    snprintf(problem->text, sizeof problem->text, "%s %s%s%s", source->inputs, source->keywords,
             needs_dtype ? " dtype=" : "", needs_dtype ? nd_dtype_name(dtype) : "");
    for (char *state = NULL, *word = strtok_r(problem->text, " ", &state); word != NULL;
         word = strtok_r(NULL, " ", &state)) {
        if (*word == '>') {
            word++;
            problem->shape = parse_shape(&word);
        } else if (*word == '#') {
            problem->result = (int)strtol(word + 1, NULL, 10);
        } else if (strcmp(word, "training") == 0) {
            problem->is_training = true;
        } else if (strchr(word, '=') != NULL) {
            parse_keyword(problem, word);
        } else {
            make_input(&problem->inputs[problem->input_count++], word, dtype, &random);
            problem->positional_count++;
        }
    }
    return problem;
}

void problem_solve(const Problem *problem, Tensor *result) {
    result->shape = ND_SHAPE_0D;
    result->dtype = ND_FLOAT32;
    for (int item = problem->input_count - 1; item >= 0; item--) {
        if (!problem->inputs[item].is_index || item == problem->input_count - 1) {
            result->shape = problem->inputs[item].shape;
            result->dtype = problem->inputs[item].dtype;
        }
    }
    const NDKeyword *dtype = keyword(problem, "dtype");
    result->dtype = dtype != NULL ? dtype->value.dtype : result->dtype;
    result->shape = problem->shape.ndim >= 0 ? problem->shape : result->shape;
    problem->source->reference(problem, result);
}

void refused(const Problem *problem, Tensor *result) {
    (void)result;
    FAIL_TEST("a refusal of %s has no result", problem->source->op);
}

/* The other results get targets of their own, in the shapes that a first call shows. */
static NDArray *invoke_for_one_result(const Problem *problem, NDList inputs, NDKeywords keywords,
                                      NDArray *out) {
    NDDict *results = nd_invoke_all(problem->source->op, inputs, keywords);
    NDArray *outs[8] = {NULL};
    for (int item = 0; results != NULL && item < nd_dict_size(results); item++) {
        outs[item] = nd_dict_get(results, nd_dict_name(results, item));
    }
    if (results == NULL || out == ND_ABSENT) {
        return outs[problem->result];
    }
    outs[problem->result] = out;
    nd_random_seed(0);
    return nd_invoke_all(problem->source->op, inputs, keywords,
                         .outs = {(size_t)nd_dict_size(results), outs}) != NULL
               ? out
               : NULL;
}

NDArray *problem_apply(const Problem *problem, NDArray *const *inputs, NDArray *out) {
    NDKeyword keywords[MOST_CASE_KEYWORDS];
    NDIndex indices[ND_MAX_INDICES];
    for (int item = 0; item < ND_MAX_INDICES; item++) {
        indices[item] = problem->indices[item];
        indices[item].array =
            indices[item].kind >= ND_INDEX_ARRAY ? inputs[indices[item].start] : NULL;
    }
    for (int item = 0; item < problem->keyword_count; item++) {
        keywords[item] = problem->keywords[item];
        if (keywords[item].type == ND_VALUE_ARRAY) {
            keywords[item].value.array = inputs[keywords[item].value.integer];
        } else if (keywords[item].type == ND_VALUE_INDICES) {
            keywords[item].value.indices.items = indices;
        }
    }
    NDList positional = {(size_t)problem->positional_count, inputs};
    NDKeywords named = {(size_t)problem->keyword_count, keywords};
    ND_DETAIL_MODE(nd_is_recording(), problem->is_training);
    return problem->result >= 0 ? invoke_for_one_result(problem, positional, named, out)
                                : nd_invoke(problem->source->op, positional, named, .out = out);
}

NDArray *problem_invoke(const Problem *problem, NDArray *const *inputs, NDArray *out) {
    nd_random_seed(0);
    return problem_apply(problem, inputs, out);
}

const NDKeyword *keyword(const Problem *problem, const char *name) {
    for (int item = 0; item < problem->keyword_count; item++) {
        if (strcmp(problem->keywords[item].name, name) == 0) {
            return &problem->keywords[item];
        }
    }
    return NULL;
}

double number_or(const Problem *problem, const char *name, double fallback) {
    const NDKeyword *given = keyword(problem, name);
    if (given == NULL || given->type == ND_VALUE_NUMBER) {
        return given == NULL ? fallback : given->value.number;
    }
    return given->type == ND_VALUE_BOOL ? given->value.boolean : (double)given->value.integer;
}

int axis_or(const Problem *problem, const char *name, int fallback, int ndim) {
    int axis = (int)number_or(problem, name, fallback);
    return axis < 0 ? axis + ndim : axis;
}

bool says(const Problem *problem, const char *name, const char *word) {
    const NDKeyword *given = keyword(problem, name);
    return given != NULL && strcmp(given->value.string, word) == 0;
}

bool is_op(const Problem *problem, const char *name) {
    return strcmp(problem->source->op, name) == 0;
}

NDShape integers_of(const Problem *problem, const char *name) {
    const NDKeyword *given = keyword(problem, name);
    if (given != NULL && given->type == ND_VALUE_INTEGER) {
        return ND_SHAPE(given->value.integer);
    }
    NDShape list = {given != NULL ? (int)given->value.integers.count : 0, {0}};
    for (int item = 0; item < list.ndim; item++) {
        list.dims[item] = given->value.integers.values[item];
    }
    return list;
}
