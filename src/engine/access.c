/* Who may touch a variable now: a first-come queue of readers and writers. */
#include "engine/task.h"

static bool is_read(AccessMode mode) {
    return mode == ACCESS_READ || mode == ACCESS_GUARD;
}

static AccessMode combine_modes(AccessMode first, AccessMode second) {
    if (first == second || (first == ACCESS_OVERWRITE && second == ACCESS_UPDATE)) {
        return first;
    }
    return is_read(first) && is_read(second) ? ACCESS_GUARD : ACCESS_UPDATE;
}

void task_access(Task *task, Variable *variable, AccessMode mode) {
    /* A task that queued twice on one variable would wait for itself. */
    for (int item = 0; item < task->access_count; item++) {
        Access *earlier = &task->accesses[item];
        if (earlier->variable == variable) {
            earlier->mode = combine_modes(earlier->mode, mode);
            return;
        }
    }
    task_access_another(task, variable, mode);
}

/* A task may queue twice to read one variable, since reads never wait for each other. */
void task_access_another(Task *task, Variable *variable, AccessMode mode) {
    task->accesses[task->access_count++] = (Access){variable, task, NULL, mode};
}

static bool try_grant(Variable *variable, AccessMode mode) {
    if (variable->has_writer) {
        return false;
    }
    if (is_read(mode)) {
        variable->readers++;
        return true;
    }
    variable->has_writer = variable->readers == 0;
    return variable->has_writer;
}

void accesses_request(Task *task) {
    for (int item = 0; item < task->access_count; item++) {
        Access *access = &task->accesses[item];
        Variable *variable = access->variable;
        if (variable->first_waiting != NULL) {
            variable->last_waiting->next_waiting = access;
        } else if (try_grant(variable, access->mode)) {
            continue;
        } else {
            variable->first_waiting = access;
        }
        variable->last_waiting = access;
        task->blockers++;
    }
}

static void grant_waiting(Variable *variable, void (*on_ready)(Task *)) {
    while (variable->first_waiting != NULL && try_grant(variable, variable->first_waiting->mode)) {
        Task *task = variable->first_waiting->task;
        variable->first_waiting = variable->first_waiting->next_waiting;
        if (--task->blockers == 0) {
            on_ready(task);
        }
    }
}

void accesses_release(Task *task, void (*on_ready)(Task *)) {
    for (int item = 0; item < task->access_count; item++) {
        Variable *variable = task->accesses[item].variable;
        if (is_read(task->accesses[item].mode)) {
            variable->readers--;
        } else {
            variable->has_writer = false;
        }
        grant_waiting(variable, on_ready);
    }
}
