/* Making the batch size free. Recordings at three sizes must have the same nodes. Two of them give
 * each constant as a multiple of the size plus a rest, and the third must bear that out. */
#include "models/export/recording.h"

#include "models/onnx/onnx.h"
#include <math.h>

enum {
    MOST_FITTED = 2 * ND_MAX_AXES /* elements of a constant that follows the size */
};

static bool same_lists(ValueList left, ValueList right) {
    bool are_same = left.count == right.count;
    for (size_t item = 0; item < left.count && are_same; item++) {
        are_same = left.items[item]->number == right.items[item]->number;
    }
    return are_same;
}

static bool same_bytes(const void *left, const void *right, size_t size) {
    return size == 0 || memcmp(left, right, size) == 0;
}

/* A node's texts follow from its other attributes and its operator. */
static bool same_attributes(const Attribute *left, const Attribute *right) {
    if (left == NULL || right == NULL) {
        return left == right;
    }
    return strcmp(left->name, right->name) == 0 && left->integers.count == right->integers.count &&
           same_bytes(left->integers.values, right->integers.values,
                      left->integers.count * sizeof(int64_t)) &&
           same_bytes(left->numbers.values, right->numbers.values,
                      left->numbers.count * sizeof(double)) &&
           same_attributes(left->next, right->next);
}

static bool same_nodes(const Model *first, const Model *second) {
    const Node *left = first->body.first;
    const Node *right = second->body.first;
    while (left != NULL && right != NULL && strcmp(left->type, right->type) == 0 &&
           same_lists(left->inputs, right->inputs) && same_lists(left->outputs, right->outputs) &&
           same_attributes(left->attributes, right->attributes)) {
        left = left->next;
        right = right->next;
    }
    return left == NULL && right == NULL && same_lists(first->body.outputs, second->body.outputs);
}

/* But for the elements of constants. */
static bool same_sources(const Value *left, const Value *right) {
    if (left->dtype != right->dtype || (left->elements != NULL) != (right->elements != NULL)) {
        return false;
    }
    if (left->on_device != NULL && right->on_device != NULL) {
        return left->on_device->storage == right->on_device->storage &&
               layout_equal(&left->on_device->layout, &right->on_device->layout);
    }
    return left->on_device == right->on_device &&
           (left->elements == NULL || shape_equal(&left->shape, &right->shape));
}

static bool are_alike(const Model *first, const Model *second) {
    bool are = first->value_count == second->value_count && same_nodes(first, second);
    for (size_t item = 0; item < first->value_count && are; item++) {
        are = !first->values[item]->is_used ||
              same_sources(first->values[item], second->values[item]);
    }
    return are;
}

typedef struct Fit {
    Model *const *models;
    const int64_t *sizes;
    Value *size; /* that the running model finds */
} Fit;

static bool is_steady(const Fit *self, const Value *value) {
    size_t bytes = dtype_bytes(value->dtype, shape_size(&value->shape));
    for (int trial = 1; trial < TRIALS; trial++) {
        if (!same_bytes(value->elements, self->models[trial]->values[value->number]->elements,
                        bytes)) {
            return false;
        }
    }
    return true;
}

static bool fit_element(const Fit *self, const Value *value, int64_t position, int64_t *slope,
                        int64_t *rest) {
    Number numbers[TRIALS];
    for (int trial = 0; trial < TRIALS; trial++) {
        const void *elements = self->models[trial]->values[value->number]->elements;
        numbers[trial] = element_number(value->dtype, elements, position);
    }
    const int64_t *sizes = self->sizes;
    Number rise = (numbers[1] - numbers[0]) / (Number)(sizes[1] - sizes[0]);
    Number start = numbers[0] - rise * (Number)sizes[0];
    if (rise != truncl(rise) || start != truncl(start) || fabsl(rise) > 0x1p53 || start < -0x1p63 ||
        start >= 0x1p63 || numbers[2] != start + rise * (Number)sizes[2]) {
        return false;
    }
    *slope = (int64_t)rise;
    *rest = (int64_t)start;
    return true;
}

static Value *emit_like(Model *model, const int64_t *integers, const Value *value) {
    const void *copy =
        model_copy(model, integers, (size_t)shape_size(&value->shape), sizeof *integers);
    return emit_constant(model, copy, ND_INT64, &value->shape);
}

/* Returns what takes the constant's place. Reshape can work out one extent by itself. */
static Value *fit_constant(const Fit *self, const Value *value, bool may_infer) {
    Model *model = self->models[0];
    int64_t count = shape_size(&value->shape);
    int64_t slopes[MOST_FITTED] = {0};
    int64_t rests[MOST_FITTED] = {0};
    int64_t varying = 0;
    for (int64_t item = 0; item < count; item++) {
        if (count > MOST_FITTED || !fit_element(self, value, item, &slopes[item], &rests[item])) {
            return NULL;
        }
        varying += slopes[item] != 0;
    }
    if (may_infer && varying == 1) {
        for (int64_t item = 0; item < count; item++) {
            rests[item] = slopes[item] != 0 ? -1 : rests[item];
        }
        return emit_like(model, rests, value);
    }
    Value *multiples = EMIT(model, "Mul", self->size, emit_like(model, slopes, value));
    return emit_cast(model, EMIT(model, "Add", multiples, emit_like(model, rests, value)),
                     value->dtype);
}

/* The nodes go back into the body one by one, each after those that give its sizes. */
static bool fit_nodes(Fit *self, int axis) {
    Model *model = self->models[0];
    Node *node = model->body.first;
    model->body.first = NULL;
    model->body.last = NULL;
    Value *extents = emit_node(model, "Shape", ND_INT64, VALUES(model->body.inputs.items[0]));
    self->size = EMIT(model, "Gather", extents, emit_scalar(model, axis, ND_INT64));
    for (Node *next = NULL; node != NULL; node = next) {
        for (size_t item = 0; item < node->inputs.count; item++) {
            Value **input = &node->inputs.items[item];
            if ((*input)->elements != NULL && !is_steady(self, *input)) {
                *input =
                    fit_constant(self, *input, item == 1 && strcmp(node->type, "Reshape") == 0);
            }
            if (*input == NULL) {
                return false;
            }
        }
        next = node->next;
        body_insert(&model->body, node, NULL);
    }
    return call_status() == ND_OK;
}

static void describe_ports(const Fit *self, ValueList ports) {
    for (size_t item = 0; item < ports.count; item++) {
        NDShape *shape = &ports.items[item]->shape;
        for (int axis = 0; axis < shape->ndim; axis++) {
            bool is_fixed = true;
            bool is_batch = true;
            for (int trial = 0; trial < TRIALS; trial++) {
                int64_t extent =
                    self->models[trial]->values[ports.items[item]->number]->shape.dims[axis];
                is_fixed = is_fixed && extent == shape->dims[axis];
                is_batch = is_batch && extent == self->sizes[trial];
            }
            shape->dims[axis] = is_fixed   ? shape->dims[axis]
                                : is_batch ? BATCH_EXTENT
                                           : UNKNOWN_EXTENT;
        }
    }
}

bool free_the_batch(Model *const *models, const int64_t *sizes, int axis) {
    Fit fit = {models, sizes};
    if (!are_alike(models[0], models[1]) || !are_alike(models[0], models[2]) ||
        !fit_nodes(&fit, axis)) {
        return false;
    }
    describe_ports(&fit, models[0]->body.inputs);
    describe_ports(&fit, models[0]->body.outputs);
    model_prune(models[0]);
    return true;
}

/* A function whose extent would be negative for a batch of 1 must do something else there. */
static bool holds_down_to_one(const Outline *outlines, const int64_t *sizes) {
    for (size_t item = 0; item < outlines[0].count; item++) {
        int64_t first = outlines[0].numbers[item];
        int64_t slope = (outlines[1].numbers[item] - first) / (sizes[1] - sizes[0]);
        if (slope > 0 && first < slope * (sizes[0] - 1)) {
            return false;
        }
    }
    return true;
}

bool outlines_agree(const Outline *outlines, const int64_t *sizes, size_t count) {
    for (size_t run = 1; run < count; run++) {
        bool agrees = outlines[run].count == outlines[0].count;
        for (size_t item = 0; item < outlines[0].count && agrees; item++) {
            int64_t first = outlines[0].numbers[item];
            agrees = (outlines[run].numbers[item] - first) * (sizes[1] - sizes[0]) ==
                     (outlines[1].numbers[item] - first) * (sizes[run] - sizes[0]);
        }
        if (!agrees) {
            return false;
        }
    }
    return holds_down_to_one(outlines, sizes);
}
