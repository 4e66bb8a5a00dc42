/* Pooling and unfolding, and their transposes. Threads share out the planes. */
#include "cpu/runtime/kernels.h"

#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"
#include <math.h>
#include <string.h>

enum {
    /* For a slab of channels, in the rows that one row of windows covers. */
    MOST_SLAB_PIXELS = 768,
    WINDOWS_AT_ONCE = 64,
};

/* One channel of one image, and its windows. */
typedef struct Plane {
    Window window;
    bool is_wide;
    int height;
    int width;
    int rows;
    int columns;
    void *image;
    void *results;
    const int32_t *argmaxes;
} Plane;

SPECIALISED void add_to_image(const Plane *plane, int position, double value) {
    store_real(plane->is_wide, plane->image, position,
               load_real(plane->is_wide, plane->image, position) + value);
}

SPECIALISED Reach reach_of(const Slide *slide, int window, int extent) {
    int first = window * slide->stride - slide->pad;
    int end = first + (slide->size - 1) * slide->dilate + 1;
    if (first < 0) {
        first += (int)divide_up(-first, slide->dilate) * slide->dilate;
    }
    return (Reach){first, end < extent ? end : extent};
}

/* Without a branch, since which element wins cannot be predicted. */
SPECIALISED int find_maximum(const Plane *plane, Reach down, Reach across) {
    if (down.first >= down.end || across.first >= across.end) {
        return -1;
    }
    int chosen = down.first * plane->width + across.first;
    double best = -INFINITY;
    for (int y = down.first; y < down.end; y += plane->window.down.dilate) {
        for (int x = across.first; x < across.end; x += plane->window.across.dilate) {
            int position = y * plane->width + x;
            double value = load_real(plane->is_wide, plane->image, position);
            if (isnan(value)) {
                return position;
            }
            chosen += (position - chosen) & -(value > best);
            best = value > best ? value : best;
        }
    }
    return chosen;
}

SPECIALISED void sum_or_spread(const Plane *plane, Reach down, Reach across, int window,
                               bool spreads) {
    double total = spreads ? load_real(plane->is_wide, plane->results, window) : 0;
    for (int y = down.first; y < down.end; y += plane->window.down.dilate) {
        for (int x = across.first; x < across.end; x += plane->window.across.dilate) {
            if (spreads) {
                add_to_image(plane, y * plane->width + x, total);
            } else {
                total += load_real(plane->is_wide, plane->image, y * plane->width + x);
            }
        }
    }
    if (!spreads) {
        store_real(plane->is_wide, plane->results, window, total);
    }
}

SPECIALISED void pool(const Plane *plane, WindowMode mode, bool is_transposed) {
    int window = 0;
    for (int row = 0; row < plane->rows; row++) {
        Reach down = reach_of(&plane->window.down, row, plane->height);
        for (int column = 0; column < plane->columns; column++, window++) {
            Reach across = reach_of(&plane->window.across, column, plane->width);
            if (mode == WINDOW_FIND) {
                ((int32_t *)plane->results)[window] = find_maximum(plane, down, across);
            } else {
                sum_or_spread(plane, down, across, window, is_transposed);
            }
        }
    }
}

/* Between one result and one position of the image, or -1 for the padding. */
SPECIALISED void move(const Plane *plane, int64_t result, int position, bool is_transposed) {
    if (!is_transposed) {
        store_real(plane->is_wide, plane->results, result,
                   position >= 0 ? load_real(plane->is_wide, plane->image, position) : 0);
    } else if (position >= 0) {
        add_to_image(plane, position, load_real(plane->is_wide, plane->results, result));
    }
}

SPECIALISED void move_tap(const Plane *plane, int tap, bool is_transposed) {
    const Slide *down = &plane->window.down;
    const Slide *across = &plane->window.across;
    int64_t result = (int64_t)tap * plane->rows * plane->columns;
    int top = tap / across->size * down->dilate - down->pad;
    int left = tap % across->size * across->dilate - across->pad;
    for (int row = 0; row < plane->rows; row++) {
        int y = top + row * down->stride;
        for (int column = 0; column < plane->columns; column++) {
            int x = left + column * across->stride;
            bool is_inside = y >= 0 && y < plane->height && x >= 0 && x < plane->width;
            move(plane, result++, is_inside ? y * plane->width + x : -1, is_transposed);
        }
    }
}

SPECIALISED void run_plane(Plane plane, bool is_wide, WindowMode mode, bool is_transposed) {
    plane.is_wide = is_wide;
    if (mode == WINDOW_FIND) {
        pool(&plane, WINDOW_FIND, false);
    } else if (mode == WINDOW_SUM) {
        pool(&plane, WINDOW_SUM, is_transposed);
    } else if (mode == WINDOW_CHOSEN) {
        for (int window = 0; window < plane.rows * plane.columns; window++) {
            move(&plane, window, plane.argmaxes[window], is_transposed);
        }
    } else {
        for (int tap = 0; tap < plane.window.down.size * plane.window.across.size; tap++) {
            move_tap(&plane, tap, is_transposed);
        }
    }
}

static int64_t plane_count(const Kernel *kernel) {
    return shape_product(&window_image(kernel)->layout.shape, 0, 2);
}

static size_t plane_bytes(const Kernel *kernel, const Operand *operand) {
    return (size_t)(shape_size(&operand->layout.shape) / plane_count(kernel)) *
           nd_dtype_size(operand->dtype);
}

static void *plane_at(const Operand *operand, size_t number, size_t bytes) {
    return (char *)operand_elements(operand) + number * bytes;
}

static Plane plane_form(const Kernel *kernel) {
    const int64_t *image = window_image(kernel)->layout.shape.dims;
    const int64_t *results = window_results(kernel)->layout.shape.dims;
    return (Plane){.window = kernel->window.window,
                   .height = (int)image[2],
                   .width = (int)image[3],
                   .rows = (int)results[2],
                   .columns = (int)results[3]};
}

/* For one row of windows, in `count` planes that start with this one. */
static void find_in_slab(const Plane *plane, int row, int64_t count) {
    _Alignas(64) float pixels[MOST_SLAB_PIXELS][SLAB];
    _Alignas(64) int32_t chosen[WINDOWS_AT_ONCE][SLAB];
    Reach down = reach_of(&plane->window.down, row, plane->height);
    int origin = down.first * plane->width;
    loops.transpose[COMPUTE_FLOAT](pixels, SLAB, (float *)plane->image + origin,
                                   (int64_t)plane->height * plane->width, count,
                                   (int64_t)(down.end - down.first) * plane->width);
    for (int first = 0; first < plane->columns; first += WINDOWS_AT_ONCE) {
        int windows = (int)min_int64(WINDOWS_AT_ONCE, plane->columns - first);
        for (int item = 0; item < windows; item++) {
            Reach across = reach_of(&plane->window.across, first + item, plane->width);
            loops.find_maxima(chosen[item], *pixels, origin, &plane->window, plane->width, down,
                              across);
        }
        loops.transpose[COMPUTE_INT](
            (int32_t *)plane->results + (int64_t)row * plane->columns + first,
            (int64_t)plane->rows * plane->columns, chosen, SLAB, windows, count);
    }
}

static void find_in_slabs(const void *job, int64_t first, int64_t end) {
    const Kernel *kernel = job;
    Plane plane = plane_form(kernel);
    size_t image_bytes = plane_bytes(kernel, window_image(kernel));
    size_t result_bytes = plane_bytes(kernel, window_results(kernel));
    for (int64_t number = first * SLAB; number < end * SLAB; number += SLAB) {
        plane.image = plane_at(window_image(kernel), (size_t)number, image_bytes);
        plane.results = plane_at(window_results(kernel), (size_t)number, result_bytes);
        for (int row = 0; row < plane.rows; row++) {
            find_in_slab(&plane, row, min_int64(SLAB, plane_count(kernel) - number));
        }
    }
}

static bool always_meets_image(const Slide *slide, int windows, int extent) {
    return slide->dilate == 1 && slide->pad < slide->size &&
           (int64_t)(windows - 1) * slide->stride - slide->pad < extent;
}

/* With the channels innermost, one vector compares a tap of several planes. */
static bool suits_slabs(const Kernel *kernel) {
    Plane plane = plane_form(kernel);
    return kernel->window.mode == WINDOW_FIND && window_image(kernel)->dtype == ND_FLOAT32 &&
           plane_count(kernel) >= SLAB / 2 &&
           (int64_t)plane.window.down.size * plane.width <= MOST_SLAB_PIXELS &&
           always_meets_image(&plane.window.down, plane.rows, plane.height) &&
           always_meets_image(&plane.window.across, plane.columns, plane.width);
}

static void run_planes(const void *job, int64_t first, int64_t end) {
    const Kernel *kernel = job;
    const WindowKernel *pass = &kernel->window;
    const Operand *image = window_image(kernel);
    const Operand *results = window_results(kernel);
    Plane plane = plane_form(kernel);
    size_t image_bytes = plane_bytes(kernel, image);
    size_t result_bytes = plane_bytes(kernel, results);
    size_t argmax_bytes = plane_bytes(kernel, &kernel->operands[1]);
    for (size_t number = (size_t)first; number < (size_t)end; number++) {
        plane.image = plane_at(image, number, image_bytes);
        plane.results = plane_at(results, number, result_bytes);
        plane.argmaxes = plane_at(&kernel->operands[1], number, argmax_bytes);
        if (pass->is_transposed) {
            memset(plane.image, 0, image_bytes);
        }
        if (image->dtype == ND_FLOAT64) {
            run_plane(plane, true, pass->mode, pass->is_transposed);
        } else if (pass->is_transposed) {
            run_plane(plane, false, pass->mode, true);
        } else {
            run_plane(plane, false, pass->mode, false);
        }
    }
}

bool cpu_run_window(const Kernel *kernel) {
    int64_t work = shape_size(&window_image(kernel)->layout.shape) +
                   shape_size(&window_results(kernel)->layout.shape);
    if (suits_slabs(kernel)) {
        parallel_for(divide_up(plane_count(kernel), SLAB), work, find_in_slabs, kernel);
    } else {
        parallel_for(plane_count(kernel), work, run_planes, kernel);
    }
    return true;
}
