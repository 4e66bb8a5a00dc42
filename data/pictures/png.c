/* PNG, through libpng, which leaves a failing call by longjmp. */
#include "picture.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

typedef struct Reading {
    Encoded rest;
    Refusal *refusal;
    bool has_pixels; /* what follows them is only looked at for EXIF data, and may be cut off */
} Reading;

static void give_up(png_structp decoder, png_const_charp cause) {
    const Reading *reading = png_get_error_ptr(decoder);
    if (strstr(cause, "memory") != NULL) {
        refusal_record(reading->refusal, ND_ERROR_MEMORY, "out of host memory");
    } else if (!reading->has_pixels) {
        refusal_record(reading->refusal, ND_ERROR_FORMAT, "it is damaged: %s", cause);
    }
    png_longjmp(decoder, 1);
}

static void ignore_warning(png_structp decoder, png_const_charp cause) {
    (void)decoder;
    (void)cause;
}

static void take_bytes(png_structp decoder, png_bytep into, size_t size) {
    Reading *reading = png_get_io_ptr(decoder);
    if (size > reading->rest.size) {
        png_error(decoder, "the file ends early");
    }
    memcpy(into, reading->rest.bytes, size);
    reading->rest = (Encoded){reading->rest.bytes + size, reading->rest.size - size};
}

/* Gamma and colour profiles are ignored, as Pillow ignores them. Texts are not even inflated. */
static void decode(png_structp decoder, png_infop facts, int64_t most_pixels, Picture *picture) {
    Reading *reading = png_get_error_ptr(decoder);
    if (setjmp(png_jmpbuf(decoder)) != 0) {
        return;
    }
    png_set_read_fn(decoder, reading, take_bytes);
    png_set_keep_unknown_chunks(decoder, PNG_HANDLE_CHUNK_NEVER,
                                (png_const_bytep) "iCCP\0zTXt\0iTXt\0tEXt", 4);
    png_read_info(decoder, facts);
    if (!picture_allocate(picture, png_get_image_height(decoder, facts),
                          png_get_image_width(decoder, facts), most_pixels, reading->refusal)) {
        return;
    }
    png_set_expand(decoder);
    png_set_strip_16(decoder);
    png_set_gray_to_rgb(decoder);
    png_set_add_alpha(decoder, UINT8_MAX, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(decoder);
    png_read_update_info(decoder, facts);
    for (int64_t row = 0; row < passes * picture->height; row++) {
        png_read_row(decoder, picture->memory + row % picture->height * picture->row_step, NULL);
    }
    reading->has_pixels = true;
    png_read_end(decoder, facts);
}

bool png_decode(Encoded file, int64_t most_pixels, Picture *picture, Refusal *refusal) {
    Reading reading = {file, refusal, false};
    png_structp decoder =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, &reading, give_up, ignore_warning);
    png_infop facts = png_create_info_struct(decoder);
    if (facts != NULL) {
        decode(decoder, facts, most_pixels, picture);
    } else {
        refusal_record(refusal, ND_ERROR_MEMORY, "out of host memory");
    }
    png_uint_32 size = 0;
    png_bytep exif = NULL;
    if (refusal->status == ND_OK && png_get_eXIf_1(decoder, facts, &size, &exif) != 0) {
        picture_turn(picture, exif, size);
    }
    png_destroy_read_struct(&decoder, &facts, NULL);
    return refusal->status == ND_OK;
}

Encoded png_encode(const Canvas *canvas, Refusal *refusal) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)canvas->width,
                       .height = (png_uint_32)canvas->height,
                       .format = canvas->channels == 1   ? PNG_FORMAT_GRAY
                                 : canvas->channels == 3 ? PNG_FORMAT_RGB
                                                         : PNG_FORMAT_RGBA};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    unsigned char *bytes = refusal_allocate(refusal, size, 1);
    if (bytes != NULL &&
        png_image_write_to_memory(&image, bytes, &size, 0, canvas->pixels, 0, NULL) == 0) {
        refusal_record(refusal, ND_ERROR_FORMAT, "%s", image.message);
    }
    return (Encoded){bytes, size};
}
