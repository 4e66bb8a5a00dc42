/* Following the compute queue. Its commands are counted, and markers among them say when so many
 * are done. That bounds the work that the driver holds, and tells a copy what to wait for. */
#ifndef OPENCL_RUNTIME_PROGRESS_H
#define OPENCL_RUNTIME_PROGRESS_H

#include "opencl/runtime/driver.h"

/* Call after each command of the compute queue, with the status of enqueuing it. */
bool progress_note_command(Driver *driver, cl_int status, const char *action);

/* The same for a blocking command, which all earlier ones came before. */
bool progress_note_wait(Driver *driver, cl_int status, const char *action);

/* Drivers reset a GPU whose launch takes too long, some after half a second, or that has too much
 * queued. This many multiply-adds take the slowest GPUs a fraction of a second. Reading or
 * writing an element counts as TERMS_PER_ELEMENT of them. */
int64_t progress_launch_budget(const Driver *driver);
enum {
    TERMS_PER_ELEMENT = 16
};

/* Call after commands that do so many multiply-adds. It waits while more than LONG_LAUNCHES
 * budgets of work are queued. */
bool progress_note_work(Driver *driver, int64_t terms);

/* An event has shown that so many commands are done. */
void progress_note_finished(Driver *driver, uint64_t commands);

/* Whether so many commands can be waited for without waiting for all that are enqueued. */
bool progress_has_marked(const Driver *driver, uint64_t commands);

/* Gives an event, borrowed, that ends after so many commands: or NULL, if they are done. */
bool progress_event_after(Driver *driver, uint64_t commands, cl_event *event);

/* Fails if the event's command has. */
bool progress_poll(const Driver *driver, cl_event event, bool *is_over);
bool progress_await(Driver *driver, cl_event event);

/* Waits for both queues. */
bool progress_finish(Driver *driver);

/* The lane's idle hook: hands queued commands to the device. */
void progress_flush(void *driver);

/* After a failed wait: a last try to let the commands end, as their memory will be reused. */
void progress_abandon(Driver *driver);

#endif
