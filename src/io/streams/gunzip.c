/* zlib's gzread would be shorter, but it takes a later member whose start is damaged for the end of
 * the file. */
#include "io/streams/gunzip.h"

#include "base/fault.h"
#include "base/memory.h"
#include "base/shape.h"
#include <limits.h>
#include <string.h>
#include <zlib.h>

enum {
    GZIP_ONLY = 16 + MAX_WBITS,
    READ_AT_ONCE = 1 << 16,
};

typedef enum Stage {
    IN_MEMBER,
    AFTER_MEMBER,
    IN_PADDING, /* zeros, with which tape and block devices fill up a file */
} Stage;

struct Gunzip {
    FILE *file;
    z_stream stream;
    Stage stage;
    Bytef buffer[READ_AT_ONCE];
};

static bool refuse(int status) {
    return status == Z_MEM_ERROR ? FAIL(ND_ERROR_MEMORY, "out of host memory for decompression")
                                 : FAIL(ND_ERROR_FORMAT, "the gzip data is damaged");
}

Gunzip *gunzip_create(FILE *file, const void *start, size_t length) {
    Gunzip *gunzip = allocate_zeroed(1, sizeof *gunzip);
    if (gunzip == NULL) {
        return NULL;
    }
    gunzip->file = file;
    gunzip->stream.next_in = memcpy(gunzip->buffer, start, length);
    gunzip->stream.avail_in = (uInt)length;
    int status = inflateInit2(&gunzip->stream, GZIP_ONLY);
    if (status != Z_OK) {
        refuse(status);
        free(gunzip);
        return NULL;
    }
    return gunzip;
}

void gunzip_free(Gunzip *gunzip) {
    if (gunzip != NULL) {
        inflateEnd(&gunzip->stream);
        free(gunzip);
    }
}

static bool refill(Gunzip *gunzip) {
    gunzip->stream.next_in = gunzip->buffer;
    gunzip->stream.avail_in = (uInt)fread(gunzip->buffer, 1, sizeof gunzip->buffer, gunzip->file);
    return !ferror(gunzip->file) || fault_from_errno(NULL);
}

/* There is at least one more byte. It starts a member, or else only zeros are left. */
static bool look_past_member(Gunzip *gunzip) {
    z_stream *stream = &gunzip->stream;
    if (*stream->next_in == 0) {
        gunzip->stage = IN_PADDING;
        stream->next_in++;
        stream->avail_in--;
        return true;
    }
    if (gunzip->stage == IN_PADDING || *stream->next_in != 0x1F) {
        return FAIL(ND_ERROR_FORMAT, "the gzip data is damaged: what follows a member is not gzip");
    }
    gunzip->stage = IN_MEMBER;
    inflateReset(stream);
    return true;
}

static bool inflate_some(Gunzip *gunzip, char *into, size_t bytes, size_t *done) {
    z_stream *stream = &gunzip->stream;
    stream->next_out = (Bytef *)into + *done;
    stream->avail_out = (uInt)min_size(bytes - *done, UINT_MAX);
    int status = inflate(stream, Z_NO_FLUSH);
    *done = (size_t)((char *)stream->next_out - into);
    gunzip->stage = status == Z_STREAM_END ? AFTER_MEMBER : IN_MEMBER;
    if (status == Z_BUF_ERROR) {
        return FAIL(ND_ERROR_FORMAT, "the gzip data is cut off");
    }
    return status == Z_OK || status == Z_STREAM_END || refuse(status);
}

bool gunzip_read(Gunzip *gunzip, char *into, size_t bytes, size_t *done) {
    bool is_sound = true;
    while (is_sound && *done < bytes) {
        if (gunzip->stream.avail_in == 0 && !refill(gunzip)) {
            return false;
        }
        if (gunzip->stage != IN_MEMBER && gunzip->stream.avail_in == 0) {
            return true;
        }
        is_sound = gunzip->stage == IN_MEMBER ? inflate_some(gunzip, into, bytes, done)
                                              : look_past_member(gunzip);
    }
    return is_sound;
}
