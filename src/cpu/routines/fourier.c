/* Fourier transforms. Several rows are transposed into the lanes of vectors, transformed in place,
 * and transposed back. The passes leave the results with their digits reversed. */
#include "cpu/runtime/kernels.h"

#include "cpu/runtime/loops.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include <math.h>
#include <string.h>

enum {
    /* Results are put in order this many at a time, in the first-level cache. */
    STRETCH = 64,
    WIDEST_NUMBER = 128,
    CACHED_BYTES = 16 << 10,
    FINE_ROOTS = 64
};

typedef struct Transforms {
    const Kernel *kernel;
    Compute compute;
    int64_t size; /* of an element */
    int64_t rows;
    int64_t length;
    int64_t lanes;
    int64_t number_bytes; /* of a complex number in every lane */
    int64_t root_count;
    void *roots;
    int32_t *places; /* of each result, and then of the first again */
    char *spaces;
    bool each_has_a_space;
} Transforms;

/* Each is the product of a coarse root and a fine one, which spares most of the sines. */
static void find_roots(const Transforms *self, NDDType dtype) {
    double angle = -2 * M_PI / (double)self->root_count;
    double fine[FINE_ROOTS][2];
    for (int step = 0; step < FINE_ROOTS; step++) {
        sincos(angle * step, &fine[step][1], &fine[step][0]);
    }
    for (int64_t first = 0; first < self->root_count; first += FINE_ROOTS) {
        double roots[FINE_ROOTS][2];
        double cosine = 0;
        double sine = 0;
        sincos(angle * (double)(2 * first > self->root_count ? first - self->root_count : first),
               &sine, &cosine);
        for (int step = 0; step < FINE_ROOTS; step++) {
            roots[step][0] = cosine * fine[step][0] - sine * fine[step][1];
            roots[step][1] = cosine * fine[step][1] + sine * fine[step][0];
        }
        int count = 2 * (int)min_int64(FINE_ROOTS, self->root_count - first);
        loops.convert[COMPUTE_DOUBLE][dtype_compute(dtype)](
            (char *)self->roots + 2 * first * self->size, roots, NULL, NULL, count);
    }
}

/* The inverse transform has the same results, with all but the first in reverse order. */
static void find_places(const Transforms *self, bool is_inverse) {
    int32_t *places = self->places;
    places[0] = 0;
    places[self->length] = 0;
    for (int64_t known = 1; known < self->length; known *= fourier_radix(self->length / known)) {
        int radix = fourier_radix(self->length / known);
        int32_t gap = (int32_t)(self->length / known / radix);
        for (int64_t result = known; result < known * radix; result++) {
            places[result] = places[result - known] + gap;
        }
    }
    for (int64_t result = 1; is_inverse && 2 * result < self->length; result++) {
        int32_t former = places[result];
        places[result] = places[self->length - result];
        places[self->length - result] = former;
    }
}

/* Depth first, so that the later passes find their numbers in the cache. */
static void transform(const Transforms *self, char *numbers, int64_t count) {
    bool is_cached = count * self->number_bytes <= CACHED_BYTES;
    int64_t span = count;
    do {
        int radix = fourier_radix(span);
        loops.fourier[self->compute](
            &(FourierPass){numbers, count, span, radix, self->roots, self->root_count / span});
        span /= radix;
    } while (is_cached && span > 1);
    for (int64_t first = 0; first < count && span > 1; first += span) {
        transform(self, numbers + first * self->number_bytes, span);
    }
}

static char *row_of(const Transforms *self, int position, int64_t row) {
    const Operand *operand = &self->kernel->operands[position];
    return (char *)operand->buffer->memory +
           (operand->layout.offset + 2 * row * operand->layout.shape.dims[1]) * self->size;
}

static void write_results(const Transforms *self, const char *numbers, int64_t row, int64_t rows) {
    _Alignas(64) char stretch[STRETCH * WIDEST_NUMBER];
    const FourierKernel *settings = &self->kernel->fourier;
    int64_t length = self->length + settings->is_real;
    for (int64_t first = 0; first < length; first += STRETCH) {
        int64_t count = min_int64(STRETCH, length - first);
        if (settings->is_real) {
            loops.untangle[self->compute](
                stretch, numbers, self->places + first, self->places + self->length - first,
                (char *)self->roots + 2 * first * self->size, count, settings->scale);
        } else {
            loops.pick_numbers[self->compute](stretch, numbers, self->places + first, count,
                                              settings->scale);
        }
        loops.transpose[self->compute](row_of(self, 1, row) + 2 * first * self->size, 2 * length,
                                       stretch, self->lanes, 2 * count, rows);
    }
}

static void transform_groups(const void *job, int64_t first, int64_t end) {
    const Transforms *self = job;
    size_t bytes = (size_t)(self->length * self->number_bytes);
    char *numbers = self->spaces + (self->each_has_a_space ? (size_t)parallel_member() * bytes : 0);
    for (int64_t row = first * self->lanes; row < end * self->lanes; row += self->lanes) {
        int64_t rows = min_int64(self->lanes, self->rows - row);
        if (rows < self->lanes) {
            memset(numbers, 0, bytes);
        }
        loops.transpose[self->compute](numbers, self->lanes, row_of(self, 0, row), 2 * self->length,
                                       rows, 2 * self->length);
        transform(self, numbers, self->length);
        write_results(self, numbers, row, rows);
    }
}

bool cpu_run_fourier(const Kernel *kernel) {
    NDDType dtype = kernel->operands[0].dtype;
    const int64_t *dims = kernel->operands[0].layout.shape.dims;
    Transforms self = {kernel, dtype_compute(dtype), (int64_t)dtype_size(dtype), dims[0], dims[1]};
    self.number_bytes = loops.vector_bits / 4;
    self.lanes = self.number_bytes / 2 / self.size;
    self.each_has_a_space = true;
    self.root_count = kernel->fourier.is_real ? 2 * self.length : self.length;
    size_t root_bytes = (size_t)(2 * self.root_count * self.size);
    size_t table_bytes = (root_bytes + (size_t)(self.length + 1) * sizeof(int32_t) + 63) / 64 * 64;
    char *memory = scratch_reserve_spaces(table_bytes, (size_t)(self.length * self.number_bytes),
                                          &self.each_has_a_space);
    if (memory == NULL) {
        return false;
    }
    self.roots = memory;
    self.places = (int32_t *)(memory + root_bytes);
    self.spaces = memory + table_bytes;
    find_roots(&self, dtype);
    find_places(&self, kernel->fourier.is_inverse);
    int64_t work = self.each_has_a_space ? 4 * self.rows * self.length : 0;
    parallel_for(divide_up(self.rows, self.lanes), work, transform_groups, &self);
    return true;
}
