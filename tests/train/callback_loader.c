/* The loader over a callback, and over a mapped file. */
#include "support.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    ROWS = 50,
    BATCH = 8
};

static atomic_int reads;
static atomic_int releases;
static atomic_llong bad_rows; /* a bit for each */

static NDStatus read_row(const NDRow *row, void *calls_library) {
    reads++;
    if ((bad_rows >> row->index & 1) != 0) {
        snprintf(row->problem, ND_MAX_PROBLEM, "file\n%d is bad", (int)row->index);
        return ND_ERROR_FORMAT;
    }
    ND_SCOPE;
    *(int64_t *)row->fields[0] = calls_library != NULL
                                     ? nd_size(nd_zeros(ND_SHAPE(row->index), .ctx = nd_cpu(0)))
                                     : row->index;
    ((float *)row->fields[1])[row->index % 2] = (float)(row->key.words[0] >> 8);
    return ND_OK;
}

static void count_release(void *unused) {
    (void)unused;
    releases++;
}

#define LOADER(...)                                                                                \
    nd_callback_loader(read_row, ROWS, ND_FIELDS({ND_INT64}, {ND_FLOAT32, ND_SHAPE(2)}), BATCH,    \
                       __VA_ARGS__)

static uint64_t digest_of_steps(NDLoader *loader, int steps, int fields) {
    uint64_t digest = 0;
    while (steps > 0) {
        ND_SCOPE;
        if (nd_loader_next(loader)) {
            digest = add_to_digest(digest, nd_loader_batch(loader, 0));
            digest = add_to_digest(digest, nd_loader_batch(loader, fields - 1));
            steps--;
        }
        ck_assert(nd_loader_status(loader) == ND_OK);
    }
    return digest;
}

TEST(it_has_the_order_of_a_loader_over_arrays_whatever_its_threads, EVERYWHERE | IN_OPENCL_SAMPLE) {
    nd_random_seed(5);
    uint64_t order = digest_of_steps(
        nd_loader(ND_LIST(nd_arange(0, ROWS, .dtype = ND_INT64)), BATCH, .shuffle = true), 17, 1);
    nd_random_seed(5);
    ck_assert(digest_of_steps(LOADER(.shuffle = true), 17, 1) == order);
    uint64_t digests[4];
    for (int trial = 0; trial < 4; trial++) {
        nd_random_seed(5);
        NDLoader *loader = LOADER(.shuffle = true, .threads = 1 + 3 * trial,
                                  .batches_ahead = 9 - 2 * trial - trial / 3 * 2,
                                  .user_data = trial == 2 ? &reads : NULL);
        digests[trial] = digest_of_steps(loader, 17, 2);
        ck_assert(digests[trial] == digests[0] &&
                  nd_context_equal(nd_context(nd_loader_batch(loader, 1)), test_context()));
    }
}

TEST(a_row_has_a_new_key_in_each_epoch_and_starts_as_zeros, ON_HOST) {
    NDLoader *loader = LOADER(.drop_last = true);
    uint64_t first = digest_of_steps(loader, 6, 2);
    ck_assert(digest_of_steps(loader, 6, 2) != first);
    CHECK_VALUES(nd_max(nd_min(nd_loader_batch(loader, 1), .axis = 1)), 0);
}

TEST(it_resumes_with_other_threads_and_can_go_back, ON_HOST) {
    NDLoader *loader = LOADER(.shuffle = true, .threads = 3);
    digest_of_steps(loader, 10, 2);
    nd_save_checkpoint(scratch_path("run"), nd_dict(), .loaders = ND_LOADERS(loader));
    uint64_t rest = digest_of_steps(loader, 9, 2);
    NDLoader *other = LOADER(.shuffle = true, .threads = 1, .batches_ahead = 5);
    for (int trial = 0; trial < 3; trial++) {
        nd_load_checkpoint(scratch_path("run"), nd_dict(), .loaders = ND_LOADERS(other));
        ck_assert(digest_of_steps(other, 9, 2) == rest);
    }
}

TEST(it_reads_only_so_far_ahead_and_releases_its_data_last, ON_HOST) {
    NDLoader *loader = LOADER(.threads = 4, .batches_ahead = 2, .release = count_release);
    ck_assert(nd_loader_next(loader));
    while (reads < 3 * BATCH) {
        usleep(100);
    }
    ck_assert_int_eq(releases, 0);
    nd_free(loader);
    ck_assert(reads == 3 * BATCH && releases == 1);
    CHECK_ERROR(nd_callback_loader(read_row, 3, ND_FIELDS({ND_INT64}), 4, .drop_last = true,
                                   .release = count_release) == NULL,
                ND_ERROR_ARGUMENT, "drop_last");
    ck_assert_int_eq(releases, 1);
}

TEST(a_row_that_fails_is_an_error_until_it_is_mended, ON_HOST) {
    bad_rows = 1 << 9 | 1 << 12;
    NDLoader *loader = LOADER(.threads = 3);
    ck_assert(nd_loader_next(loader));
    for (int trial = 0; trial < 2; trial++) {
        CHECK_ERROR(!nd_loader_next(loader), ND_ERROR_FORMAT, "row 9: file\\n9 is bad");
        ck_assert(nd_loader_status(loader) == ND_ERROR_FORMAT);
    }
    bad_rows = 0;
    ck_assert(nd_loader_next(loader));
    CHECK_VALUES(nd_loader_batch(loader, 0), 8, 9, 10, 11, 12, 13, 14, 15);
}

TEST(rows_that_are_skipped_are_left_out_and_reported_once, ON_HOST) {
    bad_rows = 0xFF02 | 3LL << 48;
    capture_standard_error();
    NDLoader *loader = LOADER(.skip_failed = true);
    for (int epoch = 0; epoch < 2; epoch++) {
        ck_assert(nd_loader_next(loader) && nd_loader_batch_rows(loader) == 7);
        CHECK_VALUES(nd_loader_batch(loader, 0), 0, 2, 3, 4, 5, 6, 7);
        int64_t rows = 7;
        while (nd_loader_next(loader)) {
            rows += nd_size(nd_loader_batch(loader, 0));
        }
        ck_assert_int_eq(rows, ROWS - 11);
    }
    ck_assert_str_eq(nd_loader_skipped(loader, 10), "row 49: file\\n49 is bad");
    ck_assert_ptr_null(nd_loader_skipped(loader, 11));
    bad_rows = -1;
    CHECK_ERROR(!nd_loader_next(loader), ND_ERROR_FORMAT, "every row");
    const char *report = strstr(capture_standard_error(), "skipped row 1: ");
    ck_assert(report != NULL && strstr(report + 1, "skipped row 1: ") == NULL);
}

REPEATED_TEST(a_mapped_file_is_loaded_in_batches_with_no_copy, EACH_DEVICE, 3) {
    const char *const names[] = {"a.npy", "a.safetensors", "a.idx"};
    const char *path = scratch_path(names[test_repeat()]);
    NDArray *values = nd_cast(nd_random_randint(0, 256, ND_SHAPE(4000, 500)),
                              test_repeat() < 2 ? ND_FLOAT32 : ND_UINT8);
    nd_save_array(path, values);
    nd_random_seed(1);
    uint64_t expected = digest_of_steps(
        nd_loader(ND_LIST(nd_index(values, ND_RANGE(100, 4000))), 8, .shuffle = true), 9, 1);
    nd_free(values);
    nd_empty_cache(nd_cpu(0));
    nd_set_memory_limit(nd_cpu(0), nd_counter(nd_cpu(0), ND_COUNTER_BYTES_IN_USE) + (1 << 18));
    NDArray *mapped = nd_load_array(path, .mapped = true);
    nd_random_seed(1);
    NDLoader *loader = nd_loader(ND_LIST(nd_index(mapped, ND_RANGE(100, 4000))), 8, .shuffle = true,
                                 .ctx = test_context());
    CHECK_ERROR(nd_assign(mapped, nd_scalar(0)) != ND_OK, ND_ERROR_FROZEN, "");
    CHECK_ERROR(nd_loader(ND_LIST(nd_index(mapped, ND_ALL, ND_AT(0))), 8) == NULL, ND_ERROR_SHAPE,
                "whole rows");
    nd_free(mapped);
    nd_save_array(path, VECTOR(1));
    ck_assert(digest_of_steps(loader, 9, 1) == expected);
}

TEST(what_cannot_be_mapped_is_refused_with_its_cause, ON_HOST) {
    const char *const cases[][2] = {{"a.npy.gz", "compressed"},
                                    {"a.npz", "compressed"},
                                    {"a.csv", "text"},
                                    {"a.idx", "converted"}};
    for (int item = 0; item < 4; item++) {
        nd_save_array(scratch_path(cases[item][0]), nd_ones(ND_SHAPE(3, 3)));
        CHECK_ERROR(nd_load(scratch_path(cases[item][0]), .mapped = true) == NULL, ND_ERROR_FORMAT,
                    cases[item][1]);
    }
    const char *path = scratch_path("a.npy");
    nd_save_array(path, nd_ones(ND_SHAPE(3000)));
    CHECK_ERROR(nd_load(path, .mapped = true, .dtype = ND_INT32) == NULL, ND_ERROR_FORMAT, "dtype");
    ck_assert(truncate(path, 5000) == 0);
    CHECK_ERROR(nd_load(path, .mapped = true) == NULL, ND_ERROR_FORMAT, "cut off");
}
