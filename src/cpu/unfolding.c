/* Where an unfolding's elements lie, and moving them there. */
#include "cpu/unfolding.h"

#include "cpu/loops.h"

static int64_t common_divisor(int64_t left, int64_t right) {
    return right == 0 ? left : common_divisor(right, left % right);
}

Unfolding unfolding_for(const Kernel *kernel, int64_t images) {
    const int64_t *image = convolution_operand(kernel, ROLE_IMAGE)->layout.shape.dims;
    const int64_t *features = convolution_operand(kernel, ROLE_FEATURES)->layout.shape.dims;
    const Window *window = &kernel->convolution.window;
    Unfolding self = {*window,     dtype_compute(kernel_output(kernel)->dtype),
                      image[2],    image[3],
                      features[2], features[3],
                      images};
    const Slide *down = &window->down;
    int64_t divisor = common_divisor(down->stride, down->dilate);
    self.shift = down->dilate / divisor;
    bool runs_meet = self.shift < self.windows_down;
    self.phases = runs_meet ? min_int64(down->stride / divisor, down->size) : down->size;
    self.rows = self.windows_down + (down->size - 1) / self.phases * self.shift;
    /* An odd number of cache lines, so that the runs of a product do not evict each other. */
    int64_t line = 64 / (int64_t)compute_size(self.compute);
    self.copy_size = (divide_up(self.rows * images * self.windows_across, line) | 1) * line;
    self.channel_size = self.phases * window->across.size * self.copy_size;
    return self;
}

void unfolding_list_starts(const Unfolding *unfolding, int64_t channels, int64_t *starts) {
    int taps_across = unfolding->window.across.size;
    for (int64_t channel = 0; channel < channels; channel++) {
        for (int down = 0; down < unfolding->window.down.size; down++) {
            int64_t row = down / unfolding->phases * unfolding->shift;
            int64_t start = channel * unfolding->channel_size +
                            down % unfolding->phases * taps_across * unfolding->copy_size +
                            row * unfolding->images * unfolding->windows_across;
            for (int across = 0; across < taps_across; across++) {
                *starts++ = start + across * unfolding->copy_size;
            }
        }
    }
}

/* Of `count` steps from `start`, those that lie inside the image. */
static Range steps_inside(int64_t start, int64_t stride, int64_t count, int64_t extent) {
    if (stride == 1) {
        return (Range){max_int64(-start, 0), min_int64(extent - start, count)};
    }
    return (Range){divide_up(max_int64(-start, 0), stride),
                   min_int64(divide_up(max_int64(extent - start, 0), stride), count)};
}

static void move_plane(const Unfolding *self, char *channel, int64_t image, char *plane,
                       bool folds) {
    const Slide *down = &self->window.down;
    const Slide *across = &self->window.across;
    int64_t size = (int64_t)compute_size(self->compute);
    Matrix copy = {NULL, self->images * self->windows_across, 1, NULL};
    Matrix pixels = {NULL, down->stride * self->width, across->stride, NULL};
    BlockLoop move = (folds ? loops.add_block : loops.copy_block)[self->compute];
    for (int64_t phase = 0; phase < self->phases; phase++) {
        int64_t top = phase * down->dilate - down->pad;
        Range rows = steps_inside(top, down->stride, self->rows, self->height);
        for (int64_t tap = 0; tap < across->size && rows.first < rows.end; tap++) {
            int64_t left = tap * across->dilate - across->pad;
            Range columns = steps_inside(left, across->stride, self->windows_across, self->width);
            if (columns.first >= columns.end) {
                continue;
            }
            copy.elements = channel + size * ((phase * across->size + tap) * self->copy_size +
                                              rows.first * copy.row_stride +
                                              image * self->windows_across + columns.first);
            pixels.elements = plane + size * ((top + rows.first * down->stride) * self->width +
                                              left + columns.first * across->stride);
            move(folds ? &pixels : &copy, folds ? &copy : &pixels, rows.end - rows.first,
                 columns.end - columns.first);
        }
    }
}

void unfold_plane(const Unfolding *unfolding, void *channel, int64_t image, void *plane) {
    move_plane(unfolding, channel, image, plane, false);
}

void fold_plane(const Unfolding *unfolding, void *channel, int64_t image, void *plane) {
    move_plane(unfolding, channel, image, plane, true);
}
