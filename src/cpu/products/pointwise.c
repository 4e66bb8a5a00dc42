/* A filter of one tap needs no unfolding: each image's features are the weights times the image. */
#include "cpu/products/convolution.h"

#include "cpu/products/gemm_blocks.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"

enum {
    /* Smaller images are better joined, as the direct method does, so that they fill vectors. */
    FEWEST_PIXELS = 512,
    SAMPLES_PER_MEMBER = 4
};

typedef struct Job {
    Product first; /* sample's */
    void *packing;
    const Ending *ending;
} Job;

typedef struct Sample {
    const Ending *ending;
    int64_t first_plane;
} Sample;

static bool is_one_tap(const Slide *slide) {
    return slide->size == 1 && slide->stride == 1 && slide->pad == 0;
}

bool pointwise_suits(const Kernel *kernel) {
    const ConvolutionKernel *settings = &kernel->convolution;
    const NDShape *image = &convolution_operand(kernel, ROLE_IMAGE)->layout.shape;
    return settings->wanted == ROLE_FEATURES && settings->groups == 1 &&
           is_one_tap(&settings->window.down) && is_one_tap(&settings->window.across) &&
           (image->dims[0] == 1 || shape_product(image, 2, 4) >= FEWEST_PIXELS);
}

static void end_piece(const void *argument, Range filters, Range pixels) {
    const Sample *sample = argument;
    ending_apply(sample->ending,
                 (Range){sample->first_plane + filters.first, sample->first_plane + filters.end},
                 pixels);
}

static void multiply_samples(const void *argument, int64_t first, int64_t end) {
    const Job *job = argument;
    int64_t size = (int64_t)compute_size(job->first.compute);
    for (int64_t sample = first; sample < end; sample++) {
        Product product = job->first;
        product.b = matrix_from(product.b, sample * product.depth, 0, size);
        product.c = matrix_from(product.c, sample * product.rows, 0, size);
        Sample own = {job->ending, sample * product.rows};
        product_run_then(&product, job->packing,
                         (Afterwards){job->ending != NULL ? end_piece : NULL, &own});
    }
}

static Matrix matrix_of(const Kernel *kernel, Role role, int64_t columns) {
    return (Matrix){operand_elements(convolution_operand(kernel, role)), columns, 1, NULL};
}

/* Threads share many samples, and otherwise each product. */
bool pointwise_run(const Kernel *kernel, const Ending *ending) {
    const NDShape *image = &convolution_operand(kernel, ROLE_IMAGE)->layout.shape;
    int64_t samples = image->dims[0];
    int64_t channels = image->dims[1];
    int64_t pixels = shape_product(image, 2, 4);
    int64_t filters = kernel_output(kernel)->layout.shape.dims[1];
    Job job = {{dtype_compute(kernel_output(kernel)->dtype), filters, channels, pixels,
                matrix_of(kernel, ROLE_WEIGHTS, channels), matrix_of(kernel, ROLE_IMAGE, pixels),
                matrix_of(kernel, ROLE_FEATURES, pixels), .may_end_by_dots = true},
               product_reserve_packing(),
               ending};
    if (job.packing == NULL) {
        return false;
    }
    int64_t work = product_work(filters, channels, pixels);
    bool are_many = samples >= (int64_t)SAMPLES_PER_MEMBER * parallel_members_for(work);
    parallel_for(samples, are_many ? samples * work : 0, multiply_samples, &job);
    return true;
}
