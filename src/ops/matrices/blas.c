/* MXNet's products under the names that BLAS gives them. */
#include "ops/matrices/matrices.h"

static Array *with_rows_in_place(Array *array, int axis) {
    int ndim = shape_of(array).ndim;
    int order[ND_MAX_AXES] = {0, 1, 2, 3, 4, 5, 6, 7};
    Matrices unused;
    if (ndim < 2) {
        return matrices_read(array, &unused) ? array : NULL;
    }
    if (!axis_resolve(axis, ndim, &axis)) {
        return NULL;
    }
    if (axis == ndim - 1) {
        return REFUSE(ND_ERROR_ARGUMENT,
                      "the last axis has the columns, so it cannot have the rows");
    }
    order[axis] = ndim - 2;
    order[ndim - 2] = axis;
    return view_permuted(array, order);
}

static Array *scaled_product(const Composition *self, const NDGemmOptions *options) {
    Array *result = op_matmul(with_rows_in_place(self->inputs[0], options->axis),
                              with_rows_in_place(self->inputs[1], options->axis),
                              options->transpose_a, options->transpose_b);
    result = with_rows_in_place(result, options->axis);
    return options->alpha != 1 ? times(result, options->alpha) : result;
}

static Array *gemm2_compose(const Composition *self) {
    const NDGemmOptions *options = self->parameters;
    return options->beta == 1 ? scaled_product(self, options)
                              : REFUSE(ND_ERROR_ARGUMENT, "there is no C for beta to multiply");
}

/* As in BLAS, a beta of 0 ignores even a NaN in C. */
static Array *gemm_compose(const Composition *self) {
    const NDGemmOptions *options = self->parameters;
    return op_add(scaled_product(self, options), chain(op_scalar(options->beta), self->inputs[2]));
}

static Array *syrk_compose(const Composition *self) {
    const NDSyrkOptions *options = self->parameters;
    Array *a = with_rows_in_place(self->data, -2);
    Array *result = op_matmul(a, a, options->transpose, !options->transpose);
    return options->alpha != 1 ? times(result, options->alpha) : result;
}

#define FIRST_KEYWORDS                                                                             \
    KEYWORD(NDGemmOptions, transpose_a, "Use the transpose of A."),                                \
        KEYWORD(NDGemmOptions, transpose_b, "Use the transpose of B."),                            \
        KEYWORD(NDGemmOptions, alpha, "Multiplies the product.")
#define AXIS_KEYWORD KEYWORD(NDGemmOptions, axis, "The axis of the matrices' rows.")

OPTIONS_SCHEMA(gemm_schema, NDGemmOptions, FIRST_KEYWORDS,
               KEYWORD(NDGemmOptions, beta, "Multiplies C."), AXIS_KEYWORD);
OPTIONS_SCHEMA(gemm2_schema, NDGemmOptions, FIRST_KEYWORDS, AXIS_KEYWORD);
OPTIONS_SCHEMA(syrk_schema, NDSyrkOptions, KEYWORD(NDSyrkOptions, transpose, "Give A' A instead."),
               KEYWORD(NDSyrkOptions, alpha, "Multiplies the result."));
LINALG_OPERATOR(gemm, "", "A B C", "alpha A B + beta C.", 0, .schema = &gemm_schema,
                EXAMPLE("square, x, x", "square, x, x"));
LINALG_OPERATOR(gemm2, "", "A B", "alpha A B.", 0, .schema = &gemm2_schema,
                EXAMPLE("square, x", "square, x"));
LINALG_OPERATOR(syrk, "", "A", "alpha A A'.", 0, .schema = &syrk_schema);
PUBLIC_TERNARY(linalg_gemm, NDGemmOptions)
PUBLIC_BINARY(linalg_gemm2, NDGemmOptions)
PUBLIC_UNARY(linalg_syrk, NDSyrkOptions)
