/* Scopes, and handles that are checked. */
#include "support.h"

#include <stdio.h>

#include "ndarray/handle.h"

TEST(a_scope_frees_its_handles_however_it_is_left, ON_HOST) {
    NDArray *inner = NULL;
    for (;;) {
        ND_SCOPE;
        inner = nd_ones(ND_SHAPE(2));
        nd_dict();
        break;
    }
    ck_assert_uint_eq(handle_live_count(), 0);
    CHECK_ERROR(nd_size(inner) < 0, ND_ERROR_HANDLE, "freed");
}

static NDArray *doubled(NDArray *x) {
    ND_SCOPE;
    return nd_escape(nd_multiply(x, nd_scalar(2)));
}

TEST(escape_hands_a_result_to_the_enclosing_scope_and_keep_to_the_caller, ON_HOST) {
    NDArray *kept = NULL;
    {
        ND_SCOPE;
        NDArray *twice = doubled(VECTOR(1));
        ck_assert_uint_eq(handle_live_count(), 2);
        kept = nd_keep(doubled(twice));
    }
    ck_assert_uint_eq(handle_live_count(), 1);
    CHECK_VALUES(kept, 4);
    nd_free(kept);
}

TEST(escape_leaves_alone_what_an_outer_scope_owns, ON_HOST) {
    {
        ND_SCOPE;
        NDArray *outer = VECTOR(1);
        ND_SCOPE;
        nd_escape(nd_exp(outer, .out = outer));
    }
    ck_assert_uint_eq(handle_live_count(), 0);
}

TEST(a_stale_handle_stays_stale_when_its_slot_is_reused, ON_HOST) {
    NDArray *first = VECTOR(1);
    nd_free(first);
    NDArray *second = VECTOR(2);
    CHECK_ERROR(nd_free(first) != ND_OK, ND_ERROR_HANDLE, "freed");
    CHECK_VALUES(second, 2);
    ck_assert_int_eq(nd_free(NULL), ND_OK);
}

TEST(a_wrong_kind_or_a_stray_pointer_is_an_error, ON_HOST) {
    int not_a_handle = 0;
    CHECK_ERROR(nd_exp((NDArray *)nd_dict()) == NULL, ND_ERROR_HANDLE,
                "expected an array, but got a dict");
    CHECK_ERROR(nd_exp((NDArray *)&not_a_handle) == NULL, ND_ERROR_HANDLE, "is not a handle");
    CHECK_ERROR(nd_assign(nd_scalar(1), VECTOR(1)) != ND_OK, ND_ERROR_HANDLE, "nd_scalar");
}

TEST(views_containers_and_queued_work_outlive_a_freed_handle, EVERYWHERE) {
    NDArray *source = nd_arange(0, 10000);
    NDArray *view = nd_index(source, ND_AT(7));
    NDArray *total = nd_max(source);
    NDArray *deferred = nd_negative(source);
    NDDict *dict = nd_dict();
    nd_dict_set(dict, "source", source);
    nd_free(source);
    nd_wait(nd_ones(ND_SHAPE(10000)));
    CHECK_VALUES(view, 7);
    CHECK_VALUES(total, 9999);
    CHECK_VALUES(nd_min(deferred), -9999);
    CHECK_SHAPE(nd_dict_get(dict, "source"), 10000);
}

TEST(a_dict_keeps_its_order_and_suggests_names, ON_HOST) {
    NDDict *dict = nd_dict();
    nd_dict_set(dict, "weight", VECTOR(1));
    nd_dict_set(dict, "bias", VECTOR(2));
    nd_dict_set(dict, "weight", VECTOR(3));
    ck_assert_int_eq(nd_dict_size(dict), 2);
    ck_assert_str_eq(nd_dict_name(dict, 0), "weight");
    CHECK_VALUES(nd_dict_get(dict, "weight"), 3);
    ck_assert(nd_dict_has(dict, "bias") && !nd_dict_has(dict, "wieght"));
    CHECK_ERROR(nd_dict_get(dict, "wieght") == NULL, ND_ERROR_KEY, "did you mean 'weight'?");
    CHECK_ERROR(nd_dict_name(dict, 2) == NULL, ND_ERROR_INDEX, "2 entries");
}

TEST(host_copies_check_their_sizes, EACH_DEVICE) {
    const int64_t source[] = {INT64_MAX, INT64_MIN + 1};
    int64_t copy[2] = {0};
    CHECK_ERROR(nd_from_host(source, sizeof source, ND_SHAPE(2)) == NULL, ND_ERROR_SHAPE, ".dtype");
    NDArray *array = nd_from_host(source, sizeof source, ND_SHAPE(2), .dtype = ND_INT64);
    CHECK_ERROR(nd_to_host(array, copy, sizeof copy - 1) != ND_OK, ND_ERROR_ARGUMENT, "16 bytes");
    CHECK_ERROR(isnan(nd_asscalar(array)), ND_ERROR_SHAPE, "exactly one element");
    nd_to_host(nd_negative(array), copy, sizeof copy);
    ck_assert(copy[0] == source[1] && copy[1] == source[0]);
}

TEST(running_out_of_memory_names_the_line_that_made_most_arrays, EACH_DEVICE) {
    NDArray *x = nd_ones(ND_SHAPE(1 << 16));
    nd_set_memory_limit(nd_default_context(), 8 << 20);
    char words[64];
    snprintf(words, sizeof words, "arrays alive, and %s:%d made", __FILE__, __LINE__ + 3);
    bool failed = false;
    for (int step = 0; step < 100 && !failed; step++) {
        failed = nd_wait(nd_exp(x)) != ND_OK;
    }
    CHECK_ERROR(failed, ND_ERROR_MEMORY, words);
}
