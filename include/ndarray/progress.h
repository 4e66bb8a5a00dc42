/* Showing how a run goes: a progress bar, and plots. */
#ifndef NDARRAY_PROGRESS_H
#define NDARRAY_PROGRESS_H

#include <ndarray/loader.h>
#include <stdio.h>

typedef struct NDProgress NDProgress;

typedef struct NDProgressOptions {
    size_t size;
    const char *where;
    int64_t epochs;   /* of the whole run, to show beside this one's number */
    const char *unit; /* what a row is; left out, "rows" */
    FILE *stream;     /* left out: standard output */
} NDProgressOptions;
#define ND_DETAIL_DEFAULTS_NDProgressOptions

/* Shows each epoch of a loader, with its mean loss and its speed. On a terminal that is a bar, and
 * elsewhere one line at the epoch's end. */
ND_API NDProgress *nd_progress(NDLoader *loader, const NDProgressOptions *options);
#define nd_progress(...) ND_DETAIL_CALL(1, nd_progress, NDProgressOptions, __VA_ARGS__)

/* Counts the loader's current batch, with this loss, of which it takes the mean. It waits only when
 * it draws, which is ten times a second on a terminal, and at the epoch's last batch. */
ND_API NDStatus nd_progress_update(NDProgress *progress, NDArray *loss,
                                   const NDCallOptions *options);
#define nd_progress_update(...) ND_DETAIL_CALL(2, nd_progress_update, NDCallOptions, __VA_ARGS__)

/* Ends the line of an epoch that stops early. */
ND_API NDStatus nd_progress_finish(NDProgress *progress, const NDCallOptions *options);
#define nd_progress_finish(...) ND_DETAIL_CALL(1, nd_progress_finish, NDCallOptions, __VA_ARGS__)

typedef struct NDPlotOptions {
    size_t size;
    const char *where;
    const char *title;
    const char *x_label;
    NDNames names;   /* of the lines */
    NDArray *band;   /* (count,): how far a band reaches on each side of the first line */
    NDArray *points; /* (any, 2): dots, as x and y */
} NDPlotOptions;
#define ND_DETAIL_DEFAULTS_NDPlotOptions .band = ND_ABSENT, .points = ND_ABSENT,

/* Draws lines as an SVG file, which it replaces atomically. x is (count,), and y is (count,) or
 * (count, lines). A value that is not finite leaves a gap. */
ND_API NDStatus nd_save_plot(const char *path, NDArray *x, NDArray *y,
                             const NDPlotOptions *options);
#define nd_save_plot(...) ND_DETAIL_CALL(3, nd_save_plot, NDPlotOptions, __VA_ARGS__)

#endif
