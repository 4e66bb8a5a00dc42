/* Saving bytes that are ready in memory. */
#include "io/replace.h"

#include "io/common/formats.h"
#include <ndarray/extension.h>

bool replace_file(const char *path, const void *bytes, size_t size) {
    if (!call_check_not_in_jit("saving a file") || !check_path(path)) {
        return false;
    }
    Output output;
    bool is_written = output_open(&output, path) && output_write(&output, bytes, size);
    if (!output_close(&output, is_written)) {
        fault_prefix("%s: ", path);
        return false;
    }
    return true;
}

NDStatus(nd_replace_file)(const char *function, const char *path, const void *bytes, size_t size,
                          const NDCallOptions *options) {
    PUBLIC_CALL(options);
    (void)((bytes != NULL || FAIL(ND_ERROR_ARGUMENT, "the bytes are NULL")) &&
           replace_file(path, bytes, size));
    call_blame(function);
    return call_status();
}
