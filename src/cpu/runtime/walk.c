/* Walking strided layouts one innermost run at a time. */
#include "cpu/runtime/walk.h"

#include "device/pool.h"
#include <math.h>

enum {
    HUGE_BYTES = 32 << 20
};

void *operand_elements(const Operand *operand) {
    int64_t size = (int64_t)nd_dtype_size(operand->dtype);
    return (char *)operand->buffer->memory + operand->layout.offset * size;
}

void walk_begin(Walk *walk, const Operand *operand, const Layout *layout) {
    walk->memory = operand->buffer->memory;
    walk->dtype = operand->dtype;
    walk->element_size = (int64_t)nd_dtype_size(operand->dtype);
    walk->stored_as_computed = dtype_widened(operand->dtype) == operand->dtype;
    walk->streams = false;
    walk->layout = *layout;
    if (layout->shape.ndim != 1) {
        layouts_simplify((Layout *[]){&walk->layout}, 1);
    }
}

Walk walk_over(const Operand *operand, const Layout *layout) {
    Walk walk;
    walk_begin(&walk, operand, layout);
    return walk;
}

void walk_stream_if_huge(Walk *output, const Kernel *kernel) {
    output->streams =
        walk_is_dense(output) && output->layout.shape.dims[0] * output->element_size >= HUGE_BYTES;
    for (int item = 0; item < kernel->input_count; item++) {
        output->streams =
            output->streams && kernel->operands[item].buffer->memory != output->memory;
    }
}

Walk walk_row(const Operand *operand, int64_t row) {
    const Layout *layout = &operand->layout;
    int64_t inner = layout->shape.dims[2];
    int64_t outer = inner == 1 ? row : row / inner;
    Layout middle = layout_select_axes(layout, 1U << 1);
    middle.offset += outer * layout->strides[0] + (row - outer * inner) * layout->strides[2];
    return walk_over(operand, &middle);
}

/* A place in a walk, and how much of the innermost run is left there. */
typedef struct Cursor {
    int64_t coordinates[ND_MAX_AXES];
    int64_t position;
    int64_t left_in_run;
} Cursor;

static void cursor_seek(Cursor *cursor, const Layout *layout, int64_t element) {
    int last = layout->shape.ndim - 1;
    cursor->position = layout->offset;
    for (int axis = last; axis >= 0; axis--) {
        int64_t outer = axis > 0 ? element / layout->shape.dims[axis] : 0;
        cursor->coordinates[axis] = element - outer * layout->shape.dims[axis];
        cursor->position += cursor->coordinates[axis] * layout->strides[axis];
        if (axis == last) {
            cursor->left_in_run = layout->shape.dims[last] - cursor->coordinates[last];
        }
        element = outer;
    }
}

/* The rows must not pass the end of the last axis but one. */
static void cursor_skip_rows(Cursor *cursor, const Layout *layout, int64_t rows) {
    int axis = layout->shape.ndim - 1;
    cursor->left_in_run = layout->shape.dims[axis];
    do {
        cursor->position -= cursor->coordinates[axis] * layout->strides[axis];
        cursor->coordinates[axis--] = 0;
        if (axis >= 0) {
            cursor->coordinates[axis] += rows;
            cursor->position += rows * layout->strides[axis];
        }
        rows = 1;
    } while (axis >= 0 && cursor->coordinates[axis] == layout->shape.dims[axis]);
}

static int64_t run_stride(const Walk *walk) {
    return walk->layout.strides[walk->layout.shape.ndim - 1];
}

void *walk_direct(const Walk *walk, int64_t first, int count) {
    if (!walk->stored_as_computed || run_stride(walk) != 1 || walk->streams) {
        return NULL;
    }
    if (walk->layout.shape.ndim == 1) {
        return walk->memory + (walk->layout.offset + first) * walk->element_size;
    }
    if (count > walk->layout.shape.dims[walk->layout.shape.ndim - 1]) {
        return NULL;
    }
    Cursor cursor = {0};
    cursor_seek(&cursor, &walk->layout, first);
    return cursor.left_in_run >= count ? walk->memory + cursor.position * walk->element_size : NULL;
}

/* How many whole runs can move as one block. */
static int64_t rows_ahead(const Walk *walk, const Cursor *cursor, int64_t wanted) {
    const NDShape *shape = &walk->layout.shape;
    int last = shape->ndim - 1;
    if (last == 0 || !walk->stored_as_computed || cursor->coordinates[last] > 0 ||
        wanted < 2 * shape->dims[last]) {
        return 1;
    }
    int64_t left = shape->dims[last - 1] - cursor->coordinates[last - 1];
    return left * shape->dims[last] <= wanted ? left : wanted / shape->dims[last];
}

static void move_block(const Walk *walk, char *elements, char *tile, int64_t rows, int run,
                       bool loads) {
    const Layout *layout = &walk->layout;
    if (walk->stored_as_computed) {
        Matrix memory = {elements, rows > 1 ? layout->strides[layout->shape.ndim - 2] : 0,
                         run_stride(walk), NULL};
        Matrix values = {tile, run, 1, NULL};
        loops.copy_block[dtype_compute(walk->dtype)](loads ? &values : &memory,
                                                     loads ? &memory : &values, rows, run);
    } else if (loads) {
        loops.load[walk->dtype](tile, elements, run_stride(walk), run);
    } else {
        loops.store[walk->dtype](elements, run_stride(walk), tile, run);
    }
}

static void move_runs(const Walk *walk, int64_t first, int count, char *tile, bool loads) {
    size_t width = compute_size(dtype_compute(walk->dtype));
    Cursor cursor = {0};
    cursor_seek(&cursor, &walk->layout, first);
    for (int done = 0; done < count;) {
        int run = (int)min_int64(count - done, cursor.left_in_run);
        int64_t rows = rows_ahead(walk, &cursor, count - done);
        move_block(walk, walk->memory + cursor.position * walk->element_size,
                   tile + (size_t)done * width, rows, run, loads);
        cursor_skip_rows(&cursor, &walk->layout, rows);
        done += (int)rows * run;
    }
}

const void *walk_load(const Walk *walk, int64_t first, int count, void *tile) {
    const void *direct = walk_direct(walk, first, count);
    if (direct != NULL) {
        return direct;
    }
    move_runs(walk, first, count, tile, true);
    return tile;
}

void walk_store(const Walk *walk, int64_t first, int count, const void *tile) {
    if (walk->streams) {
        loops.stream(walk->memory + (walk->layout.offset + first) * walk->element_size, tile,
                     (size_t)(count * walk->element_size));
    } else if (tile != walk_direct(walk, first, count)) {
        move_runs(walk, first, count, (void *)tile, false);
    }
}

const int64_t *walk_load_indices(const Walk *walk, int64_t first, int count, Tile *tile) {
    Compute compute = dtype_compute(walk->dtype);
    if (compute == COMPUTE_LONG) {
        return walk_load(walk, first, count, tile);
    }
    Tile narrow;
    const void *values = walk_load(walk, first, count, &narrow);
    loops.convert[compute][COMPUTE_LONG](tile, values, NULL, NULL, count);
    int64_t *indices = (int64_t *)tile;
    if (compute == COMPUTE_INT) {
        return indices;
    }
    for (int item = 0; item < count; item++) {
        double value = load_real(compute == COMPUTE_DOUBLE, values, item);
        int64_t held = min_int64(max_int64(indices[item], -LARGEST_INDEX), LARGEST_INDEX);
        indices[item] = value - trunc(value) == 0 ? held : INT64_MIN;
    }
    return indices;
}

double walk_number(const Walk *walk, int64_t element) {
    int64_t position = layout_position(&walk->layout, element);
    return scalar_to_double(walk->dtype, element_read(walk->dtype, walk->memory, position));
}
