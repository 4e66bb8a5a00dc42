/* A status passes from the word that kernels write, through a record on the device, to a copy of
 * that in pinned memory. */
#include "opencl/status/status.h"

#include "opencl/runtime/invocation.h"
#include "opencl/runtime/progress.h"

static const size_t all_records = STATUS_SLOTS * sizeof(Record);

static bool clear_word(Driver *driver) {
    Status *status = &driver->status;
    if (!status->may_be_set) {
        return true;
    }
    cl_int result = clEnqueueWriteBuffer(driver->queue, status->word, CL_TRUE, 0,
                                         sizeof all_indices_good, &all_indices_good, 0, NULL, NULL);
    return driver_check(driver, result, "clearing a kernel's status");
}

/* Each piece is made only if it is missing, so a failed attempt can be taken up again. */
bool status_open(Driver *driver) {
    Status *status = &driver->status;
    cl_int result = CL_SUCCESS;
    if (status->records == NULL) {
        status->records =
            clCreateBuffer(driver->context, CL_MEM_READ_WRITE, all_records, NULL, &result);
    }
    if (result == CL_SUCCESS && status->pinned == NULL) {
        status->pinned = clCreateBuffer(driver->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                        all_records, NULL, &result);
    }
    if (result == CL_SUCCESS && status->copies == NULL) {
        status->copies =
            clEnqueueMapBuffer(driver->copy_queue, status->pinned, CL_TRUE,
                               CL_MAP_READ | CL_MAP_WRITE, 0, all_records, 0, NULL, NULL, &result);
    }
    bool is_open = driver_check_attempt(driver, result, "making room for kernels' statuses") &&
                   clear_word(driver);
    status->may_be_set = status->may_be_set && !is_open;
    return is_open;
}

static void write_source(Text *source, const void *key) {
    (void)key;
    source_begin(source, false);
    text_append(source, "%s%s", source_records, source_file_status);
}

static bool launch_filing(Driver *driver, const Kernel *kernel, int slot) {
    Invocation invocation;
    if (!invocation_begin(&invocation, driver, write_source, "", 1)) {
        return false;
    }
    const Operand *indices = kernel_index_check(kernel).indices;
    pass_memory(&invocation, driver->status.word);
    pass_memory(&invocation, driver->status.records);
    pass_long(&invocation, slot);
    pass_memory(&invocation, indices != NULL ? indices->buffer->memory : driver->status.word);
    pass_layout(&invocation, indices != NULL ? &indices->layout : &(Layout){.offset = 0});
    pass_long(&invocation, indices != NULL ? (int64_t)dtype_size(indices->dtype) : 0);
    invocation.group_size = 1;
    return invocation_launch(&invocation, 1);
}

bool status_file(Driver *driver, const Kernel *kernel, int slot) {
    Status *status = &driver->status;
    if (!launch_filing(driver, kernel, slot)) {
        return false;
    }
    status->may_be_set = false;
    cl_event event = NULL;
    cl_int result =
        clEnqueueReadBuffer(driver->queue, status->records, CL_FALSE, (size_t)slot * sizeof(Record),
                            sizeof(Record), &status->copies[slot], 0, NULL, &event);
    bool is_queued = progress_note_command(driver, result, "reading a kernel's status") &&
                     driver_check(driver, clFlush(driver->queue), "clFlush");
    if (is_queued) {
        status->reads[slot] = (Marker){event, driver->progress.enqueued};
    } else if (event != NULL) {
        clReleaseEvent(event);
    }
    return is_queued;
}

static bool judge(const Kernel *kernel, const Record *record) {
    const Operand *indices = kernel_index_check(kernel).indices;
    if (record->element == all_indices_good) {
        return true;
    }
    if (indices == NULL) {
        return kernel_fail_screen(kernel, (int)record->element);
    }
    Scalar index = element_read(indices->dtype, &record->value, 0);
    return kernel_fail_index(kernel, scalar_to_double(indices->dtype, index));
}

bool status_settle(Driver *driver, const Kernel *kernel, int slot, bool waits, bool *is_over) {
    const Marker *read = &driver->status.reads[slot];
    *is_over = true;
    bool is_well =
        waits ? progress_await(driver, read->event) : progress_poll(driver, read->event, is_over);
    if (!*is_over) {
        return true;
    }
    if (is_well) {
        progress_note_finished(driver, read->commands);
    } else {
        progress_abandon(driver);
    }
    clReleaseEvent(read->event);
    return is_well && judge(kernel, &driver->status.copies[slot]);
}
