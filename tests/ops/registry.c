/* Listing operators, and calling them by name. */
#include "support.h"

#include "base/memory.h"

#define KEYWORDS(...)                                                                              \
    ((NDKeywords){COUNT_OF(((NDKeyword[]){__VA_ARGS__})), (NDKeyword[]){__VA_ARGS__}})
#define NO_KEYWORDS ((NDKeywords){0, NULL})
#define INTEGER(name, number)                                                                      \
    {                                                                                              \
        name, ND_VALUE_INTEGER, {                                                                  \
            .integer = (number)                                                                    \
        }                                                                                          \
    }
#define STRING(name, text)                                                                         \
    {                                                                                              \
        name, ND_VALUE_STRING, {                                                                   \
            .string = (text)                                                                       \
        }                                                                                          \
    }

TEST(each_name_and_alias_leads_to_one_operator_with_help, ON_HOST) {
    for (int position = 0; nd_operator_at(position) != NULL; position++) {
        const NDOperatorInfo *info = nd_operator_at(position);
        char names[256];
        snprintf(names, sizeof names, "%s %s", info->name, info->aliases);
        for (char *state = NULL, *name = strtok_r(names, " ", &state); name != NULL;
             name = strtok_r(NULL, " ", &state)) {
            REQUIRE(nd_operator_find(name) == info, "'%s' names two operators", name);
        }
        for (int item = 0; nd_operator_parameter(info, item) != NULL; item++) {
            REQUIRE(*nd_operator_parameter(info, item)->help != '\0', "a keyword of %s has no help",
                    info->name);
        }
    }
    ck_assert_ptr_null(nd_operator_find("broadcast"));
}

TEST(calls_by_name_have_mxnets_defaults_and_loose_types, ON_HOST) {
    NDArray *matrix = nd_ones(ND_SHAPE(2, 3));
    CHECK_SHAPE(nd_invoke("concat", ND_LIST(matrix, matrix), NO_KEYWORDS), 2, 6);
    CHECK_SHAPE(
        nd_invoke("sum", ND_LIST(matrix), KEYWORDS(INTEGER("axis", 0), INTEGER("keepdims", 1))), 1,
        3);
    ck_assert(nd_dtype(nd_invoke("Cast", ND_LIST(matrix), KEYWORDS(STRING("dtype", "int8")))) ==
              ND_INT8);
    CHECK_VALUES(nd_mean(nd_invoke("broadcast_add", ND_LIST(matrix, nd_scalar(2)), NO_KEYWORDS)),
                 3);
}

TEST(keywords_reach_an_operator_that_hands_its_options_on, ON_HOST) {
    NDDict *results = nd_invoke_all("nansum", ND_LIST(nd_ones(ND_SHAPE(2, 3))),
                                    KEYWORDS(INTEGER("axis", 0), INTEGER("keepdims", 1)));
    CHECK_SHAPE(nd_dict_get(results, "0"), 1, 3);
}

TEST(mistakes_in_calls_by_name_are_explained, ON_HOST) {
    NDList one = ND_LIST(VECTOR(1));
    CHECK_ERROR(nd_invoke("sigmiod", one, NO_KEYWORDS) == NULL, ND_ERROR_KEY,
                "did you mean 'sigmoid'?");
    CHECK_ERROR(nd_invoke("add", one, NO_KEYWORDS) == NULL, ND_ERROR_ARGUMENT, "takes 2 arrays");
    CHECK_ERROR(nd_invoke("cast", one, NO_KEYWORDS) == NULL, ND_ERROR_ARGUMENT,
                "'dtype' is required");
    CHECK_ERROR(nd_invoke("sum", one, KEYWORDS(INTEGER("keepdim", 1))) == NULL, ND_ERROR_KEY,
                "'keepdims'?");
    CHECK_ERROR(nd_invoke("sum", one, KEYWORDS(STRING("axis", "0"))) == NULL, ND_ERROR_ARGUMENT,
                "an integer");
    CHECK_ERROR(nd_invoke("sum", one, KEYWORDS(INTEGER("axis", 0), INTEGER("axis", 0))) == NULL,
                ND_ERROR_ARGUMENT, "twice");
}

TEST(up_sampling_joins_several_arrays_at_the_size_of_the_first, ON_HOST) {
    NDArray *row = nd_reshape(VECTOR(1, 2), ND_SHAPE(1, 1, 2));
    NDArray *pixel = nd_full(ND_SHAPE(1, 1, 1), 10);
    NDList both = ND_LIST(row, pixel);
    CHECK_VALUES(nd_invoke("UpSampling", both, KEYWORDS(INTEGER("scale", 2))), 1, 1, 2, 2, 10, 10,
                 10, 10);
    CHECK_VALUES(nd_invoke("UpSampling", both,
                           KEYWORDS(INTEGER("scale", 2), STRING("multi_input_mode", "sum"))),
                 11, 11, 12, 12);
    CHECK_ERROR(!nd_invoke("UpSampling", ND_LIST(pixel, row), KEYWORDS(INTEGER("scale", 3))),
                ND_ERROR_SHAPE, "no whole scale");
}

static const NDParameterInfo *keyword_of(const char *op, const char *name) {
    const NDOperatorInfo *info = nd_operator_find(op);
    int position = 0;
    while (strcmp(nd_operator_parameter(info, position)->name, name) != 0) {
        position++;
    }
    return nd_operator_parameter(info, position);
}

TEST(a_keywords_type_and_default_come_from_its_field, ON_HOST) {
    static const struct {
        const char *op;
        const char *name;
        NDValueType type;
        const char *default_text;
    } cases[] = {
        {"batch_norm", "eps", ND_VALUE_NUMBER, "1e-05"},
        {"BatchNorm", "eps", ND_VALUE_NUMBER, "0.001"},
        {"batch_norm", "fix_gamma", ND_VALUE_BOOL, "False"},
        {"BatchNorm", "fix_gamma", ND_VALUE_BOOL, "True"},
        {"argmax", "axis", ND_VALUE_INTEGER, "None"},
        {"topk", "k", ND_VALUE_INTEGER, "1"},
        {"take", "mode", ND_VALUE_STRING, "'check'"},
        {"random.normal", "shape", ND_VALUE_INTEGERS, "(1,)"},
        {"argsort", "dtype", ND_VALUE_DTYPE, "'float32'"},
    };
    for (size_t item = 0; item < COUNT_OF(cases); item++) {
        const NDParameterInfo *keyword = keyword_of(cases[item].op, cases[item].name);
        ck_assert_int_eq(keyword->type, cases[item].type);
        ck_assert_str_eq(keyword->default_text, cases[item].default_text);
    }
    ck_assert_ptr_null(keyword_of("cast", "dtype")->default_text);
}

TEST(the_registry_tells_what_each_input_is_for, ON_HOST) {
    ck_assert_int_eq(nd_operator_find("take")->roles[0], ND_ROLE_VALUE);
    ck_assert_int_eq(nd_operator_find("take")->roles[1], ND_ROLE_INDEX);
    ck_assert_int_eq(nd_operator_find("where")->roles[0], ND_ROLE_CONDITION);
    ck_assert_int_eq(nd_operator_find("reshape_like")->roles[1], ND_ROLE_SHAPE);
    ck_assert_int_eq(nd_operator_find("adam_update")->roles[3], ND_ROLE_STATE);
    ck_assert_int_eq(keyword_of("attention", "mask")->role, ND_ROLE_CONDITION);
    ck_assert_int_eq(keyword_of("attention", "bias")->role, ND_ROLE_VALUE);
}
