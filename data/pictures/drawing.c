/* A batch as a grid, and saving it. */
#include "drawing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_DRAWN = 1 << 27, /* pixels */
    WIDEST_GAP = 1024
};

typedef struct Grid {
    int64_t count;
    int64_t height; /* of one picture */
    int64_t width;
    int64_t columns;
    int64_t gap;
} Grid;

static bool lay_out(const NDShape *shape, const NDSavePictureOptions *options, Grid *grid,
                    Canvas *canvas, Refusal *refusal) {
    int axes = shape->ndim;
    int64_t channels = axes > 2 ? shape->dims[axes - 3] : 1;
    if (axes < 2 || axes > 4 || (channels != 1 && channels != 3 && channels != 4)) {
        return REFUSED(refusal, ND_ERROR_SHAPE,
                       "it needs (height, width), (channels, height, width) or a batch of those, "
                       "with 1, 3 or 4 channels; nd_permute can bring them to the front");
    }
    if (options->columns < 0 || options->gap < 0 || options->gap > WIDEST_GAP ||
        options->quality < 1 || options->quality > 100) {
        return REFUSED(refusal, ND_ERROR_ARGUMENT,
                       "the columns cannot be negative, the gap must be from 0 to %d, and the "
                       "quality from 1 to 100",
                       WIDEST_GAP);
    }
    *grid = (Grid){axes == 4 ? shape->dims[0] : 1, shape->dims[axes - 2], shape->dims[axes - 1],
                   options->columns, options->gap};
    if (grid->count == 0 || grid->height == 0 || grid->width == 0) {
        return REFUSED(refusal, ND_ERROR_SHAPE, "there are no pixels");
    }
    grid->columns = grid->columns == 0            ? (int64_t)ceil(sqrt((double)grid->count))
                    : grid->columns < grid->count ? grid->columns
                                                  : grid->count;
    double height =
        ceil((double)grid->count / (double)grid->columns) * (double)(grid->height + grid->gap) -
        (double)grid->gap;
    double width = (double)grid->columns * (double)(grid->width + grid->gap) - (double)grid->gap;
    if (height * width > MOST_DRAWN) {
        return REFUSED(refusal, ND_ERROR_SHAPE, "the picture would have more than %d pixels",
                       MOST_DRAWN);
    }
    *canvas = (Canvas){NULL, (int64_t)height, (int64_t)width, (int)channels};
    return true;
}

static NDArray *as_bytes(NDArray *pictures, const char *where, Refusal *refusal) {
    NDDType dtype = nd_dtype(pictures);
    if (dtype == ND_UINT8) {
        return pictures;
    }
    if (dtype == ND_INT8 || dtype == ND_INT32 || dtype == ND_INT64) {
        refusal_record(refusal, ND_ERROR_DTYPE,
                       "%s has no usual range; give uint8, or floats from 0 to 1",
                       nd_dtype_name(dtype));
        return NULL;
    }
    NDArray *shades = nd_cast(pictures, ND_FLOAT32, .where = where);
    double has_nan = nd_asscalar(nd_any(nd_not_equal(shades, shades)), .where = where);
    if (has_nan == 1) {
        refusal_record(refusal, ND_ERROR_NUMERIC, "the picture holds NaN");
    }
    return has_nan == 0
               ? nd_cast(nd_round(nd_multiply(nd_clip(shades, 0, 1), nd_scalar(UINT8_MAX))),
                         ND_UINT8)
               : NULL;
}

static void paint(const Canvas *canvas, const Grid *grid, const uint8_t *next) {
    for (int64_t plane = 0; plane < grid->count * canvas->channels; plane++) {
        int64_t place = plane / canvas->channels;
        int64_t top = place / grid->columns * (grid->height + grid->gap);
        int64_t left = place % grid->columns * (grid->width + grid->gap);
        for (int64_t row = top; row < top + grid->height; row++) {
            uint8_t *start = canvas->pixels + (row * canvas->width + left) * canvas->channels +
                             plane % canvas->channels;
            for (int64_t column = 0; column < grid->width; column++) {
                start[column * canvas->channels] = *next++;
            }
        }
    }
}

Canvas draw_pictures(NDArray *pictures, const NDSavePictureOptions *options, Refusal *refusal) {
    ND_SCOPE;
    ND_PAUSE;
    Canvas canvas = {0};
    Grid grid;
    int64_t size = nd_size(pictures, .where = options->where);
    NDShape shape = size >= 0 ? nd_shape(pictures) : (NDShape){0};
    NDArray *bytes = size >= 0 && lay_out(&shape, options, &grid, &canvas, refusal)
                         ? as_bytes(pictures, options->where, refusal)
                         : NULL;
    uint8_t *planes = bytes != NULL ? refusal_allocate(refusal, (size_t)size, 1) : NULL;
    if (planes != NULL &&
        nd_to_host(bytes, planes, (size_t)size, .where = options->where) == ND_OK) {
        canvas.pixels = refusal_allocate(refusal, (size_t)(canvas.height * canvas.width),
                                         (size_t)canvas.channels);
    }
    if (canvas.pixels != NULL) {
        paint(&canvas, &grid, planes);
    }
    free(planes);
    return canvas;
}

static bool ends_with(const char *path, const char *ending) {
    const char *dot = strrchr(path, '.');
    return dot != NULL && strcasecmp(dot, ending) == 0;
}

NDStatus(nd_save_picture)(const char *path, NDArray *pictures,
                          const NDSavePictureOptions *options) {
    READ_OPTIONS(NDSavePictureOptions, options);
    Refusal refusal = {0};
    bool wants_png = check_path(path, &refusal) && ends_with(path, ".png");
    if (path != NULL && !wants_png && !ends_with(path, ".jpg") && !ends_with(path, ".jpeg")) {
        refusal_record(&refusal, ND_ERROR_ARGUMENT, "the name must end in .png, .jpg or .jpeg");
    }
    Canvas canvas =
        refusal.status == ND_OK ? draw_pictures(pictures, &chosen, &refusal) : (Canvas){0};
    Encoded file = {0};
    if (canvas.pixels != NULL) {
        file = wants_png ? png_encode(&canvas, &refusal)
                         : jpeg_encode(&canvas, chosen.quality, &refusal);
    }
    NDStatus status = status_of(&canvas, &refusal);
    status = status == ND_OK
                 ? nd_replace_file(__func__, path, file.bytes, file.size, .where = chosen.where)
                 : status;
    free(canvas.pixels);
    free(file.bytes);
    refusal_report(&refusal, __func__, path, chosen.where);
    return status;
}
