/* References for probability densities, as products where the library sums logarithms. */
#include "conformance/conformance.h"

static double negative_binomial(double x, double k, double p) {
    return tgamma(x + k) / tgamma(x + 1) / tgamma(k) * pow(p, k) * pow(1 - p, x);
}

static double density_at(const char *family, double x, double a, double b) {
    if (strcmp(family, "uniform") == 0) {
        return x >= a && x <= b ? 1 / (b - a) : 0;
    }
    if (strcmp(family, "normal") == 0) {
        return exp(-pow((x - a) / b, 2) / 2) / b / sqrt(2 * M_PI);
    }
    if (strcmp(family, "gamma") == 0) {
        return pow(b, a) * pow(x, a - 1) * exp(-b * x) / tgamma(a);
    }
    if (strcmp(family, "exponential") == 0) {
        return x >= 0 ? a * exp(-a * x) : 0;
    }
    if (strcmp(family, "poisson") == 0) {
        return pow(a, x) * exp(-a) / tgamma(x + 1);
    }
    return *family == 'n' ? negative_binomial(x, a, b)
                          : negative_binomial(x, 1 / b, 1 / (a * b + 1));
}

static void density(const Problem *problem, Tensor *result) {
    const Tensor *inputs = problem->inputs;
    EACH_ELEMENT(item, result) {
        int64_t row = item / result->shape.dims[result->shape.ndim - 1];
        double value =
            density_at(problem->source->op + strlen("random_pdf_"), inputs[0].values[item],
                       inputs[1].values[row], inputs[2].values[row]);
        result->values[item] = keyword(problem, "is_log") != NULL ? log(value) : value;
    }
}

static void dirichlet(const Problem *problem, Tensor *result) {
    const Tensor *samples = &problem->inputs[0];
    int64_t classes = samples->shape.dims[2];
    EACH_ELEMENT(item, result) {
        const double *alpha = problem->inputs[1].values + item / samples->shape.dims[1] * classes;
        double total = 0;
        result->values[item] = 1;
        for (int64_t own = 0; own < classes; own++) {
            result->values[item] *=
                pow(samples->values[item * classes + own], alpha[own] - 1) / tgamma(alpha[own]);
            total += alpha[own];
        }
        result->values[item] *= tgamma(total);
    }
}

/* clang-format off */
#define OF_ONE(family, sample)                                                                     \
    {"random_pdf_" family, FLOATS, "2x3:" sample " 2:positive", "", density},                      \
    {"random_pdf_" family, FLOATS, "3:positive 0d:positive", "is_log=True", density},              \
    {"random_pdf_" family, FLOATS, "0x2 0", "", density},                                          \
    {"random_pdf_" family, FLOATS, "2x3 3", "", refused}
#define OF_TWO(family, sample, first, second)                                                      \
    {"random_pdf_" family, FLOATS, "2x3:" sample " 2:" first " 2:" second, "", density},           \
    {"random_pdf_" family, FLOATS, "3:chance 1:" first " 1:" second, "is_log=True", density},      \
    {"random_pdf_" family, FLOATS, "2x0 2:" first " 2:" second, "", density},                      \
    {"random_pdf_" family, FLOATS, "0d 0d 0d", "", refused}
/* clang-format on */

const Case density_cases[] = {
    OF_TWO("uniform", "wide", "negative", "above_one"),
    OF_TWO("normal", "wide", "unit", "above_one"),
    OF_TWO("gamma", "positive", "above_one", "positive"),
    OF_ONE("exponential", "wide"),
    OF_ONE("poisson", "positive"),
    OF_TWO("negative_binomial", "positive", "above_one", "chance"),
    OF_TWO("generalized_negative_binomial", "positive", "above_one", "positive"),
    {"random_pdf_dirichlet", FLOATS, "2x2x3:chance 2x3:positive", ">2x2", dirichlet},
    {"random_pdf_dirichlet", FLOATS, "2x0x3 2x3:positive", ">2x0", dirichlet},
    {"random_pdf_dirichlet", FLOATS, "0d 0d", "", refused},
    {NULL},
};
