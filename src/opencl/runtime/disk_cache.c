/* A file is the line "libndarray cache 1 CRC", the key, a zero byte, and the contents. The CRC-32
 * is of the contents, in eight hexadecimal digits. */
#include "opencl/runtime/disk_cache.h"

#include "base/settings.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    HEADER_SIZE = sizeof "libndarray cache 1 01234567\n" - 1,
    NAME_LENGTH = 16,
    LARGEST_FILE = 1 << 28,
};

typedef struct Path {
    char text[PATH_MAX + 64];
} Path;

static Path subfolder_path(const char *subfolder) {
    Path path = {""};
    if (settings()->cache_folder[0] != '\0') {
        snprintf(path.text, sizeof path.text, "%s/%s", settings()->cache_folder, subfolder);
    }
    return path;
}

/* Empty where there is no cache folder. */
static Path file_path(const char *subfolder, const char *key, const char *suffix) {
    Path path = subfolder_path(subfolder);
    size_t length = strlen(path.text);
    if (length > 0) {
        snprintf(path.text + length, sizeof path.text - length, "/%08lx%08lx%s",
                 crc32_z(0, (const Bytef *)key, strlen(key)),
                 adler32_z(1, (const Bytef *)key, strlen(key)), suffix);
    }
    return path;
}

static void write_header(char *header, const void *contents, size_t size) {
    snprintf(header, HEADER_SIZE + 1, "libndarray cache 1 %08x\n",
             (unsigned)crc32_z(0, contents, size));
}

static char *read_file(const char *path, size_t *size) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return NULL;
    }
    struct stat facts;
    bool is_fit = fstat(descriptor, &facts) == 0 && facts.st_size < LARGEST_FILE;
    *size = is_fit ? (size_t)facts.st_size : 0;
    char *bytes = is_fit ? calloc(*size + 1, 1) : NULL;
    if (bytes != NULL && read(descriptor, bytes, *size) != (ssize_t)*size) {
        free(bytes);
        bytes = NULL;
    }
    close(descriptor);
    return bytes;
}

char *disk_cache_load(const char *subfolder, const char *key, size_t *size) {
    size_t file_size = 0;
    char *bytes = read_file(file_path(subfolder, key, "").text, &file_size);
    size_t start = HEADER_SIZE + strlen(key) + 1;
    if (bytes != NULL && file_size > start && strcmp(bytes + HEADER_SIZE, key) == 0) {
        char header[HEADER_SIZE + 1];
        *size = file_size - start;
        write_header(header, bytes + start, *size);
        if (memcmp(bytes, header, HEADER_SIZE) == 0) {
            return memmove(bytes, bytes + start, *size + 1);
        }
    }
    free(bytes);
    return NULL;
}

bool disk_cache_is_writable(const char *subfolder) {
    Path path = subfolder_path(subfolder);
    for (char *slash = path.text; *slash != '\0' && (slash = strchr(slash + 1, '/')) != NULL;) {
        *slash = '\0';
        mkdir(path.text, 0700);
        *slash = '/';
    }
    return (mkdir(path.text, 0700) == 0 || errno == EEXIST) && access(path.text, W_OK | X_OK) == 0;
}

static bool write_file(int descriptor, const char *key, const void *contents, size_t size) {
    FILE *stream = fdopen(descriptor, "wb");
    if (stream == NULL) {
        close(descriptor);
        return false;
    }
    char header[HEADER_SIZE + 1];
    write_header(header, contents, size);
    bool written = fprintf(stream, "%s%s%c", header, key, '\0') > 0 &&
                   fwrite(contents, 1, size, stream) == size;
    return fclose(stream) == 0 && written;
}

bool disk_cache_store(const char *subfolder, const char *key, const void *contents, size_t size) {
    Path temporary = file_path(subfolder, key, ".XXXXXX");
    int descriptor = disk_cache_is_writable(subfolder) ? mkostemp(temporary.text, O_CLOEXEC) : -1;
    if (descriptor < 0) {
        return false;
    }
    bool stored = write_file(descriptor, key, contents, size) &&
                  rename(temporary.text, file_path(subfolder, key, "").text) == 0;
    if (!stored) {
        int cause = errno;
        unlink(temporary.text);
        errno = cause;
    }
    return stored;
}

bool disk_cache_remove(const char *subfolder, const char *key) {
    return unlink(file_path(subfolder, key, "").text) == 0;
}

/* The user may have chosen a folder that holds other things too. */
static const char *next_own_file(DIR *folder, struct stat *facts) {
    for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
        const char *name = entry->d_name;
        bool is_ours =
            strspn(name, "0123456789abcdef") == NAME_LENGTH &&
            (name[NAME_LENGTH] == '\0' || strlen(name + NAME_LENGTH) == strlen(".XXXXXX"));
        if (is_ours && fstatat(dirfd(folder), name, facts, AT_SYMLINK_NOFOLLOW) == 0) {
            return name;
        }
    }
    return NULL;
}

/* The mean time of reading, by bytes, parts the older from the newer with no need to sort. */
void disk_cache_trim(const char *subfolder, size_t most_bytes) {
    DIR *folder = opendir(subfolder_path(subfolder).text);
    if (folder == NULL) {
        return;
    }
    struct stat facts;
    double bytes = 0;
    double weighted_times = 0;
    while (next_own_file(folder, &facts) != NULL) {
        bytes += (double)facts.st_size;
        weighted_times += (double)facts.st_size * (double)facts.st_atime;
    }
    rewinddir(folder);
    const char *name = NULL;
    while (bytes > (double)most_bytes && (name = next_own_file(folder, &facts)) != NULL) {
        if ((double)facts.st_atime < weighted_times / bytes + 1) {
            unlinkat(dirfd(folder), name, 0);
        }
    }
    closedir(folder);
}
