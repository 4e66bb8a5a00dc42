/* Non-maximum suppression of boxes. */
#include "ops/index/index.h"
#include "ops/math/routine.h"
#include <math.h>

static Array *field_of(Array *records, int field, int count) {
    return view_slice(records, 2, field, count);
}

static Array *converted(Array *boxes, NDBoxFormat from, NDBoxFormat to) {
    Array *first = field_of(boxes, 0, 2);
    Array *second = field_of(boxes, 2, 2);
    if (from == to) {
        return boxes;
    }
    return op_concat(
        to == ND_BOX_CORNER
            ? INPUTS(op_subtract(first, times(second, 0.5)), op_add(first, times(second, 0.5)))
            : INPUTS(times(op_add(first, second), 0.5), op_subtract(second, first)),
        2);
}

static Array *are_candidates(Array *records, const NDBoxNmsOptions *options) {
    Array *is_good =
        op_greater(field_of(records, options->score_index, 1), op_scalar(options->valid_thresh));
    return options->id_index < 0
               ? is_good
               : op_logical_and(is_good, op_not_equal(field_of(records, options->id_index, 1),
                                                      op_scalar(options->background_id)));
}

/* For records that are sorted, with the candidates first: (batch, boxes, 1). */
static Array *survivors_of(Array *records, const NDBoxNmsOptions *options) {
    NDShape shape = layout_of(records).shape;
    int64_t most = options->topk > 0 ? min_int64(options->topk, shape.dims[1]) : shape.dims[1];
    Array *counts = op_sum(are_candidates(records, options), .axis = 1, .dtype = ND_INT64);
    Array *classes = options->id_index >= 0 && !options->force_suppress
                         ? field_of(records, options->id_index, 1)
                         : op_full_like(field_of(records, 0, 1), 0);
    Array *boxes =
        converted(field_of(records, options->coord_start, 4), options->in_format, ND_BOX_CORNER);
    RoutineKernel routine = {ROUTINE_SUPPRESS, .work = 4 * most * most + shape.dims[1],
                             .number = options->overlap_thresh, .sizes = {(int32_t)shape.dims[1]}};
    Array *stays = blank_like(records, ND_SHAPE(shape.dims[0], shape.dims[1], 1));
    return run_routine(&routine,
                       INPUTS(op_concat(INPUTS(boxes, classes), 2),
                              op_minimum(counts, op_scalar((double)most))),
                       INPUTS(stays))
               ? stays
               : NULL;
}

static bool check_fields(const NDShape *shape, const NDBoxNmsOptions *options) {
    int64_t fields = shape->ndim > 1 ? shape->dims[shape->ndim - 1] : 0;
    return (options->coord_start >= 0 && options->coord_start <= fields - 4 &&
            options->score_index >= 0 && options->score_index < fields &&
            options->id_index < fields) ||
           FAIL(ND_ERROR_SHAPE,
                "data must be (..., boxes, fields), with four coordinates from field %d on, "
                "a score in field %d and any id in field %d, but it is %s",
                options->coord_start, options->score_index, options->id_index, SHAPE_TEXT(shape));
}

static Array *box_nms_compose(const Composition *self) {
    const NDBoxNmsOptions *options = self->parameters;
    if (!check_fields(&self->shape, options) || !routine_check_shape(&self->shape)) {
        return NULL;
    }
    Array *records = reshape_around(self->data, self->shape.ndim - 2);
    if (size_of(records) <= 0) {
        return self->data;
    }
    Array *plain = op_detach(records);
    Array *scores = choose(are_candidates(plain, options), field_of(plain, options->score_index, 1),
                           op_scalar(-INFINITY));
    Array *order = sorting_order(scores, true);
    Array *stays = survivors_of(gather(plain, order), options);
    Array *packing = sorting_order(stays, true);
    Array *kept = gather(records, gather(order, packing));
    if (options->in_format != options->out_format) {
        int end = options->coord_start + 4;
        Array *boxes = converted(field_of(kept, options->coord_start, 4), options->in_format,
                                 options->out_format);
        kept = op_concat(INPUTS(field_of(kept, 0, options->coord_start), boxes,
                                view_slice(kept, 2, end, array_shape(records)->dims[2] - end)),
                         2);
    }
    return reshape_exactly(choose(gather(stays, packing), kept, op_scalar(-1)), &self->shape);
}

#define BOX_KEYWORD(...) KEYWORD(NDBoxNmsOptions, __VA_ARGS__)
OPTIONS_SCHEMA(
    box_nms_schema, NDBoxNmsOptions,
    BOX_KEYWORD(overlap_thresh,
                "A box goes if its intersection over union with a better one is greater."),
    BOX_KEYWORD(valid_thresh, "A box goes unless its score is greater."),
    BOX_KEYWORD(topk, "If positive, only so many of the best boxes take part."),
    BOX_KEYWORD(coord_start, "The first of the four fields that are coordinates."),
    BOX_KEYWORD(score_index, "The field that is the score."),
    BOX_KEYWORD(id_index, "The field that is the class, or -1 for none."),
    BOX_KEYWORD(background_id, "Boxes of this class go."),
    BOX_KEYWORD(force_suppress, "Boxes of different classes suppress each other too."),
    BOX_KEYWORD(in_format, "Left, top, right and bottom; or x, y, width and height.",
                CHOICES("corner center")),
    BOX_KEYWORD(out_format, "The same for the result.", CHOICES("corner center")));
COMPOSITE(box_nms, "contrib.box_nms", "data",
          "The boxes that no better one overlaps too much, best first, and then rows of -1.",
          .schema = &box_nms_schema, .accepts = ACCEPTS_FLOATS, .traits = WIDENS,
          EXAMPLE("x.reshape(1, 6)", "nd_reshape(x, ND_SHAPE(1, 6))"));
PUBLIC_UNARY(box_nms, NDBoxNmsOptions)
