/* The list of tasks in flight, oldest first. */
#include "engine/flight.h"

enum {
    MOST_TASKS = 512,
    /* However large they are, this many may be in flight, so that callers overlap with kernels. */
    FEWEST_TASKS = 8,
};
static const size_t most_bytes = (size_t)256 << 20;

static bool is_beyond_help(const Task *task) {
    return task->lane != NULL && !task->lane->takes_help;
}

void flight_add(Flight *flight, Task *task) {
    task->sequence = flight->next_sequence++;
    task->older = flight->newest;
    *(flight->newest != NULL ? &flight->newest->newer : &flight->oldest) = task;
    flight->newest = task;
    flight->tasks++;
    flight->tasks_beyond_help += is_beyond_help(task);
    flight->bytes += task->bytes;
}

void flight_remove(Flight *flight, Task *task) {
    *(task->older != NULL ? &task->older->newer : &flight->oldest) = task->newer;
    *(task->newer != NULL ? &task->newer->older : &flight->newest) = task->older;
    flight->tasks--;
    flight->tasks_beyond_help -= is_beyond_help(task);
    flight->bytes -= task->bytes;
}

bool flight_exceeds(const Flight *flight, size_t divisor) {
    bool too_large =
        flight->bytes >= most_bytes / divisor && flight->tasks >= FEWEST_TASKS / divisor;
    return too_large || flight->tasks >= MOST_TASKS / divisor;
}

bool flight_has_passed(const Flight *flight, uint64_t sequence) {
    return flight->oldest == NULL || flight->oldest->sequence >= sequence;
}

bool flight_has_remote_task(const Flight *flight, bool *is_stalled) {
    bool has_remote = false;
    *is_stalled = true;
    for (const Task *task = flight->oldest; task != NULL; task = task->newer) {
        bool is_remote = task->lane != NULL && task->lane->is_remote;
        has_remote = has_remote || is_remote;
        *is_stalled = *is_stalled && (is_remote || task->blockers > 0);
    }
    return has_remote;
}
