/* Handles and errors for other libraries. */
#include "base/call.h"
#include "ndarray/handle.h"

static bool check_type(const NDHandleType *type) {
    return (type != NULL && type->name != NULL && type->release != NULL) ||
           FAIL(ND_ERROR_ARGUMENT, "a handle's type needs a name and a function to release it");
}

void *(nd_handle)(const NDHandleType *type, void *object, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    return check_type(type) ? handle_create(type, object) : NULL;
}

void *(nd_handle_object)(const char *function, void *handle, const NDHandleType *type,
                         const NDCallOptions *options) {
    PUBLIC_CALL(options);
    void *object = check_type(type) ? handle_object(handle, type) : NULL;
    call_blame(function);
    return object;
}

NDStatus(nd_report_error)(const char *function, NDStatus status, const char *message,
                          const NDCallOptions *options) {
    PUBLIC_CALL(options);
    if (status <= ND_OK || status > ND_ERROR_WORLD || message == NULL) {
        fault_record(ND_ERROR_ARGUMENT, "needs the status of an error, and a message");
    } else {
        fault_record(status, "%s", message);
        call_blame(function);
    }
    return call_status();
}
