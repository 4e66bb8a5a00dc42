/* Routines on boxes and on regions of images (see routine_math.h). */

static inline T NAMED(overlap)(T start, T end, T other_start, T other_end) {
    T extent = (end < other_end ? end : other_end) - (start > other_start ? start : other_start);
    return extent > 0 ? extent : 0;
}

/* A box is its left, top, right and bottom. */
static inline T NAMED(common_area)(GLOBAL const T *box, GLOBAL const T *other) {
    return NAMED(overlap)(box[0], box[2], other[0], other[2]) *
           NAMED(overlap)(box[1], box[3], other[1], other[3]);
}

/* Non-maximum suppression. The inputs are boxes, best first, each followed by its class, and how
 * many of them take part. The size is the number of boxes, and the number is the greatest
 * intersection over union that may stay. The output is 1 for each box that does. */
static inline void NAMED(suppress)(const Job *job) {
    int64_t count = INTEGERS(1)[0];
    GLOBAL T *stays = FLOATS(2);
    EACH(position, 0, job->sizes[0]) {
        stays[position] = (T)(position < count);
    }
    BARRIER;
    for (int64_t better = 0; better < count; better++) {
        GLOBAL const T *box = FLOATS(0) + 5 * better;
        T area = NAMED(common_area)(box, box);
        int64_t end = stays[better] != 0 ? count : 0;
        EACH(worse, better + 1, end) {
            GLOBAL const T *other = FLOATS(0) + 5 * worse;
            T common = other[4] == box[4] ? NAMED(common_area)(box, other) : 0;
            if (common > 0 &&
                common / (area + NAMED(common_area)(other, other) - common) > job->number) {
                stays[worse] = 0;
            }
        }
        BARRIER;
    }
}

/* The routines below have images of (batch, channels, height, width), and results of (regions,
 * channels, bins down, bins across). Their inputs are one of those two, each region's image, and
 * each region's box in pixels. A box is finite, and an image's number is -1 for none. */
#ifndef REGION_SIZE
#define REGION_SIZE(name) ((int64_t)job->sizes[name])
enum {
    OF_CHANNELS,
    OF_HEIGHT,
    OF_WIDTH,
    OF_REGIONS,
    OF_BINS_DOWN,
    OF_BINS_ACROSS,
    OF_SAMPLES /* along each side of a bin, or 0 for one in each pixel */
};
#endif

/* Where a bin of a box with whole corners starts, or ends, within the image. */
static inline int64_t NAMED(bin_edge)(T first, T last, int64_t edge, int64_t bins, bool is_end,
                                      int64_t extent) {
    int64_t length = last > first ? (int64_t)(last - first) + 1 : 1;
    int64_t place = (int64_t)first + (edge * length + (is_end ? bins - 1 : 0)) / bins;
    return place < 0 ? 0 : place > extent ? extent : place;
}

/* The position among all the images of each bin's first maximum, or -1 for an empty bin. A part is
 * one channel of one region. */
static inline void NAMED(find_in_regions)(const Job *job) {
    int64_t region = job->part / REGION_SIZE(OF_CHANNELS);
    int64_t height = INTEGERS(1)[region] >= 0 ? REGION_SIZE(OF_HEIGHT) : 0;
    int64_t width = REGION_SIZE(OF_WIDTH);
    int64_t down = REGION_SIZE(OF_BINS_DOWN);
    int64_t across = REGION_SIZE(OF_BINS_ACROSS);
    int64_t plane =
        INTEGERS(1)[region] * REGION_SIZE(OF_CHANNELS) + job->part % REGION_SIZE(OF_CHANNELS);
    GLOBAL const T *box = FLOATS(2) + 4 * region;
    GLOBAL const T *pixels = FLOATS(0);
    for (int64_t bin = 0; bin < down * across; bin++) {
        int64_t top = NAMED(bin_edge)(box[1], box[3], bin / across, down, false, height);
        int64_t bottom = NAMED(bin_edge)(box[1], box[3], bin / across + 1, down, true, height);
        int64_t left = NAMED(bin_edge)(box[0], box[2], bin % across, across, false, width);
        int64_t right = NAMED(bin_edge)(box[0], box[2], bin % across + 1, across, true, width);
        int64_t best = -1;
        for (int64_t y = top; y < bottom; y++) {
            for (int64_t x = left; x < right; x++) {
                int64_t here = (plane * height + y) * width + x;
                best = best < 0 || pixels[here] > pixels[best] || isnan(pixels[here]) ? here : best;
            }
        }
        INTEGERS(3)[job->part * down * across + bin] = best;
    }
}

/* The samples along one side of a box, and those among them that may touch the image. */
typedef struct NAMED(Samples) {
    T start;
    T step;
    int64_t per_bin;
    int64_t first;
    int64_t end;
    int64_t extent;
} NAMED(Samples);

static inline NAMED(Samples)
    NAMED(samples_along)(const Job *job, T start, T length, int64_t bins, int64_t extent) {
    NAMED(Samples) samples;
    int64_t covering = (int64_t)ceil(length / (T)bins);
    samples.per_bin = REGION_SIZE(OF_SAMPLES) > 0 ? REGION_SIZE(OF_SAMPLES) : covering;
    samples.per_bin = samples.per_bin > 0 ? samples.per_bin : 1;
    T count = (T)(bins * samples.per_bin);
    samples.step = length / count;
    samples.start = start + samples.step / 2;
    samples.extent = extent;
    /* A box that is far larger than the image must not take far longer. */
    T first = samples.step > 0 ? (-1 - start) / samples.step - 2 : 0;
    T last = samples.step > 0 ? ((T)extent - start) / samples.step + 2 : count;
    samples.first = (int64_t)(first < 0 ? 0 : first < count ? first : count);
    samples.end = (int64_t)(last < 0 ? 0 : last < count ? last : count);
    samples.end = samples.end < bins * samples.per_bin ? samples.end : bins * samples.per_bin;
    return samples;
}

/* The two pixels around a sample, and the second's share. That is -1 outside the image. */
static inline T NAMED(straddle)(const NAMED(Samples) * samples, int64_t sample, int64_t *pixels) {
    T place = samples->start + (T)sample * samples->step;
    T last = (T)(samples->extent - 1);
    T within = place < 0 ? 0 : place < last ? place : last;
    pixels[0] = (int64_t)within;
    pixels[1] = pixels[0] + (pixels[0] < samples->extent - 1);
    return place < -1 || place > last + 1 ? -1 : within - (T)pixels[0];
}

/* The box is its left, top, width and height. Adds each bin's average of bilinear samples to that
 * bin, or does the transpose of that. */
static inline void NAMED(align_region)(const Job *job, GLOBAL const T *box, GLOBAL T *plane,
                                       GLOBAL T *bins, bool is_transposed) {
    int64_t width = REGION_SIZE(OF_WIDTH);
    NAMED(Samples)
    down = NAMED(samples_along)(job, box[1], box[3], REGION_SIZE(OF_BINS_DOWN),
                                REGION_SIZE(OF_HEIGHT));
    NAMED(Samples)
    across = NAMED(samples_along)(job, box[0], box[2], REGION_SIZE(OF_BINS_ACROSS), width);
    T weight = 1 / ((T)down.per_bin * (T)across.per_bin);
    for (int64_t column = across.first; column < across.end; column++) {
        int64_t x[2];
        T right = NAMED(straddle)(&across, column, x);
        GLOBAL T *bin = bins + column / across.per_bin +
                        down.first / down.per_bin * REGION_SIZE(OF_BINS_ACROSS);
        int64_t left_in_bin = down.per_bin - down.first % down.per_bin;
        for (int64_t row = down.first; row < down.end && right >= 0; row++) {
            int64_t y[2];
            T lower = NAMED(straddle)(&down, row, y);
            for (int corner = 0; corner < 4 && lower >= 0; corner++) {
                GLOBAL T *pixel = plane + y[corner / 2] * width + x[corner % 2];
                T share = (corner / 2 ? lower : 1 - lower) * (corner % 2 ? right : 1 - right);
                *(is_transposed ? pixel : bin) += share * weight * *(is_transposed ? bin : pixel);
            }
            bin += left_in_bin == 1 ? REGION_SIZE(OF_BINS_ACROSS) : 0;
            left_in_bin = left_in_bin == 1 ? down.per_bin : left_in_bin - 1;
        }
    }
}

/* From the images to the results. A part is one channel of one region. */
static inline void NAMED(sample_regions)(const Job *job) {
    int64_t region = job->part / REGION_SIZE(OF_CHANNELS);
    int64_t count = REGION_SIZE(OF_BINS_DOWN) * REGION_SIZE(OF_BINS_ACROSS);
    int64_t plane =
        INTEGERS(1)[region] * REGION_SIZE(OF_CHANNELS) + job->part % REGION_SIZE(OF_CHANNELS);
    GLOBAL T *bins = FLOATS(3) + job->part * count;
    for (int64_t bin = 0; bin < count; bin++) {
        bins[bin] = 0;
    }
    if (plane >= 0) {
        GLOBAL T *pixels = FLOATS(0) + plane * REGION_SIZE(OF_HEIGHT) * REGION_SIZE(OF_WIDTH);
        NAMED(align_region)(job, FLOATS(2) + 4 * region, pixels, bins, false);
    }
}

/* The transpose. A part is one channel of one image, so no two add to the same pixel. */
static inline void NAMED(spread_regions)(const Job *job) {
    int64_t channels = REGION_SIZE(OF_CHANNELS);
    int64_t count = REGION_SIZE(OF_HEIGHT) * REGION_SIZE(OF_WIDTH);
    int64_t bins = REGION_SIZE(OF_BINS_DOWN) * REGION_SIZE(OF_BINS_ACROSS);
    GLOBAL T *pixels = FLOATS(3) + job->part * count;
    for (int64_t pixel = 0; pixel < count; pixel++) {
        pixels[pixel] = 0;
    }
    for (int64_t region = 0; region < REGION_SIZE(OF_REGIONS); region++) {
        if (INTEGERS(1)[region] == job->part / channels) {
            GLOBAL T *own = FLOATS(0) + (region * channels + job->part % channels) * bins;
            NAMED(align_region)(job, FLOATS(2) + 4 * region, pixels, own, true);
        }
    }
}
