/* Where an unfolding's elements lie, and moving them there. */
#include "cpu/products/unfolding.h"

#include "cpu/runtime/loops.h"

Unfolding unfolding_resized(const Unfolding *unfolding, int64_t down, int64_t across) {
    Unfolding self = *unfolding;
    self.windows_down = down;
    self.windows_across = across;
    const Slide *slide = &self.window.down;
    int64_t divisor = common_divisor(slide->stride, slide->dilate);
    self.shift = slide->dilate / divisor;
    bool runs_meet = self.shift < down;
    self.phases = runs_meet ? min_int64(slide->stride / divisor, slide->size) : slide->size;
    self.rows = down + (slide->size - 1) / self.phases * self.shift;
    /* An odd number of cache lines, so that the runs of a product do not evict each other. */
    int64_t line = 64 / (int64_t)compute_size(self.compute);
    self.copy_size = (divide_up(self.rows * self.images * across, line) | 1) * line;
    self.channel_size = self.phases * self.window.across.size * self.copy_size;
    return self;
}

Unfolding unfolding_for(const Kernel *kernel, int64_t images, bool stands_up) {
    const int64_t *image = convolution_operand(kernel, ROLE_IMAGE)->layout.shape.dims;
    const int64_t *features = convolution_operand(kernel, ROLE_FEATURES)->layout.shape.dims;
    const Window *window = &kernel->convolution.window;
    bool is_one_row = image[2] == 1 && features[2] == 1 && window->down.size == 1;
    int down = stands_up && is_one_row ? 3 : 2;
    int across = 5 - down;
    Unfolding self = {.window = down == 2 ? *window : (Window){window->across, window->down},
                      .compute = dtype_compute(kernel_output(kernel)->dtype),
                      .height = image[down],
                      .width = image[across],
                      .images = images};
    return unfolding_resized(&self, features[down], features[across]);
}

Unfolding unfolding_moved(const Unfolding *unfolding, Range rows, int64_t column) {
    Unfolding self = *unfolding;
    self.windows_down = rows.end - rows.first;
    self.rows -= unfolding->windows_down - self.windows_down;
    self.window.down.pad -= (int)rows.first * self.window.down.stride;
    self.window.across.pad -= (int)column * self.window.across.stride;
    return self;
}

static bool overhangs(const Slide *slide, int64_t windows, int64_t extent) {
    int64_t last = (windows - 1) * slide->stride + (int64_t)(slide->size - 1) * slide->dilate;
    return slide->pad > 0 || last - slide->pad >= extent;
}

bool unfolding_meets_padding(const Unfolding *unfolding) {
    return overhangs(&unfolding->window.down, unfolding->windows_down, unfolding->height) ||
           overhangs(&unfolding->window.across, unfolding->windows_across, unfolding->width);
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

/* A lone column goes as a row, since the loops are quick along those. */
static void move_block(BlockLoop move, Matrix to, Matrix from, int64_t rows, int64_t columns) {
    if (columns == 1) {
        to = matrix_transposed(to);
        from = matrix_transposed(from);
    }
    move(&to, &from, columns == 1 ? 1 : rows, columns == 1 ? rows : columns);
}

void unfolding_move_plane(const Unfolding *self, char *channel, int64_t image, char *plane,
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
            move_block(move, folds ? pixels : copy, folds ? copy : pixels, rows.end - rows.first,
                       columns.end - columns.first);
        }
    }
}
