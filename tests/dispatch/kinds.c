/* The two kinds of operator, and what a fused primitive promises. */
#include "support.h"

#include "dispatch/invoke.h"

static void check_keywords(const Operator *op) {
    int arrays = 0;
    EACH_KEYWORD (keyword, operator_schema(op)) {
        arrays += keyword->field == FIELD_ARRAY;
        REQUIRE((keyword->field == FIELD_CHOICE) == (keyword->info.choices != NULL),
                "the type of %s's keyword %s is unknown", op->info.name, keyword->info.name);
        REQUIRE(strstr(keyword->info.name, "dtype") == NULL || keyword->field == FIELD_DTYPE,
                "%s's keyword %s lacks DTYPE", op->info.name, keyword->info.name);
    }
    ck_assert_int_le(arrays, MOST_ARRAY_KEYWORDS);
    ck_assert_uint_le(operator_schema(op)->size, sizeof(ParameterSpace));
}

static void check_primitive(const char *name, const Primitive *primitive) {
    REQUIRE(primitive->write != NULL || primitive->produce != NULL, "%s has no kernel", name);
    REQUIRE(primitive->extra_count == 0 || primitive->unfused != NULL,
            "%s saves extras, so its higher orders need the formula that it equals", name);
    REQUIRE(primitive->unfused == NULL || (primitive->always_saves & SAVES_EVERY_INPUT) != 0,
            "%s must save every input for that formula", name);
}

TEST(every_operator_is_a_primitive_or_a_composite, ON_HOST) {
    size_t count = 0;
    for (; registry_entry(count) != NULL; count++) {
        const Operator *op = registry_entry(count);
        REQUIRE((op->primitive != NULL) != (op->compose != NULL), "%s is both, or neither",
                op->info.name);
        if (op->primitive != NULL) {
            check_primitive(op->info.name, op->primitive);
        }
        check_keywords(op);
    }
    ck_assert_uint_gt(count, 200);
}

typedef struct Norm {
    NDArray *inputs[3];
    NDArray *seed;
} Norm;

/* The rows lie far from 0, where a mean that was rounded once too often would show. */
static Norm make_norm(NDShape shape, double centre) {
    nd_random_seed(1);
    return (Norm){{with_grad(nd_random_normal(centre, 1, shape)),
                   with_grad(nd_random_normal(1, 0.3, ND_SHAPE(shape.dims[1]))),
                   with_grad(nd_random_normal(0, 0.3, ND_SHAPE(shape.dims[1])))},
                  nd_random_normal(0, 1, shape)};
}

static NDArray *differentiate(const Norm *norm, bool creates_graph, NDArray **gradients) {
    ND_RECORD;
    NDArray *y = nd_layer_norm(norm->inputs[0], norm->inputs[1], norm->inputs[2], .axis = 1);
    nd_autograd_grad(ND_LIST(y), ((NDList){3, norm->inputs}), gradients,
                     .head_grads = ND_LIST(norm->seed), .create_graph = creates_graph);
    return y;
}

/* A recorded backward differentiates the formula, and a plain one applies the rule. */
TEST(a_fused_norms_rule_gives_the_gradients_of_its_formula, EACH_DEVICE) {
    const NDShape shapes[] = {ND_SHAPE(5, 37), ND_SHAPE(3, 9, 4), ND_SHAPE(2, 70000)};
    for (size_t item = 0; item < COUNT_OF(shapes); item++) {
        Norm norm = make_norm(shapes[item], 3);
        NDArray *by_rule[3];
        NDArray *by_formula[3];
        differentiate(&norm, false, by_rule);
        differentiate(&norm, true, by_formula);
        for (int input = 0; input < 3; input++) {
            REQUIRE(nd_allclose(by_rule[input], by_formula[input], .rtol = 1e-4, .atol = 1e-5),
                    "the gradients of input %d differ for shape %zu", input, item);
        }
    }
}

TEST(a_norms_backward_reuses_the_statistics_of_its_forward, ON_HOST) {
    Norm norm = make_norm(ND_SHAPE(64, 300), 1e5);
    NDArray *gradients[3];
    nd_wait(norm.seed);
    int64_t kernels = counter(ND_COUNTER_KERNELS);
    differentiate(&norm, false, gradients);
    for (int input = 0; input < 3; input++) {
        nd_wait(gradients[input]);
    }
    ck_assert_int_le(counter(ND_COUNTER_KERNELS) - kernels, 1 + 6 + 3); /* three are copies */

    Norm exact = {{NULL}, nd_cast(norm.seed, ND_FLOAT64)};
    for (int input = 0; input < 3; input++) {
        exact.inputs[input] = with_grad(nd_cast(norm.inputs[input], ND_FLOAT64));
    }
    NDArray *expected[3];
    differentiate(&exact, true, expected);
    for (int input = 0; input < 3; input++) {
        ck_assert(
            nd_allclose(gradients[input], nd_cast(expected[input], ND_FLOAT32), .atol = 1e-4));
    }
}
