/* An epoch's progress, mean loss and speed. */
#include "demo.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum {
    WIDEST_BAR = 30,
    COLUMNS_BESIDE_BAR = 56
};
static const double seconds_between_draws = 0.1;

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* 0 where a line cannot be redrawn: not a terminal, or one so narrow that the line would wrap. */
static int bar_width(void) {
    const char *kind = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || (kind != NULL && strcmp(kind, "dumb") == 0)) {
        return 0;
    }
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    int spare = (window.ws_col > 0 ? window.ws_col : 80) - COLUMNS_BESIDE_BAR;
    if (spare < 1) {
        return 0;
    }
    return spare < WIDEST_BAR ? spare : WIDEST_BAR;
}

static void draw(Progress *progress, int width) {
    double loss = nd_asscalar(progress->loss_sum) / (double)progress->batches_done;
    progress->last_drawn = seconds_now();
    double seconds = progress->last_drawn - progress->started;
    int digits = snprintf(NULL, 0, "%d", progress->epochs);
    printf("%sepoch %*d/%d ", width > 0 ? "\r" : "", digits, progress->epoch, progress->epochs);
    for (int cell = 0; cell < width; cell++) {
        bool is_done = cell * progress->batches < width * progress->batches_done;
        printf("%s%c%s", cell == 0 ? "[" : "", is_done ? '#' : '.', cell == width - 1 ? "]" : "");
    }
    printf(" loss %.4f  %.0f images/s  %.3f s%s", loss, (double)progress->samples / seconds,
           seconds, width > 0 ? "\033[K" : "");
    fflush(stdout);
}

Progress progress_start(int epoch, int epochs, NDLoader *loader) {
    double now = seconds_now();
    return (Progress){epoch, epochs, nd_loader_size(loader), 0, 0, now, now, nd_zeros(ND_SHAPE(1))};
}

void progress_update(Progress *progress, NDArray *mean_loss, NDArray *batch) {
    ND_PAUSE;
    nd_add(progress->loss_sum, mean_loss, .out = progress->loss_sum);
    progress->batches_done++;
    progress->samples += nd_shape(batch).dims[0];
    if (seconds_now() - progress->last_drawn >= seconds_between_draws) {
        progress->last_drawn = seconds_now();
        if (bar_width() > 0) {
            draw(progress, bar_width());
        }
    }
}

void progress_finish(Progress *progress) {
    nd_wait_all();
    draw(progress, bar_width());
    printf("\n");
    fflush(stdout);
}
