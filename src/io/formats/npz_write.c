/* Writing NumPy's .npz. libzip does all the work as it closes the archive, when it pulls each
 * member from us and pushes the result to us. The library lock is released meanwhile, and only one
 * array is on the host at a time. */
#include "io/formats/npy.h"

#include "base/call.h"
#include "base/memory.h"
#include "ndarray/interop/transfer.h"
#include <string.h>

enum {
    LONGEST_MEMBER_NAME = UINT16_MAX,
    EARLIEST_DATE = 1 << 5 | 1, /* 1980-01-01, so that the same arrays give the same bytes */
};

typedef struct Member {
    Array *array;
    Text header;
    size_t size;
    char *bytes; /* while it is open */
    size_t position;
} Member;

/* The cause is already in the fault. */
static zip_int64_t report_error(void *data, zip_uint64_t length) {
    zip_error_t error;
    zip_error_init_with_code(&error, ZIP_ER_WRITE);
    return zip_error_to_data(&error, data, length);
}

static zip_int64_t report_size(zip_stat_t *facts, size_t size) {
    zip_stat_init(facts);
    facts->valid = ZIP_STAT_SIZE;
    facts->size = size;
    return sizeof *facts;
}

static bool open_member(Member *member) {
    member->position = 0;
    member->bytes = allocate(member->size);
    if (member->bytes == NULL) {
        return false;
    }
    memcpy(member->bytes, member->header.characters, member->header.length);
    call_relock();
    bool is_read = array_read(member->array, member->bytes + member->header.length);
    call_unlock();
    return is_read;
}

static zip_int64_t serve_member(void *state, void *data, zip_uint64_t length,
                                zip_source_cmd_t command) {
    Member *member = state;
    switch (command) {
    case ZIP_SOURCE_OPEN:
        return open_member(member) ? 0 : -1;
    case ZIP_SOURCE_READ:
        length =
            length < member->size - member->position ? length : member->size - member->position;
        memcpy(data, member->bytes + member->position, length);
        member->position += length;
        return (zip_int64_t)length;
    case ZIP_SOURCE_CLOSE:
    case ZIP_SOURCE_FREE:
        free(member->bytes);
        member->bytes = NULL;
        return 0;
    case ZIP_SOURCE_STAT:
        return report_size(data, member->size);
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_READABLE;
    default:
        return report_error(data, length);
    }
}

static zip_int64_t result_of(bool succeeded, zip_int64_t result) {
    return succeeded || fault_from_errno("write") ? result : -1;
}

/* libzip 1.7 leaks a member when asking for the position fails, so that is always known. */
typedef struct Sink {
    FILE *stream;
    off_t position;
} Sink;

static bool seek_in(Sink *sink, const zip_source_args_seek_t *seek) {
    if (fseeko(sink->stream, seek->offset, seek->whence) != 0) {
        return false;
    }
    sink->position = ftello(sink->stream);
    return sink->position >= 0;
}

/* To libzip this is an empty file. The Output does the committing and the rolling back. */
static zip_int64_t serve_archive(void *state, void *data, zip_uint64_t length,
                                 zip_source_cmd_t command) {
    Sink *sink = state;
    switch (command) {
    case ZIP_SOURCE_WRITE:
        sink->position += (off_t)length;
        return result_of(fwrite(data, 1, length, sink->stream) == length, (zip_int64_t)length);
    case ZIP_SOURCE_SEEK_WRITE:
        return result_of(seek_in(sink, data), 0);
    case ZIP_SOURCE_TELL_WRITE:
        return sink->position;
    case ZIP_SOURCE_STAT:
        return report_size(data, 0);
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_ERROR:
        return report_error(data, length);
    default:
        return 0;
    }
}

static bool refuse(zip_t *archive) {
    return FAIL(ND_ERROR_FILE, "cannot make the zip archive: %s", zip_strerror(archive));
}

static bool name_member(zip_t *archive, Member *member, const char *name, bool compresses) {
    zip_source_t *source = zip_source_function(archive, serve_member, member);
    zip_int64_t index = source != NULL ? zip_file_add(archive, name, source, ZIP_FL_ENC_GUESS) : -1;
    if (index < 0) {
        zip_source_free(source);
        return refuse(archive);
    }
    zip_int32_t method = compresses ? ZIP_CM_DEFLATE : ZIP_CM_STORE;
    zip_uint32_t level = compresses ? 6 : 0; /* zlib's usual one; libzip's is far slower */
    return (zip_set_file_compression(archive, (zip_uint64_t)index, method, level) == 0 &&
            zip_file_set_dostime(archive, (zip_uint64_t)index, 0, EARLIEST_DATE, 0) == 0) ||
           refuse(archive);
}

static bool add_member(zip_t *archive, Member *member, const DictEntry *entry, bool compresses) {
    member->array = entry->array;
    if (!npy_spell_header(entry->array, &member->header)) {
        fault_prefix("'%s': ", entry->name);
        return false;
    }
    member->size = member->header.length + array_bytes(entry->array);
    Text name = {0};
    text_append(&name, "%s.npy", entry->name);
    bool added = !name.failed &&
                 (name.length <= LONGEST_MEMBER_NAME ||
                  FAIL(ND_ERROR_ARGUMENT, "a name is too long for a zip archive")) &&
                 name_member(archive, member, name.characters, compresses);
    free(name.characters);
    return added;
}

static bool write_members(Output *output, const Save *save, Member *members) {
    Sink sink = {output->stream, 0};
    zip_source_t *source = zip_source_function_create(serve_archive, &sink, NULL);
    zip_t *archive = source != NULL ? zip_open_from_source(source, ZIP_TRUNCATE, NULL) : NULL;
    if (archive == NULL) {
        zip_source_free(source);
        return FAIL(ND_ERROR_MEMORY, "out of host memory for a zip archive");
    }
    bool written = true;
    for (size_t item = 0; item < save->arrays->count && written; item++) {
        written = add_member(archive, &members[item], save->arrays->entries[item],
                             save->options.compress);
    }
    call_unlock();
    written = written && (zip_close(archive) == 0 || refuse(archive));
    call_relock();
    if (!written) {
        zip_discard(archive);
    }
    return written;
}

bool npz_write(Output *output, const Save *save) {
    size_t count = save->arrays->count;
    if (count == 0) {
        /* libzip writes no archive that is empty. */
        static const char end_record[22] = "PK\5\6";
        return output_write(output, end_record, sizeof end_record);
    }
    Member *members = allocate_zeroed(count, sizeof *members);
    bool written = members != NULL && write_members(output, save, members);
    for (size_t item = 0; members != NULL && item < count; item++) {
        free(members[item].header.characters);
    }
    free(members);
    return written;
}
