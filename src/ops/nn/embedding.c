/* Looking up rows of a weight. */
#include "ops/linalg/linalg.h"
#include "ops/nn/layer.h"

typedef struct Embedding {
    NDOptions options;
    int64_t input_dim;
    int64_t output_dim;
    NDDType dtype;
} Embedding;

static bool check_weight(const Composition *self) {
    const Embedding *stated = self->parameters;
    if (self->shape.ndim != 2) {
        return FAIL(ND_ERROR_SHAPE, "the weight must be (rows, features), not %s",
                    SHAPE_TEXT(&self->shape));
    }
    NDDType rows = dtype_is_quantised(self->dtype) ? ND_FLOAT32 : self->dtype;
    if (stated->dtype != ND_DTYPE_DEFAULT && stated->dtype != rows) {
        return FAIL(ND_ERROR_DTYPE, "dtype is %s, but the weight is %s",
                    nd_dtype_name(stated->dtype), nd_dtype_name(self->dtype));
    }
    return check_stated_size("input_dim", stated->input_dim, self->shape.dims[0]) &&
           check_stated_size("output_dim", stated->output_dim, self->shape.dims[1]);
}

static Array *embedding_compose(const Composition *self) {
    if (!check_weight(self)) {
        return NULL;
    }
    if (!array_is_quantised(self->data)) {
        return op_take(self->data, self->inputs[0], 0, ND_MODE_RAISE);
    }
    return dequantise_rows(self->data,
                           resolve_indices(self->inputs[0], self->shape.dims[0], INDEX_RAISE));
}

PARAMETERS_SCHEMA(embedding_schema, NDOptions, Embedding, SIZE_KEYWORD(Embedding, input_dim),
                  SIZE_KEYWORD(Embedding, output_dim),
                  KEYWORD(Embedding, dtype, "If given, it must agree with the weight.", DTYPE));
COMPOSITE(embedding, "Embedding", "data weight",
          "The weight's row for each index. An index out of range fails the result.",
          .schema = &embedding_schema, ROLES(ND_ROLE_INDEX), .weights = 1U << 1,
          EXAMPLE("i, x", "i, x"));
PUBLIC_BINARY(embedding, NDOptions)
