/* The tasks that were pushed and have not ended, and the bound on them. These need the engine's
 * lock. */
#ifndef ENGINE_FLIGHT_H
#define ENGINE_FLIGHT_H

#include "engine/task.h"

typedef struct Flight {
    Task *oldest;
    Task *newest;
    size_t tasks;
    size_t bytes;
    size_t tasks_beyond_help; /* on lanes that take none */
    uint64_t next_sequence;
} Flight;

void flight_add(Flight *flight, Task *task);
void flight_remove(Flight *flight, Task *task);

/* Whether the work is at least 1/divisor of its bound. */
bool flight_exceeds(const Flight *flight, size_t divisor);

/* Whether every task before this sequence has ended. */
bool flight_has_passed(const Flight *flight, uint64_t sequence);

/* Whether there is a remote task, and whether no other could run. */
bool flight_has_remote_task(const Flight *flight, bool *is_stalled);

#endif
