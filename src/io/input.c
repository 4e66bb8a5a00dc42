/* zlib reads plain files too, so there is one path for both. */
#include "io/input.h"

#include "base/call.h"
#include "ndarray/transfer.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_EXPANSION = 1032, /* of deflate */
    LONGEST_READ = 1 << 30,
    LONG_READ = 1 << 16,
};

static bool fail_system(int error) {
    return FAIL(ND_ERROR_FILE, "%s", uv_strerror(uv_translate_sys_error(error)));
}

/* A cut-off gzip stream shows only here, since the read before it looks like the end of the file.
 */
static bool check_stream(const Input *input) {
    int error = errno;
    int status = Z_OK;
    gzerror(input->file, &status);
    if (status == Z_ERRNO) {
        return fail_system(error);
    }
    if (status == Z_MEM_ERROR) {
        return FAIL(ND_ERROR_MEMORY, "out of host memory for decompression");
    }
    return status == Z_OK || FAIL(ND_ERROR_FORMAT, "the gzip data is %s",
                                  status == Z_BUF_ERROR ? "cut off" : "damaged");
}

static size_t read_up_to(const Input *input, char *into, size_t bytes) {
    size_t done = 0;
    while (done < bytes) {
        size_t wanted = bytes - done < LONGEST_READ ? bytes - done : LONGEST_READ;
        int got = gzread(input->file, into + done, (unsigned)wanted);
        if (got <= 0) {
            break;
        }
        done += (size_t)got;
    }
    return done;
}

bool input_open(Input *input, const char *path) {
    *input = (Input){.most_bytes = UINT64_MAX};
    struct stat facts;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return fail_system(errno);
    }
    input->file = gzdopen(descriptor, "rb");
    if (input->file == NULL) {
        close(descriptor);
        return FAIL(ND_ERROR_MEMORY, "out of host memory for a reader");
    }
    input->magic_length = read_up_to(input, (char *)input->magic, MAGIC_BYTES);
    if (!check_stream(input)) {
        return false;
    }
    if (fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode)) {
        input->most_bytes = (uint64_t)facts.st_size * (gzdirect(input->file) ? 1 : MOST_EXPANSION);
    }
    return true;
}

void input_close(Input *input) {
    if (input->file != NULL) {
        gzclose(input->file);
    }
}

bool input_expect(const Input *input, uint64_t count, size_t item_size, const char *what) {
    return count <= input->most_bytes / item_size ||
           FAIL(ND_ERROR_FORMAT,
                "the file is cut off or damaged: it is too small to hold %" PRIu64 " %s", count,
                what);
}

bool input_read(Input *input, void *into, size_t bytes, const char *what) {
    size_t unused_magic = input->magic_length - input->magic_used;
    size_t done = bytes < unused_magic ? bytes : unused_magic;
    memcpy(into, input->magic + input->magic_used, done);
    input->magic_used += done;
    if (bytes >= LONG_READ) {
        call_unlock();
    }
    done += read_up_to(input, (char *)into + done, bytes - done);
    bool whole = done == bytes ||
                 (check_stream(input) && FAIL(ND_ERROR_FORMAT, "the file is cut off in %s", what));
    if (bytes >= LONG_READ) {
        call_relock();
    }
    input->most_bytes -= done < input->most_bytes ? done : input->most_bytes;
    return whole;
}

bool input_finish(Input *input) {
    char extra = 0;
    bool has_more = input->magic_used < input->magic_length || read_up_to(input, &extra, 1) > 0;
    return check_stream(input) &&
           (!has_more || FAIL(ND_ERROR_FORMAT, "there is more data than the header describes"));
}

Array *input_read_array(Input *input, const NDShape *shape, NDDType dtype, size_t stored_size,
                        void **memory) {
    if (!shape_check(shape)) {
        fault_current()->status = ND_ERROR_FORMAT;
        return NULL;
    }
    size_t count = (size_t)shape_size(shape);
    OWNED Array *array = input_expect(input, count, stored_size, "elements")
                             ? array_for_filling(shape, dtype, memory)
                             : NULL;
    bool filled =
        array != NULL && input_read(input, *memory, count * stored_size, "an array's data");
    return filled ? array_retain(array) : NULL;
}
