/* JPEG, through libjpeg-turbo, which leaves a failing call by longjmp. */
#include "picture.h"

#include <jpeglib.h>

#include <jerror.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SCANS = 500 /* each goes over the whole picture, and real files have about ten */
};

typedef struct Errors {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
    Refusal *refusal;
    bool has_many_scans;
} Errors;

static void give_up(j_common_ptr codec) {
    Errors *errors = (Errors *)codec->err;
    char cause[JMSG_LENGTH_MAX];
    errors->manager.format_message(codec, cause);
    if (errors->manager.msg_code == JERR_OUT_OF_MEMORY) {
        refusal_record(errors->refusal, ND_ERROR_MEMORY, "out of host memory");
    }
    refusal_record(errors->refusal, ND_ERROR_FORMAT,
                   codec->is_decompressor ? "it is damaged, or a rare kind of JPEG: %s" : "%s",
                   cause);
    longjmp(errors->escape, 1);
}

/* These warnings mean that pixels would be made up. Whole files from real cameras draw the others.
 * An early end within a file's only scan also draws the first of them. */
static void examine_warning(j_common_ptr codec, int level) {
    const Errors *errors = (Errors *)codec->err;
    int code = errors->manager.msg_code;
    bool is_damage = code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
                     code == JWRN_MUST_RESYNC || code == JWRN_ARITH_BAD_CODE ||
                     code == JWRN_BOGUS_PROGRESSION ||
                     (code == JWRN_JPEG_EOF && errors->has_many_scans);
    if (level < 0 && is_damage) {
        give_up(codec);
    }
}

static struct jpeg_error_mgr *handle_errors(Errors *errors) {
    jpeg_std_error(&errors->manager);
    errors->manager.error_exit = give_up;
    errors->manager.emit_message = examine_warning;
    return &errors->manager;
}

static void limit_scans(j_common_ptr codec) {
    Errors *errors = (Errors *)codec->err;
    if (((j_decompress_ptr)codec)->input_scan_number > MOST_SCANS) {
        refusal_record(errors->refusal, ND_ERROR_FORMAT, "it has more than %d scans", MOST_SCANS);
        longjmp(errors->escape, 1);
    }
}

/* The inks are stored inverted, as Adobe's programs began to do. */
static void from_inks(uint8_t *pixel, int64_t count) {
    for (const uint8_t *end = pixel + count * PIXEL_BYTES; pixel < end; pixel += PIXEL_BYTES) {
        for (int channel = 0; channel < 3; channel++) {
            pixel[channel] = (uint8_t)((pixel[channel] * pixel[3] + UINT8_MAX / 2) / UINT8_MAX);
        }
        pixel[3] = UINT8_MAX;
    }
}

static void turn(Picture *picture, const struct jpeg_marker_struct *marker) {
    static const char heading[] = "Exif\0";
    while (marker != NULL && (marker->data_length < sizeof heading ||
                              memcmp(marker->data, heading, sizeof heading) != 0)) {
        marker = marker->next;
    }
    if (marker != NULL) {
        picture_turn(picture, marker->data + sizeof heading, marker->data_length - sizeof heading);
    }
}

static void decode(j_decompress_ptr decoder, Encoded file, int64_t most_pixels, Picture *picture) {
    Errors *errors = (Errors *)decoder->err;
    if (setjmp(errors->escape) != 0) {
        return;
    }
    struct jpeg_progress_mgr progress = {.progress_monitor = limit_scans};
    jpeg_create_decompress(decoder);
    decoder->progress = &progress;
    jpeg_mem_src(decoder, file.bytes, file.size);
    jpeg_save_markers(decoder, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(decoder, TRUE);
    errors->has_many_scans = jpeg_has_multiple_scans(decoder) || decoder->arith_code;
    if (!picture_allocate(picture, decoder->image_height, decoder->image_width, most_pixels,
                          errors->refusal)) {
        return;
    }
    decoder->out_color_space = decoder->num_components == 4 ? JCS_CMYK : JCS_EXT_RGBA;
    jpeg_start_decompress(decoder);
    while (decoder->output_scanline < decoder->output_height) {
        jpeg_read_scanlines(
            decoder, &(JSAMPROW){picture->memory + decoder->output_scanline * picture->row_step},
            1);
    }
    if (decoder->out_color_space == JCS_CMYK) {
        from_inks(picture->memory, picture->height * picture->width);
    }
    turn(picture, decoder->marker_list);
}

bool jpeg_decode(Encoded file, int64_t most_pixels, Picture *picture, Refusal *refusal) {
    Errors errors = {.refusal = refusal};
    struct jpeg_decompress_struct decoder = {.err = handle_errors(&errors)};
    decode(&decoder, file, most_pixels, picture);
    jpeg_destroy_decompress(&decoder);
    return refusal->status == ND_OK;
}

static void encode(j_compress_ptr encoder, const Canvas *canvas, int quality, FILE *stream) {
    if (setjmp(((Errors *)encoder->err)->escape) != 0) {
        return;
    }
    jpeg_create_compress(encoder);
    jpeg_stdio_dest(encoder, stream);
    encoder->image_height = (JDIMENSION)canvas->height;
    encoder->image_width = (JDIMENSION)canvas->width;
    encoder->input_components = canvas->channels;
    encoder->in_color_space = canvas->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(encoder);
    jpeg_set_quality(encoder, quality, TRUE);
    jpeg_start_compress(encoder, TRUE);
    while (encoder->next_scanline < encoder->image_height) {
        jpeg_write_scanlines(
            encoder,
            &(JSAMPROW){canvas->pixels + encoder->next_scanline * canvas->width * canvas->channels},
            1);
    }
    jpeg_finish_compress(encoder);
}

/* It writes to a stream, since after a failure libjpeg's own buffer cannot be found to be freed. */
Encoded jpeg_encode(const Canvas *canvas, int quality, Refusal *refusal) {
    if (canvas->channels == 4) {
        refusal_record(refusal, ND_ERROR_SHAPE, "JPEG has no alpha channel; save it as .png");
        return (Encoded){0};
    }
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    if (stream == NULL) {
        refusal_from_errno(refusal);
        return (Encoded){0};
    }
    Errors errors = {.refusal = refusal};
    struct jpeg_compress_struct encoder = {.err = handle_errors(&errors)};
    encode(&encoder, canvas, quality, stream);
    jpeg_destroy_compress(&encoder);
    if (fclose(stream) != 0) {
        refusal_from_errno(refusal);
    }
    return (Encoded){(unsigned char *)bytes, size};
}
