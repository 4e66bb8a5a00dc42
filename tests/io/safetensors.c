/* safetensors: its metadata, and headers that lie. */
#include "io/helpers.h"

/* Never edit this: it stands for the files that users already have. */
static const char saved[] = "\x90\0\0\0\0\0\0\0"
                            "{\"__metadata__\":{\"format\":\"pt\"},"
                            "\"b\":{\"dtype\":\"BF16\",\"shape\":[],\"data_offsets\":[8,10]},"
                            "\"w\":{\"dtype\":\"F32\",\"shape\":[1,2],\"data_offsets\":[0,8]}}"
                            "   "
                            "\0\0\x80\x3f\0\0\0\xc0\xe0\x40";

TEST(a_saved_file_loads_with_its_metadata_and_saves_the_same, ON_HOST) {
    NDDict *arrays = nd_load(FILE_WITH(saved));
    CHECK_VALUES(nd_dict_get(arrays, "w"), 1, -2);
    CHECK_VALUES(nd_dict_get(arrays, "b"), 7);
    ck_assert_str_eq(nd_dict_metadata(arrays, "format"), "pt");
    nd_save(scratch_path("a.safetensors"), nd_dict_copy(arrays));
    char bytes[256];
    ck_assert_uint_eq(read_file(scratch_path("a.safetensors"), bytes, sizeof bytes),
                      sizeof saved - 1);
    ck_assert_mem_eq(bytes, saved, sizeof saved - 1);
}

TEST(metadata_is_listed_and_replaced, ON_HOST) {
    NDDict *arrays = nd_dict();
    nd_dict_set_metadata(arrays, "note", "old");
    nd_dict_set_metadata(arrays, "note", "\"größe\"\n");
    nd_save(scratch_path("a.safetensors"), arrays);
    NDDict *loaded = nd_load(scratch_path("a.safetensors"));
    ck_assert_str_eq(nd_dict_metadata_key(loaded, 0), "note");
    ck_assert_str_eq(nd_dict_metadata(loaded, "note"), "\"größe\"\n");
    ck_assert(nd_dict_metadata_key(loaded, 1) == NULL && nd_dict_metadata(loaded, "other") == NULL);
    CHECK_ERROR(nd_dict_set_metadata(arrays, "note", NULL), ND_ERROR_ARGUMENT, "NULL");
}

/* The header's single quotes become double, and it is padded to `length`. The data is zeros. */
static const char *file_of(const char *header, size_t length, size_t data_size) {
    uint64_t padded = length > 0 ? length : strlen(header);
    char *bytes = calloc(sizeof padded + padded + data_size, 1);
    memcpy(bytes, &padded, sizeof padded);
    memset(bytes + sizeof padded, ' ', padded);
    for (size_t item = 0; header[item] != '\0'; item++) {
        bytes[sizeof padded + item] = (char)(header[item] == '\'' ? '"' : header[item]);
    }
    const char *path = file_with(bytes, sizeof padded + padded + data_size);
    free(bytes);
    return path;
}

#define TENSOR(name, dtype, shape, offsets)                                                        \
    "'" name "':{'dtype':'" dtype "','shape':" shape ",'data_offsets':" offsets "}"

TEST(a_header_that_lies_is_refused_before_anything_is_allocated, ON_HOST) {
    static const char *const cases[][2] = {
        {"{" TENSOR("w", "F32", "[4,4]", "[0,8]") "}", "'w': F32 of shape (4, 4) needs 64 bytes"},
        {"{" TENSOR("w", "F32", "[2]", "[8,0]") "}", "not a range"},
        {"{" TENSOR("w", "F32", "[2]", "[-8,0]") "}", "not a range"},
        {"{" TENSOR("w", "F32", "[4]", "[0,16]") "}", "too small to hold 16"},
        {"{" TENSOR("w", "F32", "[2]", "[8]") "}", "two whole numbers"},
        {"{" TENSOR("w", "F32", "[2]", "[0,8,8]") "}", "two whole numbers"},
        {"{" TENSOR("w", "F32", "[4294967296,4294967296,2]", "[0,8]") "}", "4294967296"},
        {"{" TENSOR("w", "F32", "[-2]", "[0,8]") "}", "negative"},
        {"{" TENSOR("w", "F32", "[2.5]", "[0,8]") "}", "whole number"},
        {"{" TENSOR("w", "F8_E4M3", "[8]", "[0,8]") "}", "no dtype for F8_E4M3"},
        {"{" TENSOR("w", "F32", "[1]", "[4,8]") "}", "gap"},
        {"{" TENSOR("a", "F32", "[2]", "[0,8]") "," TENSOR("b", "F32", "[1]", "[4,8]") "}",
         "'b' overlaps"},
        {"{" TENSOR("w", "U8", "[4]", "[0,4]") "," TENSOR("w", "U8", "[4]", "[4,8]") "}",
         "duplicate"},
        {"{'__metadata__':{'epoch':3}}", "'epoch' is not a string"},
        {"{'w':3}", "data_offsets"},
    };
    for (size_t item = 0; item < sizeof cases / sizeof *cases; item++) {
        CHECK_ERROR(nd_load(file_of(cases[item][0], 0, 8)) == NULL, ND_ERROR_FORMAT,
                    cases[item][1]);
    }
    CHECK_ERROR(nd_load(FILE_WITH("\x99\0\0\0\0\0\0\0{}")) == NULL, ND_ERROR_FORMAT,
                "the header claims 153 bytes");
    CHECK_ERROR(nd_load(FILE_WITH("\0\0\0\0\0\0\0\x7f{}")) == NULL, ND_ERROR_FORMAT,
                "the limit is 100000000");
    ck_assert_int_eq(counter(ND_COUNTER_POOL_REQUESTS), 0);
}

TEST(a_length_that_looks_like_another_format_does_not_mislead, ON_HOST) {
    const size_t lengths[] = {0x112, 0x8b1f, 0x80000, 0x280};
    for (size_t item = 0; item < sizeof lengths / sizeof *lengths; item++) {
        const char *path = file_of("{" TENSOR("w", "U16", "[2]", "[0,4]") "}", lengths[item], 4);
        CHECK_VALUES(nd_load_array(path), 0, 0);
    }
}

TEST(a_tensor_of_an_unknown_dtype_can_be_passed_over, ON_HOST) {
    const char *path = file_of(
        "{" TENSOR("a", "F8_E5M2", "[4]", "[0,4]") "," TENSOR("b", "I32", "[]", "[4,8]") "}", 0, 8);
    CHECK_VALUES(nd_load_array(path, .names = ND_NAMES("b")), 0);
}

TEST(a_header_may_start_with_white_space, EACH_DEVICE) {
    const char *const spaces[] = {" ", "\r\n\t", "                                        "};
    for (size_t item = 0; item < sizeof spaces / sizeof *spaces; item++) {
        const char *header = ND_NAME("%s{" TENSOR("w", "F32", "[2]", "[0,8]") "}", spaces[item]);
        CHECK_VALUES(nd_load_array(file_of(header, 0, 8)), 0, 0);
    }
}

TEST(the_character_zero_is_kept_in_metadata_and_names, EACH_DEVICE) {
    const char *path =
        file_of("{'__metadata__':{'k\\u0000':'a\\u0000b','k':'\\u00010\\\\u0000'}," TENSOR(
                    "w\\u0000", "F32", "[2]", "[0,8]") "}",
                120, 8);
    char given[256];
    size_t size = read_file(path, given, sizeof given);
    NDDict *arrays = nd_load(path, .names = ND_NAMES("w\300\200"));
    ck_assert_str_eq(nd_dict_metadata(arrays, "k\300\200"), "a\300\200b");
    ck_assert_str_eq(nd_dict_metadata(arrays, "k"), "\0010\\u0000");
    nd_save(scratch_path("a.safetensors"), arrays);
    char again[256];
    ck_assert_uint_eq(read_file(scratch_path("a.safetensors"), again, sizeof again), size);
    ck_assert_mem_eq(again, given, size);
}
