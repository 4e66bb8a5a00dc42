/* Uploads go through pinned memory, which frees the host's array at once and lets a GPU copy while
 * it computes. */
#include "opencl/runtime/transfer.h"

#include "opencl/runtime/memory.h"
#include "opencl/runtime/progress.h"
#include <string.h>

enum {
    /* Less is copied sooner than two queues could be ordered. */
    FEWEST_BYTES_FOR_COPY_QUEUE = 1 << 16,
    MOST_STAGING_BYTES = 16 << 20,
    MEMORY_PER_STAGING_BYTE = 256,
};

static bool open_staging(Driver *driver) {
    Staging *staging = &driver->staging;
    size_t bytes = min_size(driver->device.memory_size / MEMORY_PER_STAGING_BYTE,
                            min_size(driver->device.largest_buffer, MOST_STAGING_BYTES));
    cl_int status = CL_SUCCESS;
    if (staging->memory == NULL) {
        staging->slot_bytes = bytes / STAGING_SLOTS;
        staging->memory = clCreateBuffer(driver->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                         bytes, NULL, &status);
        driver->device.own_allocations += status == CL_SUCCESS;
    }
    if (status == CL_SUCCESS && staging->bytes == NULL) {
        staging->bytes =
            clEnqueueMapBuffer(driver->copy_queue, staging->memory, CL_TRUE, CL_MAP_WRITE, 0,
                               staging->slot_bytes * STAGING_SLOTS, 0, NULL, NULL, &status);
    }
    return driver_check_attempt(driver, status, "pinning memory for copies");
}

/* Where a copy goes, and what it waits for there. */
typedef struct Passage {
    cl_command_queue queue;
    cl_event after;
} Passage;

/* The user's own commands on a shared buffer are on the compute queue, and are not counted. */
static bool suits_copy_queue(const TransferPlan *plan) {
    return plan->bytes >= FEWEST_BYTES_FOR_COPY_QUEUE && !plan->device_side->buffer->is_shared;
}

static bool find_passage(Driver *driver, const Buffer *buffer, bool overlaps, Passage *passage) {
    *passage = (Passage){overlaps ? driver->copy_queue : driver->queue, NULL};
    return overlaps ? progress_event_after(driver, residence_of(buffer)->last_use, &passage->after)
                    : transfer_order_after_uploads(driver, buffer);
}

static bool note_copy(Driver *driver, const Passage *passage, const Buffer *buffer, cl_int status) {
    const char *action = "a copy to or from the host";
    if (passage->queue == driver->copy_queue) {
        return driver_check_attempt(driver, status, action) &&
               driver_check(driver, clFlush(passage->queue), "clFlush");
    }
    bool noted = progress_note_command(driver, status, action);
    residence_of(buffer)->last_use = driver->progress.enqueued;
    return noted;
}

static bool vacate(Driver *driver, cl_event *slot) {
    if (*slot == NULL) {
        return true;
    }
    bool is_done = progress_await(driver, *slot);
    clReleaseEvent(*slot);
    *slot = NULL;
    return is_done;
}

static bool upload_piece(Driver *driver, const TransferPlan *plan, size_t start) {
    Staging *staging = &driver->staging;
    const Buffer *buffer = plan->device_side->buffer;
    size_t slot = (staging->uploads + 1) % STAGING_SLOTS;
    size_t bytes = min_size(plan->bytes - start, staging->slot_bytes);
    Passage passage;
    if (!vacate(driver, &staging->events[slot]) ||
        !find_passage(driver, buffer, suits_copy_queue(plan), &passage)) {
        return false;
    }
    void *pinned =
        memcpy(staging->bytes + slot * staging->slot_bytes, (char *)plan->host + start, bytes);
    cl_int status =
        clEnqueueWriteBuffer(passage.queue, buffer->memory, CL_FALSE, plan->device_offset + start,
                             bytes, pinned, passage.after != NULL,
                             passage.after != NULL ? &passage.after : NULL, &staging->events[slot]);
    staging->uploads += status == CL_SUCCESS;
    if (status == CL_SUCCESS && passage.queue == driver->copy_queue) {
        residence_of(buffer)->arrival = staging->uploads;
        staging->last_arrival = staging->uploads;
    }
    return note_copy(driver, &passage, buffer, status);
}

static bool upload(Driver *driver, const TransferPlan *plan) {
    bool queued = open_staging(driver);
    for (size_t start = 0; start < plan->bytes && queued; start += driver->staging.slot_bytes) {
        queued = upload_piece(driver, plan, start);
    }
    return queued;
}

/* A slot is used again only after its upload has ended. */
bool transfer_order_after_uploads(Driver *driver, const Buffer *buffer) {
    Staging *staging = &driver->staging;
    uint64_t arrival = residence_of(buffer)->arrival;
    const cl_event *event = &staging->events[arrival % STAGING_SLOTS];
    if (arrival <= staging->awaited || staging->uploads - arrival >= STAGING_SLOTS ||
        *event == NULL) {
        return true;
    }
    cl_int status = clEnqueueBarrierWithWaitList(driver->queue, 1, event, NULL);
    staging->awaited = status == CL_SUCCESS ? arrival : staging->awaited;
    return driver_check(driver, status, "ordering a kernel after a copy");
}

/* It blocks unless it is given an event to fill. */
static cl_int enqueue_read(const TransferPlan *plan, const Passage *passage, cl_event *event) {
    return clEnqueueReadBuffer(passage->queue, plan->device_side->buffer->memory, event == NULL,
                               plan->device_offset, plan->bytes, plan->host, passage->after != NULL,
                               passage->after != NULL ? &passage->after : NULL, event);
}

bool transfer_start_download(Driver *driver, const Kernel *kernel, void *event) {
    TransferPlan plan = transfer_plan(kernel);
    const Buffer *buffer = plan.device_side->buffer;
    Passage passage;
    return find_passage(driver, buffer, suits_copy_queue(&plan), &passage) &&
           note_copy(driver, &passage, buffer, enqueue_read(&plan, &passage, event)) &&
           driver_check(driver, clFlush(passage.queue), "clFlush");
}

/* Whatever its size, it takes the copy queue if that spares it waiting for later kernels. */
static bool download(Driver *driver, const TransferPlan *plan) {
    const Buffer *buffer = plan->device_side->buffer;
    bool overlaps =
        !buffer->is_shared && progress_has_marked(driver, residence_of(buffer)->last_use);
    Passage passage;
    if (!find_passage(driver, buffer, overlaps, &passage)) {
        return false;
    }
    cl_int status = enqueue_read(plan, &passage, NULL);
    if (!overlaps) {
        return progress_note_wait(driver, status, "copying from the device");
    }
    driver->device.worker_waits++;
    return driver_check(driver, status, "copying from the device");
}

bool opencl_run_transfer(Driver *driver, const Kernel *kernel) {
    TransferPlan plan = transfer_plan(kernel);
    return kernel->transfer.to_device ? upload(driver, &plan) : download(driver, &plan);
}
