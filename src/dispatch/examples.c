/* The parameters of both are a level. */
#include "dispatch/examples.h"

#include "dispatch/composite.h"
#include "dispatch/masks.h"
#include "ndarray/fusion/stack.h"

static Level level_of(const void *parameters) {
    return *(const Level *)parameters;
}

static Array *hide_produce(const Call *call, const Signature *result) {
    (void)result;
    return array_hide_examples(call->inputs[0], level_of(call->parameters));
}

static void hide_backward(const Backward *step) {
    step->shares[0] = show_examples(step->gradients[0], level_of(step->parameters));
}

static Array *show_produce(const Call *call, const Signature *result) {
    (void)result;
    if (call->node != NULL) {
        call->node->exit = call->node->parameters;
    }
    return array_show_examples(call->inputs[0], level_of(call->parameters));
}

static void show_backward(const Backward *step) {
    step->shares[0] = hide_examples(step->gradients[0], level_of(step->parameters));
}

#define CROSSING(name)                                                                             \
    PRIVATE_OPERATOR(name, "vmap", "data", .schema = PRIVATE_SCHEMA(Level),                        \
                     PRIMITIVE(.produce = name##_produce, .backward = name##_backward,             \
                               .gives_mask = moves_masks));                                        \
    Array *name##_examples(Array *array, Level level) {                                            \
        return op_apply(&name##_operator, INPUTS(array), &level);                                  \
    }

CROSSING(hide)
CROSSING(show)
