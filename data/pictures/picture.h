/* Pictures in host memory. Nothing here calls libndarray, so a loader's threads never wait for it.
 */
#ifndef DATA_PICTURES_PICTURE_H
#define DATA_PICTURES_PICTURE_H

#include "../refusal.h"
#include <ndarray_data.h>
#include <string.h>

enum {
    PIXEL_BYTES = 4, /* red, green, blue and alpha */
    LARGEST_FILE = 1 << 30
};

typedef struct Encoded {
    unsigned char *bytes;
    size_t size;
} Encoded;

static inline bool is_jpeg(Encoded file) {
    return file.size >= 3 && memcmp(file.bytes, "\xFF\xD8\xFF", 3) == 0;
}

static inline bool is_png(Encoded file) {
    return file.size >= 4 && memcmp(file.bytes, "\x89PNG", 4) == 0;
}

/* Turning it changes only the steps, which count bytes. */
typedef struct Picture {
    uint8_t *memory; /* its owner frees this, also after a failure */
    uint8_t *corner;
    int64_t height;
    int64_t width;
    int64_t row_step;
    int64_t column_step;
} Picture;

typedef struct Filter Filter;

/* What to make of a file. With a height of 0 it keeps its size. */
typedef struct Fitting {
    int channels;
    int64_t height;
    int64_t width;
    const Filter *filter;
    double crop_share;
    int64_t most_pixels;
} Fitting;

/* picture.c. The first fails past the limit, and the second reads an EXIF block that has no
 * heading. */
bool picture_allocate(Picture *picture, int64_t height, int64_t width, int64_t most_pixels,
                      Refusal *refusal);
void picture_turn(Picture *picture, const unsigned char *exif, size_t size);

/* jpeg.c and png.c. The encoders take rows of interleaved channels, and the caller frees the bytes.
 */
bool jpeg_decode(Encoded file, int64_t most_pixels, Picture *picture, Refusal *refusal);
bool png_decode(Encoded file, int64_t most_pixels, Picture *picture, Refusal *refusal);

typedef struct Canvas {
    uint8_t *pixels;
    int64_t height;
    int64_t width;
    int channels;
} Canvas;

Encoded jpeg_encode(const Canvas *canvas, int quality, Refusal *refusal);
Encoded png_encode(const Canvas *canvas, Refusal *refusal);

/* resize.c: NULL, with a refusal, for a name that is not known. */
const Filter *filter_named(const char *name, Refusal *refusal);

/* Writes (channels, height, width). */
bool picture_fit(const Picture *picture, const Fitting *fitting, uint8_t *planes, Refusal *refusal);

/* loading.c. The first checks the fitting, and gives it its size and its filter. */
bool fitting_complete(Fitting *fitting, const NDShape *crop, const char *interpolation,
                      Refusal *refusal);
Encoded picture_file_read(const char *path, Refusal *refusal);
bool picture_decode(Encoded file, const Fitting *fitting, Picture *picture, Refusal *refusal);
NDArray *picture_to_array(Encoded file, const NDLoadPictureOptions *options, Refusal *refusal);

/* The two sides of a crop, which may be given as one. */
bool read_crop(const NDShape *crop, int64_t *height, int64_t *width, Refusal *refusal);

#endif
