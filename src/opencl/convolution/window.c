/* Launches window.cl. */
#include "opencl/runtime/invocation.h"
#include "opencl/runtime/kernels.h"

enum {
    /* Adding in place rounds each time, so it is kept to this many terms. */
    MOST_OVERLAPS = 64
};

typedef struct Key {
    uint8_t dtype;
    uint8_t mode;
    uint8_t is_transposed;
    uint8_t by_planes;
} Key;

static void write_source(Text *source, const void *key_bytes) {
    const Key *key = key_bytes;
    source_begin(source, key->dtype == ND_FLOAT64);
    source_name_dtype(source, "REAL", key->dtype);
    source_add_sums(source, key->dtype, false);
    text_append(source, "#define MODE %d\n#define TRANSPOSED %d\n#define BY_PLANES %d\n%s%s",
                key->mode, key->is_transposed, key->by_planes, source_sliding, source_window);
}

/* At most so many windows hold any one coordinate. */
static int64_t overlaps(Slide slide) {
    return min_int64(slide.size, divide_up((int64_t)slide.size * slide.dilate, slide.stride));
}

bool opencl_run_window(Driver *driver, const Kernel *kernel) {
    const WindowKernel *pass = &kernel->window;
    bool adds_many = pass->is_transposed &&
                     overlaps(pass->window.down) * overlaps(pass->window.across) > MOST_OVERLAPS;
    bool by_planes = driver->is_serial && !adds_many;
    Key key = {(uint8_t)kernel->operands[0].dtype, (uint8_t)pass->mode, pass->is_transposed,
               by_planes};
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, &key, sizeof key)) {
        return false;
    }
    pass_operand(&invocation, &kernel->operands[0]);
    /* Without argmaxes, the input fills that argument and is not read through it. */
    pass_operand(&invocation, &kernel->operands[kernel->input_count - 1]);
    pass_operand(&invocation, kernel_output(kernel));
    pass_bytes(&invocation, &pass->window, sizeof pass->window);
    const NDShape *shape = &kernel_output(kernel)->layout.shape;
    return by_planes ? invocation_launch(&invocation, shape_product(shape, 0, 2))
                     : invocation_launch_items(&invocation, shape_size(shape));
}
