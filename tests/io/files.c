/* Saving and loading. */
#include "io/helpers.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Format 1, byte for byte: "w" is float32 [[1, -2]], and "n" is a 0-d int8 7. Never edit this: it
 * stands for the files that users already have. */
static const char format_1[] = "\x12\x01\0\0\0\0\0\0"
                               "\0\0\0\0\0\0\0\0"
                               "\x02\0\0\0\0\0\0\0"
                               "\xc9\xfa\x93\xf9"
                               "\0\0\0\0"
                               "\x02\0\0\0"
                               "\x01\0\0\0\0\0\0\0"
                               "\x02\0\0\0\0\0\0\0"
                               "\x01\0\0\0"
                               "\0\0\0\0"
                               "\0\0\0\0"
                               "\0\0\x80\x3f"
                               "\0\0\0\xc0"
                               "\xca\xfa\x93\xf9"
                               "\0\0\0\0"
                               "\0\0\0\0"
                               "\x01\0\0\0"
                               "\0\0\0\0"
                               "\x05\0\0\0"
                               "\x07"
                               "\x02\0\0\0\0\0\0\0"
                               "\x01\0\0\0\0\0\0\0"
                               "w"
                               "\x01\0\0\0\0\0\0\0"
                               "n";

/* Two by two 16-bit integers: 1, -2, 3, 256. */
static const char idx[] = "\0\0\x0b\x02"
                          "\0\0\0\x02"
                          "\0\0\0\x02"
                          "\0\x01\xff\xfe\0\x03\x01\0";

TEST(format_1_loads_and_is_what_a_save_writes, EACH_DEVICE) {
    NDDict *arrays = nd_load(file_with(format_1, sizeof format_1 - 1));
    CHECK_SHAPE(nd_dict_get(arrays, "w"), 1, 2);
    CHECK_VALUES(nd_dict_get(arrays, "w"), 1, -2);
    CHECK_VALUES(nd_dict_get(arrays, "n"), 7);
    ck_assert(nd_context_equal(nd_context(nd_dict_get(arrays, "n")), nd_default_context()));
    nd_save(scratch_path("again.params"), arrays);
    char bytes[256];
    ck_assert_uint_eq(read_file(scratch_path("again.params"), bytes, sizeof bytes),
                      sizeof format_1 - 1);
    ck_assert_mem_eq(bytes, format_1, sizeof format_1 - 1);
}

TEST(a_numbered_dict_is_saved_as_a_list, ON_HOST) {
    NDDict *list = nd_dict();
    nd_dict_set(list, "0", VECTOR(5));
    nd_save(scratch_path("list.params"), list);
    char bytes[256];
    size_t size = read_file(scratch_path("list.params"), bytes, sizeof bytes);
    ck_assert_mem_eq(bytes + size - 8, &(uint64_t){0}, 8);
    CHECK_VALUES(nd_dict_get(nd_load(scratch_path("list.params")), "0"), 5);
}

TEST(every_dtype_views_and_empty_arrays_come_back, ON_HOST) {
    NDDict *arrays = nd_dict();
    for (NDDType dtype = ND_FLOAT32; dtype <= ND_BOOL; dtype++) {
        nd_dict_set(arrays, nd_dtype_name(dtype),
                    nd_index(nd_cast(VECTOR(1, 1, 0), dtype), ND_SLICE(2, ND_NONE, -2)));
    }
    nd_dict_set(arrays, "größe", nd_zeros(ND_SHAPE(3, 0)));
    nd_save(scratch_path("all.params"), arrays);
    NDDict *loaded = nd_load(scratch_path("all.params"));
    for (NDDType dtype = ND_FLOAT32; dtype <= ND_BOOL; dtype++) {
        NDArray *array = nd_dict_get(loaded, nd_dict_name(loaded, dtype - 1));
        ck_assert_int_eq(nd_dtype(array), dtype);
        CHECK_VALUES(array, 0, 1);
    }
    CHECK_SHAPE(nd_dict_get(loaded, "größe"), 3, 0);
    CHECK_ERROR(nd_load_array(scratch_path("all.params")) == NULL, ND_ERROR_FORMAT,
                "holds 10 arrays");
}

TEST(idx_loads_plain_or_gzipped, ON_HOST) {
    CHECK_VALUES(nd_load_array(file_with(idx, sizeof idx - 1)), 1, -2, 3, 256);
    CHECK_SHAPE(nd_load_array(gzipped_file_with(idx, sizeof idx - 1)), 2, 2);
}

static void check_every_cut(const char *bytes, size_t size) {
    for (size_t length = 0; length < size; length++) {
        const char *path = file_with(bytes, length);
        CHECK_ERROR(nd_load(path) == NULL, ND_ERROR_FORMAT, path);
    }
    CHECK_ERROR(nd_load(file_with(bytes, size + 1)) == NULL, ND_ERROR_FORMAT, "more data");
}

TEST(a_file_cut_off_anywhere_or_too_long_is_an_error_that_names_it, ON_HOST) {
    check_every_cut(format_1, sizeof format_1 - 1);
    check_every_cut(idx, sizeof idx - 1);
    char zipped[256];
    size_t size = read_file(gzipped_file_with(idx, sizeof idx - 1), zipped, sizeof zipped);
    for (size_t length = 2; length < size; length++) {
        CHECK_ERROR(nd_load(file_with(zipped, length)) == NULL, ND_ERROR_FORMAT, "given");
    }
}

TEST(no_damaged_byte_crashes_the_reader_or_makes_it_allocate_much, ON_HOST) {
    int refused = 0;
    for (size_t item = 0; item < 3 * (sizeof format_1 - 1); item++) {
        ND_SCOPE;
        char bytes[sizeof format_1];
        memcpy(bytes, format_1, sizeof bytes);
        bytes[item / 3] = "\x01\x7f\xff"[item % 3];
        if (nd_load(file_with(bytes, sizeof bytes - 1)) == NULL) {
            CHECK_ERROR(true, ND_ERROR_FORMAT, "given");
            refused++;
        }
    }
    ck_assert_int_gt(refused, 200);
    ck_assert_int_le(counter(ND_COUNTER_PEAK_BYTES), 4096);
}

TEST(paths_that_cannot_work_are_explained, ON_HOST) {
    CHECK_ERROR(nd_load(scratch_path("missing")) == NULL, ND_ERROR_FILE, "no such file");
    CHECK_ERROR(nd_load(scratch_path("")) == NULL, ND_ERROR_FILE, "directory");
    CHECK_ERROR(nd_load(file_with("PK\3\4", 4)) == NULL, ND_ERROR_FORMAT, "zip archive");
    CHECK_ERROR(nd_save(scratch_path("no/folder"), nd_dict()) != ND_OK, ND_ERROR_FILE,
                "was not saved");
    CHECK_ERROR(nd_save(scratch_path("a.npy"), nd_dict()) != ND_OK, ND_ERROR_FORMAT, "one array");
    CHECK_ERROR(nd_save(scratch_path("a.pt"), nd_dict()) != ND_OK, ND_ERROR_FORMAT, ".safetensors");
}

static int count_files(void) {
    DIR *folder = opendir(scratch_path(""));
    REQUIRE(folder != NULL, "the scratch folder is gone");
    int count = -2;
    while (readdir(folder) != NULL) {
        count++;
    }
    closedir(folder);
    return count;
}

static const char *const names[] = {"model", "m.npy", "m.npz",   "m.safetensors",
                                    "m.idx", "m.csv", "m.npy.gz"};
enum {
    NAME_COUNT = sizeof names / sizeof *names
};

REPEATED_TEST(a_failed_save_leaves_the_old_file_whole_and_no_other, ON_HOST, NAME_COUNT) {
    const char *name = names[test_repeat()];
    nd_save(scratch_path(name), dict_of(VECTOR(1)));
    CHECK_ERROR(nd_save(scratch_path(name), dict_of(poisoned_array())) != ND_OK, ND_ERROR_INDEX,
                "label 7");

    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 16, RLIM_INFINITY});
    NDDict *large = dict_of(nd_random_uniform(0, 1, ND_SHAPE(1 << 15)));
    CHECK_ERROR(nd_save(scratch_path(name), large) != ND_OK, ND_ERROR_FILE, "file too large");
    CHECK_VALUES(nd_load_array(scratch_path(name)), 1);
    ck_assert_int_eq(count_files(), 1);
}

/* The limit's signal kills the process in the middle of a write. */
static void save_until_killed(void *name) {
    nd_save_array(scratch_path(name), VECTOR(1));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 16, RLIM_INFINITY});
    nd_save_array(scratch_path(name), nd_random_uniform(0, 1, ND_SHAPE(1 << 15)));
}

REPEATED_TEST(a_kill_during_a_save_leaves_the_old_file_whole, BARE, NAME_COUNT) {
    const char *path = scratch_path(names[test_repeat()]);
    ck_assert_int_eq(run_in_child(save_until_killed, (void *)names[test_repeat()]), 128 + SIGXFSZ);
    ND_SCOPE;
    CHECK_VALUES(nd_load_array(path), 1);
    int nameless = open(scratch_path(""), O_TMPFILE | O_WRONLY, 0600);
    ck_assert_int_eq(count_files(), nameless >= 0 ? 1 : 2);
    close(nameless);
}

TEST(another_formats_ending_or_a_slip_is_refused_and_leaves_no_file, EACH_DEVICE) {
    static const char *const refused[][2] = {{"a.onnx", "cannot write .onnx"},
                                             {"a.GGUF", "cannot write .gguf"},
                                             {"a.h5", ".npz"},
                                             {"a.json.gz", ".csv"},
                                             {"a.txt", ".csv"},
                                             {"a.png", ".npy"},
                                             {"a.csv.zip", ".gz"},
                                             {"a.safetensor", "mean .safetensors?"},
                                             {"a.SafeTensor.GZ", "mean .safetensors?"},
                                             {"a.cvs", "mean .csv?"},
                                             {"a.np", "mean .npy?"},
                                             {"a.parms", "mean .params?"},
                                             {"a.csv ", "mean .csv?"},
                                             {"a.csv.zg", "mean .gz?"}};
    for (size_t item = 0; item < sizeof refused / sizeof *refused; item++) {
        CHECK_ERROR(nd_save_array(scratch_path(refused[item][0]), VECTOR(1)), ND_ERROR_FORMAT,
                    refused[item][1]);
    }
    ck_assert_int_eq(count_files(), 0);
    nd_save(scratch_path("a.param"), dict_of(VECTOR(2)), .any_extension = true);
    CHECK_VALUES(nd_dict_get(nd_load(scratch_path("a.param")), "only"), 2);
    ck_assert_int_eq(mkdir(scratch_path("a.h5"), 0700), 0);
    static const char *const harmless[] = {"a.ckpt",       "a.nd",   "a.bin",    "model-0001",
                                           "run.v2",       "a.gz",   "a.PARAMS", "lr0.01",
                                           "a.params.bak", "a.h5/b", "json"};
    for (size_t item = 0; item < sizeof harmless / sizeof *harmless; item++) {
        nd_save(scratch_path(harmless[item]), dict_of(VECTOR(1)));
        CHECK_VALUES(nd_dict_get(nd_load(scratch_path(harmless[item])), "only"), 1);
    }
}

TEST(metadata_is_never_dropped_unasked, EACH_DEVICE) {
    NDDict *arrays = dict_of(VECTOR(1));
    nd_dict_set_metadata(arrays, "note", "text");
    for (size_t item = 0; item < NAME_COUNT; item++) {
        if (strstr(names[item], "safetensors") == NULL) {
            CHECK_ERROR(nd_save(scratch_path(names[item]), arrays), ND_ERROR_FORMAT,
                        "such as 'note'; name it .safetensors, or call nd_dict_clear_metadata");
        }
    }
    ck_assert_int_eq(count_files(), 0);
    nd_dict_clear_metadata(arrays);
    nd_save(scratch_path("m.npz"), arrays);
    check_same_arrays(nd_load(scratch_path("m.npz")), arrays);
}

TEST(a_save_keeps_the_files_mode_and_follows_a_link, ON_HOST) {
    nd_save(scratch_path("model"), dict_of(VECTOR(1)));
    ck_assert(chmod(scratch_path("model"), 0640) == 0 &&
              symlink("model", scratch_path("latest")) == 0);
    nd_save(scratch_path("latest"), dict_of(VECTOR(2)));
    CHECK_VALUES(nd_load_array(scratch_path("model")), 2);
    struct stat facts;
    ck_assert(stat(scratch_path("model"), &facts) == 0 && (facts.st_mode & 0777) == 0640);
}

TEST(a_save_never_replaces_a_link_with_a_file, ON_HOST) {
    int channel[2];
    char pipe_name[64];
    ck_assert_int_eq(pipe(channel), 0);
    snprintf(pipe_name, sizeof pipe_name, "/proc/self/fd/%d", channel[1]);
    ck_assert(symlink("later", scratch_path("dangling")) == 0 &&
              symlink(pipe_name, scratch_path("pipe")) == 0 &&
              symlink("loop", scratch_path("loop")) == 0);
    NDDict *arrays = dict_of(VECTOR(3));
    nd_save(scratch_path("dangling"), arrays);
    CHECK_VALUES(nd_load_array(scratch_path("later")), 3);
    CHECK_ERROR(nd_save(scratch_path("pipe"), arrays) != ND_OK, ND_ERROR_FILE,
                "not a regular file");
    CHECK_ERROR(nd_save(scratch_path("loop"), arrays) != ND_OK, ND_ERROR_FILE, "form a loop");
}
