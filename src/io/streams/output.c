/* The order is write, fsync, link, rename, fsync of the folder: only then is a power cut safe too.
 */
#include "io/streams/output.h"

#include "base/call.h"
#include "base/memory.h"
#include "base/text.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONG_WRITE = 1 << 16,
    MOST_ATTEMPTS = 100,
    MOST_LINKS = 40,
};

typedef struct ProcPath {
    char text[32];
} ProcPath;

static ProcPath proc_path_of(int descriptor) {
    ProcPath path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

/* A file with no name vanishes with its process. It gives -1, and no fault, where the file system
 * has no such files, as NFS has not, or where there is no /proc by which to name it later. */
static int create_nameless(const char *folder, mode_t mode) {
    int descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor >= 0 && access(proc_path_of(descriptor).text, F_OK) != 0) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

/* Gives a new name to the nameless file, or with -1 to a new file. Returns its descriptor, or -1.
 * The name is short, since the target's own may already be as long as a name can be. */
static int take_temporary_name(Output *output, int nameless, mode_t mode) {
    static atomic_uint serial;
    for (int attempt = 1;; attempt++) {
        Text name = {0};
        text_append(&name, "%s/.ndarray-%ld-%u.tmp", output->folder, (long)getpid(), serial++);
        if (name.failed) {
            return -1;
        }
        int result = nameless < 0
                         ? open(name.characters, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode)
                         : linkat(AT_FDCWD, proc_path_of(nameless).text, AT_FDCWD, name.characters,
                                  AT_SYMLINK_FOLLOW);
        if (result >= 0) {
            output->temporary = name.characters;
            return nameless < 0 ? result : nameless;
        }
        bool may_retry = (errno == EEXIST && attempt < MOST_ATTEMPTS) ||
                         fault_from_errno("create a file in its folder");
        free(name.characters);
        if (!may_retry) {
            return -1;
        }
    }
}

static int create_temporary(Output *output, mode_t mode) {
    char *scratch = copy_string(output->target);
    output->folder = scratch != NULL ? copy_string(dirname(scratch)) : NULL;
    free(scratch);
    if (output->folder == NULL) {
        return -1;
    }
    int descriptor = create_nameless(output->folder, mode);
    return descriptor >= 0 ? descriptor : take_temporary_name(output, -1, mode);
}

/* After any other failure of a look-up, something may be there that must not be replaced. */
static bool is_missing(void) {
    return errno == ENOENT || errno == ENOTDIR || errno == EACCES || errno == ELOOP;
}

/* Unlike realpath, it also follows a link to a file that does not exist yet. */
static char *follow_links(const char *path) {
    char *current = copy_string(path);
    char link[PATH_MAX];
    for (int hop = 0; current != NULL && hop < MOST_LINKS; hop++) {
        ssize_t length = readlink(current, link, sizeof link);
        if (length < 0 && (errno == EINVAL || is_missing())) {
            return current;
        }
        if (length < 0) {
            fault_from_errno("look it up");
            free(current);
            return NULL;
        }
        Text next = {0};
        text_append(&next, "%s/%.*s", link[0] == '/' ? "" : dirname(current), (int)length, link);
        free(current);
        current = next.failed ? NULL : next.characters;
    }
    free(current);
    return REFUSE(ND_ERROR_FILE, "its symbolic links form a loop");
}

bool output_open(Output *output, const char *path) {
    *output = (Output){NULL};
    struct stat facts;
    bool exists = stat(path, &facts) == 0;
    if (!exists && !is_missing()) {
        return fault_from_errno("look it up");
    }
    if (exists && !S_ISREG(facts.st_mode)) {
        return FAIL(ND_ERROR_FILE, "it is not a regular file");
    }
    if (exists && access(path, W_OK) != 0) {
        return fault_from_errno("replace it");
    }
    output->target = follow_links(path);
    mode_t mode = exists ? facts.st_mode & 0777 : 0666; /* a private file is never readable */
    int descriptor = output->target != NULL ? create_temporary(output, mode) : -1;
    if (descriptor < 0) {
        return false;
    }
    if (exists) {
        /* A file system without modes is no reason to lose the data. */
        fchmod(descriptor, facts.st_mode & 07777);
    }
    output->stream = fdopen(descriptor, "wb");
    if (output->stream == NULL) {
        fault_from_errno("write");
        close(descriptor);
    }
    return output->stream != NULL;
}

bool output_start_gzip(Output *output) {
    int descriptor = fcntl(fileno(output->stream), F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0) {
        return fault_from_errno("write");
    }
    output->gzipped = gzdopen(descriptor, "wb");
    if (output->gzipped == NULL) {
        close(descriptor);
        return FAIL(ND_ERROR_MEMORY, "out of host memory for compression");
    }
    return true;
}

bool output_write(Output *output, const void *bytes, size_t size) {
    if (size >= LONG_WRITE) {
        call_unlock();
    }
    size_t done = output->gzipped != NULL ? gzfwrite(bytes, 1, size, output->gzipped)
                                          : fwrite(bytes, 1, size, output->stream);
    bool written = done == size || fault_from_errno("write");
    if (size >= LONG_WRITE) {
        call_relock();
    }
    return written;
}

/* The new file is already in place, so a folder that cannot be synced is no failure. */
static void sync_folder(const char *folder) {
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

bool output_close(Output *output, bool complete) {
    call_unlock();
    if (output->gzipped != NULL) {
        complete = (gzclose(output->gzipped) == Z_OK || fault_from_errno("write")) && complete;
    }
    if (output->stream != NULL) {
        complete =
            complete && ((fflush(output->stream) == 0 && fsync(fileno(output->stream)) == 0) ||
                         fault_from_errno("write"));
        complete = complete && (output->temporary != NULL ||
                                take_temporary_name(output, fileno(output->stream), 0) >= 0);
        complete = (fclose(output->stream) == 0 || fault_from_errno("write")) && complete;
    }
    complete = complete &&
               (rename(output->temporary, output->target) == 0 || fault_from_errno("replace it"));
    if (complete) {
        sync_folder(output->folder);
    } else if (output->temporary != NULL) {
        unlink(output->temporary);
    }
    call_relock();
    free(output->temporary);
    free(output->folder);
    free(output->target);
    return complete;
}
