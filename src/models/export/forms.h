/* An operator's *form* is the ONNX nodes that compute what one call of it did. */
#ifndef MODELS_EXPORT_FORMS_H
#define MODELS_EXPORT_FORMS_H

#include "dispatch/operator.h"
#include "models/export/emit.h"

/* A call that has passed its checks, and whose result is not empty. */
typedef struct Traced {
    Model *model;
    const Call *call;
    Value **inputs; /* with their shapes */
    NDShape shape;  /* these two are the result's */
    NDDType dtype;
} Traced;

typedef struct Form {
    const char *name; /* the operator's own, or a private one's label */
    bool is_of_composite;
    /* The value is then cast and reshaped to suit the result, whose shape it has unless it knows
     * its own. */
    Value *(*emit)(const Traced *self);
    /* NULL: always. Otherwise the operator's own formula is followed. The call is not checked yet.
     */
    bool (*suits)(const Call *call);
} Form;

/* Each list ends with a zeroed form. */
extern const Form basic_forms[], reduction_forms[], layer_forms[];

/* forms.c: NULL, with no fault, if there is none. */
const Form *form_of(const Call *call);

/* Runtimes have few kernels for bfloat16, bool and 8-bit integers. */
static inline NDDType working_dtype(NDDType dtype) {
    if (dtype_size(dtype) == 1) {
        return ND_INT32;
    }
    return dtype == ND_BFLOAT16 ? ND_FLOAT32 : dtype;
}

/* An input, in the result's working dtype. */
static inline Value *operand_at(const Traced *self, int input) {
    return emit_cast(self->model, self->inputs[input], working_dtype(self->dtype));
}

static inline const NDShape *shape_at(const Traced *self, int input) {
    return array_shape(self->call->inputs[input]);
}

#endif
