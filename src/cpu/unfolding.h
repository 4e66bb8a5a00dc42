/* A few images laid out so that what each tap of a window sees is one dense run.
 *
 * A channel is copied once for each tap across, as (rows, images, windows across). Taps down that
 * meet the same rows then share a copy, and differ only in where their runs start. */
#ifndef CPU_UNFOLDING_H
#define CPU_UNFOLDING_H

#include "cpu/matrix.h"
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

/* For a convolution's operands, this many images at a time. */
Unfolding unfolding_for(const Kernel *kernel, int64_t images);

/* Where the run of each tap of each channel starts, in the order of a filter's weights. */
void unfolding_list_starts(const Unfolding *unfolding, int64_t channels, int64_t *starts);

/* One channel of one image, which goes in place number `image`. Padding is left alone. Folding is
 * the transpose: it adds to the plane. */
void unfold_plane(const Unfolding *unfolding, void *channel, int64_t image, void *plane);
void fold_plane(const Unfolding *unfolding, void *channel, int64_t image, void *plane);

#endif
