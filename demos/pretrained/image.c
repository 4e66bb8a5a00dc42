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

/* Many cameras write files that draw a warning, and are whole. */
static void check_jpeg(const char *path, tjhandle decoder, int status) {
    if (status != 0 && tjGetErrorCode(decoder) != TJERR_WARNING) {
        demo_fail("%s: %s", path, tjGetErrorStr2(decoder));
    }
    if (status != 0) {
        fprintf(stderr, "%s: %s\n", path, tjGetErrorStr2(decoder));
    }
}

static NDArray *decode_jpeg(const char *path, Bytes file) {
    tjhandle decoder = tjInitDecompress();
    int width = 0;
    int height = 0;
    int sampling = 0;
    int colours = 0;
    check_jpeg(
        path, decoder,
        tjDecompressHeader3(decoder, file.start, file.count, &width, &height, &sampling, &colours));
    if (width < 1 || height < 1) {
        demo_fail("%s: there is no picture in it.", path);
    }
    if (colours == TJCS_CMYK || colours == TJCS_YCCK) {
        demo_fail("%s is in CMYK. Convert it to RGB.", path);
    }
    NDShape shape = ND_SHAPE(height, width, 3);
    unsigned char *pixels = allocate_pixels(path, shape);
    check_jpeg(
        path, decoder,
        tjDecompress2(decoder, file.start, file.count, pixels, width, 0, height, TJPF_RGB, 0));
    tjDestroy(decoder);
    return wrap_pixels(pixels, shape);
}

static void refuse_png(png_structp decoder, png_const_charp cause) {
    demo_fail("%s: %s", (const char *)png_get_error_ptr(decoder), cause);
}

/* Transparency and gamma are ignored, as Pillow ignores them. */
static NDArray *decode_png(const char *path, Bytes file) {
    FILE *stream = fmemopen(file.start, file.count, "rb");
    png_structp decoder =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, (void *)path, refuse_png, NULL);
    png_infop facts = png_create_info_struct(decoder);
    if (stream == NULL || facts == NULL) {
        demo_fail("Out of memory.");
    }
    png_init_io(decoder, stream);
    png_read_info(decoder, facts);
    png_set_expand(decoder);
    png_set_strip_16(decoder);
    png_set_strip_alpha(decoder);
    png_set_gray_to_rgb(decoder);
    int passes = png_set_interlace_handling(decoder);
    png_read_update_info(decoder, facts);
    NDShape shape =
        ND_SHAPE(png_get_image_height(decoder, facts), png_get_image_width(decoder, facts), 3);
    unsigned char *pixels = allocate_pixels(path, shape);
    for (int64_t row = 0; row < passes * shape.dims[0]; row++) {
        png_read_row(decoder, pixels + row % shape.dims[0] * shape.dims[1] * 3, NULL);
    }
    png_destroy_read_struct(&decoder, &facts, NULL);
    fclose(stream);
    return wrap_pixels(pixels, shape);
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
