/* How a task's failure reaches everything that depends on it. */
#include "engine/task.h"

#include <stdlib.h>

/* Its one permanent reference keeps it from being freed. */
static Failure out_of_memory = {
    .references = 1,
    .fault = {.status = ND_ERROR_MEMORY,
              .message = "a kernel failed, and no memory was left to record why"},
};

Failure *failure_from_fault(Site site) {
    Failure *failure = malloc(sizeof *failure);
    if (failure != NULL) {
        *failure = (Failure){.references = 0, .fault = *fault_current()};
        failure->fault.site = site;
    }
    fault_clear();
    return failure != NULL ? failure : &out_of_memory;
}

Failure *failure_retain(Failure *failure) {
    if (failure != NULL) {
        failure->references++;
    }
    return failure;
}

void failure_release(Failure *failure) {
    if (failure != NULL && --failure->references == 0) {
        free(failure);
    }
}

bool poison_blocks(const Task *task) {
    for (int item = 0; item < task->access_count; item++) {
        const Access *access = &task->accesses[item];
        if (access->mode == ACCESS_GUARD && access->variable->poison != NULL) {
            return true;
        }
    }
    return false;
}

Failure *poison_inherited(const Task *task) {
    for (int item = 0; item < task->access_count; item++) {
        const Access *access = &task->accesses[item];
        bool reads = access->mode == ACCESS_READ || access->mode == ACCESS_UPDATE;
        if (reads && access->variable->poison != NULL) {
            return failure_retain(access->variable->poison);
        }
    }
    return NULL;
}

void task_run_when_poisoned(Task *task) {
    task->runs_when_poisoned = true;
}

const Fault *task_poison(const Task *task) {
    return task->failure != NULL ? &task->failure->fault : NULL;
}

void poison_spread(const Task *task) {
    bool is_news = task->failure != NULL && !task->failure->fault.is_expected;
    for (int item = 0; item < task->access_count; item++) {
        AccessMode mode = task->accesses[item].mode;
        Variable *variable = task->accesses[item].variable;
        bool keeps_first_cause = mode == ACCESS_UPDATE || (mode == ACCESS_REPORT && is_news);
        if (mode == ACCESS_OVERWRITE || (keeps_first_cause && variable->poison == NULL)) {
            failure_release(variable->poison);
            variable->poison = failure_retain(task->failure);
        }
    }
}
