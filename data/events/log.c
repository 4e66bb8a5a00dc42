/* TensorBoard's event files. A record is a length and an event, each followed by its checksum. One
 * write appends the whole of it, so a reader can follow a file as it grows. */
#include "../pictures/drawing.h"

#include <errno.h>
#include <event.pb-c.h>
#include <fcntl.h>
#include <jansson.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef struct Log {
    char *path;
    int descriptor;
    off_t size;
    pthread_mutex_t mutex;
} Log;

static void release_log(void *object) {
    Log *self = object;
    if (self->descriptor >= 0) {
        close(self->descriptor);
    }
    free(self->path);
    free(self);
}

static const NDHandleType log_type = {"an event log", release_log};

/* CRC-32C, which zlib lacks, rotated and offset as the format asks. */
static uint32_t checksum(const unsigned char *bytes, size_t size) {
    uint32_t sum = UINT32_MAX;
    for (size_t item = 0; item < size; item++) {
        sum ^= bytes[item];
        for (int bit = 0; bit < 8; bit++) {
            sum = sum >> 1 ^ (sum & 1) * 0x82F63B78U;
        }
    }
    sum = ~sum;
    return (sum >> 15 | sum << 17) + 0xA282EAD8U;
}

/* A part of a record would hide all that follows it, so a failure takes it back. */
static void append(Log *self, const unsigned char *bytes, size_t size, Refusal *refusal) {
    pthread_mutex_lock(&self->mutex);
    size_t done = 0;
    while (done < size && refusal->status == ND_OK) {
        ssize_t written =
            pwrite(self->descriptor, bytes + done, size - done, self->size + (off_t)done);
        done += written > 0 ? (size_t)written : 0;
        (void)(written < 0 && errno != EINTR && refusal_from_errno(refusal));
    }
    self->size += done == size ? (off_t)size : 0;
    (void)(done < size && ftruncate(self->descriptor, self->size) != 0 &&
           refusal_from_errno(refusal));
    pthread_mutex_unlock(&self->mutex);
}

static struct timespec time_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now;
}

static void write_event(Log *self, Board__Event *event, Refusal *refusal) {
    struct timespec now = time_now();
    event->time = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
    uint64_t length = board__event__get_packed_size(event);
    size_t size = sizeof length + length + 2 * sizeof(uint32_t);
    unsigned char *record = refusal_allocate(refusal, size, 1);
    if (record == NULL) {
        return;
    }
    unsigned char *next = mempcpy(record, &length, sizeof length);
    next = mempcpy(next, &(uint32_t){checksum(record, sizeof length)}, sizeof(uint32_t));
    board__event__pack(event, next);
    memcpy(next + length, &(uint32_t){checksum(next, length)}, sizeof(uint32_t));
    append(self, record, size, refusal);
    free(record);
}

/* TensorBoard reads a folder's files in the order of their names. */
static bool create_file(Log *self, const char *folder, Refusal *refusal) {
    struct timespec now = time_now();
    if (asprintf(&self->path, "%s/events.out.tfevents.%010lld.%09ld.%d", folder,
                 (long long)now.tv_sec, now.tv_nsec, (int)getpid()) < 0) {
        self->path = NULL;
        return refusal_from_errno(refusal);
    }
    for (char *slash = strchr(self->path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bool exists =
            access(self->path, F_OK) == 0 || mkdir(self->path, 0777) == 0 || errno == EEXIST;
        *slash = '/';
        if (!exists) {
            return refusal_from_errno(refusal);
        }
    }
    self->descriptor = open(self->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return self->descriptor >= 0 || refusal_from_errno(refusal);
}

static void write_opening(Log *self, int64_t resume_at, Refusal *refusal) {
    Board__Event event = BOARD__EVENT__INIT;
    event.version = "brain.Event:2";
    write_event(self, &event, refusal);
    if (resume_at >= 0) {
        Board__Session start = BOARD__SESSION__INIT;
        start.status = 1;
        event.version = NULL;
        event.step = resume_at;
        event.session = &start;
        write_event(self, &event, refusal);
    }
}

NDEventLog *(nd_event_log)(const char *folder, const NDEventLogOptions *options) {
    READ_OPTIONS(NDEventLogOptions, options);
    Refusal refusal = {0};
    bool has_folder =
        check_path(folder, &refusal) &&
        (*folder != '\0' || REFUSED(&refusal, ND_ERROR_ARGUMENT, "the path is empty"));
    Log *self = has_folder ? refusal_allocate(&refusal, 1, sizeof *self) : NULL;
    if (self != NULL) {
        *self = (Log){NULL, -1, 0, PTHREAD_MUTEX_INITIALIZER};
        if (create_file(self, folder, &refusal)) {
            write_opening(self, chosen.resume_at, &refusal);
        }
    }
    if (self != NULL && refusal.status != ND_OK) {
        release_log(self);
        self = NULL;
    }
    refusal_report(&refusal, __func__, folder, chosen.where);
    return nd_handle(&log_type, self, .where = chosen.where);
}

/* TensorBoard would stop at a name that is not UTF-8, which Jansson refuses too. */
static void write_value(Log *self, const char *name, int64_t step, Board__Value *value,
                        Refusal *refusal) {
    json_t *checked = json_string(name);
    if (checked == NULL || *name == '\0') {
        refusal_record(refusal, ND_ERROR_ARGUMENT, "the name must be UTF-8, and not empty");
    }
    json_decref(checked);
    Board__Summary summary = BOARD__SUMMARY__INIT;
    Board__Event event = BOARD__EVENT__INIT;
    value->name = (char *)name;
    summary.value = value;
    event.step = step;
    event.summary = &summary;
    if (refusal->status == ND_OK) {
        write_event(self, &event, refusal);
    }
}

NDStatus(nd_event_log_scalar)(NDEventLog *log, const char *name, int64_t step, double value,
                              const NDCallOptions *options) {
    Log *self = nd_handle_object(__func__, log, &log_type, .where = where_of(options));
    if (self == NULL) {
        return nd_last_error()->status;
    }
    Refusal refusal = {0};
    Board__Value point = BOARD__VALUE__INIT;
    point.has_number = true;
    point.number = (float)value;
    write_value(self, name, step, &point, &refusal);
    refusal_report(&refusal, __func__, self->path, where_of(options));
    return refusal.status;
}

NDStatus(nd_event_log_picture)(NDEventLog *log, const char *name, int64_t step, NDArray *pictures,
                               const NDSavePictureOptions *options) {
    READ_OPTIONS(NDSavePictureOptions, options);
    Log *self = nd_handle_object(__func__, log, &log_type, .where = chosen.where);
    if (self == NULL) {
        return nd_last_error()->status;
    }
    Refusal refusal = {0};
    Canvas canvas = draw_pictures(pictures, &chosen, &refusal);
    if (canvas.pixels != NULL) {
        Encoded file = png_encode(&canvas, &refusal);
        Board__Picture picture = {PROTOBUF_C_MESSAGE_INIT(&board__picture__descriptor),
                                  (int32_t)canvas.height,
                                  (int32_t)canvas.width,
                                  canvas.channels,
                                  {file.size, file.bytes}};
        Board__Value value = BOARD__VALUE__INIT;
        value.picture = &picture;
        write_value(self, name, step, &value, &refusal);
        free(file.bytes);
    }
    NDStatus status = status_of(&canvas, &refusal);
    free(canvas.pixels);
    refusal_report(&refusal, __func__, self->path, chosen.where);
    return status;
}
