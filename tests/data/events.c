/* The log for TensorBoard. tests/python/data reads one with TensorBoard itself. */
#include "support.h"

#include <glob.h>
#include <ndarray_data.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

static unsigned char bytes[4096];
static size_t size;

/* They must fill the file exactly. */
static int count_records(void) {
    glob_t found;
    ck_assert(glob(scratch_path("runs/a/events.out.tfevents.*"), 0, NULL, &found) == 0 &&
              found.gl_pathc == 1);
    FILE *stream = fopen(found.gl_pathv[0], "rb");
    ck_assert_ptr_nonnull(stream);
    size = fread(bytes, 1, sizeof bytes, stream);
    fclose(stream);
    globfree(&found);
    int count = 0;
    size_t place = 0;
    for (uint64_t length = 0; place < size; place += length + 16, count++) {
        memcpy(&length, bytes + place, sizeof length);
    }
    ck_assert(place == size);
    return count;
}

TEST(each_entry_is_in_the_file_when_its_call_returns, EACH_DEVICE) {
    NDEventLog *log = nd_event_log(scratch_path("runs/a"), .resume_at = 5);
    ck_assert_int_eq(count_records(), 2);
    nd_event_log_scalar(log, "loss", 5, 1.5);
    ck_assert_int_eq(count_records(), 3);
    ck_assert(memmem(bytes, size, "loss\x15\0\0\xC0\x3F", 9) != NULL);
    nd_event_log_picture(log, "samples", 5, nd_ones(ND_SHAPE(2, 1, 3, 3)));
    CHECK_ERROR(nd_event_log_scalar(log, "\xFF", 6, 1) != ND_OK, ND_ERROR_ARGUMENT, "UTF-8");
    CHECK_ERROR(nd_event_log_scalar(log, NULL, 6, 1) != ND_OK, ND_ERROR_ARGUMENT, "UTF-8");
    CHECK_ERROR(nd_event_log_picture(log, "samples", 6, VECTOR(1)) != ND_OK, ND_ERROR_SHAPE,
                "(height, width)");
    ck_assert(count_records() == 4 && memmem(bytes, size, "\x89PNG", 4) != NULL);
    CHECK_ERROR(nd_event_log("/dev/null/runs") == NULL, ND_ERROR_FILE, "/dev/null/runs: ");
}

TEST(a_write_that_fails_leaves_no_part_of_a_record, ON_HOST) {
    NDEventLog *log = nd_event_log(scratch_path("runs/a"));
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    ck_assert_int_eq(count_records(), 1);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){size + 10, limit.rlim_max});
    NDStatus status = nd_event_log_scalar(log, "loss", 0, 1);
    setrlimit(RLIMIT_FSIZE, &limit);
    CHECK_ERROR(status != ND_OK, ND_ERROR_FILE, "too large");
    ck_assert_int_eq(count_records(), 1);
    nd_event_log_scalar(log, "loss", 0, 1);
    ck_assert_int_eq(count_records(), 2);
}
