/* An epoch's progress, mean loss and speed. */
#include "demo.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    WIDEST_BAR = 30,
    COLUMNS_BESIDE_BAR = 56
};
static const double seconds_between_draws = 0.1;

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
    printf("%sepoch %*lld/%d ", width > 0 ? "\r" : "", digits, (long long)progress->epoch + 1,
           progress->epochs);
    for (int cell = 0; cell < width; cell++) {
        bool is_done = cell * nd_loader_size(progress->loader) < width * progress->position;
        printf("%s%c%s", cell == 0 ? "[" : "", is_done ? '#' : '.', cell == width - 1 ? "]" : "");
    }
    printf(fabs(loss) < 1e-3 ? " loss %.1e" : " loss %.4f", loss);
    printf("  %.0f %s/s  %.3f s%s", (double)progress->rows_done / seconds, progress->unit, seconds,
           width > 0 ? "\033[K" : "");
    fflush(stdout);
}

void progress_restart(Progress *progress) {
    nd_zeros(ND_SHAPE(1), .out = progress->loss_sum);
    progress->epoch = nd_loader_epoch(progress->loader);
    progress->batches_done = 0;
    progress->rows_done = 0;
    progress->started = seconds_now();
    progress->last_drawn = progress->started;
}

void progress_update(Progress *progress, NDArray *mean_loss) {
    ND_SCOPE;
    ND_PAUSE;
    nd_add(progress->loss_sum, mean_loss, .out = progress->loss_sum);
    progress->position = nd_loader_position(progress->loader);
    progress->batches_done++;
    progress->rows_done += nd_loader_batch_rows(progress->loader);
    if (seconds_now() - progress->last_drawn >= seconds_between_draws) {
        progress->last_drawn = seconds_now();
        if (bar_width() > 0) {
            draw(progress, bar_width());
        }
    }
}

void progress_finish(Progress *progress) {
    if (progress->batches_done == 0) {
        return;
    }
    nd_wait_all();
    draw(progress, bar_width());
    printf("\n");
    fflush(stdout);
}
