/* An epoch's progress, mean loss and speed. The losses are summed on their device. */
#include "base/escape.h"
#include "base/memory.h"
#include "io/printing/stream.h"
#include "loading/loader.h"
#include "ndarray/array_handle.h"
#include "ndarray/handle.h"
#include <inttypes.h>
#include <math.h>
#include <ndarray.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    WIDEST_BAR = 30,
    COLUMNS_BESIDE_BAR = 50, /* but for the unit */
    NANOSECONDS_BETWEEN_DRAWS = 100000000
};

typedef struct Progress {
    size_t references;
    Loader *loader;
    int64_t epochs;
    char unit[32];
    FILE *stream;

    /* These are of the line that is open, if it has a sum. */
    Array *loss_sum; /* each batch's mean, times its rows */
    int64_t epoch;
    int64_t position;
    int64_t rows;
    uint64_t began;
    uint64_t last_drawn;
} Progress;

static void release_progress(void *object) {
    Progress *self = object;
    if (self != NULL && --self->references == 0) {
        loader_release(self->loader);
        array_release(self->loss_sum);
        free(self);
    }
}

static const HandleType progress_type = {"a progress bar", release_progress};

/* A new reference. */
static Progress *progress_from_handle(NDProgress *handle) {
    Progress *self =
        call_check_not_in_jit("showing progress") ? handle_object(handle, &progress_type) : NULL;
    if (self != NULL) {
        self->references++;
    }
    return self;
}

/* 0 where a line cannot be redrawn: not a terminal, or one so narrow that the line would wrap. */
static int bar_width(const Progress *self) {
    const char *kind = getenv("TERM");
    struct winsize window = {0};
    if (ioctl(fileno(self->stream), TIOCGWINSZ, &window) != 0 ||
        (kind != NULL && strcmp(kind, "dumb") == 0)) {
        return 0;
    }
    int spare =
        (window.ws_col > 0 ? window.ws_col : 80) - COLUMNS_BESIDE_BAR - (int)strlen(self->unit);
    return (int)max_int64(min_int64(spare, WIDEST_BAR), 0);
}

static void append_position(Text *text, const Progress *self, int width) {
    text_append(text, "%sepoch %*" PRId64, width > 0 ? "\r" : "",
                (int)strlen(NUMBER_TEXT((size_t)self->epochs)), self->epoch + 1);
    if (self->epochs > 0) {
        text_append(text, "/%" PRId64, self->epochs);
    }
    text_append(text, " ");
    for (int cell = 0; cell < width; cell++) {
        bool is_done = cell * loader_batch_count(self->loader) < width * self->position;
        text_append(text, "%s%c%s", cell == 0 ? "[" : "", is_done ? '#' : '.',
                    cell == width - 1 ? "]" : "");
    }
}

/* A loss whose kernel failed is reported once, and the count then starts again. */
static void draw(Progress *self, bool is_last) {
    ND_SCOPE;
    int width = bar_width(self);
    double loss =
        width > 0 || is_last
            ? nd_asscalar(array_into_handle(array_retain(self->loss_sum))) / (double)self->rows
            : 0;
    self->last_drawn = uv_hrtime();
    if (is_last || call_status() != ND_OK) {
        array_release(self->loss_sum);
        self->loss_sum = NULL;
    } else if (width == 0) {
        return;
    }
    double seconds = (double)(self->last_drawn - self->began) / 1e9;
    Text text = {0};
    append_position(&text, self, width);
    text_append(&text, fabs(loss) < 1e-3 ? " loss %.1e" : " loss %.4f", loss);
    text_append(&text, "  %.0f %s/s  %.3f s%s%s", (double)self->rows / seconds, self->unit, seconds,
                width > 0 ? "\033[K" : "", is_last ? "\n" : "");
    print_and_free(&text, self->stream);
    call_unlock();
    fflush(self->stream);
    call_relock();
}

static bool add_loss(Progress *self, NDArray *loss) {
    ND_SCOPE;
    ND_PAUSE;
    int64_t rows = loader_current_rows(self->loader);
    NDArray *sum = nd_multiply(nd_mean(nd_cast(loss, ND_FLOAT32)), nd_scalar((double)rows));
    if (self->loss_sum != NULL) {
        NDArray *former = array_into_handle(array_retain(self->loss_sum));
        sum = nd_add(former, nd_as_in_context(sum, nd_context(former)));
    }
    Array *total = array_from_handle(sum);
    if (total == NULL) {
        return false;
    }
    if (self->loss_sum == NULL) {
        self->rows = 0;
        self->began = self->loader->began > self->began ? self->loader->began : self->last_drawn;
    }
    array_release(self->loss_sum);
    self->loss_sum = total;
    self->rows += rows;
    self->epoch = self->loader->epoch;
    self->position = self->loader->next_batch;
    return true;
}

static void update(Progress *self, NDArray *loss) {
    if (self->loss_sum != NULL && self->epoch != self->loader->epoch) {
        draw(self, true);
    }
    if (call_status() != ND_OK || !add_loss(self, loss)) {
        return;
    }
    bool is_last = self->position == loader_batch_count(self->loader);
    if (is_last || uv_hrtime() - self->last_drawn >= NANOSECONDS_BETWEEN_DRAWS) {
        draw(self, is_last);
    }
}

NDProgress *(nd_progress)(NDLoader *loader, const NDProgressOptions *options) {
    PUBLIC_CALL(options);
    NDProgressOptions chosen = {ND_DEFAULTS(NDProgressOptions)};
    bool is_valid =
        call_read_options(&chosen, sizeof chosen, options) &&
        (chosen.epochs >= 0 || FAIL(ND_ERROR_ARGUMENT, "the epochs cannot be negative"));
    Progress *self = is_valid ? allocate(sizeof *self) : NULL;
    if (self == NULL) {
        return NULL;
    }
    *self = (Progress){1,
                       loader_from_handle(loader),
                       chosen.epochs,
                       "",
                       chosen.stream != NULL ? chosen.stream : stdout,
                       .last_drawn = uv_hrtime()};
    append_escaped(self->unit, sizeof self->unit, chosen.unit != NULL ? chosen.unit : "rows", "");
    if (self->loader == NULL) {
        release_progress(self);
        return NULL;
    }
    return handle_create(&progress_type, self);
}

NDStatus(nd_progress_update)(NDProgress *progress, NDArray *loss, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Progress *self = progress_from_handle(progress);
    if (self != NULL && loader_check_has_batch(self->loader)) {
        update(self, loss);
    }
    release_progress(self);
    return call_status();
}

NDStatus(nd_progress_finish)(NDProgress *progress, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Progress *self = progress_from_handle(progress);
    if (self != NULL && self->loss_sum != NULL) {
        draw(self, true);
    }
    release_progress(self);
    return call_status();
}
