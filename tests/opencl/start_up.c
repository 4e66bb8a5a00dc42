/* The disk cache of kernels, and the notice of a long compile. */
#include "opencl/mock.h"
#include "opencl/runtime/disk_cache.h"
#include "opencl/runtime/notice.h"
#include "support.h"
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    KERNELS = 2
};

static void exit_with_source_builds(void *unused) {
    (void)unused;
    int builds = 0;
    {
        ND_SCOPE;
        ND_CONTEXT(nd_gpu(0));
        NDArray *x = VECTOR(1, 2, 3);
        CHECK_VALUES(nd_add(x, x), 2, 4, 6);
        CHECK_VALUES(nd_sum(x), 6);
        ck_assert_int_eq(counter(ND_COUNTER_KERNEL_BUILDS), KERNELS);
        builds = (int)counter(ND_COUNTER_SOURCE_BUILDS);
    }
    exit(builds);
}

static void check_next_process_builds(int expected) {
    ck_assert_int_eq(run_in_child(exit_with_source_builds, NULL), expected);
}

static void use_cache(const char *name) {
    setenv("NDARRAY_CACHE_DIR", scratch_path(name), 1);
    unsetenv("NDARRAY_KERNEL_CACHE");
}

static void truncate_file(const char *path, off_t size) {
    ck_assert_int_eq(truncate(path, size / 2), 0);
}

static void empty_file(const char *path, off_t size) {
    (void)size;
    truncate_file(path, 0);
}

static void spoil_a_byte(const char *path, off_t size) {
    int descriptor = open(path, O_RDWR);
    char byte = 0;
    ck_assert_int_eq(pread(descriptor, &byte, 1, size - 9), 1);
    byte ^= 1;
    ck_assert_int_eq(pwrite(descriptor, &byte, 1, size - 9), 1);
    close(descriptor);
}

/* Returns how many there are. */
static size_t change_files(const char *pattern, void (*change)(const char *path, off_t size)) {
    glob_t found = {0};
    glob(scratch_path(pattern), 0, NULL, &found);
    size_t count = found.gl_pathc;
    for (size_t item = 0; item < count && change != NULL; item++) {
        struct stat facts;
        ck_assert_int_eq(stat(found.gl_pathv[item], &facts), 0);
        change(found.gl_pathv[item], facts.st_size);
    }
    globfree(&found);
    return count;
}

TEST(a_second_process_compiles_nothing_unless_the_files_are_damaged, BARE_OPENCL) {
    use_cache("new/folder");
    check_next_process_builds(KERNELS);
    check_next_process_builds(0);
    void (*const damages[])(const char *, off_t) = {truncate_file, empty_file, spoil_a_byte};
    for (int item = 0; item < 3; item++) {
        change_files("new/folder/kernels/*", damages[item]);
        check_next_process_builds(KERNELS);
    }
    check_next_process_builds(0);
    mock.refuses_binaries = true;
    check_next_process_builds(KERNELS);
    mock.refuses_binaries = false;
    setenv("NDARRAY_KERNEL_CACHE", "0", 1);
    check_next_process_builds(KERNELS);
}

/* Permissions would not stop root. */
TEST(a_cache_that_cannot_be_written_is_harmless, BARE_OPENCL) {
    fclose(fopen(scratch_path("file"), "w"));
    use_cache("file/folder");
    check_next_process_builds(KERNELS);
    check_next_process_builds(KERNELS);
}

TEST(processes_may_fill_the_cache_at_once, BARE_OPENCL) {
    use_cache("");
    pid_t other = fork();
    int builds = run_in_child(exit_with_source_builds, NULL);
    if (other == 0) {
        _exit(builds);
    }
    int status = 0;
    waitpid(other, &status, 0);
    ck_assert(WIFEXITED(status));
    ck_assert_int_le(builds, KERNELS);
    ck_assert_int_le(WEXITSTATUS(status), KERNELS);
    ck_assert_uint_eq(change_files("kernels/*", NULL), KERNELS);
    check_next_process_builds(0);
}

static void rewrite_often(void *letter) {
    static char contents[100000];
    memset(contents, *(char *)letter, sizeof contents);
    for (int turn = 0; turn < 200; turn++) {
        REQUIRE(disk_cache_store("shelf", "key", contents, sizeof contents), "not stored");
        size_t size = 0;
        char *loaded = disk_cache_load("shelf", "key", &size);
        REQUIRE(loaded != NULL && size == sizeof contents && loaded[0] == loaded[size - 1],
                "a file was seen half written");
        free(loaded);
    }
}

BARE_TEST(a_file_is_never_seen_half_written) {
    use_cache("");
    pid_t other = fork();
    rewrite_often(other == 0 ? "a" : "b");
    if (other == 0) {
        _exit(0);
    }
    int status = 1;
    waitpid(other, &status, 0);
    ck_assert_int_eq(status, 0);
}

static void make_old(const char *path, off_t size) {
    (void)size;
    const struct timespec times[] = {{1000, 0}, {1000, 0}};
    ck_assert_int_eq(utimensat(AT_FDCWD, path, times, 0), 0);
}

BARE_TEST(trimming_removes_the_oldest_of_our_own_files) {
    use_cache("");
    ck_assert(disk_cache_store("shelf", "old", "contents", 8));
    fclose(fopen(scratch_path("shelf/notes.txt"), "w"));
    change_files("shelf/*", make_old);
    ck_assert(disk_cache_store("shelf", "new", "contents", 8));
    disk_cache_trim("shelf", 1000);
    ck_assert_uint_eq(change_files("shelf/*", NULL), 3);
    disk_cache_trim("shelf", 50);
    ck_assert(!disk_cache_remove("shelf", "old"));
    ck_assert(disk_cache_remove("shelf", "new"));
    ck_assert_uint_eq(change_files("shelf/notes.txt", NULL), 1);
}

/* The driver is told how long it has spent already, so that the test needs no clock. */
REPEATED_TEST(a_long_compile_is_announced_once_unless_that_is_turned_off, BARE, 2) {
    setenv("NDARRAY_QUIET", test_repeat() == 0 ? "0" : "1", 1);
    capture_standard_error();
    Driver driver = {.device.description = "gpu(0): A card", .compile_nanoseconds = 3000000000};
    for (int build = 0; build < 2; build++) {
        CompileTimer timer;
        compile_timer_start(&timer, &driver);
        while (timer.is_watched && *capture_standard_error() == '\0') {
            uv_sleep(1);
        }
        compile_timer_stop(&timer);
    }
    const char *line = "libndarray: compiling kernels for gpu(0): A card and checking them, which "
                       "can take a minute\n";
    ck_assert_str_eq(capture_standard_error(), test_repeat() == 0 ? line : "");
}
