/* Reading and writing pictures, and loading folders and RecordIO files of them. tests/python/data
 * compares each kind of picture with Pillow. */
#include "data/records_builder.h"
#include "support.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

static NDArray *noise(NDShape shape) {
    return nd_cast(nd_random_randint(0, 256, shape), ND_UINT8);
}

static NDArray *plain(double shade) {
    return nd_full(ND_SHAPE(3, 5, 7), shade, .dtype = ND_UINT8);
}

static void write_file(const char *name, const void *bytes, size_t size) {
    FILE *stream = fopen(scratch_path(name), "wb");
    ck_assert(stream != NULL && fwrite(bytes, 1, size, stream) == size && fclose(stream) == 0);
}

static bool are_equal(NDArray *left, NDArray *right) {
    return nd_shape_equal(nd_shape(left), nd_shape(right)) &&
           nd_allclose(left, right, .rtol = 0, .atol = 0);
}

TEST(a_png_keeps_every_byte_and_a_jpeg_nearly, EACH_DEVICE) {
    for (int channels = 1; channels <= 4; channels += 1 + (channels == 1)) {
        NDArray *picture = noise(ND_SHAPE(channels, 9, 13));
        nd_save_picture(scratch_path("a.PNG"), picture);
        ck_assert(are_equal(nd_load_picture(scratch_path("a.PNG"), .channels = channels), picture));
    }
    nd_save_picture(
        scratch_path("a.jpg"),
        nd_broadcast_to(nd_reshape(VECTOR(0.2, 2, -1), ND_SHAPE(3, 1, 1)), ND_SHAPE(3, 8, 8)));
    NDArray *colour = nd_cast(
        nd_index(nd_load_picture(scratch_path("a.jpg")), ND_ALL, ND_AT(4), ND_AT(4)), ND_FLOAT32);
    ck_assert(nd_allclose(colour, VECTOR(51, 255, 0), .atol = 2));
}

TEST(a_batch_becomes_a_grid, ON_HOST) {
    nd_save_picture(scratch_path("a.png"),
                    nd_cast(nd_reshape(nd_arange(1, 7), ND_SHAPE(3, 1, 1, 2)), ND_UINT8), .gap = 1);
    NDArray *grid = nd_load_picture(scratch_path("a.png"), .channels = 1);
    CHECK_SHAPE(grid, 1, 3, 5);
    CHECK_VALUES(grid, 1, 2, 0, 3, 4, 0, 0, 0, 0, 0, 5, 6, 0, 0, 0);
}

TEST(what_is_no_picture_is_not_saved, ON_HOST) {
    const char *path = scratch_path("a.jpg");
    CHECK_ERROR(nd_save_picture(path, nd_ones(ND_SHAPE(8, 8, 3))) != ND_OK, ND_ERROR_SHAPE,
                "nd_permute");
    CHECK_ERROR(nd_save_picture(path, nd_ones(ND_SHAPE(4, 8, 8))) != ND_OK, ND_ERROR_SHAPE,
                "no alpha");
    CHECK_ERROR(nd_save_picture(path, nd_full(ND_SHAPE(2, 2), NAN)) != ND_OK, ND_ERROR_NUMERIC,
                "NaN");
    CHECK_ERROR(nd_save_picture(path, nd_ones(ND_SHAPE(2, 2), .dtype = ND_INT32)) != ND_OK,
                ND_ERROR_DTYPE, "int32");
    CHECK_ERROR(nd_save_picture(path, nd_ones(ND_SHAPE(1, 70000))) != ND_OK, ND_ERROR_FORMAT,
                "65500");
    CHECK_ERROR(nd_save_picture(path, nd_reshape(poisoned_array(), ND_SHAPE(1, 1))) != ND_OK,
                ND_ERROR_INDEX, "label 7");
    CHECK_ERROR(nd_save_picture(scratch_path("a.gif"), plain(1)) != ND_OK, ND_ERROR_ARGUMENT,
                "must end in");
    CHECK_ERROR(nd_save_picture(scratch_path("no/a.png"), plain(1)) != ND_OK, ND_ERROR_FILE,
                "nd_save_picture: ");
    ck_assert(access(scratch_path("a.jpg"), F_OK) != 0);
}

TEST(each_exif_orientation_is_undone, ON_HOST) {
    NDArray *picture = nd_index(
        nd_cast(nd_reshape(nd_arange(0, 240, .step = 40), ND_SHAPE(1, 2, 3)), ND_UINT8), ND_AT(0));
    FileBytes stored = bytes_of_picture(scratch_path("a.jpg"), picture);
    NDArray *x = nd_decode_picture(stored.bytes, stored.size, .channels = 1);
    NDArray *swapped = nd_swapaxes(x, 1, 2);
    NDArray *expected[] = {x,
                           nd_reverse(x, ND_AXES(2)),
                           nd_reverse(x, ND_AXES(1, 2)),
                           nd_reverse(x, ND_AXES(1)),
                           swapped,
                           nd_reverse(swapped, ND_AXES(2)),
                           nd_reverse(swapped, ND_AXES(1, 2)),
                           nd_reverse(swapped, ND_AXES(1))};
    static const char start[] = "\xFF\xD8\xFF\xE1\0\x22"
                                "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0";
    for (int orientation = 0; orientation <= 9; orientation++) {
        FileBytes file = {0};
        add_bytes(&file, start, sizeof start - 1);
        add_bytes(&file, (unsigned char[7]){(unsigned char)orientation}, 7);
        add_bytes(&file, stored.bytes + 2, stored.size - 2);
        ck_assert(are_equal(nd_decode_picture(file.bytes, file.size, .channels = 1),
                            expected[orientation % 9 > 0 ? orientation - 1 : 0]));
    }
}

REPEATED_TEST(a_file_that_is_cut_off_is_whole_or_refused, ON_HOST, 2) {
    FileBytes file = bytes_of_picture(scratch_path(test_repeat() == 0 ? "a.jpg" : "a.png"),
                                      noise(ND_SHAPE(3, 20, 20)));
    NDArray *whole = nd_decode_picture(file.bytes, file.size);
    for (size_t size = 0; size < file.size; size++) {
        ND_SCOPE;
        NDArray *picture = nd_decode_picture(file.bytes, size);
        if (picture == NULL) {
            CHECK_ERROR(true, ND_ERROR_FORMAT, "it is ");
        }
        REQUIRE(picture == NULL || are_equal(picture, whole),
                "%zu of %zu bytes gave another picture", size, file.size);
    }
    CHECK_ERROR(nd_decode_picture(file.bytes, file.size, .most_pixels = 399) == NULL,
                ND_ERROR_FORMAT, "20 by 20 pixels");
}

TEST(a_crop_is_the_middle_of_the_scaled_picture, ON_HOST) {
    const char *path = scratch_path("a.png");
    nd_save_picture(
        path, nd_cast(nd_broadcast_to(nd_arange(0, 160, .step = 20), ND_SHAPE(4, 8)), ND_UINT8));
    CHECK_VALUES(nd_load_picture(path, .channels = 1, .crop = ND_SHAPE(2), .interpolation = "box"),
                 50, 90, 50, 90);
    CHECK_VALUES(
        nd_load_picture(path, .channels = 1, .crop = ND_SHAPE(1, 4), .interpolation = "nearest"),
        20, 60, 100, 140);
    CHECK_VALUES(nd_load_picture(path, .channels = 1, .crop = ND_SHAPE(2), .crop_share = 0.5,
                                 .interpolation = "lanczos"),
                 60, 80, 60, 80);
    CHECK_ERROR(nd_load_picture(path, .crop = ND_SHAPE(2), .interpolation = "cubic") == NULL,
                ND_ERROR_ARGUMENT, "'cubic' is none of");
    CHECK_ERROR(nd_load_picture(path, .crop = ND_SHAPE(2), .channels = 4) == NULL,
                ND_ERROR_ARGUMENT, "channels");
    CHECK_ERROR(nd_load_picture(scratch_path("")) == NULL, ND_ERROR_FILE, "not a regular file");
}

static void make_folders(NDNames names) {
    for (size_t item = 0; item < names.count; item++) {
        ck_assert(mkdir(scratch_path(names.names[item]), 0777) == 0);
    }
}

static void make_pets(void) {
    make_folders(
        ND_NAMES("pets", "pets/dog", "pets/cat", "pets/cat/old", "pets/.git", "pets/__MACOSX"));
    nd_save_picture(scratch_path("pets/dog/b.JPEG"), plain(40));
    nd_save_picture(scratch_path("pets/cat/z.Png"), plain(20));
    nd_save_picture(scratch_path("pets/cat/old/a.jpg"), plain(10));
    FileBytes download = bytes_of_picture(scratch_path("a.png"), plain(30));
    write_file("pets/dog/a.png?w=640", download.bytes, download.size);
    const char *const litter[] = {"pets/.DS_Store", "pets/cat/._z.png", "pets/dog/Thumbs.db",
                                  "pets/cover.png"};
    for (int item = 0; item < 4; item++) {
        write_file(litter[item], "litter", 6);
    }
    ck_assert(symlink(".", scratch_path("pets/dog/loop")) == 0);
}

static NDArray *shades_of_next(NDLoader *loader) {
    ck_assert(nd_loader_next(loader));
    return nd_index(nd_loader_batch(loader, 0), ND_ALL, ND_AT(0), ND_AT(0), ND_AT(0));
}

TEST(a_folder_has_a_class_for_each_of_its_folders, EACH_DEVICE) {
    make_pets();
    NDPictures *pets = nd_pictures(scratch_path("pets"));
    NDNames classes = nd_pictures_classes(pets);
    ck_assert(nd_pictures_size(pets) == 4 && classes.count == 2 &&
              strcmp(classes.names[1], "dog") == 0);
    NDArray *label = NULL;
    ck_assert(are_equal(nd_pictures_get(pets, 3, &label), plain(40)));
    CHECK_VALUES(label, 1);
    CHECK_ERROR(nd_pictures_get(pets, 4, &label) == NULL && label == NULL, ND_ERROR_INDEX,
                "among 4");
    CHECK_ERROR(nd_pictures_get(pets, 0, NULL) == NULL, ND_ERROR_ARGUMENT, "label");
    CHECK_ERROR(nd_pictures_get(pets, 0, &label, .most_pixels = 1) == NULL, ND_ERROR_FORMAT,
                "cat/");
    NDLoader *loader = nd_picture_loader(pets, ND_SHAPE(4, 6), 9);
    nd_free(pets);
    CHECK_VALUES(shades_of_next(loader), 10, 20, 30, 40);
    CHECK_SHAPE(nd_loader_batch(loader, 0), 4, 3, 4, 6);
    CHECK_VALUES(nd_loader_batch(loader, 1), 0, 0, 1, 1);
    loader = nd_picture_loader(
        nd_pictures(scratch_path("pets"), .classes = ND_NAMES("dog", "ant", "cat"), .from = 0.5),
        ND_SHAPE(2), 9);
    CHECK_VALUES(shades_of_next(loader), 10, 30);
    CHECK_VALUES(nd_loader_batch(loader, 1), 2, 0);
    CHECK_VALUES(shades_of_next(nd_picture_loader(nd_pictures(scratch_path("pets"), .to = 0.5),
                                                  ND_SHAPE(2), 9)),
                 20, 40);
}

TEST(a_damaged_picture_is_named_or_skipped, ON_HOST) {
    make_pets();
    write_file("pets/cat/p.webp", "RIFF", 4);
    NDPictures *pets = nd_pictures(scratch_path("pets"));
    CHECK_ERROR(!nd_loader_next(nd_picture_loader(pets, ND_SHAPE(2), 9)), ND_ERROR_FORMAT,
                "pets/cat/p.webp: it is neither");
    capture_standard_error();
    NDLoader *loader = nd_picture_loader(pets, ND_SHAPE(2), 9, .skip_damaged = true);
    CHECK_VALUES(shades_of_next(loader), 10, 20, 30, 40);
    CHECK_VALUES(nd_loader_batch(loader, 1), 0, 0, 1, 1);
    ck_assert(strstr(nd_loader_skipped(loader, 0), "p.webp") != NULL &&
              strstr(capture_standard_error(), "p.webp") != NULL);
}

TEST(a_folder_of_another_kind_is_refused, ON_HOST) {
    make_pets();
    CHECK_ERROR(nd_pictures(scratch_path("pets/cat/old")) == NULL, ND_ERROR_FORMAT,
                "no class folders");
    CHECK_ERROR(nd_pictures(scratch_path("pets"), .classes = ND_NAMES("cat")) == NULL, ND_ERROR_KEY,
                "'dog' is none");
    CHECK_ERROR(nd_pictures(scratch_path("pets"), .from = 0.99) == NULL, ND_ERROR_ARGUMENT,
                "none of its 4");
    CHECK_ERROR(nd_pictures(scratch_path("pets/cover.png")) == NULL, ND_ERROR_FORMAT,
                "neither a folder nor");
    CHECK_ERROR(nd_pictures(scratch_path("absent")) == NULL, ND_ERROR_FILE, "absent: No such");
    make_folders(ND_NAMES("set"));
    ck_assert(symlink("../pets", scratch_path("set/Train")) == 0);
    CHECK_ERROR(nd_pictures(scratch_path("set")) == NULL, ND_ERROR_FORMAT, "parts of a data set");
    make_folders(ND_NAMES("pets/eel"));
    CHECK_ERROR(nd_pictures(scratch_path("pets")) == NULL, ND_ERROR_FORMAT,
                "'eel' has no pictures");
}

static FileBytes three_records(uint32_t labels) {
    FileBytes file = {0};
    for (int item = 0; item < 3; item++) {
        FileBytes picture = bytes_of_picture(scratch_path("a.png"), plain(item + 1));
        add_record(&file, (float[]){(float)item + 5, 0.5F}, labels, &picture, item != 1);
    }
    return file;
}

REPEATED_TEST(records_give_their_pictures_and_labels, ON_HOST, 2) {
    FileBytes file = three_records(1 + (uint32_t)test_repeat());
    write_file("a.rec", file.bytes, file.size);
    NDLoader *loader = nd_picture_loader(nd_pictures(scratch_path("a.rec")), ND_SHAPE(2), 9);
    CHECK_VALUES(shades_of_next(loader), 1, 2, 3);
    if (test_repeat() == 0) {
        CHECK_VALUES(nd_loader_batch(loader, 1), 5, 6, 7);
    } else {
        CHECK_VALUES(nd_loader_batch(loader, 1), 5, 0.5, 6, 0.5, 7, 0.5);
        NDArray *label = NULL;
        ck_assert(
            are_equal(nd_pictures_get(nd_pictures(scratch_path("a.rec")), 1, &label), plain(2)));
        CHECK_VALUES(label, 6, 0.5);
    }
}

TEST(records_that_are_cut_off_or_unlike_are_refused, ON_HOST) {
    FileBytes file = three_records(1);
    int whole = 0;
    for (size_t size = 0; size < file.size; size++) {
        write_file("a.rec", file.bytes, size);
        if (nd_pictures(scratch_path("a.rec")) != NULL) {
            whole++;
        } else {
            CHECK_ERROR(true, ND_ERROR_FORMAT, "a.rec: ");
        }
    }
    ck_assert_int_eq(whole, 2);
    FileBytes others = three_records(2);
    add_bytes(&file, others.bytes, others.size);
    write_file("a.rec", file.bytes, file.size);
    CHECK_ERROR(
        !nd_loader_next(nd_picture_loader(nd_pictures(scratch_path("a.rec")), ND_SHAPE(2), 9)),
        ND_ERROR_FORMAT, "another number of labels");
}
