/* Resizing, warping, and the parts of a detector. Images are (batch, channels, height, width). */
#ifndef NDARRAY_OPS_VISION_H
#define NDARRAY_OPS_VISION_H

#include <ndarray/types.h>

typedef enum NDResizeMode {
    ND_RESIZE_NEAREST = 0,       /* the pixel at a result's top left corner, as in PyTorch */
    ND_RESIZE_NEAREST_EXACT = 1, /* the pixel at its centre, as in Pillow */
    ND_RESIZE_BILINEAR = 2,
    ND_RESIZE_BICUBIC = 3,
} NDResizeMode;

typedef struct NDResizeOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDResizeMode mode;
    bool align_corners; /* line up the corner pixels' centres, and not their edges */
    bool antialias;     /* widen the filter when shrinking, as Pillow does */
} NDResizeOptions;
#define ND_DETAIL_DEFAULTS_NDResizeOptions .out = ND_ABSENT, .mode = ND_RESIZE_BILINEAR,

/* PyTorch's interpolate, for any number of axes after the channels. The size has a number for each,
 * or one for all. The nearest modes take any dtype, and the others only floats. */
ND_API NDArray *nd_resize(NDArray *data, NDShape size, const NDResizeOptions *options);
#define nd_resize(...) ND_DETAIL_CALL(2, nd_resize, NDResizeOptions, __VA_ARGS__)

/* The averages of so many windows along each of those axes, which together cover it. */
ND_API NDArray *nd_adaptive_avg_pool(NDArray *data, NDShape output_size, const NDOptions *options);
#define nd_adaptive_avg_pool(...) ND_DETAIL_CALL(2, nd_adaptive_avg_pool, NDOptions, __VA_ARGS__)

/* The same with maxima. */
ND_API NDArray *nd_adaptive_max_pool(NDArray *data, NDShape output_size, const NDOptions *options);
#define nd_adaptive_max_pool(...) ND_DETAIL_CALL(2, nd_adaptive_max_pool, NDOptions, __VA_ARGS__)

typedef struct NDCropOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDShape offset; /* the top and the left; left out, 0 */
    NDShape h_w;
    bool center_crop;
} NDCropOptions;
#define ND_DETAIL_DEFAULTS_NDCropOptions .out = ND_ABSENT,

/* MXNet's Crop: a rectangle of each image. */
ND_API NDArray *nd_crop(NDArray *data, const NDCropOptions *options);
#define nd_crop(...) ND_DETAIL_CALL(1, nd_crop, NDCropOptions, __VA_ARGS__)

/* The images at a grid of (batch, 2, height, width), which has x and then y. -1 and 1 are the
 * centres of the corner pixels, and everything outside is 0. */
ND_API NDArray *nd_bilinear_sampler(NDArray *data, NDArray *grid, const NDOptions *options);
#define nd_bilinear_sampler(...) ND_DETAIL_CALL(2, nd_bilinear_sampler, NDOptions, __VA_ARGS__)

typedef enum NDGridType {
    ND_GRID_AFFINE = 0, /* from (batch, 6): the two rows of a matrix that takes (x, y, 1) */
    ND_GRID_WARP = 1,   /* from a flow of (batch, 2, height, width), in pixels */
} NDGridType;

typedef struct NDGridOptions {
    size_t size;
    const char *where;
    NDArray *out;
    NDGridType transform_type;
    NDShape target_shape; /* an affine grid's height and width */
} NDGridOptions;
#define ND_DETAIL_DEFAULTS_NDGridOptions .out = ND_ABSENT,

/* A grid for nd_bilinear_sampler. */
ND_API NDArray *nd_grid_generator(NDArray *data, const NDGridOptions *options);
#define nd_grid_generator(...) ND_DETAIL_CALL(1, nd_grid_generator, NDGridOptions, __VA_ARGS__)

/* Those two together, for affine maps. */
ND_API NDArray *nd_spatial_transformer(NDArray *data, NDArray *loc, NDShape target_shape,
                                       const NDOptions *options);
#define nd_spatial_transformer(...)                                                                \
    ND_DETAIL_CALL(3, nd_spatial_transformer, NDOptions, __VA_ARGS__)

/* The maximum in each bin of each region. A row of `rois` is an image's number, and then the left,
 * top, right and bottom, which times spatial_scale are pixels. A negative number gives zeros. */
ND_API NDArray *nd_roi_pooling(NDArray *data, NDArray *rois, NDShape pooled_size,
                               double spatial_scale, const NDOptions *options);
#define nd_roi_pooling(...) ND_DETAIL_CALL(4, nd_roi_pooling, NDOptions, __VA_ARGS__)

typedef struct NDRoiAlignOptions {
    size_t size;
    const char *where;
    NDArray *out;
    int sample_ratio; /* samples along each side of a bin; unless it is positive, one a pixel */
    bool position_sensitive; /* each bin comes from channels of its own */
    bool aligned;            /* coordinates are of pixels' edges, and not their centres */
} NDRoiAlignOptions;
#define ND_DETAIL_DEFAULTS_NDRoiAlignOptions .out = ND_ABSENT, .sample_ratio = -1,

/* The same with the average of bilinear samples. In both, the regions get no gradient. */
ND_API NDArray *nd_roi_align(NDArray *data, NDArray *rois, NDShape pooled_size,
                             double spatial_scale, const NDRoiAlignOptions *options);
#define nd_roi_align(...) ND_DETAIL_CALL(4, nd_roi_align, NDRoiAlignOptions, __VA_ARGS__)

typedef enum NDBoxFormat {
    ND_BOX_CORNER = 0, /* left, top, right, bottom */
    ND_BOX_CENTER = 1, /* x, y, width, height */
} NDBoxFormat;

typedef struct NDBoxNmsOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double overlap_thresh; /* of the intersection over the union */
    double valid_thresh;   /* a box needs a greater score */
    int64_t topk;          /* if it is positive, only so many of the best boxes take part */
    int coord_start;       /* these three number the fields */
    int score_index;
    int id_index;        /* of the class, or -1 for none */
    int background_id;   /* boxes of this class go */
    bool force_suppress; /* boxes of different classes suppress each other too */
    NDBoxFormat in_format;
    NDBoxFormat out_format;
} NDBoxNmsOptions;
#define ND_DETAIL_DEFAULTS_NDBoxNmsOptions                                                         \
    .out = ND_ABSENT, .overlap_thresh = 0.5, .topk = -1, .coord_start = 2, .score_index = 1,       \
    .id_index = -1, .background_id = -1,

/* Non-maximum suppression of (..., boxes, fields). The result has that shape: the boxes that no
 * better one overlaps too much, best first, and then rows of -1. */
ND_API NDArray *nd_box_nms(NDArray *data, const NDBoxNmsOptions *options);
#define nd_box_nms(...) ND_DETAIL_CALL(1, nd_box_nms, NDBoxNmsOptions, __VA_ARGS__)

typedef struct NDLrnOptions {
    size_t size;
    const char *where;
    NDArray *out;
    double alpha;
    double beta;
    double knorm;
} NDLrnOptions;
#define ND_DETAIL_DEFAULTS_NDLrnOptions .out = ND_ABSENT, .alpha = 1e-4, .beta = 0.75, .knorm = 2,

/* data / (knorm + alpha * the mean square of nsize neighbouring channels) ^ beta. */
ND_API NDArray *nd_lrn(NDArray *data, int nsize, const NDLrnOptions *options);
#define nd_lrn(...) ND_DETAIL_CALL(2, nd_lrn, NDLrnOptions, __VA_ARGS__)

#endif
