/* MXNet's crop of images. */
#include "ops/shape/shape.h"

static Array *crop_compose(const Composition *self) {
    const NDCropOptions *options = self->parameters;
    NDShape size = options->h_w;
    if (self->input_count == 2 && array_shape(self->inputs[1])->ndim == 4) {
        size =
            ND_SHAPE(array_shape(self->inputs[1])->dims[2], array_shape(self->inputs[1])->dims[3]);
    }
    if (self->shape.ndim != 4 || self->input_count > 2 || size.ndim != 2 ||
        (options->offset.ndim != 0 && options->offset.ndim != 2)) {
        return REFUSE(ND_ERROR_SHAPE, "needs (batch, channels, height, width), and either h_w or "
                                      "other images whose size to take; an offset has two numbers");
    }
    Array *part = self->data;
    for (int side = 0; side < 2; side++) {
        int64_t spare = self->shape.dims[2 + side] - size.dims[side];
        int64_t given = options->offset.ndim > 0 ? options->offset.dims[side] : 0;
        int64_t start = options->center_crop ? spare / 2 : given;
        if (size.dims[side] < 0 || start < 0 || start > spare) {
            return REFUSE(ND_ERROR_SHAPE,
                          "a crop of %s at that offset does not lie within shape %s",
                          SHAPE_TEXT(&size), SHAPE_TEXT(&self->shape));
        }
        part = view_slice(part, 2 + side, start, size.dims[side]);
    }
    return part;
}

typedef struct Crop {
    NDCropOptions options;
    int64_t num_args;
} Crop;

PARAMETERS_SCHEMA(
    crop_schema, NDCropOptions, Crop,
    KEYWORD(NDCropOptions, offset, "The top and the left of the crop.", IMPLIES("(0, 0)")),
    KEYWORD(NDCropOptions, h_w, "Its height and width, unless a second array gives them."),
    KEYWORD(NDCropOptions, center_crop, "Take it from the middle, whatever the offset."),
    KEYWORD(Crop, num_args, "Ignored.", IMPLIES("None")));
NAMED_OPERATOR(crop, "Crop", "", "data...", "A rectangle of each image.", .schema = &crop_schema,
               ROLES(ND_ROLE_VALUE, ND_ROLE_SHAPE), .compose = crop_compose,
               EXAMPLE("image, h_w=(2, 3)", "image, .h_w = ND_SHAPE(2, 3)"));
PUBLIC_UNARY(crop, NDCropOptions)
