/* A convolution with many channels, as batches of matrix products: one for each image, between the
 * weights and its unfolded windows. A few images are unfolded at a time, to bound the memory. */
#include "opencl/runtime/kernels.h"
#include "opencl/runtime/scratch.h"

enum {
    /* With fewer of any of these, a product's tiles would be mostly padding. */
    FEWEST_CHANNELS = 16,
    FEWEST_FILTERS = 32,
    FEWEST_WINDOWS = 16,

    MEMORY_PER_CHUNK_BYTE = 16,
};

/* A chunk of the batch. */
typedef struct Chunk {
    const Kernel *kernel;
    int64_t first;
    int64_t images;

    int64_t filters;
    int64_t entries; /* of a filter */
    int64_t windows; /* of an image */
    Buffer unfolded; /* any parts of the weights' gradient, and then the windows */
    int64_t windows_start;
} Chunk;

static Chunk describe(const Kernel *kernel) {
    const NDShape *weights = &convolution_operand(kernel, ROLE_WEIGHTS)->layout.shape;
    const NDShape *features = &convolution_operand(kernel, ROLE_FEATURES)->layout.shape;
    return (Chunk){
        .kernel = kernel,
        .filters = weights->dims[0],
        .entries = shape_product(weights, 1, 4),
        .windows = shape_product(features, 2, 4),
    };
}

/* For the weights' gradient, each image has a part like the weights as well. */
static int64_t bytes_per_image(const Chunk *chunk) {
    int64_t parts = chunk->kernel->convolution.wanted == ROLE_WEIGHTS ? chunk->filters : 0;
    return chunk->entries * (chunk->windows + parts) *
           (int64_t)nd_dtype_size(chunk->kernel->operands[0].dtype);
}

static int64_t images_per_chunk(const Driver *driver, const Chunk *chunk) {
    int64_t bytes = min_int64((int64_t)memory_allowance(driver, MOST_PIECE_BYTES),
                              (int64_t)driver->device.memory_size / MEMORY_PER_CHUNK_BYTE);
    return bytes / bytes_per_image(chunk);
}

bool convolution_suits_products(const Driver *driver, const Kernel *kernel) {
    Chunk chunk = describe(kernel);
    const Layout *image = &convolution_operand(kernel, ROLE_IMAGE)->layout;
    const Layout *features = &convolution_operand(kernel, ROLE_FEATURES)->layout;
    return kernel->convolution.groups == 1 && image->shape.dims[1] >= FEWEST_CHANNELS &&
           chunk.filters >= FEWEST_FILTERS && chunk.windows >= FEWEST_WINDOWS &&
           layout_range(features).end <= INT32_MAX && images_per_chunk(driver, &chunk) > 0;
}

static Operand dense_at(Buffer *buffer, NDDType dtype, int64_t offset, NDShape shape) {
    Operand operand = {buffer, dtype, layout_dense(&shape)};
    operand.layout.offset = offset;
    return operand;
}

/* The chunk's share of the image or the features, in another shape. */
static Operand share_of(const Chunk *chunk, Role role, NDShape shape) {
    const Operand *whole = convolution_operand(chunk->kernel, role);
    int64_t skipped = chunk->first * shape_product(&whole->layout.shape, 1, 4);
    return dense_at(whole->buffer, whole->dtype, whole->layout.offset + skipped, shape);
}

static Operand in_scratch(Chunk *chunk, int64_t offset, NDShape shape) {
    return dense_at(&chunk->unfolded, chunk->kernel->operands[0].dtype, offset, shape);
}

static Operand transposed(Operand operand) {
    Layout *layout = &operand.layout;
    const Layout before = *layout;
    for (int axis = 1; axis <= 2; axis++) {
        layout->shape.dims[axis] = before.shape.dims[3 - axis];
        layout->strides[axis] = before.strides[3 - axis];
    }
    return operand;
}

/* From the images to their windows in scratch memory, or back. */
static bool unfold(Driver *driver, Chunk *chunk, bool is_transposed) {
    NDShape images = convolution_operand(chunk->kernel, ROLE_IMAGE)->layout.shape;
    NDShape windows = convolution_operand(chunk->kernel, ROLE_FEATURES)->layout.shape;
    images.dims[0] = chunk->images;
    windows.dims[0] = chunk->images;
    windows.dims[1] = chunk->entries;
    Operand operands[2];
    operands[is_transposed] = share_of(chunk, ROLE_IMAGE, images);
    operands[!is_transposed] = in_scratch(chunk, chunk->windows_start, windows);
    Kernel kernel = {KERNEL_WINDOW, 1, 1, operands};
    kernel.window = (WindowKernel){WINDOW_EACH, is_transposed, chunk->kernel->convolution.window};
    return opencl_run_window(driver, &kernel);
}

static bool multiply(Driver *driver, Operand a, Operand b, Operand product) {
    Operand operands[] = {a, b, product};
    return opencl_run_gemm(driver, &(Kernel){KERNEL_GEMM, 2, 1, operands});
}

static bool run_chunk(Driver *driver, Chunk *chunk) {
    const Operand *given = convolution_operand(chunk->kernel, ROLE_WEIGHTS);
    NDShape like_weights = ND_SHAPE(chunk->images, chunk->filters, chunk->entries);
    Operand weights = dense_at(given->buffer, given->dtype, given->layout.offset, like_weights);
    weights.layout.strides[0] = 0;
    Operand features =
        share_of(chunk, ROLE_FEATURES, ND_SHAPE(chunk->images, chunk->filters, chunk->windows));
    Role wanted = chunk->kernel->convolution.wanted;
    chunk->windows_start = wanted == ROLE_WEIGHTS ? shape_size(&like_weights) : 0;
    Operand windows = in_scratch(chunk, chunk->windows_start,
                                 ND_SHAPE(chunk->images, chunk->entries, chunk->windows));
    if (wanted == ROLE_FEATURES) {
        return unfold(driver, chunk, false) && multiply(driver, weights, windows, features);
    }
    if (wanted == ROLE_IMAGE) {
        return multiply(driver, transposed(weights), features, windows) &&
               unfold(driver, chunk, true);
    }
    return unfold(driver, chunk, false) &&
           multiply(driver, features, transposed(windows), in_scratch(chunk, 0, like_weights)) &&
           opencl_add_parts(driver, chunk->unfolded.memory, chunk->images, given, chunk->first > 0);
}

bool opencl_convolve_by_products(Driver *driver, const Kernel *kernel) {
    Chunk chunk = describe(kernel);
    int64_t batch = convolution_operand(kernel, ROLE_IMAGE)->layout.shape.dims[0];
    int64_t most_images = min_int64(images_per_chunk(driver, &chunk), batch);
    bool queued =
        memory_reserve(driver, &driver->unfolded, (size_t)(most_images * bytes_per_image(&chunk)));
    chunk.unfolded.memory = driver->unfolded.memory;
    for (; chunk.first < batch && queued; chunk.first += most_images) {
        chunk.images = min_int64(most_images, batch - chunk.first);
        queued = run_chunk(driver, &chunk);
    }
    return queued;
}
