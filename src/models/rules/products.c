/* Matrix products. */
#include "models/rules/rules.h"

#include <ctype.h>

static bool is_integer(NDArray *x) {
    NDDType dtype = nd_dtype(x);
    return dtype != ND_DTYPE_INVALID && !dtype_is_float(dtype);
}

/* Our products take only floats. Those of integers are exact in float64, up to 2^53. */
static NDArray *factor_at(NodeCall *self, size_t position) {
    NDArray *x = input_at(self, position);
    return is_integer(x) ? nd_cast(x, ND_FLOAT64) : x;
}

static NDArray *like_first_input(NodeCall *self, NDArray *result) {
    NDArray *first = input_at(self, 0);
    return is_integer(first) ? nd_cast(result, nd_dtype(first)) : result;
}

static NDArray *product_of(NDArray *a, NDArray *b) {
    NDArray *product = nd_matmul(a, b);
    return rank_of(a) == 1 && rank_of(b) == 1 ? reshaped(product, ND_SHAPE_0D) : product;
}

static NDArray *matmul(NodeCall *self) {
    return like_first_input(self, product_of(factor_at(self, 0), factor_at(self, 1)));
}

static NDArray *transposed(NDArray *x) {
    int last = rank_of(x) - 1;
    return last > 0 ? moved_axis(x, last, last - 1) : x;
}

/* A bias with a number for each column is the product's addend. */
static NDArray *affine(NDArray *x, NDArray *matrix, NDArray *bias) {
    bool is_addend = rank_of(x) > 0 && rank_of(matrix) == 2 &&
                     nd_shape_equal(nd_shape(bias), ND_SHAPE(nd_shape(matrix).dims[1]));
    return is_addend ? nd_fully_connected(x, transposed(matrix), .bias = bias, .flatten = false)
                     : nd_add(product_of(x, matrix), bias);
}

static NDArray *dense(NodeCall *self) {
    return affine(input_at(self, 0), input_at(self, 1), input_at(self, 2));
}

const Rule dense_rule = {"Dense", dense, 3, 3, ""};

static NDArray *gemm(NodeCall *self) {
    const Node *node = self->node;
    NDArray *a = factor_at(self, 0);
    NDArray *b = factor_at(self, 1);
    a = attribute_integer(node, "transA", 0) != 0 ? transposed(a) : a;
    b = attribute_integer(node, "transB", 0) != 0 ? transposed(b) : b;
    double alpha = attribute_number(node, "alpha", 1);
    double beta = has_input(self, 2) ? attribute_number(node, "beta", 1) : 0;
    if (beta == 0) {
        return like_first_input(self, scaled(nd_matmul(a, b), alpha));
    }
    NDArray *bias = scaled(factor_at(self, 2), beta);
    return like_first_input(self, alpha == 1 ? affine(a, b, bias)
                                             : nd_add(scaled(nd_matmul(a, b), alpha), bias));
}

/* Whether no letter and no ellipsis has an axis in the result. Ours then gives the shape (1,). */
static bool gives_one_number(const char *equation, NDList operands) {
    const char *arrow = strstr(equation, "->");
    if (strstr(arrow != NULL ? arrow : equation, "...") != NULL) {
        size_t axes = 0;
        for (size_t item = 0; item < operands.count; item++) {
            axes += (size_t)rank_of(operands.arrays[item]);
        }
        for (const char *letter = equation; letter != arrow && *letter != '\0'; letter++) {
            axes -= isalpha((unsigned char)*letter) != 0;
        }
        if (axes > 0) {
            return false;
        }
    }
    for (const char *letter = arrow != NULL ? arrow : equation; *letter != '\0'; letter++) {
        bool is_free = arrow != NULL || strchr(equation, *letter) == strrchr(equation, *letter);
        if (isalpha((unsigned char)*letter) && is_free) {
            return false;
        }
    }
    return true;
}

static NDArray *einsum(NodeCall *self) {
    const char *equation = attribute_text(self->node, "equation", "");
    NDList operands = {self->node->inputs.count};
    NDArray **factors = node_scratch(self, operands.count, sizeof(NDArray *));
    for (size_t item = 0; item < operands.count && factors != NULL; item++) {
        factors[item] = factor_at(self, item);
    }
    operands.arrays = factors;
    NDArray *result = like_first_input(self, nd_einsum(equation, operands));
    return result != NULL && gives_one_number(equation, operands) ? reshaped(result, ND_SHAPE_0D)
                                                                  : result;
}

static NDArray *determinant(NodeCall *self) {
    NDArray *x = input_at(self, 0);
    return rank_of(x) == 2 ? reshaped(nd_linalg_det(x), ND_SHAPE_0D) : nd_linalg_det(x);
}

const Rule product_rules[] = {
    {"MatMul", matmul, 2, 2, ""},
    {"Gemm", gemm, 2, 3, "alpha beta transA transB"},
    {"Einsum", einsum, 1, ANY_NUMBER, "equation"},
    {"Det", determinant, 1, 1, ""},
    {0},
};
