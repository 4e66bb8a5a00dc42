/* Decoding pictures, with libjpeg-turbo and libpng. The arrays wrap the decoders' own output. */
#include "resnet.h"

#include "../common/system.h"
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <turbojpeg.h>

enum {
    MOST_PIXELS = 1 << 28
};

static unsigned char *allocate_pixels(const char *path, NDShape shape) {
    if (shape.dims[0] * shape.dims[1] > MOST_PIXELS) {
        demo_fail("%s claims more than %d pixels.", path, MOST_PIXELS);
    }
    return demo_allocate((size_t)(shape.dims[0] * shape.dims[1]), (size_t)shape.dims[2]);
}

static NDArray *wrap_pixels(unsigned char *pixels, NDShape shape) {
    size_t bytes = (size_t)(shape.dims[0] * shape.dims[1] * shape.dims[2]);
    return nd_wrap_host(pixels, bytes, shape, .dtype = ND_UINT8, .release = free);
}

static NDArray *decode_jpeg(const char *path, Bytes file) {
    tjhandle decoder = tjInitDecompress();
    int width = 0;
    int height = 0;
    int sampling = 0;
    int colours = 0;
    if (tjDecompressHeader3(decoder, file.start, file.count, &width, &height, &sampling,
                            &colours)) {
        demo_fail("%s: %s", path, tjGetErrorStr2(decoder));
    }
    NDShape shape = ND_SHAPE(height, width, 3);
    unsigned char *pixels = allocate_pixels(path, shape);
    if (tjDecompress2(decoder, file.start, file.count, pixels, width, 0, height, TJPF_RGB, 0)) {
        demo_fail("%s: %s", path, tjGetErrorStr2(decoder));
    }
    tjDestroy(decoder);
    return wrap_pixels(pixels, shape);
}

/* Transparency is dropped, not blended, as Pillow does it. */
static NDArray *decode_png(const char *path, Bytes file) {
    png_image image = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_memory(&image, file.start, file.count)) {
        demo_fail("%s: %s", path, image.message);
    }
    image.format = PNG_FORMAT_RGBA;
    image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    NDShape shape = ND_SHAPE(image.height, image.width, 4);
    unsigned char *pixels = allocate_pixels(path, shape);
    if (!png_image_finish_read(&image, NULL, pixels, 0, NULL)) {
        demo_fail("%s: %s", path, image.message);
    }
    return nd_index(wrap_pixels(pixels, shape), ND_ELLIPSIS, ND_RANGE(0, 3));
}

NDArray *read_image(const char *path) {
    Bytes file = read_file(path);
    bool is_jpeg = strncmp((char *)file.start, "\xff\xd8", 2) == 0;
    if (!is_jpeg && strncmp((char *)file.start, "\x89PNG", 4) != 0) {
        demo_fail("%s is neither a JPEG nor a PNG file.", path);
    }
    NDArray *pixels = is_jpeg ? decode_jpeg(path, file) : decode_png(path, file);
    free(file.start);
    return pixels;
}
