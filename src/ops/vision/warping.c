/* Sampling images at a grid of places, and making such grids. A grid is (batch, 2, height, width),
 * with x and then y, and -1 and 1 are the centres of an image's corner pixels. */
#include "ops/linalg/linalg.h"
#include "ops/nn/layer.h"

/* One of the two pixels around each sample, along an axis. Each is (batch, samples, 1). */
typedef struct Neighbour {
    Array *place; /* int64, and within the image */
    Array *weight;
    Array *is_inside;
} Neighbour;

/* A NaN stays in the weight. */
static Neighbour neighbour_of(Array *coordinates, int64_t extent, int side) {
    double last = (double)extent - 1;
    Array *exact = op_clip(times(plus(coordinates, 1), last / 2), -2, last + 2);
    Array *before = op_floor(op_detach(exact));
    Array *share = op_subtract(exact, before);
    Array *place = plus(op_cast(before, ND_INT64), side);
    Array *within = op_clip(place, 0, last);
    return (Neighbour){within, side == 1 ? share : one_minus(share), op_equal(place, within)};
}

static bool check_images(Array *data) {
    NDShape shape = shape_of(data);
    return (shape.ndim == 4 && shape.dims[2] > 0 && shape.dims[3] > 0) ||
           FAIL(ND_ERROR_SHAPE,
                "data must be (batch, channels, height, width), with pixels, not %s",
                SHAPE_TEXT(&shape));
}

static Array *sample_at(Array *data, Array *grid) {
    NDShape image = shape_of(data);
    NDShape shape = shape_of(grid);
    if (grid == NULL || !check_images(data)) {
        return NULL;
    }
    if (shape.ndim != 4 || shape.dims[0] != image.dims[0] || shape.dims[1] != 2) {
        return REFUSE(ND_ERROR_SHAPE,
                      "for data of shape %s, the grid must be (batch, 2, height, width), not %s",
                      SHAPE_TEXT(&image), SHAPE_TEXT(&shape));
    }
    Array *samples =
        reshape_exactly(grid, &ND_SHAPE(shape.dims[0], 2, shape.dims[2] * shape.dims[3], 1));
    Array *pixels = reshape_exactly(
        data, &ND_SHAPE(image.dims[0], image.dims[1], image.dims[2] * image.dims[3]));
    pixels = op_identity(view_permuted(pixels, (int[]){0, 2, 1}));
    Array *total = op_scalar(0);
    for (int corner = 0; corner < 4; corner++) {
        Neighbour x = neighbour_of(view_at(samples, 1, 0), image.dims[3], corner % 2);
        Neighbour y = neighbour_of(view_at(samples, 1, 1), image.dims[2], corner / 2);
        Array *values = gather(pixels, op_add(times(y.place, (double)image.dims[3]), x.place));
        values = choose(op_logical_and(x.is_inside, y.is_inside), values, op_scalar(0));
        total = op_add(total, chain(op_multiply(x.weight, y.weight), values));
    }
    shape.dims[1] = image.dims[1];
    return reshape_exactly(view_permuted(total, (int[]){0, 2, 1}), &shape);
}

static Array *pixel_numbers(const NDShape *plane, int axis, const Array *model) {
    return broadcast_exactly(
        op_cast(counting_along(plane, axis, context_of(model)), dtype_of(model)), plane);
}

/* A lone pixel lies in the middle. */
static Array *from_pixels(Array *places, int64_t extent) {
    return extent > 1 ? plus(times(places, 2 / ((double)extent - 1)), -1) : times(places, 0);
}

static Array *affine_grid(Array *matrices, const NDShape *size) {
    NDShape shape = shape_of(matrices);
    if (shape.ndim < 2 || shape_product(&shape, 1, shape.ndim) != 6) {
        return REFUSE(ND_ERROR_SHAPE, "affine maps must be (batch, 6), not %s", SHAPE_TEXT(&shape));
    }
    if (size->ndim != 2 || size->dims[0] < 1 || size->dims[1] < 1) {
        return REFUSE(ND_ERROR_ARGUMENT, "target_shape must be a height and a width");
    }
    if (!shape_check(size)) {
        return NULL;
    }
    Array *x = from_pixels(pixel_numbers(size, 1, matrices), size->dims[1]);
    Array *y = from_pixels(pixel_numbers(size, 0, matrices), size->dims[0]);
    Array *points = reshape_exactly(op_stack(INPUTS(x, y, op_full_like(x, 1)), 0),
                                    &ND_SHAPE(3, shape_size(size)));
    Array *grid =
        op_matmul(reshape_exactly(matrices, &ND_SHAPE(2 * shape.dims[0], 3)), points, false, false);
    return reshape_exactly(grid, &ND_SHAPE(shape.dims[0], 2, size->dims[0], size->dims[1]));
}

static Array *grid_of_flow(Array *flow) {
    NDShape shape = shape_of(flow);
    if (shape.ndim != 4 || shape.dims[1] != 2) {
        return REFUSE(ND_ERROR_SHAPE, "a flow must be (batch, 2, height, width), not %s",
                      SHAPE_TEXT(&shape));
    }
    NDShape plane = ND_SHAPE(shape.dims[2], shape.dims[3]);
    Array *coordinates[2];
    for (int part = 0; part < 2; part++) {
        Array *places = op_add(view_at(flow, 1, part), pixel_numbers(&plane, 1 - part, flow));
        coordinates[part] = from_pixels(places, plane.dims[1 - part]);
    }
    return op_stack((Inputs){coordinates, 2}, 1);
}

typedef struct Warp {
    NDOptions options;
    NDShape target_shape;
    int only_choice;
    bool cudnn_off;
} Warp;

static Array *bilinear_sampler_compose(const Composition *self) {
    return sample_at(self->inputs[0], self->inputs[1]);
}

static Array *grid_generator_compose(const Composition *self) {
    const NDGridOptions *options = self->parameters;
    return options->transform_type == ND_GRID_AFFINE
               ? affine_grid(self->data, &options->target_shape)
               : grid_of_flow(self->data);
}

static Array *spatial_transformer_compose(const Composition *self) {
    return sample_at(self->inputs[0],
                     affine_grid(self->inputs[1], &((const Warp *)self->parameters)->target_shape));
}

#define CUDNN_KEYWORD KEYWORD(Warp, cudnn_off, "Ignored.")

PARAMETERS_SCHEMA(sampler_schema, NDOptions, Warp, CUDNN_KEYWORD);
OPTIONS_SCHEMA(grid_schema, NDGridOptions,
               KEYWORD(NDGridOptions, transform_type,
                       "The data is (batch, 6) affine maps, or a flow in pixels.",
                       CHOICES("affine warp")),
               KEYWORD(NDGridOptions, target_shape, "The height and width of an affine grid."));
PARAMETERS_SCHEMA(transformer_schema, NDOptions, Warp,
                  KEYWORD(Warp, target_shape, "The result's height and width.", REQUIRED),
                  KEYWORD(Warp, only_choice, "The kind of map.", NAMED("transform_type"),
                          CHOICES("affine")),
                  KEYWORD(Warp, only_choice, "How to interpolate.", NAMED("sampler_type"),
                          CHOICES("bilinear")),
                  CUDNN_KEYWORD);

#define WARPING .accepts = ACCEPTS_FLOATS, .traits = WIDENS | AUTOCAST_WIDE
COMPOSITE(bilinear_sampler, "BilinearSampler", "data grid",
          "The images at a grid of (batch, 2, height, width), with x and y from -1 to 1. Outside "
          "they are 0.",
          .schema = &sampler_schema, WARPING, EXAMPLE("image, image", "image, image"));
COMPOSITE(grid_generator, "GridGenerator", "data", "A grid for bilinear_sampler.",
          .schema = &grid_schema, WARPING,
          EXAMPLE("x[None], target_shape=(2, 2)",
                  "nd_expand_dims(x, 0), .target_shape = ND_SHAPE(2, 2)"));
COMPOSITE(spatial_transformer, "SpatialTransformer", "data loc",
          "The images under affine maps of shape (batch, 6).", .schema = &transformer_schema,
          WARPING,
          EXAMPLE("image, x[None], (2, 2)", "image, nd_expand_dims(x, 0), ND_SHAPE(2, 2)"));
PUBLIC_BINARY(bilinear_sampler, NDOptions)
PUBLIC_UNARY(grid_generator, NDGridOptions)

NDArray *(nd_spatial_transformer)(NDArray *data, NDArray *loc, NDShape target_shape,
                                  const NDOptions *options) {
    return operator_call(&spatial_transformer_operator, ND_LIST(data, loc), options,
                         &(Warp){.target_shape = target_shape});
}
