/* .npy and .npz files as NumPy and others write them. */
#include "io/helpers.h"

#include <zip.h>

typedef struct Npy {
    char bytes[512];
    size_t size;
} Npy;

static Npy npy_with(int version, const char *header, const void *elements, size_t size) {
    Npy file = {"\x93NUMPY", version == 1 ? 10 : 12};
    file.bytes[6] = (char)version;
    file.bytes[8] = (char)strlen(header);
    file.size += (size_t)sprintf(file.bytes + file.size, "%s", header);
    memcpy(file.bytes + file.size, elements, size);
    file.size += size;
    return file;
}

static NDArray *load_with(int version, const char *header, const void *elements, size_t size) {
    Npy file = npy_with(version, header, elements, size);
    return nd_load_array(file_with(file.bytes, file.size));
}

#define HEADER(type, order, shape)                                                                 \
    "{'descr': " type ", 'fortran_order': " order ", 'shape': " shape ", }\n"
#define LOAD_PAIR(type, literal)                                                                   \
    load_with(1, HEADER("'" type "'", "False", "(2,)"), literal, sizeof(literal) - 1)

/* Never edit this: it stands for the files that users already have. */
static const char saved[] = "\x93NUMPY\x01\0\x76\0"
                            "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 2), }"
                            "                                                          \n"
                            "\0\0\x80\x3f\0\0\0\xc0";

TEST(a_save_writes_what_numpy_does, ON_HOST) {
    NDArray *array = nd_load_array(FILE_WITH(saved));
    CHECK_VALUES(array, 1, -2);
    nd_save_array(scratch_path("a.NPY"), array);
    char bytes[256];
    ck_assert_uint_eq(read_file(scratch_path("a.NPY"), bytes, sizeof bytes), sizeof saved - 1);
    ck_assert_mem_eq(bytes, saved, sizeof saved - 1);
}

/* The same array as "w" in a compressed .npz. Never edit this either. */
static const char saved_archive[] =
    "\x50\x4b\x03\x04\x14\x00\x00\x00\x08\x00\x00\x00\x21\x00\x91\xc5\xfd\x07\x4e\x00\x00\x00"
    "\x88\x00\x00\x00\x05\x00\x00\x00\x77\x2e\x6e\x70\x79\x9b\xec\x17\xea\x1b\x10\xc9\xc8\x50"
    "\xc6\x50\xad\x9e\x92\x5a\x9c\x5c\xa4\x6e\xa5\xa0\x6e\x93\x66\xa2\xae\xa3\xa0\x9e\x96\x5f"
    "\x54\x52\x94\x98\x17\x9f\x5f\x94\x92\x0a\x12\x77\x4b\xcc\x29\x4e\x05\x8a\x17\x67\x24\x16"
    "\xa4\x02\xf9\x1a\x86\x3a\x0a\x46\x9a\x3a\x0a\xb5\x0a\x64\x03\x2e\x06\x86\x06\x7b\x06\x06"
    "\x86\x03\x00\x50\x4b\x01\x02\x3f\x03\x14\x00\x00\x00\x08\x00\x00\x00\x21\x00\x91\xc5\xfd"
    "\x07\x4e\x00\x00\x00\x88\x00\x00\x00\x05\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\xb6"
    "\x81\x00\x00\x00\x00\x77\x2e\x6e\x70\x79\x50\x4b\x05\x06\x00\x00\x00\x00\x01\x00\x01\x00"
    "\x33\x00\x00\x00\x71\x00\x00\x00\x00\x00";

TEST(a_saved_archive_loads, ON_HOST) {
    CHECK_VALUES(nd_dict_get(nd_load(FILE_WITH(saved_archive)), "w"), 1, -2);
}

TEST(column_major_order_and_every_header_version_are_read, ON_HOST) {
    const float elements[] = {0, 1, 2, 3, 4, 5};
    for (int version = 1; version <= 3; version++) {
        NDArray *array =
            load_with(version, HEADER("'<f4'", "True", "(3, 2)"), elements, sizeof elements);
        CHECK_SHAPE(array, 3, 2);
        CHECK_VALUES(array, 0, 3, 1, 4, 2, 5);
    }
    CHECK_VALUES(
        load_with(1, "{\"shape\":(1L,2L),\"fortran_order\":False,\"descr\":\"f4\"}", elements, 8),
        0, 1);
    CHECK_ERROR(load_with(4, "{}", "", 0) == NULL, ND_ERROR_FORMAT, "version 4.0");
}

TEST(either_byte_order_is_read_and_integers_widen, ON_HOST) {
    CHECK_VALUES(LOAD_PAIR(">f4", "\x3f\x80\0\0\xc0\0\0\0"), 1, -2);
    CHECK_VALUES(LOAD_PAIR(">f2", "\x3c\0\xc0\0"), 1, -2);
    CHECK_VALUES(LOAD_PAIR("<i2", "\xff\xff\0\x80"), -1, -32768);
    CHECK_VALUES(LOAD_PAIR(">u2", "\xff\xfe\0\x01"), 65534, 1);
    CHECK_VALUES(LOAD_PAIR("<u4", "\xff\xff\xff\xff\x01\0\0\0"), 4294967295, 1);
    CHECK_VALUES(LOAD_PAIR(">u8", "\0\0\0\x01\0\0\0\0\0\0\0\0\0\0\0\x02"), 4294967296, 2);
    CHECK_VALUES(nd_cast(LOAD_PAIR("|b1", "\x07\0"), ND_INT8), 1, 0);
    CHECK_ERROR(LOAD_PAIR("<u8", "\0\0\0\0\0\0\0\x80\0\0\0\0\0\0\0\0") == NULL, ND_ERROR_FORMAT,
                "9223372036854775808 is too large");
}

TEST(what_is_not_numbers_is_refused_by_name, ON_HOST) {
    CHECK_ERROR(LOAD_PAIR("|O", "") == NULL, ND_ERROR_FORMAT, "pickled Python objects");
    CHECK_ERROR(LOAD_PAIR("<c8", "") == NULL, ND_ERROR_FORMAT, "complex");
    CHECK_ERROR(LOAD_PAIR("<U3", "") == NULL, ND_ERROR_FORMAT, "strings");
    CHECK_ERROR(LOAD_PAIR("<M8[ns]", "") == NULL, ND_ERROR_FORMAT, "dates");
    CHECK_ERROR(load_with(1, HEADER("[('a', '<f4')]", "False", "()"), "", 0) == NULL,
                ND_ERROR_FORMAT, "structured");
}

TEST(sizes_are_checked_before_anything_is_allocated, ON_HOST) {
    CHECK_ERROR(load_with(1, HEADER("'<f4'", "False", "(99999999999,)"), "", 0) == NULL,
                ND_ERROR_FORMAT, "too small to hold 99999999999");
    CHECK_ERROR(load_with(1, HEADER("'<f4'", "False", "(99999999999, 99999999999)"), "", 0) == NULL,
                ND_ERROR_FORMAT, "(99999999999, 99999999999)");
    CHECK_ERROR(nd_load(FILE_WITH("\x93NUMPY\x02\0\xff\xff\xff\x7f")) == NULL, ND_ERROR_FORMAT,
                "the limit is 65536");
    ck_assert_int_eq(counter(ND_COUNTER_POOL_REQUESTS), 0);
}

static const char *zip_with(const char *name, const void *bytes, size_t size) {
    zip_t *archive = zip_open(scratch_path("a.zip"), ZIP_CREATE | ZIP_TRUNCATE, NULL);
    zip_file_add(archive, name, zip_source_buffer(archive, bytes, size, 0), 0);
    ck_assert_int_eq(zip_close(archive), 0);
    return scratch_path("a.zip");
}

TEST(an_archive_names_the_member_at_fault, ON_HOST) {
    Npy pickled = npy_with(1, HEADER("'|O'", "False", "()"), "", 0);
    CHECK_ERROR(nd_load(zip_with("config.npy", pickled.bytes, pickled.size)) == NULL,
                ND_ERROR_FORMAT, "member 'config.npy': it holds pickled");
    CHECK_ERROR(nd_load(zip_with("notes.txt", "x", 1)) == NULL, ND_ERROR_FORMAT, "no .npz");
    CHECK_ERROR(nd_load(zip_with("model/data.pkl", "x", 1)) == NULL, ND_ERROR_FORMAT,
                "PyTorch file");
}

TEST(an_archives_checksum_and_its_claim_of_size_are_checked, ON_HOST) {
    char bytes[512];
    nd_save_array(scratch_path("a.npz"), VECTOR(1, 2));
    size_t size = read_file(scratch_path("a.npz"), bytes, sizeof bytes);
    char *entry = memmem(bytes, size, "PK\1\2", 4);
    entry[-1] ^= 1;
    CHECK_ERROR(nd_load(file_with(bytes, size)) == NULL, ND_ERROR_FORMAT, "CRC");
    entry[27] = 0x7f;
    CHECK_ERROR(nd_load(file_with(bytes, size)) == NULL, ND_ERROR_FORMAT, "too small to hold");
}

TEST(compression_is_asked_for, ON_HOST) {
    static char bytes[1 << 16];
    nd_save_array(scratch_path("a.npz"), nd_ones(ND_SHAPE(9999)), .compress = true);
    ck_assert_uint_lt(read_file(scratch_path("a.npz"), bytes, sizeof bytes), 999);
    CHECK_VALUES(nd_sum(nd_load_array(scratch_path("a.npz"))), 9999);
}
