/* The engine's own view of a task. Everything here needs the engine's lock once it is pushed. */
#ifndef ENGINE_TASK_H
#define ENGINE_TASK_H

#include "engine/engine.h"

struct Access {
    Variable *variable;
    Task *task;
    Access *next_waiting;
    AccessMode mode;
};

/* One failed task's fault, shared by everything that it poisoned. */
struct Failure {
    size_t references;
    Fault fault;
};

struct Task {
    TaskFunction run;
    TaskSettler settle;
    TaskHook on_end;
    void *hook_argument;
    Lane *lane;
    Site site;
    size_t bytes;
    uint64_t sequence;
    Task *older; /* the list of tasks in flight */
    Task *newer;
    Task *next_ready;
    Failure *failure;
    int blockers; /* accesses that are not granted yet */
    int doubt;
    uint64_t doubts_before; /* that it read */
    uint64_t guard_doubts;
    bool read_garbage; /* a doubt that it read came true */
    bool runs_ahead;
    bool runs_on_caller;
    bool awaited; /* its waiter frees it */
    bool is_postponed;
    bool runs_when_poisoned;
    bool follows_all; /* which counts as a blocker while an older task is in flight */
    bool done;
    int access_count;
    Access *accesses;
    max_align_t payload[];
};

/* Queues the task's accesses, and counts those that must wait in `blockers`. */
void accesses_request(Task *task);

/* Ends the task's accesses, and calls `on_ready` for each task that now has all of its own. */
void accesses_release(Task *task, void (*on_ready)(Task *));

/* Whether a guard of the task is poisoned. */
bool poison_blocks(const Task *task);

/* A new reference to the poison of something that the task reads, or NULL. */
Failure *poison_inherited(const Task *task);

/* Marks what the task wrote with its failure, or as healthy. */
void poison_spread(const Task *task);

/* A number for a new doubt, or NO_DOUBT. The second takes it, and the third gives it back unused.
 */
int doubts_find_slot(void);
void doubts_claim(Task *task);
void doubts_abandon(Task *task);

/* Whether the task must wait for a doubt to be settled. */
bool doubts_hold_back(const Task *task);
uint64_t doubts_of_guards(const Task *task);

/* Gives what the task wrote the doubts of what it read, and its own. */
void doubts_spread(Task *task);

void doubts_forget(Variable *variable);

/* Ends the task's doubt, which has come true if the task has a failure. */
void doubts_settle(Task *task);

/* Takes over this thread's fault. Needs no lock, never returns NULL, and adds no reference. */
Failure *failure_from_fault(Site site);
Failure *failure_retain(Failure *failure);
void failure_release(Failure *failure);

#endif
