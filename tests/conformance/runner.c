/* Checks each operator of the registry on each device. An operator without a case fails.
 *
 * An operator's first case runs in every dtype, and each case has its gradients of both orders
 * checked. On OpenCL that takes thousands of programs, so there it is left to a full run. Other
 * runs take a sample that reaches each kind of kernel, and tests/opencl/instructions.c checks what
 * the element-wise kernels are made of. */
#include "conformance/conformance.h"

enum {
    /* A process pays to start the compiler, and neighbouring operators share most kernels. */
    OPERATORS_PER_TEST = 16,
    SAMPLE_PARTS = 2
};

static Tensor expected;
static int position; /* of the operator that is being checked */

static int operator_count(void) {
    int count = 0;
    while (nd_operator_at(count) != NULL) {
        count++;
    }
    return count;
}

static void upload_inputs(const Problem *problem, bool strided, NDArray **inputs) {
    for (int item = 0; item < problem->input_count; item++) {
        inputs[item] = upload(&problem->inputs[item], strided);
    }
}

/* nd_assign has no result of its own, so there `out` is always given. */
static NDArray *required_out(const Problem *problem) {
    bool is_required = strcmp(problem->source->op, "assign") == 0;
    return is_required ? nd_empty(expected.shape, .dtype = expected.dtype) : ND_ABSENT;
}

static void check_result(const Problem *problem, bool strided) {
    ND_SCOPE;
    NDArray *inputs[MOST_CASE_INPUTS];
    upload_inputs(problem, strided, inputs);
    NDArray *result = problem_invoke(problem, inputs, required_out(problem));
    compare(problem, strided ? "strided inputs" : "dense inputs", result, &expected,
            tolerance_of(expected.dtype));
    for (int item = 0; item < problem->input_count && !strided; item++) {
        if (!problem->inputs[item].is_state) {
            compare(problem, "an input afterwards", inputs[item], &problem->inputs[item], 0);
        }
    }
}

static NDContext result_context(const Problem *problem) {
    const NDKeyword *ctx = keyword(problem, "ctx");
    return ctx != NULL ? ctx->value.ctx : nd_default_context();
}

static NDArray *garbage_like_result(const Problem *problem, bool strided) {
    ND_CONTEXT(result_context(problem));
    static Tensor garbage;
    garbage = expected;
    EACH_ELEMENT(item, &garbage) {
        garbage.values[item] = dtype_is_float(garbage.dtype) ? NAN : 1;
    }
    return upload(&garbage, strided);
}

/* With `alias` at or above 0, that input is also the target. */
static void check_out(const Problem *problem, bool strided, int alias) {
    ND_SCOPE;
    NDArray *inputs[MOST_CASE_INPUTS];
    upload_inputs(problem, strided, inputs);
    NDArray *out = alias >= 0 ? inputs[alias] : garbage_like_result(problem, strided);
    REQUIRE(problem_invoke(problem, inputs, out) == out, "%s did not return out",
            problem->source->op);
    compare(problem, alias >= 0 ? "out is an input" : "out", out, &expected,
            tolerance_of(expected.dtype));
}

static void check_every_way(const Problem *problem) {
    check_result(problem, true);
    check_out(problem, false, -1);
    check_out(problem, true, -1);
    for (int item = 0; item < problem->input_count; item++) {
        const Tensor *input = &problem->inputs[item];
        if (shape_equal(&input->shape, &expected.shape) && input->dtype == expected.dtype &&
            nd_context_equal(result_context(problem), nd_default_context())) {
            check_out(problem, false, item);
        }
    }
}

static void check_refusal(const Problem *problem, NDStatus status, const char *words) {
    ND_SCOPE;
    NDArray *inputs[MOST_CASE_INPUTS];
    upload_inputs(problem, false, inputs);
    CHECK_ERROR(problem_invoke(problem, inputs, ND_ABSENT) == NULL, status, words);
}

/* An operator that the sample checks in float32, and perhaps in one more dtype. */
typedef struct Sample {
    const char *op;
    NDDType other_dtype;
    bool with_gradients; /* for kernels that only a gradient launches */
} Sample;

static const Sample samples[] = {
    {"sum", ND_INT8},
    {"max", ND_INT64},
    {"argmin"},
    {"norm", ND_FLOAT64},
    {"cumsum", ND_BFLOAT16},
    {"softmax", ND_FLOAT16},
    {"cross_entropy"},
    {"layer_norm", ND_FLOAT64},
    {"take", ND_BOOL, true},
    {"index_update", ND_INT32},
    {"topk", ND_UINT8},
    {"matmul"},
    {"convolution", .with_gradients = true},
    {"max_pool", .with_gradients = true},
    {"avg_pool", .with_gradients = true},
    {"im2col", .with_gradients = true},
    {"solve"},
    {"svd"},
    {"fft"},
    {"roi_align", .with_gradients = true},
    {"roi_pooling"},
    {"arange"},
    {"random.normal"},
    {"random.randint"},
    {"random.gamma"},
    {"random.poisson"},
};

static const Sample *sample; /* NULL if the operator gets every check */

static bool is_sampled(NDDType dtype) {
    return sample == NULL || dtype == ND_FLOAT32 || dtype == sample->other_dtype;
}

/* A gradient in float64 is the same composition as in float32, so on OpenCL even a full run checks
 * it for only every fourth operator. */
static GradientChecks gradient_checks(void) {
    if (sample != NULL) {
        return FIRST_ORDER;
    }
    return test_context().type == ND_DEVICE_CPU || position % 4 == 2 ? BOTH_ORDERS_AND_WIDTHS
                                                                     : BOTH_ORDERS;
}

static void check_dtype(const Case *source, NDDType dtype) {
    Problem *problem = problem_create(source, dtype);
    bool is_accepted = source->dtypes == FLOATS ? dtype_is_float(dtype)
                                                : source->dtypes == ANY_DTYPE || dtype != ND_BOOL;
    if (!is_accepted) {
        check_refusal(problem, ND_ERROR_DTYPE, "works on");
    } else if (source->reference == refused) {
        check_refusal(problem, ND_ERROR_SHAPE, "");
    } else if (is_sampled(dtype)) {
        problem_solve(problem, &expected);
        if (device_has(dtype) && device_has(expected.dtype)) {
            check_result(problem, false);
        }
        if (dtype == ND_FLOAT32 && device_has(expected.dtype)) {
            check_every_way(problem);
        }
    }
    free(problem);
}

/* What an operator's cases have covered. */
typedef struct Coverage {
    int cases;
    bool has_empty;
    bool has_no_axes;
} Coverage;

static void note_coverage(const Case *source, Coverage *coverage) {
    Problem *problem = problem_create(source, ND_FLOAT32);
    for (int item = 0; item < problem->input_count; item++) {
        coverage->has_empty |= shape_size(&problem->inputs[item].shape) == 0;
        coverage->has_no_axes |= problem->inputs[item].shape.ndim == 0;
    }
    coverage->cases++;
    free(problem);
}

static void check_cases_of(const char *op, const Case *cases, Coverage *coverage) {
    for (const Case *source = cases; source->op != NULL; source++) {
        REQUIRE(nd_operator_find(source->op) != NULL, "a case names no operator: %s", source->op);
        if (strcmp(source->op, op) != 0) {
            continue;
        }
        NDDType last = coverage->cases == 0 ? ND_BOOL : ND_FLOAT32;
        for (NDDType dtype = ND_FLOAT32; dtype <= last; dtype++) {
            check_dtype(source, dtype);
        }
        if (source->reference != refused && (sample == NULL || sample->with_gradients)) {
            check_gradients(source, gradient_checks());
        }
        if (source->reference != refused && (sample == NULL || coverage->cases == 0)) {
            check_transforms(source);
        }
        note_coverage(source, coverage);
    }
}

static void check_operator(const NDOperatorInfo *info) {
    const char *only = getenv("NDARRAY_TEST_OPERATOR");
    /* A Tensor cannot stand for a quantised matrix, so tests/ops/quantization.c checks those two.
     */
    if ((only != NULL && strcmp(only, info->name) != 0) || strstr(info->name, "quantize") != NULL) {
        return;
    }
    const Case *const lists[] = {
        elementwise_cases, creation_cases,  random_cases,   shaping_cases, rearranging_cases,
        indexing_cases,    reduction_cases, ordering_cases, product_cases, sliding_cases,
        layer_cases,       recurrent_cases, training_cases, matrix_cases,  contraction_cases,
        searching_cases,   vision_cases,    density_cases,  NULL};
    Coverage coverage = {0};
    for (size_t list = 0; lists[list] != NULL; list++) {
        check_cases_of(info->name, lists[list], &coverage);
    }
    REQUIRE(coverage.cases > 0, "%s has no conformance case", info->name);
    REQUIRE(*info->inputs == '\0' || (coverage.has_empty && coverage.has_no_axes),
            "%s lacks a case with an empty input, or with a 0-d one", info->name);
    REQUIRE(*info->help != '\0', "%s has no help", info->name);
}

static bool takes_a_sample(void) {
    return !is_full() && getenv("NDARRAY_TEST_OPERATOR") == NULL;
}

REPEATED_TEST(operators_agree_with_their_references, takes_a_sample() ? ON_HOST : EACH_DEVICE,
              (int)divide_up(operator_count(), OPERATORS_PER_TEST)) {
    for (int item = 0; item < OPERATORS_PER_TEST; item++) {
        position = test_repeat() * OPERATORS_PER_TEST + item;
        if (nd_operator_at(position) != NULL) {
            check_operator(nd_operator_at(position));
        }
    }
}

REPEATED_TEST(a_sample_of_the_operators_agrees_with_their_references, ON_OPENCL,
              takes_a_sample() ? SAMPLE_PARTS : 0) {
    for (size_t item = (size_t)test_repeat(); item < COUNT_OF(samples); item += SAMPLE_PARTS) {
        sample = &samples[item];
        const NDOperatorInfo *info = nd_operator_find(sample->op);
        REQUIRE(info != NULL, "the sample names no operator: %s", sample->op);
        check_operator(info);
    }
}
