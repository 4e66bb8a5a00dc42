/* Augmentations, as formulas over libndarray's operators. The draws stay on the device, so they
 * never wait, and nd_jit replays them. */
#include "picture.h"

#include <math.h>
#include <ndarray_data.h>

/* Each folds its own number into a key, so that one key can serve them all. */
typedef enum Purpose {
    FOR_CROPS,
    FOR_FLIPS,
    FOR_COLOURS
} Purpose;

typedef struct Batch {
    NDArray *pictures;
    const char *function;
    const char *where;
    NDShape shape;
    NDContext ctx;
    Refusal refusal;
} Batch;

static bool batch_open(Batch *self) {
    if (nd_size(self->pictures, .where = self->where) < 0) {
        return false;
    }
    self->shape = nd_shape(self->pictures);
    self->ctx = nd_context(self->pictures);
    return self->shape.ndim == 4 ||
           REFUSED(&self->refusal, ND_ERROR_SHAPE,
                   "it needs a batch of (count, channels, height, width), not %d axes",
                   self->shape.ndim);
}

static NDArray *batch_refuse(const Batch *self) {
    refusal_report(&self->refusal, self->function, NULL, self->where);
    return NULL;
}

static bool check_within(Batch *self, const char *name, double value, double most) {
    return (value >= 0 && value <= most) ||
           REFUSED(&self->refusal, ND_ERROR_ARGUMENT, "%s must be from 0 to %g, not %g", name, most,
                   value);
}

/* (kinds, count, 1, 1, 1), from 0 up to 1. */
static NDArray *draw(const Batch *self, NDRandomKey key, Purpose purpose, int64_t kinds) {
    return nd_random_uniform(0, 1, ND_SHAPE(kinds, self->shape.dims[0], 1, 1, 1), .ctx = self->ctx,
                             .key = key.is_given ? nd_random_fold_in(key, purpose) : key,
                             .where = self->where);
}

static NDArray *times(NDArray *array, double number) {
    return nd_multiply(array, nd_scalar(number));
}

/* (count, 1, 1, length): consecutive positions, from a random start. */
static NDArray *random_run(const Batch *self, NDArray *draws, int64_t length, int64_t extent) {
    NDArray *starts = nd_cast(nd_floor(times(draws, (double)(extent - length + 1))), ND_INT32);
    return nd_add(nd_minimum(starts, nd_scalar((double)(extent - length))),
                  nd_arange(0, (double)length, .dtype = ND_INT32, .ctx = self->ctx));
}

/* Whole rows come first, since those need only an index each. */
static NDArray *cut_out(const Batch *self, NDArray *whole, NDArray *draws, int64_t height,
                        int64_t width) {
    NDShape shape = nd_shape(whole);
    const int64_t *dims = shape.dims;
    int64_t all_rows = dims[0] * dims[1] * dims[2];
    NDArray *planes = nd_arange(0, (double)all_rows, .step = (double)dims[2], .dtype = ND_INT64,
                                .ctx = self->ctx);
    NDArray *rows =
        nd_add(nd_reshape(planes, ND_SHAPE(dims[0], dims[1], 1, 1)),
               nd_cast(random_run(self, nd_index(draws, ND_AT(0)), height, dims[2]), ND_INT64));
    NDArray *strips = nd_take(nd_reshape(whole, ND_SHAPE(all_rows, dims[3])),
                              nd_reshape(rows, ND_SHAPE(0, 0, height)));
    NDArray *columns = random_run(self, nd_index(draws, ND_AT(1)), width, dims[3]);
    return nd_take_along_axis(
        strips, nd_broadcast_to(columns, ND_SHAPE(dims[0], dims[1], height, width)), 3);
}

NDArray *(nd_random_crop)(NDArray *pictures, NDShape crop, const NDRandomCropOptions *options) {
    READ_OPTIONS(NDRandomCropOptions, options);
    ND_SCOPE;
    Batch self = {pictures, __func__, chosen.where};
    int64_t height = 0;
    int64_t width = 0;
    if (!batch_open(&self) || !read_crop(&crop, &height, &width, &self.refusal) ||
        !check_within(&self, "the pad", (double)chosen.pad, 4096)) {
        return batch_refuse(&self);
    }
    int64_t pad = chosen.pad;
    const int64_t *dims = self.shape.dims;
    if (height > dims[2] + 2 * pad || width > dims[3] + 2 * pad) {
        refusal_record(&self.refusal, ND_ERROR_SHAPE,
                       "the crop is larger than the pictures, with their padding");
        return batch_refuse(&self);
    }
    if (nd_size(pictures) == 0) { /* a rank's part of a batch may be empty */
        return nd_escape(nd_zeros(ND_SHAPE(dims[0], dims[1], height, width),
                                  .dtype = nd_dtype(pictures), .ctx = self.ctx));
    }
    NDArray *whole =
        pad > 0 ? nd_pad(pictures, ND_INTEGERS(0, 0, 0, 0, pad, pad, pad, pad)) : pictures;
    return nd_escape(cut_out(&self, whole, draw(&self, chosen.key, FOR_CROPS, 2), height, width));
}

NDArray *(nd_random_flip)(NDArray *pictures, const NDRandomFlipOptions *options) {
    READ_OPTIONS(NDRandomFlipOptions, options);
    ND_SCOPE;
    Batch self = {pictures, __func__, chosen.where};
    if (!batch_open(&self) || !check_within(&self, "the probability", chosen.probability, 1)) {
        return batch_refuse(&self);
    }
    NDArray *flips = nd_lesser(nd_index(draw(&self, chosen.key, FOR_FLIPS, 1), ND_AT(0)),
                               nd_scalar(chosen.probability));
    return nd_escape(
        nd_where(flips, nd_reverse(pictures, ND_AXES(chosen.vertical ? 2 : 3)), pictures));
}

/* From 0 to 1. NULL after a refusal. */
static NDArray *shades_of(Batch *self) {
    NDDType dtype = nd_dtype(self->pictures);
    if (dtype == ND_INT8 || dtype == ND_INT32 || dtype == ND_INT64 || dtype == ND_BOOL) {
        refusal_record(&self->refusal, ND_ERROR_DTYPE,
                       "it needs uint8, or floats from 0 to 1, not %s", nd_dtype_name(dtype));
        return NULL;
    }
    return dtype == ND_UINT8 ? nd_divide(nd_cast(self->pictures, ND_FLOAT32), nd_scalar(UINT8_MAX))
                             : self->pictures;
}

static NDArray *channel_of(NDArray *pictures, int64_t channel) {
    return nd_index(pictures, ND_ALL, ND_RANGE(channel, channel + 1));
}

static NDArray *grey_of(NDArray *pictures) {
    if (nd_shape(pictures).dims[1] != 3) {
        return pictures;
    }
    NDArray *warm =
        nd_add(times(channel_of(pictures, 0), 0.299), times(channel_of(pictures, 1), 0.587));
    return nd_add(warm, times(channel_of(pictures, 2), 0.114));
}

/* Scales each picture's distance from the base, by a factor that is not negative. */
static NDArray *stretch(NDArray *pictures, NDArray *base, NDArray *draws, double reach) {
    double least = fmax(1 - reach, 0);
    NDArray *factors = nd_add(times(draws, 1 + reach - least), nd_scalar(least));
    return nd_clip(nd_add(base, nd_multiply(nd_subtract(pictures, base), factors)), 0, 1);
}

/* Rodrigues' rotation. The cross product with the grey axis is a difference of the other two
 * channels. */
static NDArray *turn_hue(NDArray *pictures, NDArray *draws, double reach) {
    NDArray *angles = times(nd_subtract(draws, nd_scalar(0.5)), 4 * M_PI * reach);
    NDArray *grey = nd_mean(pictures, .axis = 1, .keepdims = true);
    NDArray *across = nd_subtract(nd_roll(pictures, ND_INTEGERS(1), .axis = 1),
                                  nd_roll(pictures, ND_INTEGERS(-1), .axis = 1));
    NDArray *turned = nd_add(nd_multiply(nd_subtract(pictures, grey), nd_cos(angles)),
                             nd_multiply(across, times(nd_sin(angles), 1 / sqrt(3))));
    return nd_clip(nd_add(grey, turned), 0, 1);
}

static bool check_jitter(Batch *self, const NDColorJitterOptions *options) {
    int64_t channels = self->shape.dims[1];
    return check_within(self, "the brightness", options->brightness, 100) &&
           check_within(self, "the contrast", options->contrast, 100) &&
           check_within(self, "the saturation", options->saturation, 100) &&
           check_within(self, "the hue", options->hue, 0.5) &&
           (channels == 1 || channels == 3 ||
            REFUSED(&self->refusal, ND_ERROR_SHAPE, "the pictures must have 1 or 3 channels"));
}

NDArray *(nd_color_jitter)(NDArray *pictures, const NDColorJitterOptions *options) {
    READ_OPTIONS(NDColorJitterOptions, options);
    ND_SCOPE;
    Batch self = {pictures, __func__, chosen.where};
    NDArray *x = batch_open(&self) && check_jitter(&self, &chosen) ? shades_of(&self) : NULL;
    if (x == NULL) {
        return batch_refuse(&self);
    }
    NDArray *draws = nd_cast(draw(&self, chosen.key, FOR_COLOURS, 4), nd_dtype(x));
    x = stretch(x, nd_scalar(0), nd_index(draws, ND_AT(0)), chosen.brightness);
    if (chosen.contrast > 0) {
        x = stretch(x, nd_mean(grey_of(x), .axes = ND_AXES(1, 2, 3), .keepdims = true),
                    nd_index(draws, ND_AT(1)), chosen.contrast);
    }
    if (chosen.saturation > 0 && self.shape.dims[1] == 3) {
        x = stretch(x, grey_of(x), nd_index(draws, ND_AT(2)), chosen.saturation);
    }
    if (chosen.hue > 0 && self.shape.dims[1] == 3) {
        x = turn_hue(x, nd_index(draws, ND_AT(3)), chosen.hue);
    }
    return nd_escape(x);
}

static bool check_statistic(Batch *self, const char *name, NDValues statistic, double above) {
    if (statistic.values == NULL ||
        (statistic.count != 1 && statistic.count != (size_t)self->shape.dims[1])) {
        return REFUSED(&self->refusal, ND_ERROR_ARGUMENT,
                       "give a %s for each of the %lld channels, or one for all", name,
                       (long long)self->shape.dims[1]);
    }
    for (size_t item = 0; item < statistic.count; item++) {
        if (!(statistic.values[item] > above && statistic.values[item] <= 1)) {
            return REFUSED(&self->refusal, ND_ERROR_ARGUMENT,
                           "a %s of %g does not suit shades from 0 to 1", name,
                           statistic.values[item]);
        }
    }
    return true;
}

static NDArray *for_channels(const Batch *self, NDValues values, NDDType dtype) {
    return nd_array(values, ND_SHAPE((int64_t)values.count, 1, 1), .dtype = dtype,
                    .ctx = self->ctx);
}

NDArray *(nd_normalize_pictures)(NDArray *pictures, const NDNormalizePicturesOptions *options) {
    READ_OPTIONS(NDNormalizePicturesOptions, options);
    ND_SCOPE;
    NDValues mean = chosen.mean.count > 0 ? chosen.mean : ND_VALUES(0.485, 0.456, 0.406);
    NDValues deviation =
        chosen.deviation.count > 0 ? chosen.deviation : ND_VALUES(0.229, 0.224, 0.225);
    Batch self = {pictures, __func__, chosen.where};
    NDArray *x = batch_open(&self) && check_statistic(&self, "mean", mean, -1) &&
                         check_statistic(&self, "deviation", deviation, 0)
                     ? shades_of(&self)
                     : NULL;
    if (x == NULL) {
        return batch_refuse(&self);
    }
    return nd_escape(nd_divide(nd_subtract(x, for_channels(&self, mean, nd_dtype(x))),
                               for_channels(&self, deviation, nd_dtype(x))));
}
