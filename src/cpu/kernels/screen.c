/* Looking through gradients for values that a step must not apply. */
#include "cpu/runtime/kernels.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/walk.h"
#include <stdatomic.h>

typedef struct Search {
    const char *elements;
    NDDType dtype;
    uint64_t bound;
    atomic_bool *has_found;
} Search;

static void search_range(const void *job, int64_t first, int64_t end) {
    const Search *search = job;
    const char *start = search->elements + (size_t)first * nd_dtype_size(search->dtype);
    if (loops.exceeds[search->dtype](start, end - first, search->bound)) {
        *search->has_found = true;
    }
}

bool cpu_run_screen(const Kernel *kernel) {
    for (int input = 0; input < kernel->input_count; input++) {
        const Operand *operand = &kernel->operands[input];
        int64_t count = shape_size(&operand->layout.shape);
        atomic_bool has_found = false;
        Search search = {operand_elements(operand), operand->dtype,
                         kernel->screen.bounds[input].bits, &has_found};
        parallel_for(count, count, search_range, &search);
        if (has_found) {
            return kernel_fail_screen(kernel, input);
        }
    }
    return true;
}
