/* From a file to an array. */
#include "picture.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_SIDE = 1 << 14 /* of a crop */
};

bool read_crop(const NDShape *crop, int64_t *height, int64_t *width, Refusal *refusal) {
    *height = crop->dims[0];
    *width = crop->dims[crop->ndim == 2];
    return ((crop->ndim == 1 || crop->ndim == 2) && *height >= 1 && *height <= LONGEST_SIDE &&
            *width >= 1 && *width <= LONGEST_SIDE) ||
           REFUSED(refusal, ND_ERROR_SHAPE,
                   "the crop must be (height, width) or one side, each from 1 to %d", LONGEST_SIDE);
}

bool fitting_complete(Fitting *fitting, const NDShape *crop, const char *interpolation,
                      Refusal *refusal) {
    if (fitting->channels != 1 && fitting->channels != 3 &&
        (fitting->channels != 4 || crop != NULL)) {
        return REFUSED(refusal, ND_ERROR_ARGUMENT,
                       "the channels must be 1 or 3, or with no crop 4");
    }
    if (!(fitting->crop_share >= 0.01 && fitting->crop_share <= 1) ||
        (crop == NULL && fitting->crop_share != 1)) {
        return REFUSED(refusal, ND_ERROR_ARGUMENT,
                       "crop_share must be from 0.01 to 1, and needs a crop");
    }
    fitting->filter = filter_named(interpolation, refusal);
    return fitting->filter != NULL &&
           (crop == NULL || read_crop(crop, &fitting->height, &fitting->width, refusal));
}

static bool check_file(FILE *stream, size_t *size, Refusal *refusal) {
    struct stat facts;
    if (fstat(fileno(stream), &facts) != 0) {
        return refusal_from_errno(refusal);
    }
    *size = (size_t)facts.st_size;
    if (!S_ISREG(facts.st_mode)) {
        return REFUSED(refusal, ND_ERROR_FILE, "it is not a regular file");
    }
    return facts.st_size <= LARGEST_FILE ||
           BAD_FORMAT(refusal, "it is larger than %d bytes", LARGEST_FILE);
}

/* O_NONBLOCK keeps a pipe from stopping the open. */
Encoded picture_file_read(const char *path, Refusal *refusal) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    FILE *stream = descriptor >= 0 ? fdopen(descriptor, "rb") : NULL;
    if (stream == NULL) {
        refusal_from_errno(refusal);
        (void)(descriptor >= 0 && close(descriptor));
        return (Encoded){0};
    }
    Encoded file = {0};
    file.bytes =
        check_file(stream, &file.size, refusal) ? refusal_allocate(refusal, file.size, 1) : NULL;
    file.size = file.bytes != NULL ? fread(file.bytes, 1, file.size, stream) : 0;
    if (ferror(stream)) {
        refusal_from_errno(refusal);
    }
    fclose(stream);
    return file;
}

/* By the weights of ITU-R BT.601. It takes the place of red. */
static void make_grey(uint8_t *pixel, int64_t count) {
    for (const uint8_t *end = pixel + count * PIXEL_BYTES; pixel < end; pixel += PIXEL_BYTES) {
        *pixel = (uint8_t)((299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2] + 500) / 1000);
    }
}

bool picture_decode(Encoded file, const Fitting *fitting, Picture *picture, Refusal *refusal) {
    if (!is_jpeg(file) && !is_png(file)) {
        return BAD_FORMAT(refusal,
                          file.size == 0 ? "it is empty" : "it is neither a JPEG nor a PNG file");
    }
    if (!(is_jpeg(file) ? jpeg_decode : png_decode)(file, fitting->most_pixels, picture, refusal)) {
        return false;
    }
    if (fitting->channels == 1) {
        make_grey(picture->memory, picture->height * picture->width);
    }
    return true;
}

NDArray *picture_to_array(Encoded file, const NDLoadPictureOptions *options, Refusal *refusal) {
    Fitting fitting = {options->channels, .crop_share = options->crop_share,
                       .most_pixels = options->most_pixels};
    Picture picture = {0};
    NDArray *array = NULL;
    if (refusal->status == ND_OK &&
        fitting_complete(&fitting, options->crop.ndim != 0 ? &options->crop : NULL,
                         options->interpolation, refusal) &&
        picture_decode(file, &fitting, &picture, refusal)) {
        NDShape shape = fitting.height > 0
                            ? ND_SHAPE(fitting.channels, fitting.height, fitting.width)
                            : ND_SHAPE(fitting.channels, picture.height, picture.width);
        size_t size = (size_t)(shape.dims[0] * shape.dims[1] * shape.dims[2]);
        uint8_t *planes = refusal_allocate(refusal, size, 1);
        if (planes != NULL && picture_fit(&picture, &fitting, planes, refusal)) {
            array = nd_from_host(planes, size, shape, .dtype = ND_UINT8, .ctx = options->ctx,
                                 .where = options->where);
        }
        free(planes);
    }
    free(picture.memory);
    return array;
}

NDArray *(nd_load_picture)(const char *path, const NDLoadPictureOptions *options) {
    READ_OPTIONS(NDLoadPictureOptions, options);
    Refusal refusal = {0};
    Encoded file = check_path(path, &refusal) ? picture_file_read(path, &refusal) : (Encoded){0};
    NDArray *array = picture_to_array(file, &chosen, &refusal);
    free(file.bytes);
    refusal_report(&refusal, __func__, path, chosen.where);
    return array;
}

NDArray *(nd_decode_picture)(const void *bytes, size_t size, const NDLoadPictureOptions *options) {
    READ_OPTIONS(NDLoadPictureOptions, options);
    Refusal refusal = {0};
    if (bytes == NULL) {
        refusal_record(&refusal, ND_ERROR_ARGUMENT, "the bytes are NULL");
    }
    NDArray *array = picture_to_array((Encoded){(unsigned char *)bytes, size}, &chosen, &refusal);
    refusal_report(&refusal, __func__, NULL, chosen.where);
    return array;
}
