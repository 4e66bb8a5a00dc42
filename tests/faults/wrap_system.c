/* The library's allocations and file operations. */
#include "faults/injection.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>
#include <zlib.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): these are the linker's names */
#define WRAP_ALLOCATION(function, parameters, arguments)                                           \
    WRAP(FAULT_ALLOCATION, void *, function, parameters, arguments, (errno = ENOMEM, NULL))

WRAP_ALLOCATION(malloc, (size_t size), (size))
WRAP_ALLOCATION(calloc, (size_t count, size_t size), (count, size))
WRAP_ALLOCATION(realloc, (void *memory, size_t size), (memory, size))
WRAP_ALLOCATION(reallocarray, (void *memory, size_t count, size_t size), (memory, count, size))
WRAP_ALLOCATION(tsearch, (const void *key, void **root, int (*compare)(const void *, const void *)),
                (key, root, compare))
WRAP(FAULT_ALLOCATION, int, posix_memalign, (void **memory, size_t alignment, size_t size),
     (memory, alignment, size), ENOMEM)
WRAP(FAULT_ALLOCATION, int, uv_thread_create,
     (uv_thread_t * thread, uv_thread_cb body, void *argument), (thread, body, argument), UV_EAGAIN)
WRAP(FAULT_ALLOCATION, gzFile, gzdopen, (int descriptor, const char *mode), (descriptor, mode),
     NULL)

#define WRAP_FILE(Result, function, parameters, arguments, failure)                                \
    WRAP(FAULT_FILE, Result, function, parameters, arguments, (errno = EIO, failure))
#define WRAP_STATUS(function, parameters, arguments)                                               \
    WRAP_FILE(int, function, parameters, arguments, -1)

/* As after a real error, the stream's flag is set: these streams refuse the other direction. */
static size_t fail_stream(FILE *stream, bool is_read) {
    (void)(is_read ? fputc(0, stream) : fgetc(stream));
    errno = EIO;
    return 0;
}

int __real_gzclose(gzFile file);
int __real_fclose(FILE *stream);

WRAP_FILE(ssize_t, read, (int file, void *into, size_t size), (file, into, size), -1)
WRAP_FILE(ssize_t, pread, (int file, void *into, size_t size, off_t at), (file, into, size, at), -1)
WRAP_FILE(ssize_t, readlink, (const char *path, char *into, size_t size), (path, into, size), -1)
WRAP_FILE(size_t, fread, (void *into, size_t size, size_t count, FILE *stream),
          (into, size, count, stream), fail_stream(stream, true))
WRAP_FILE(size_t, fwrite, (const void *from, size_t size, size_t count, FILE *stream),
          (from, size, count, stream), fail_stream(stream, false))
WRAP_FILE(size_t, gzfwrite, (const void *from, size_t size, size_t count, gzFile file),
          (from, size, count, file), 0)
WRAP_FILE(FILE *, fdopen, (int file, const char *mode), (file, mode), NULL)
WRAP_FILE(DIR *, opendir, (const char *path), (path), NULL)
WRAP_FILE(off_t, ftello, (FILE * stream), (stream), -1)
WRAP_STATUS(fseeko, (FILE * stream, off_t offset, int whence), (stream, offset, whence))
WRAP_STATUS(fflush, (FILE * stream), (stream))
WRAP_STATUS(fsync, (int file), (file))
WRAP_STATUS(fstat, (int file, struct stat *facts), (file, facts))
WRAP_STATUS(stat, (const char *path, struct stat *facts), (path, facts))
WRAP_STATUS(access, (const char *path, int mode), (path, mode))
WRAP_STATUS(fchmod, (int file, mode_t mode), (file, mode))
WRAP_STATUS(rename, (const char *from, const char *to), (from, to))
WRAP_STATUS(linkat, (int from_folder, const char *from, int to_folder, const char *to, int flags),
            (from_folder, from, to_folder, to, flags))
WRAP_STATUS(mkdir, (const char *path, mode_t mode), (path, mode))
WRAP_STATUS(mkostemp, (char *pattern, int flags), (pattern, flags))

/* A close that fails has closed the file all the same. */
WRAP(FAULT_FILE, int, fclose, (FILE * stream), (stream), (__real_fclose(stream), errno = EIO, EOF))
WRAP(FAULT_FILE, int, gzclose, (gzFile file), (file), (__real_gzclose(file), errno = EIO, Z_ERRNO))

/* Both have a last argument only with some flags, which passing one always does not harm. */
#define WRAP_VARIADIC(function, First, Last, has_last)                                             \
    int __real_##function(First first, int flags, ...);                                            \
    int __wrap_##function(First first, int flags, ...);                                            \
    int __wrap_##function(First first, int flags, ...) {                                           \
        va_list arguments;                                                                         \
        va_start(arguments, flags);                                                                \
        Last last = (has_last) ? va_arg(arguments, Last) : 0;                                      \
        va_end(arguments);                                                                         \
        return fault_is_due(FAULT_FILE, #function) ? (errno = EIO, -1)                             \
                                                   : __real_##function(first, flags, last);        \
    }

WRAP_VARIADIC(open, const char *, unsigned,
              (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE)
WRAP_VARIADIC(fcntl, int, long, flags != F_GETFD && flags != F_GETFL)
/* NOLINTEND(bugprone-reserved-identifier) */
