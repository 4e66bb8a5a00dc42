/* A region starts as a few whole images, and is halved until it fits. */
#include "cpu/products/regions.h"

enum {
    /* Windows in a region: enough to fill vectors, and to repay going through the weights. */
    SHORTEST_RUN = 384,
    /* An image of more than the second size is cut down to the first, while windows are plenty. */
    CACHED_BYTES = 1 << 20,
    LARGE_BYTES = 4 << 20,
    MOST_BYTES = 16 << 20,
    /* Whatever its size, a region holds each tap of a filter at least once, in whole cache lines.
     */
    FILTERS_ALLOWED = 4,
    FEWEST_WINDOWS = 16,
    /* Shorter rows are slow to copy. */
    NARROW_ROW = 32,
};

static bool copies_features(const Regions *regions, const Unfolding *form) {
    return form->images > 1 ||
           (form->windows_down > 1 && form->windows_across < regions->windows_across);
}

/* In floating point, since that of a whole image may be beyond any integer. */
static bool exceeds(const Kernel *kernel, const Regions *regions, double bytes) {
    const NDShape *weights = &convolution_operand(kernel, ROLE_WEIGHTS)->layout.shape;
    const Unfolding *form = &regions->forms[0];
    int64_t filters = weights->dims[0] / kernel->convolution.groups;
    double unfolded = (double)weights->dims[1] * (double)form->phases *
                      (double)form->window.across.size * (double)form->copy_size;
    double features =
        copies_features(regions, form) ? (double)filters * (double)unfolding_run(form) : 0;
    double elements = unfolded + features;
    return elements * (double)compute_size(form->compute) > bytes &&
           elements > FILTERS_ALLOWED * (double)shape_product(weights, 1, 4);
}

static Regions whole_images(const Kernel *kernel, int64_t images) {
    Regions regions = {0};
    regions.forms[0] = unfolding_for(kernel, images, images == 1);
    regions.windows_down = regions.forms[0].windows_down;
    regions.windows_across = regions.forms[0].windows_across;
    return regions;
}

/* Taps down share copies, but add rows to them. So a region that is mostly those narrows first. */
static Unfolding halved(const Unfolding *form, bool must_shrink) {
    int64_t down = form->windows_down;
    int64_t across = form->windows_across;
    bool is_shallow = down < 3 * (form->rows - down);
    if (down == 1 || (is_shallow && across >= (must_shrink ? 2 : 2 * NARROW_ROW))) {
        return unfolding_resized(form, down, divide_up(across, 2));
    }
    return unfolding_resized(form, divide_up(down, 2), across);
}

static void shrink_to_fit(const Kernel *kernel, Regions *regions) {
    bool is_large = exceeds(kernel, regions, LARGE_BYTES);
    for (;;) {
        Unfolding *form = &regions->forms[0];
        int64_t run = unfolding_run(form);
        bool must_shrink = run > FEWEST_WINDOWS && exceeds(kernel, regions, MOST_BYTES);
        if (form->images > 1 && must_shrink) {
            *regions = whole_images(kernel, divide_up(form->images, 2));
        } else if (must_shrink || (is_large && form->images == 1 && run >= 2L * SHORTEST_RUN &&
                                   exceeds(kernel, regions, CACHED_BYTES))) {
            *form = halved(form, must_shrink);
        } else {
            return;
        }
    }
}

Regions regions_for(const Kernel *kernel) {
    const NDShape *features = &convolution_operand(kernel, ROLE_FEATURES)->layout.shape;
    int64_t most_images = divide_up(SHORTEST_RUN, shape_product(features, 2, 4));
    int64_t batches = divide_up(features->dims[0], most_images);
    Regions regions = whole_images(kernel, divide_up(features->dims[0], batches));
    shrink_to_fit(kernel, &regions);
    const Unfolding *first = &regions.forms[0];
    int64_t columns = divide_up(regions.windows_across, first->windows_across);
    regions.forms[1] = unfolding_resized(
        first, first->windows_down, regions.windows_across - (columns - 1) * first->windows_across);
    regions.count = divide_up(regions.windows_down, first->windows_down) * columns;
    regions.copies_features = copies_features(&regions, first);
    return regions;
}

Region region_numbered(const Regions *regions, int64_t number) {
    const Unfolding *first = &regions->forms[0];
    int64_t columns = divide_up(regions->windows_across, first->windows_across);
    int64_t row = number / columns * first->windows_down;
    int64_t column = number % columns * first->windows_across;
    int form = column + first->windows_across > regions->windows_across;
    Range rows = {row, min_int64(row + first->windows_down, regions->windows_down)};
    return (Region){unfolding_moved(&regions->forms[form], rows, column), form,
                    row * regions->windows_across + column};
}
