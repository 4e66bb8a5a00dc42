/* Scaling and cropping as Pillow and torchvision do, so that a pretrained network sees the pixels
 * that it was trained on: first across and then down, with a rounding to bytes after each. Only the
 * pixels of the crop are computed. */
#include "picture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FRACTION_BITS = 22 /* which leaves a sum room for a byte, a sign and an overshoot */
};

struct Filter {
    const char *name;
    double reach; /* 0 for the nearest pixel alone */
    double (*weight)(double distance);
};

static double box(double distance) {
    return distance > -0.5 && distance <= 0.5;
}

static double triangle(double distance) {
    return fmax(1 - fabs(distance), 0);
}

static double sinc(double x) {
    return x == 0 ? 1 : sin(M_PI * x) / (M_PI * x);
}

static double hamming(double distance) {
    return fabs(distance) < 1 ? sinc(distance) * (0.54 + 0.46 * cos(M_PI * distance)) : 0;
}

/* Keys' cubic, with a = -1/2. */
static double cubic(double distance) {
    double x = fabs(distance);
    if (x < 1) {
        return (1.5 * x - 2.5) * x * x + 1;
    }
    return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

static double lanczos(double distance) {
    return fabs(distance) < 3 ? sinc(distance) * sinc(distance / 3) : 0;
}

const Filter *filter_named(const char *name, Refusal *refusal) {
    static const Filter filters[] = {{"nearest", 0, NULL},      {"box", 0.5, box},
                                     {"bilinear", 1, triangle}, {"hamming", 1, hamming},
                                     {"bicubic", 2, cubic},     {"lanczos", 3, lanczos}};
    for (size_t item = 0; name != NULL && item < sizeof filters / sizeof *filters; item++) {
        if (strcmp(name, filters[item].name) == 0) {
            return &filters[item];
        }
    }
    refusal_record(
        refusal, ND_ERROR_ARGUMENT,
        "the interpolation '%.40s' is none of nearest, box, bilinear, hamming, bicubic and lanczos",
        name != NULL ? name : "");
    return NULL;
}

/* Along one axis, each pixel of the crop is a blend of `taps` neighbours, from its start on. */
typedef struct Blends {
    int64_t taps;
    int64_t *starts;
    int32_t *weights; /* in fixed point */
    int64_t first;    /* the source's pixels that any of them takes */
    int64_t end;
} Blends;

static int64_t clamped(int64_t number, int64_t least, int64_t most) {
    return number < least ? least : number > most ? most : number;
}

/* Taps beyond the filter's reach keep a weight of 0. */
static int64_t find_blend(const Filter *filter, double centre, double scale, int64_t extent,
                          int64_t taps, int32_t *weights) {
    if (filter->weight == NULL) {
        *weights = 1 << FRACTION_BITS;
        return clamped((int64_t)centre, 0, extent - 1);
    }
    double width = fmax(scale, 1);
    int64_t first = clamped((int64_t)(centre - filter->reach * width + 0.5), 0, extent - 1);
    int64_t end = clamped((int64_t)(centre + filter->reach * width + 0.5), first + 1,
                          first + taps < extent ? first + taps : extent);
    int64_t start = clamped(first, 0, extent - taps);
    double total = 0;
    for (int64_t pixel = first; pixel < end; pixel++) {
        total += filter->weight(((double)pixel + 0.5 - centre) / width);
    }
    for (int64_t pixel = first; pixel < end && total != 0; pixel++) {
        double weight = filter->weight(((double)pixel + 0.5 - centre) / width) / total;
        weights[pixel - start] = (int32_t)lround(ldexp(weight, FRACTION_BITS));
    }
    return start;
}

/* For the middle `count` pixels, of an axis whose `extent` becomes `scaled`. */
static bool find_blends(Blends *blends, const Filter *filter, int64_t extent, int64_t scaled,
                        int64_t count, Refusal *refusal) {
    double scale = (double)extent / (double)scaled;
    double margin = nearbyint((double)(scaled - count) / 2);
    blends->taps = clamped((int64_t)ceil(2 * filter->reach * fmax(scale, 1)), 1, extent);
    blends->starts = refusal_allocate(refusal, (size_t)count, sizeof(int64_t));
    blends->weights = refusal_allocate(refusal, (size_t)(count * blends->taps), sizeof(int32_t));
    if (blends->starts == NULL || blends->weights == NULL) {
        return false;
    }
    for (int64_t pixel = 0; pixel < count; pixel++) {
        blends->starts[pixel] =
            find_blend(filter, (margin + (double)pixel + 0.5) * scale, scale, extent, blends->taps,
                       blends->weights + pixel * blends->taps);
    }
    blends->first = blends->starts[0];
    blends->end = blends->starts[count - 1] + blends->taps;
    return true;
}

static void round_to_bytes(uint8_t *restrict bytes, const int32_t *restrict numbers,
                           int64_t count) {
#pragma omp simd
    for (int64_t item = 0; item < count; item++) {
        int32_t number = (numbers[item] + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS;
        number = number > 0 ? number : 0;
        bytes[item] = (uint8_t)(number < UINT8_MAX ? number : UINT8_MAX);
    }
}

static void add_multiple(int32_t *restrict sums, const uint8_t *restrict bytes, int32_t weight,
                         int64_t count) {
#pragma omp simd
    for (int64_t item = 0; item < count; item++) {
        sums[item] += weight * bytes[item];
    }
}

static void widen(int32_t *restrict numbers, const uint8_t *restrict bytes, int64_t count) {
#pragma omp simd
    for (int64_t item = 0; item < count; item++) {
        numbers[item] = bytes[item];
    }
}

static void widen_row(int32_t *numbers, const uint8_t *pixel, int64_t step, int64_t count) {
    if (step == PIXEL_BYTES) {
        widen(numbers, pixel, count * PIXEL_BYTES);
        return;
    }
    for (int64_t column = 0; column < count; column++) {
        widen(numbers + column * PIXEL_BYTES, pixel + column * step, PIXEL_BYTES);
    }
}

typedef int32_t Colour __attribute__((vector_size(PIXEL_BYTES * sizeof(int32_t))));

static void blend_across(Colour *results, const Colour *row, const Blends *blends, int64_t count) {
    const int32_t *weight = blends->weights;
    for (int64_t column = 0; column < count; column++) {
        const Colour *source = row + (blends->starts[column] - blends->first);
        Colour sum = {0};
        for (int64_t tap = 0; tap < blends->taps; tap++) {
            sum += *weight++ * source[tap];
        }
        results[column] = sum;
    }
}

static void write_planes(uint8_t *restrict planes, int64_t plane_size, int channels,
                         const uint8_t *restrict pixels, int64_t step, int64_t count) {
    for (int channel = 0; channel < channels; channel++) {
#pragma omp simd
        for (int64_t column = 0; column < count; column++) {
            planes[channel * plane_size + column] = pixels[column * step + channel];
        }
    }
}

static void resample(const Picture *picture, const Fitting *fitting, const Blends *across,
                     const Blends *down, uint8_t *planes, Refusal *refusal) {
    int64_t count = fitting->width * PIXEL_BYTES;
    int64_t rows = down->end - down->first;
    Colour *sums = refusal_allocate(refusal, (size_t)(fitting->width + across->end - across->first),
                                    sizeof(Colour));
    uint8_t *narrow =
        sums != NULL ? refusal_allocate(refusal, (size_t)rows + 1, (size_t)count) : NULL;
    for (int64_t row = 0; narrow != NULL && row < rows; row++) {
        Colour *source = sums + fitting->width;
        widen_row((int32_t *)source,
                  picture->corner + (down->first + row) * picture->row_step +
                      across->first * picture->column_step,
                  picture->column_step, across->end - across->first);
        blend_across(sums, source, across, fitting->width);
        round_to_bytes(narrow + row * count, (int32_t *)sums, count);
    }
    for (int64_t row = 0; narrow != NULL && row < fitting->height; row++) {
        uint8_t *result = narrow + rows * count;
        memset(sums, 0, (size_t)count * sizeof(int32_t));
        for (int64_t tap = 0; tap < down->taps; tap++) {
            add_multiple((int32_t *)sums, narrow + (down->starts[row] - down->first + tap) * count,
                         down->weights[row * down->taps + tap], count);
        }
        round_to_bytes(result, (int32_t *)sums, count);
        write_planes(planes + row * fitting->width, fitting->height * fitting->width,
                     fitting->channels, result, PIXEL_BYTES, fitting->width);
    }
    free(sums);
    free(narrow);
}

/* Before AVX2, x86-64 need not have a vector product of 32-bit integers. */
#ifdef __x86_64__
#define RESAMPLE (__builtin_cpu_supports("avx2") ? resample_with_avx2 : resample)
__attribute__((target("avx2"), flatten)) static void
resample_with_avx2(const Picture *picture, const Fitting *fitting, const Blends *across,
                   const Blends *down, uint8_t *planes, Refusal *refusal) {
    resample(picture, fitting, across, down, planes, refusal);
}
#else
#define RESAMPLE resample
#endif

bool picture_fit(const Picture *picture, const Fitting *fitting, uint8_t *planes,
                 Refusal *refusal) {
    if (fitting->height == 0) {
        for (int64_t row = 0; row < picture->height; row++) {
            write_planes(planes + row * picture->width, picture->height * picture->width,
                         fitting->channels, picture->corner + row * picture->row_step,
                         picture->column_step, picture->width);
        }
        return true;
    }
    int64_t height = (int64_t)((double)fitting->height / fitting->crop_share);
    int64_t width = (int64_t)((double)fitting->width / fitting->crop_share);
    if (picture->width * height > picture->height * width) {
        width = picture->width * height / picture->height;
    } else {
        height = picture->height * width / picture->width;
    }
    Blends across = {0};
    Blends down = {0};
    if (find_blends(&across, fitting->filter, picture->width, width, fitting->width, refusal) &&
        find_blends(&down, fitting->filter, picture->height, height, fitting->height, refusal)) {
        RESAMPLE(picture, fitting, &across, &down, planes, refusal);
    }
    free(across.starts);
    free(across.weights);
    free(down.starts);
    free(down.weights);
    return refusal->status == ND_OK;
}
