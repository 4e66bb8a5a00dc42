/* A picture's memory, and which way up it is. */
#include "picture.h"

#include <inttypes.h>
#include <libexif/exif-data.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_EXIF = 0xFFFF /* as in a JPEG file; the orientation is near its start */
};

bool picture_allocate(Picture *picture, int64_t height, int64_t width, int64_t most_pixels,
                      Refusal *refusal) {
    if (height * width > most_pixels) {
        return BAD_FORMAT(
            refusal, "it is %" PRId64 " by %" PRId64 " pixels, and .most_pixels allows %" PRId64,
            width, height, most_pixels);
    }
    uint8_t *memory = malloc((size_t)(height * width) * PIXEL_BYTES);
    *picture = (Picture){memory, memory, height, width, width * PIXEL_BYTES, PIXEL_BYTES};
    return memory != NULL || REFUSED(refusal, ND_ERROR_MEMORY, "out of host memory");
}

/* From 1 to 8. Viewers show a picture whose EXIF data is damaged as it is stored, and so do we. */
static int orientation_in(const unsigned char *exif, size_t size) {
    static const char heading[] = "Exif\0";
    unsigned char block[sizeof heading + LONGEST_EXIF];
    size = size < LONGEST_EXIF ? size : LONGEST_EXIF;
    memcpy(mempcpy(block, heading, sizeof heading), exif, size);
    ExifData *data = exif_data_new_from_data(block, (unsigned)(sizeof heading + size));
    const ExifEntry *entry =
        data != NULL ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : NULL;
    bool is_given =
        entry != NULL && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort);
    int orientation = is_given ? exif_get_short(entry->data, exif_data_get_byte_order(data)) : 1;
    exif_data_unref(data);
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

/* 5 to 8 are 1 to 4 after an exchange of the axes. */
void picture_turn(Picture *picture, const unsigned char *exif, size_t size) {
    int orientation = orientation_in(exif, size);
    if (orientation > 4) {
        *picture = (Picture){picture->memory, picture->corner,      picture->width,
                             picture->height, picture->column_step, picture->row_step};
        orientation -= 4;
    }
    if (orientation == 2 || orientation == 3) {
        picture->corner += (picture->width - 1) * picture->column_step;
        picture->column_step = -picture->column_step;
    }
    if (orientation == 3 || orientation == 4) {
        picture->corner += (picture->height - 1) * picture->row_step;
        picture->row_step = -picture->row_step;
    }
}
