/* Any bytes as a RecordIO file, or as a picture. */
#include "fuzz/fuzz.h"

#include "data/records_builder.h"
#include "ndarray/handle.h"

enum {
    MOST_PIXELS = 1 << 14
};

void run_records(const char *name, const uint8_t *bytes, size_t size) {
    (void)name;
    write_whole_file("input", bytes, size);
    {
        ND_SCOPE;
        NDPictures *pictures = nd_pictures("input");
        EXPECT((pictures == NULL) == (nd_last_error() != NULL));
        NDLoader *loader = nd_picture_loader(pictures, ND_SHAPE(3, 4), 2, .threads = 1,
                                             .most_pixels = MOST_PIXELS);
        int64_t rows = 0;
        while (nd_loader_next(loader)) {
            rows += nd_loader_batch_rows(loader);
        }
        EXPECT(nd_last_error() != NULL || rows == nd_pictures_size(pictures));
    }
    EXPECT(handle_live_count() == 0);
}

void run_picture(const char *name, const uint8_t *bytes, size_t size) {
    (void)name;
    static const char *const filters[] = {"nearest", "box",     "bilinear",
                                          "hamming", "bicubic", "lanczos"};
    ND_SCOPE;
    NDArray *whole = nd_decode_picture(size > 0 ? bytes : (const void *)"", size, .channels = 4,
                                       .most_pixels = MOST_PIXELS);
    EXPECT((whole == NULL) == (nd_last_error() != NULL));
    EXPECT(whole == NULL ||
           nd_decode_picture(bytes, size,
                             .crop = ND_SHAPE(1 + (int64_t)size % 7, 1 + (int64_t)size % 31),
                             .interpolation = filters[size % 6]) != NULL);
}

void sow_pictures(const char *name, const char *folder) {
    ND_SCOPE;
    NDArray *picture = nd_random_uniform(0, 1, ND_SHAPE(3, 9, 5));
    FileBytes files[] = {bytes_of_picture(ND_NAME("%s/a.png", folder), picture),
                         bytes_of_picture(ND_NAME("%s/a.jpg", folder), picture)};
    for (uint32_t labels = 1; labels <= 2 && strcmp(name, "records") == 0; labels++) {
        FileBytes records = {0};
        add_record(&records, (float[]){1, 2}, labels, &files[0], true);
        add_record(&records, (float[]){3, 4}, labels, &files[1], false);
        write_whole_file(ND_NAME("%s/%u.rec", folder, labels), records.bytes, records.size);
    }
}
