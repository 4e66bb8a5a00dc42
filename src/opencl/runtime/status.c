/* Reading the status that a kernel leaves when it finds a bad index or gradient. */
#include "opencl/runtime/progress.h"

static bool read_bytes(Driver *driver, cl_mem memory, size_t offset, size_t bytes, void *into) {
    cl_int status =
        clEnqueueReadBuffer(driver->queue, memory, CL_TRUE, offset, bytes, into, 0, NULL, NULL);
    return progress_note_wait(driver, status, "reading a kernel's status");
}

bool driver_check_indices(Driver *driver, const Kernel *kernel) {
    cl_int bad_element = all_indices_good;
    const Operand *indices = kernel_index_check(kernel).indices;
    if (indices != NULL &&
        !read_bytes(driver, driver->status, 0, sizeof bad_element, &bad_element)) {
        return false;
    }
    if (indices == NULL || bad_element == all_indices_good) {
        driver->status_may_be_set = false;
        return true;
    }
    size_t size = nd_dtype_size(indices->dtype);
    size_t position = (size_t)layout_position(&indices->layout, bad_element);
    Scalar stored = {0};
    return read_bytes(driver, indices->buffer->memory, position * size, size, &stored) &&
           kernel_fail_index(
               kernel, scalar_to_double(indices->dtype, element_read(indices->dtype, &stored, 0)));
}

bool driver_check_screen(Driver *driver, const Kernel *kernel) {
    cl_int bad_input = all_indices_good;
    if (!read_bytes(driver, driver->status, 0, sizeof bad_input, &bad_input)) {
        return false;
    }
    driver->status_may_be_set = bad_input != all_indices_good;
    return bad_input == all_indices_good || kernel_fail_screen(kernel, bad_input);
}
