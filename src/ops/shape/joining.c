/* Joining arrays, and cutting them into parts. */
#include "dispatch/masks.h"
#include "ndarray/fusion/write.h"
#include "ndarray/interop/transfer.h"
#include "ops/shape/shape.h"
#include <inttypes.h>

static int concat_axis(const void *parameters, const NDShape *shape) {
    return (((const AxisParameters *)parameters)->axis + shape->ndim) % shape->ndim;
}

static bool concat_infer(const Call *call, Signature *result) {
    int axis = 0;
    if (call->input_count == 0) {
        return FAIL(ND_ERROR_ARGUMENT, "needs at least one array");
    }
    if (!axis_resolve(((const AxisParameters *)call->parameters)->axis, result->shape.ndim,
                      &axis)) {
        return false;
    }
    for (int item = 1; item < call->input_count; item++) {
        const NDShape *shape = array_shape(call->inputs[item]);
        NDShape expected = result->shape;
        expected.dims[axis] = shape->dims[axis];
        if (!shape_equal(shape, &expected)) {
            return FAIL(ND_ERROR_SHAPE, "shapes %s and %s cannot be joined along axis %d",
                        SHAPE_TEXT(array_shape(call->inputs[0])), SHAPE_TEXT(shape), axis);
        }
        result->shape.dims[axis] += shape->dims[axis];
        if (!shape_check(&result->shape)) {
            return false;
        }
    }
    return true;
}

static bool concat_write(const Call *call, Array *target) {
    int axis = concat_axis(call->parameters, array_shape(target));
    int64_t start = 0;
    bool written = write_discard(target);
    for (int item = 0; item < call->input_count && written; item++) {
        int64_t extent = array_shape(call->inputs[item])->dims[axis];
        Layout layout = layout_slice(&target->layout, axis, start, extent);
        OWNED Array *part = array_view(target, &layout);
        written = part != NULL && array_assign(part, call->inputs[item]);
        start += extent;
    }
    return written;
}

static void concat_backward(const Backward *step) {
    int axis = concat_axis(step->parameters, input_shape(step, 0));
    int64_t start = 0;
    for (int input = 0; input < step->input_count; input++) {
        int64_t extent = input_shape(step, input)->dims[axis];
        SHARE(step, input, view_slice(step->gradients[0], axis, start, extent));
        start += extent;
    }
}

SCHEMA(concat_schema, NDOptions, AxisParameters, (.options = {ND_DEFAULTS(NDOptions)}, .axis = 1),
       KEYWORD(AxisParameters, axis, "The axis to join along.", NAMED("dim")));

OPERATOR(concat, "Concat", "arrays...", "Joins arrays along an existing axis.",
         .schema = &concat_schema, EXAMPLE("x, x, dim=0", "ND_LIST(x, x), 0"),
         PRIMITIVE(.infer = concat_infer, .write = concat_write, .gives_mask = moves_masks,
                   .backward = concat_backward));

Array *op_concat(Inputs arrays, int axis) {
    return op_apply(&concat_operator, arrays, &(AxisParameters){.axis = axis});
}

NDArray *(nd_concat)(NDList arrays, int axis, const NDOptions *options) {
    return operator_call(&concat_operator, arrays, options, &(AxisParameters){.axis = axis});
}

static Array *stack_compose(const Composition *self) {
    int axis = ((const AxisParameters *)self->parameters)->axis;
    Array **slabs = allocate_zeroed((size_t)self->input_count, sizeof(Array *));
    for (int item = 0; item < self->input_count && slabs != NULL; item++) {
        NDShape shape = shape_of(self->inputs[item]);
        slabs[item] = shape_equal(&shape, &self->shape)
                          ? view_with_new_axis(self->inputs[item], axis)
                          : REFUSE(ND_ERROR_SHAPE, "shapes %s and %s cannot be stacked",
                                   SHAPE_TEXT(&self->shape), SHAPE_TEXT(&shape));
    }
    Array *stacked = slabs != NULL
                         ? op_apply_into(self->out, &concat_operator,
                                         (Inputs){slabs, self->input_count}, self->parameters)
                         : NULL;
    free(slabs);
    return stacked;
}

PARAMETERS_SCHEMA(stack_schema, NDOptions, AxisParameters,
                  KEYWORD(AxisParameters, axis, "The new axis's place in the result."));
COMPOSITE(stack, "", "arrays...", "Joins arrays of one shape along a new axis.",
          .schema = &stack_schema, EXAMPLE("i, i, axis=1", "ND_LIST(i, i), 1"));

Array *op_stack(Inputs arrays, int axis) {
    return op_apply(&stack_operator, arrays, &(AxisParameters){.axis = axis});
}

NDArray *(nd_stack)(NDList arrays, int axis, const NDOptions *options) {
    return operator_call(&stack_operator, arrays, options, &(AxisParameters){.axis = axis});
}

static bool check_sections(const Sections *sections, const NDShape *shape, int axis) {
    if (!sections->is_count) {
        return integers_check("indices_or_sections", sections->indices, INT32_MAX);
    }
    return (sections->count > 0 && sections->count <= INT32_MAX &&
            shape->dims[axis] % sections->count == 0) ||
           FAIL(ND_ERROR_SHAPE, "axis %d of shape %s cannot be cut into %" PRId64 " equal parts",
                axis, SHAPE_TEXT(shape), sections->count);
}

static Array *part_of(const Composition *self, const Sections *sections, int axis, int64_t part) {
    if (sections->is_count) {
        int64_t length = self->shape.dims[axis] / sections->count;
        return view_slice(self->data, axis, part * length, length);
    }
    const int64_t *cuts = sections->indices.values;
    return view_range(self->data, axis, part > 0 ? cuts[part - 1] : 0,
                      part < (int64_t)sections->indices.count ? cuts[part] : ND_NONE);
}

static Array *split_into(const Composition *self, const Sections *sections, int given_axis,
                         bool squeezes) {
    int axis = 0;
    if (!axis_resolve(given_axis, self->shape.ndim, &axis) ||
        !check_sections(sections, &self->shape, axis)) {
        return NULL;
    }
    int64_t count = sections->is_count ? sections->count : (int64_t)sections->indices.count + 1;
    Array *first = NULL;
    for (int64_t number = 0; number < count; number++) {
        Array *part = part_of(self, sections, axis, number);
        part = squeezes ? op_squeeze(part, axis) : part;
        first = number == 0 ? part : first;
        if (first == NULL || (number > 0 && !add_result(self, part))) {
            return NULL;
        }
    }
    return first;
}

#define SPLIT_KEYWORDS(Options)                                                                    \
    KEYWORD(Options, axis, "The axis to cut."),                                                    \
        KEYWORD(Options, squeeze_axis, "Drop that axis, whose extent must be 1 in every part.")

typedef struct Split {
    NDSplitOptions options;
    int count;
} Split;

static Array *split_compose(const Composition *self) {
    const Split *split = self->parameters;
    return split_into(self, &(Sections){true, split->count}, split->options.axis,
                      split->options.squeeze_axis);
}

PARAMETERS_SCHEMA(split_schema, NDSplitOptions, Split,
                  KEYWORD(Split, count, "How many parts.", NAMED("num_outputs"), REQUIRED),
                  SPLIT_KEYWORDS(NDSplitOptions));
COMPOSITE(split, "SliceChannel", "data", "Cuts the array into equal parts.",
          .schema = &split_schema, .traits = SEVERAL_RESULTS,
          EXAMPLE("x, num_outputs=3", "x, 3, parts"));

NDStatus(nd_split)(NDArray *data, int count, NDArray **parts, const NDSplitOptions *options) {
    return operator_call_several(&split_operator, ND_LIST(data), options, &(Split){.count = count},
                                 parts, count > 0 ? (size_t)count : 0);
}

typedef struct SplitAt {
    NDSplitV2Options options;
    Sections sections;
} SplitAt;

static Array *split_v2_compose(const Composition *self) {
    const SplitAt *split = self->parameters;
    return split_into(self, &split->sections, split->options.axis, split->options.squeeze_axis);
}

PARAMETERS_SCHEMA(split_v2_schema, NDSplitV2Options, SplitAt,
                  KEYWORD(SplitAt, sections,
                          "A list of indices to cut before, or a number of equal parts.",
                          NAMED("indices_or_sections"), REQUIRED),
                  SPLIT_KEYWORDS(NDSplitV2Options));
COMPOSITE(split_v2, "", "ary", "Cuts the array at the given indices, or into equal parts.",
          .schema = &split_v2_schema, .traits = SEVERAL_RESULTS,
          EXAMPLE("x, (1, 2), axis=1", "x, ND_INTEGERS(1, 2), parts, .axis = 1"));

NDStatus(nd_split_v2)(NDArray *data, NDIntegers indices, NDArray **parts,
                      const NDSplitV2Options *options) {
    size_t count = indices.count < INT32_MAX ? indices.count + 1 : 0;
    return operator_call_several(&split_v2_operator, ND_LIST(data), options,
                                 &(SplitAt){.sections = {.indices = indices}}, parts, count);
}
