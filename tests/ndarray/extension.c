/* Handles and errors of other libraries. */
#include "support.h"

static void count_release(void *count) {
    ++*(int *)count;
}

static const NDHandleType counter_type = {"a counter", count_release};

TEST(another_librarys_object_is_freed_with_its_scope, ON_HOST) {
    int releases = 0;
    void *handle = NULL;
    {
        ND_SCOPE;
        handle = nd_handle(&counter_type, &releases);
        ck_assert_ptr_eq(nd_handle_object("count", handle, &counter_type), &releases);
        CHECK_ERROR(nd_size(handle) < 0, ND_ERROR_HANDLE, "but got a counter");
    }
    ck_assert_int_eq(releases, 1);
    CHECK_ERROR(nd_handle_object("count", handle, &counter_type) == NULL, ND_ERROR_HANDLE,
                "count: expected a counter, but that handle was freed");
    CHECK_ERROR(nd_handle(&(NDHandleType){"a thing"}, &releases) == NULL, ND_ERROR_ARGUMENT,
                "to release it");
}

TEST(another_librarys_error_reaches_the_handler_under_its_own_name, ON_HOST) {
    CHECK_ERROR(nd_report_error("paint", ND_ERROR_FILE, "100%s\n"), ND_ERROR_FILE,
                "paint: 100%s\\n");
    CHECK_ERROR(nd_report_error("paint", ND_OK, "fine"), ND_ERROR_ARGUMENT, "status of an error");
    CHECK_ERROR(nd_report_error(NULL, ND_ERROR_FILE, NULL), ND_ERROR_ARGUMENT, "a message");
}
