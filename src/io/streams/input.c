/* Large reads go straight into their destination, through no buffer of ours or of stdio's. */
#include "io/streams/input.h"

#include "base/call.h"
#include "base/memory.h"
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_READ = 1 << 30,
    LONG_READ = 1 << 16,
};

bool input_refuse_zip(zip_error_t *error, const char *what) {
    if (zip_error_system_type(error) == ZIP_ET_SYS && zip_error_code_system(error) != 0 &&
        zip_error_code_system(error) != EINVAL) {
        errno = zip_error_code_system(error);
        return fault_from_errno(NULL);
    }
    switch (zip_error_code_zip(error)) {
    case ZIP_ER_MEMORY:
        return FAIL(ND_ERROR_MEMORY, "out of host memory for %s", what);
    case ZIP_ER_NOZIP:
        return FAIL(ND_ERROR_FORMAT, "%s is cut off: it has no list of members", what);
    default:
        return FAIL(ND_ERROR_FORMAT, "%s is damaged: %s", what, zip_error_strerror(error));
    }
}

/* Why a read gave nothing; true if that is just the end. */
static bool check_stream(const Input *input, int64_t result) {
    if (input->file != NULL) {
        return !ferror(input->file) || fault_from_errno(NULL);
    }
    return result == 0 || input_refuse_zip(zip_file_get_error(input->member), "its data");
}

static int64_t read_once(const Input *input, char *into, size_t bytes) {
    return input->file != NULL ? (int64_t)fread(into, 1, bytes, input->file)
                               : zip_fread(input->member, into, bytes);
}

/* Adds to `*done`. */
static bool read_up_to(const Input *input, char *into, size_t bytes, size_t *done) {
    if (input->gzipped != NULL) {
        return gunzip_read(input->gzipped, into, bytes, done);
    }
    while (*done < bytes) {
        size_t wanted = bytes - *done < LONGEST_READ ? bytes - *done : LONGEST_READ;
        int64_t result = read_once(input, into + *done, wanted);
        if (result <= 0) {
            return check_stream(input, result);
        }
        *done += (size_t)result;
    }
    return true;
}

/* A pipe's other end may be a thread that needs the library before it writes. */
static bool read_letting_others_in(const Input *input, char *into, size_t bytes, size_t *done) {
    bool is_slow = bytes >= LONG_READ || input->may_block;
    if (is_slow) {
        call_unlock();
    }
    bool is_sound = read_up_to(input, into, bytes, done);
    if (is_slow) {
        call_relock();
    }
    return is_sound;
}

static bool read_magic(Input *input) {
    return read_letting_others_in(input, (char *)input->magic, MAGIC_BYTES, &input->magic_length);
}

static bool open_stream(Input *input, int descriptor) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0) {
        return fault_from_errno(NULL);
    }
    input->may_block = !S_ISREG(facts.st_mode);
    input->most_bytes = input->may_block ? UINT64_MAX : (uint64_t)facts.st_size;
    input->file = fdopen(descriptor, "rb");
    return input->file != NULL || fault_from_errno(NULL);
}

/* gzip's own two bytes can also start the length of a safetensors header, so this asks for three.
 */
static bool unwrap_gzip(Input *input) {
    if (!STARTS_WITH(input, "\x1f\x8b\x08")) {
        return true;
    }
    input->gzipped = gunzip_create(input->file, input->magic, input->magic_length);
    input->magic_length = 0;
    input->most_bytes *= input->may_block ? 1 : MOST_EXPANSION;
    return input->gzipped != NULL && read_magic(input);
}

bool input_open(Input *input, const char *path) {
    *input = (Input){.most_bytes = UINT64_MAX};
    call_unlock();
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool is_open = descriptor >= 0 || fault_from_errno(NULL);
    call_relock();
    if (is_open && !open_stream(input, descriptor)) {
        close(descriptor);
        return false;
    }
    return is_open && read_magic(input) && unwrap_gzip(input);
}

bool input_open_member(Input *input, zip_file_t *member, uint64_t size) {
    *input = (Input){.member = member, .most_bytes = size};
    return read_magic(input);
}

void input_close(Input *input) {
    gunzip_free(input->gzipped);
    if (input->file != NULL) {
        fclose(input->file);
    }
    if (input->member != NULL) {
        zip_fclose(input->member);
    }
}

bool input_starts_with(const Input *input, const char *bytes, size_t length) {
    return input->magic_length >= length && memcmp(input->magic, bytes, length) == 0;
}

bool input_expect(const Input *input, uint64_t count, size_t item_size, const char *what) {
    return count <= input->most_bytes / item_size ||
           FAIL(ND_ERROR_FORMAT,
                "the file is cut off or damaged: it is too small to hold %" PRIu64 " %s", count,
                what);
}

static void count_as_read(Input *input, uint64_t bytes) {
    input->most_bytes -= bytes < input->most_bytes ? bytes : input->most_bytes;
}

bool input_read_some(Input *input, void *into, size_t bytes, size_t *done) {
    size_t unused_magic = input->magic_length - input->magic_used;
    *done = bytes < unused_magic ? bytes : unused_magic;
    memcpy(into, input->magic + input->magic_used, *done);
    input->magic_used += *done;
    bool is_sound = read_letting_others_in(input, into, bytes, done);
    count_as_read(input, *done);
    return is_sound;
}

bool input_read(Input *input, void *into, size_t bytes, const char *what) {
    size_t done = 0;
    return input_read_some(input, into, bytes, &done) &&
           (done == bytes || FAIL(ND_ERROR_FORMAT, "the file is cut off in %s", what));
}

bool input_skip(Input *input, uint64_t bytes, const char *what) {
    char scratch[4096];
    bool is_sound = input_expect(input, bytes, 1, "more bytes");
    while (bytes > 0 && is_sound) {
        if (input_can_seek(input) && input->magic_used == input->magic_length) {
            count_as_read(input, bytes);
            return fseeko(input->file, (off_t)bytes, SEEK_CUR) == 0 || fault_from_errno(NULL);
        }
        size_t part = bytes < sizeof scratch ? bytes : sizeof scratch;
        is_sound = input_read(input, scratch, part, what);
        bytes -= part;
    }
    return is_sound;
}

char *input_read_text(Input *input, uint64_t length, uint64_t limit, const char *what) {
    if (length > limit) {
        return REFUSE(ND_ERROR_FORMAT, "%s claims %" PRIu64 " bytes; the limit is %" PRIu64, what,
                      length, limit);
    }
    if (length > input->most_bytes) {
        return REFUSE(ND_ERROR_FORMAT,
                      "the file is cut off or damaged: %s claims %" PRIu64
                      " bytes, which is more than it has left",
                      what, length);
    }
    char *text = allocate(length + 1);
    if (text == NULL || !input_read(input, text, length, what)) {
        free(text);
        return NULL;
    }
    text[length] = '\0';
    return text;
}

bool input_finish(Input *input) {
    char extra = 0;
    size_t done = 0;
    return input_read_some(input, &extra, 1, &done) &&
           (done == 0 || FAIL(ND_ERROR_FORMAT, "there is more data than the header describes"));
}
