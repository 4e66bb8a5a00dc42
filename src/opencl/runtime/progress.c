/* Markers, and every wait for the driver. */
#include "opencl/runtime/progress.h"

enum {
    COMMANDS_PER_MARKER = 64,
    /* Waiting for the oldest marker keeps the device busy all the while. */
    MOST_UNFINISHED = 4 * COMMANDS_PER_MARKER,
};

static const Marker *first_marker_after(const Progress *progress, uint64_t commands) {
    const Marker *first = NULL;
    for (const Marker *marker = progress->markers; marker < progress->markers + MARKERS; marker++) {
        if (marker->event != NULL && marker->commands >= commands &&
            (first == NULL || marker->commands < first->commands)) {
            first = marker;
        }
    }
    return first;
}

/* It is flushed, since another queue may wait for it. */
static bool add_marker(Driver *driver) {
    Progress *progress = &driver->progress;
    cl_event event = NULL;
    if (!driver_check(driver, clEnqueueMarkerWithWaitList(driver->queue, 0, NULL, &event),
                      "enqueuing a marker")) {
        return false;
    }
    Marker *marker = &progress->markers[progress->marker_count++ % MARKERS];
    if (marker->event != NULL) {
        clReleaseEvent(marker->event);
    }
    *marker = (Marker){event, progress->enqueued};
    return driver_check(driver, clFlush(driver->queue), "clFlush");
}

static bool await_commands(Driver *driver, uint64_t commands) {
    Progress *progress = &driver->progress;
    if (commands <= progress->finished) {
        return true;
    }
    const Marker *marker = first_marker_after(progress, commands);
    if (marker == NULL) {
        return progress_finish(driver);
    }
    progress->finished = marker->commands;
    return progress_await(driver, marker->event);
}

static bool keep_pace(Driver *driver) {
    Progress *progress = &driver->progress;
    uint64_t unfinished = progress->enqueued - progress->finished;
    if (progress->enqueued % COMMANDS_PER_MARKER == 0 && unfinished > 1 && !add_marker(driver)) {
        return false;
    }
    return unfinished < MOST_UNFINISHED || await_commands(driver, progress->finished + 1);
}

int64_t progress_launch_budget(const Driver *driver) {
    return driver->limits.compute_units * driver->limits.launch_terms;
}

bool progress_note_work(Driver *driver, int64_t terms) {
    Progress *progress = &driver->progress;
    progress->terms += terms;
    if (progress->terms < progress_launch_budget(driver) / 2) {
        return true;
    }
    progress->terms = 0;
    uint64_t *oldest = &progress->long_launches[progress->long_launch_count++ % LONG_LAUNCHES];
    uint64_t awaited = *oldest;
    *oldest = progress->enqueued;
    return add_marker(driver) && await_commands(driver, awaited);
}

void progress_note_finished(Driver *driver, uint64_t commands) {
    Progress *progress = &driver->progress;
    progress->finished = commands > progress->finished ? commands : progress->finished;
}

bool progress_note_command(Driver *driver, cl_int status, const char *action) {
    if (!driver_check_attempt(driver, status, action)) {
        return false;
    }
    driver->progress.enqueued++;
    return keep_pace(driver);
}

bool progress_note_wait(Driver *driver, cl_int status, const char *action) {
    driver->device.worker_waits++;
    if (status == CL_SUCCESS) {
        driver->progress.finished = driver->progress.enqueued;
    }
    return driver_check(driver, status, action);
}

bool progress_has_marked(const Driver *driver, uint64_t commands) {
    const Progress *progress = &driver->progress;
    const Marker *marker = first_marker_after(progress, commands);
    uint64_t awaited = marker != NULL ? marker->commands : progress->enqueued;
    return (commands <= progress->finished ? progress->finished : awaited) < progress->enqueued;
}

/* There is a marker at each copy, so that the next one finds an early one to wait for. */
bool progress_event_after(Driver *driver, uint64_t commands, cl_event *event) {
    const Progress *progress = &driver->progress;
    bool needs_marker = progress->finished < progress->enqueued &&
                        first_marker_after(progress, progress->enqueued) == NULL;
    if (needs_marker && !add_marker(driver)) {
        return false;
    }
    *event = commands > progress->finished ? first_marker_after(progress, commands)->event : NULL;
    return true;
}

bool progress_poll(const Driver *driver, cl_event event, bool *is_over) {
    cl_int state = CL_QUEUED;
    cl_int status =
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    status = status == CL_SUCCESS && state < 0 ? state : status;
    *is_over = status != CL_SUCCESS || state == CL_COMPLETE;
    return driver_check(driver, status, "a queued command");
}

bool progress_await(Driver *driver, cl_event event) {
    bool is_over = false;
    bool is_well = progress_poll(driver, event, &is_over);
    if (is_well && !is_over) {
        driver->device.worker_waits++;
        is_well = driver_check(driver, clWaitForEvents(1, &event), "waiting for the device");
    }
    if (!is_well) {
        progress_abandon(driver);
    }
    return is_well;
}

/* Mesa 22's rusticl waits only for commands that it has not flushed yet, so one is added. */
static cl_int finish_queue(cl_command_queue queue) {
    cl_int status = clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL);
    cl_int of_wait = clFinish(queue);
    return status != CL_SUCCESS ? status : of_wait;
}

void progress_abandon(Driver *driver) {
    finish_queue(driver->queue);
    finish_queue(driver->copy_queue);
}

bool progress_finish(Driver *driver) {
    cl_int status = finish_queue(driver->queue);
    if (status == CL_SUCCESS && driver->staging.awaited < driver->staging.last_arrival) {
        status = finish_queue(driver->copy_queue);
    }
    if (status == CL_SUCCESS) {
        driver->staging.awaited = driver->staging.last_arrival;
    }
    return progress_note_wait(driver, status, "waiting for the device");
}

void progress_flush(void *driver) {
    cl_command_queue queue = ((Driver *)driver)->queue;
    if (queue != NULL) {
        clFlush(queue);
    }
}
