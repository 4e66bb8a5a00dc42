/* A few images, or a region of one, laid out so that what each tap of a window sees is one dense
 * run.
 *
 * A channel is copied once for each tap across, as (rows, images, windows across). Taps down that
 * meet the same rows then share a copy, and differ only in where their runs start. */
#ifndef CPU_PRODUCTS_UNFOLDING_H
#define CPU_PRODUCTS_UNFOLDING_H

#include "cpu/runtime/matrix.h"
#include "device/kernel.h"

typedef struct Unfolding {
    Window window;
    Compute compute;
    int64_t height;
    int64_t width;
    int64_t windows_down;
    int64_t windows_across;
    int64_t images;
    int64_t phases; /* taps down that are this far apart share a copy... */
    int64_t shift;  /* ...and start this many rows apart */
    int64_t rows;   /* of a copy */
    int64_t copy_size;
    int64_t channel_size;
} Unfolding;

static inline int64_t unfolding_run(const Unfolding *unfolding) {
    return unfolding->windows_down * unfolding->images * unfolding->windows_across;
}

/* Of whole images. With `stands_up`, images of one row become images of one column, so that all
 * taps are taps down. */
Unfolding unfolding_for(const Kernel *kernel, int64_t images, bool stands_up);

/* Of only so many windows, from the first. */
Unfolding unfolding_resized(const Unfolding *unfolding, int64_t down, int64_t across);

/* Of these rows of windows, which are no more than it has, from this column. Its runs start where
 * they did. */
Unfolding unfolding_moved(const Unfolding *unfolding, Range rows, int64_t column);

bool unfolding_meets_padding(const Unfolding *unfolding);

/* Where the run of each tap of each channel starts, in the order of a filter's weights. */
void unfolding_list_starts(const Unfolding *unfolding, int64_t channels, int64_t *starts);

/* Unfolds one channel of one image into place number `image`, and leaves the padding alone. With
 * `folds` it does the transpose, which adds to the plane. */
void unfolding_move_plane(const Unfolding *self, char *channel, int64_t image, char *plane,
                          bool folds);

#endif
