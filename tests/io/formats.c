/* What the binary formats have in common. */
#include "io/helpers.h"

#include "base/fault.h"
#include <sys/stat.h>
#include <unistd.h>

static const char *const archives[] = {"a.params", "a.npz", "a.safetensors", "a.safetensors.gz"};

static NDDict *sample_arrays(bool has_bfloat16) {
    NDDict *arrays = nd_dict();
    for (NDDType dtype = ND_BOOL; dtype >= ND_FLOAT32; dtype--) {
        if (device_has(dtype) && (dtype != ND_BFLOAT16 || has_bfloat16)) {
            NDArray *values = nd_array(ND_VALUES(0, 1, 1), ND_SHAPE(3), .dtype = dtype);
            nd_dict_set(arrays, nd_dtype_name(dtype), values);
        }
    }
    nd_dict_set(arrays, "größe/\"1\".npy", nd_zeros(ND_SHAPE(3, 0)));
    nd_dict_set(arrays, "point", nd_full(ND_SHAPE_0D, 7));
    nd_dict_set(arrays, "view", nd_swapaxes(nd_reshape(VECTOR(1, 2, 3, 4), ND_SHAPE(2, 2)), 0, 1));
    return arrays;
}

REPEATED_TEST(arrays_come_back_in_order_with_their_dtypes_and_shapes, EACH_DEVICE, 4) {
    const char *path = scratch_path(archives[test_repeat()]);
    NDDict *arrays = sample_arrays(test_repeat() != 1);
    nd_save(path, arrays);
    NDDict *loaded = nd_load(path);
    check_same_arrays(loaded, arrays);
    nd_save(path, nd_dict());
    ck_assert_int_eq(nd_dict_size(nd_load(path)), 0);
}

REPEATED_TEST(names_choose_arrays_and_a_dtype_converts_them, ON_HOST, 4) {
    const char *path = scratch_path(archives[test_repeat()]);
    nd_save(path, sample_arrays(false));
    NDDict *loaded = nd_load(path, .names = ND_NAMES("view", "int8"), .dtype = ND_FLOAT64);
    ck_assert_int_eq(nd_dict_size(loaded), 2);
    ck_assert_str_eq(nd_dict_name(loaded, 0), "view");
    ck_assert_int_eq(nd_dtype(nd_dict_get(loaded, "int8")), ND_FLOAT64);
    CHECK_VALUES(nd_load_array(path, .names = ND_NAMES("view")), 1, 3, 2, 4);
    CHECK_ERROR(nd_load(path, .names = ND_NAMES("piont")) == NULL, ND_ERROR_KEY, "mean 'point'");
}

REPEATED_TEST(one_array_is_read_without_the_rest, ON_HOST, 2) {
    const char *path = scratch_path(archives[1 + test_repeat()]);
    NDDict *arrays = dict_of(nd_ones(ND_SHAPE(1 << 16)));
    nd_dict_set(arrays, "small", VECTOR(5));
    nd_save(path, arrays);
    int64_t requests = counter(ND_COUNTER_POOL_REQUESTS);
    NDArray *small = nd_load_array(path, .names = ND_NAMES("small"));
    ck_assert_int_eq(counter(ND_COUNTER_POOL_REQUESTS), requests + 1);
    CHECK_VALUES(small, 5);
}

TEST(a_large_array_is_converted_and_moved_a_slab_at_a_time, EACH_DEVICE) {
    const int64_t count = (4 << 20) + 3;
    int8_t *bytes = malloc((size_t)count);
    for (int64_t item = 0; item < count; item++) {
        bytes[item] = (int8_t)(item % 101);
    }
    nd_save_array(scratch_path("a.npy"), nd_wrap_host(bytes, (size_t)count, ND_SHAPE(count),
                                                      .dtype = ND_INT8, .release = free));
    int64_t before = nd_counter(nd_cpu(0), ND_COUNTER_BYTES_IN_USE);
    NDArray *array = nd_load_array(scratch_path("a.npy"), .dtype = ND_INT32);
    int64_t kept = nd_counter(nd_cpu(0), ND_COUNTER_BYTES_IN_USE) - before;
    ck_assert_int_le(nd_counter(nd_cpu(0), ND_COUNTER_PEAK_BYTES) - before - kept, 6 << 20);
    int32_t *values = malloc((size_t)count * sizeof *values);
    nd_to_host(array, values, (size_t)count * sizeof *values);
    for (int64_t item = 0; item < count; item++) {
        REQUIRE(values[item] == item % 101, "element %lld is wrong", (long long)item);
    }
    free(values);
}

static const char *const singles[] = {"a.npy", "a.npz", "a.safetensors", "a.idx", "a.idx.gz"};

static size_t save_sample(const char *name, char bytes[512]) {
    nd_save_array(scratch_path(name), nd_reshape(VECTOR(1, 2, 3, 4), ND_SHAPE(2, 2)),
                  .compress = strcmp(name, "a.npz") == 0);
    CHECK_VALUES(nd_load_array(scratch_path(name)), 1, 2, 3, 4);
    return read_file(scratch_path(name), bytes, 512);
}

REPEATED_TEST(a_file_cut_off_anywhere_is_an_error_that_names_it, ON_HOST, 5) {
    char bytes[512];
    size_t size = save_sample(singles[test_repeat()], bytes);
    for (size_t length = 0; length < size; length++) {
        CHECK_ERROR(nd_load(file_with(bytes, length)) == NULL, ND_ERROR_FORMAT, "given: ");
    }
}

REPEATED_TEST(no_damaged_byte_crashes_a_reader_or_makes_it_allocate_much, ON_HOST, 5) {
    char bytes[512];
    size_t size = save_sample(singles[test_repeat()], bytes);
    size_t refused = 0;
    for (size_t item = 0; item < 4 * size; item++) {
        ND_SCOPE;
        char former = bytes[item / 4];
        bytes[item / 4] = "\0009\x7f\xff"[item % 4];
        if (nd_load(file_with(bytes, size)) == NULL) {
            CHECK_ERROR(true, ND_ERROR_FORMAT, "given: ");
            refused++;
        }
        bytes[item / 4] = former;
    }
    ck_assert_uint_gt(refused, size);
    ck_assert_int_le(counter(ND_COUNTER_PEAK_BYTES), 1 << 16);
}

TEST(a_pipe_is_read_like_a_file, ON_HOST) {
    char bytes[512];
    size_t size = save_sample("a.safetensors", bytes);
    int channel[2];
    ck_assert(pipe(channel) == 0 && write(channel[1], bytes, size) == (ssize_t)size);
    close(channel[1]);
    CHECK_VALUES(nd_load_array(ND_NAME("/proc/self/fd/%d", channel[0])), 1, 2, 3, 4);
}

static void compute_and_feed(void *path) {
    FILE *pipe = fopen(path, "w");
    NDArray *seven = nd_full(ND_SHAPE(1), 7);
    fprintf(pipe, "%g\n", nd_asscalar(seven));
    nd_free(seven);
    fclose(pipe);
}

TEST(waiting_for_a_pipe_lets_other_threads_use_the_library, ON_HOST) {
    const char *path = scratch_path("pipe");
    uv_thread_t feeder;
    ck_assert(mkfifo(path, 0600) == 0 &&
              uv_thread_create(&feeder, compute_and_feed, (void *)path) == 0);
    CHECK_VALUES(nd_load_array(path), 7);
    uv_thread_join(&feeder);
}

TEST(what_a_format_cannot_hold_is_refused, ON_HOST) {
    NDArray *brief = nd_cast(VECTOR(1), ND_BFLOAT16);
    CHECK_ERROR(nd_save_array(scratch_path("a.npy"), brief), ND_ERROR_DTYPE, "no bfloat16");
    CHECK_ERROR(nd_save_array(scratch_path("a.npz"), brief), ND_ERROR_DTYPE, "no bfloat16");
    CHECK_ERROR(nd_save_array(scratch_path("a.idx"), brief), ND_ERROR_DTYPE, "no bfloat16");
    CHECK_ERROR(nd_save_array(scratch_path("a.npz.gz"), brief), ND_ERROR_FORMAT, ".compress");
    CHECK_ERROR(nd_save_array(scratch_path("a"), brief, .compress = true), ND_ERROR_ARGUMENT,
                ".gz");
    NDDict *arrays = nd_dict();
    nd_dict_set(arrays, "gr\xf6\xdf", brief);
    CHECK_ERROR(nd_save(scratch_path("a.safetensors"), arrays), ND_ERROR_ARGUMENT, "not UTF-8");
}

TEST(other_programs_files_get_advice, ON_HOST) {
    CHECK_ERROR(nd_load(FILE_WITH("\x80\x02\x8a\x0al\xfc")) == NULL, ND_ERROR_FORMAT,
                "safetensors.torch.save_file");
    CHECK_ERROR(nd_load(FILE_WITH("\x80\x04\x95")) == NULL, ND_ERROR_FORMAT, "pickle");
    CHECK_ERROR(nd_load(FILE_WITH("version https://git-lfs.github.com/spec/v1\nsize 1\n")) == NULL,
                ND_ERROR_FORMAT, "git lfs pull");
    CHECK_ERROR(nd_load(FILE_WITH("\x7f\x01\x02")) == NULL, ND_ERROR_FORMAT, "none of .params");
}

#define NAMED(literal, words)                                                                      \
    CHECK_ERROR(nd_load(FILE_WITH(literal)) == NULL, ND_ERROR_FORMAT, words)

TEST(a_file_of_another_kind_is_called_by_its_name, EACH_DEVICE) {
    NAMED("\x08\x08\x12\x07pytorch", "an ONNX model");
    NAMED("\x89PNG\r\n\x1a\n\0\0\0\r", "a PNG picture");
    NAMED("\xff\xd8\xff\xe0\0\x10JFIF", "a JPEG picture");
    NAMED("RIFF\x10\0\0\0WEBPVP8 ", "a WebP picture");
    NAMED("BM\x46\0\0\0\0\0", "a BMP picture");
    NAMED("\x89HDF\r\n\x1a\n\0", "an HDF5 file");
    NAMED("PAR1\x15\x04", "a Parquet file");
    NAMED("\xd0\xcf\x11\xe0\xa1\xb1", "Excel");
    NAMED("{\n  \"a\": [1, 2]\n}\n", "it is JSON");
    NAMED("\xef\xbb\xbf[[1, 2], [3, 4]]", "it is JSON");
    NAMED("[1, 2.5, -3]\n", "it is JSON");
    NAMED("\n\n<!DOCTYPE html>\n<p>404 1</p>", "a web page");
    NAMED("<?xml version=\"1.0\"?>", "it is XML");
    CHECK_VALUES(nd_load_array(FILE_WITH("BMI,GIF8\n1,2\n")), 1, 2);
    CHECK_VALUES(nd_load_array(FILE_WITH("[kg],[m]\n1,2\n")), 1, 2);
}

TEST(control_characters_never_reach_a_message, EACH_DEVICE) {
    nd_save(scratch_path("a.npz"), dict_of(VECTOR(1)));
    CHECK_ERROR(nd_load(scratch_path("a.npz"), .names = ND_NAMES("\033[2J\r\n\xc2\x9b\x9b\177é")) ==
                    NULL,
                ND_ERROR_KEY, "'\\x1b[2J\\r\\n\\u009b\\x9b\\x7fé'");
    CHECK_ERROR(nd_load(scratch_path("a\nb")) == NULL, ND_ERROR_FILE, "a\\nb: no such file");
    CHECK_ERROR(nd_load(FILE_WITH("1,2\n3,\"x\ny\"\n")) == NULL, ND_ERROR_FORMAT, "'x\\ny' is not");
    CHECK_ERROR(nd_dict_get(dict_of(VECTOR(1)), "only\a") == NULL, ND_ERROR_KEY, "'only\\x07'");
}

REPEATED_TEST(many_names_each_find_their_own_array, ON_HOST, 4) {
    enum {
        COUNT = 300
    };
    const char *path = scratch_path(test_repeat() < 3 ? archives[test_repeat()] : "a.csv");
    char texts[COUNT][8];
    const char *names[COUNT / 3];
    NDDict *arrays = nd_dict();
    for (int item = 0; item < COUNT; item++) {
        snprintf(texts[item], sizeof texts[item], "%c%d", "aA_"[item % 3], item / 3);
        nd_dict_set(arrays, texts[item], VECTOR(item));
    }
    NDDict *expected = nd_dict();
    for (int item = 0; item < COUNT / 3; item++) {
        names[item] = texts[item * 7 % COUNT];
        nd_dict_set(expected, names[item], VECTOR(item * 7 % COUNT));
    }
    nd_save(path, arrays);
    check_same_arrays(nd_load(path, .names = (NDNames){COUNT / 3, names}), expected);
}

TEST(a_log_keeps_its_lines_but_no_other_control_character, ON_HOST) {
    fault_record(ND_ERROR_DEVICE, "%s", "on\ngpu:");
    fault_append_lines("\nerror\n\t\033[1m^");
    fault_prefix("%s: ", "a\tb");
    ck_assert_str_eq(fault_current()->message, "a\\tb: on\\ngpu:\nerror\n\t\\x1b[1m^");
    fault_clear();
}
