/* Runs tasks in dependency order on libuv threads. It knows nothing of arrays.
 *
 * For each variable, in the order pushed: reads overlap, a read waits for earlier writes, and a
 * write waits for everything earlier. Tasks are created and pushed under the library lock. */
#ifndef ENGINE_ENGINE_H
#define ENGINE_ENGINE_H

#include "base/fault.h"
#include <uv.h>

typedef struct Task Task;
typedef struct Access Access;
typedef struct Failure Failure;

/* Something that tasks read and write. Starts zeroed; its fields belong to the engine. */
typedef struct Variable {
    Access *first_waiting;
    Access *last_waiting;
    int readers;
    bool has_writer;
    bool is_report;
    Failure *poison;
    uint64_t doubts; /* a bit for each unsettled check that would poison it */
    struct Variable *next_doubtful;
    struct Variable **link_to_it;
} Variable;

typedef enum AccessMode {
    ACCESS_READ,      /* poison here skips the task, and spreads to what it writes */
    ACCESS_GUARD,     /* a read; poison here skips the task, and spreads nowhere */
    ACCESS_UPDATE,    /* a read and a write */
    ACCESS_OVERWRITE, /* a write of everything, which cures poison */
    ACCESS_REPORT,    /* a write that only collects poison: the first cause stays */
    ACCESS_ORDER,     /* a write that only orders tasks: no poison passes through it */
} AccessMode;

/* A queue of ready tasks and its worker, which starts on first use. Starts zeroed but for the
 * first four fields. */
typedef struct Lane {
    void (*on_idle)(void *owner); /* optional; runs on the worker when its queue empties */
    void *owner;
    bool takes_help; /* a thread that waits for its tasks may run them, one thread at a time */
    bool is_remote;  /* its tasks wait for other processes */
    Task *first_ready;
    Task *last_ready;
    Task *postponed;
    Task *first_unsettled;
    Task *last_unsettled;
    uint64_t doubts; /* that those have raised */
    uv_thread_t thread;
    uint64_t float_mode;
    uv_cond_t wake;
    bool started;
    bool sleeping;
    bool napping; /* asleep, but due to look at its queue soon */
    bool was_helped;
    bool busy;
} Lane;

/* Returns false after recording a fault. It must not take the library lock. */
typedef bool (*TaskFunction)(void *payload);

/* With a NULL lane, the task runs on the thread that passes it to engine_run. */
Task *task_create(Lane *lane, TaskFunction run, size_t payload_size, int most_accesses);
void *task_payload(Task *task);
void task_access(Task *task, Variable *variable, AccessMode mode);

/* The same for a variable that the task does not use yet, which spares a search of its accesses. */
void task_access_another(Task *task, Variable *variable, AccessMode mode);

/* Called as the task ends, whether it ran or was skipped, with its failure or NULL. The engine's
 * lock is held, so the hook must be brief, and call nothing of the engine. */
typedef void (*TaskHook)(void *argument, const Fault *failure);
void task_on_end(Task *task, TaskHook hook, void *argument);

/* For a task's own function, on a worker, when it has started something that takes a while. It
 * keeps its accesses, the lane goes on, and the function is called again soon. */
void task_postpone(Task *task);

/* The task then runs even if it reads poison, and fails with that whatever it returns. Its function
 * may ask for the cause, which is NULL if there is none. */
void task_run_when_poisoned(Task *task);
const Fault *task_poison(const Task *task);

/* Doubts. A device's kernel may find a bad index long after its task has queued it. Such a task
 * leaves a *doubt* on what it writes, and stays in flight until the worker has *settled* that. A
 * task that only queues more kernels there may *run ahead*: it passes the doubt on to what it
 * writes, as it would poison. Any other task that uses such a variable waits. If the doubt comes
 * true, every variable that has it is poisoned, so the outcome is as if all had waited. */
enum {
    MOST_DOUBTS = 64,
    NO_DOUBT = -1
};

/* Only for a task that runs on its lane's worker. It must be safe on garbage. */
void task_run_ahead(Task *task);

/* Fails if the doubt has come true. Unless it is told to wait, it may leave `is_over` false. */
typedef bool (*TaskSettler)(void *payload, bool waits, bool *is_over);

/* For a task that runs ahead. If its function succeeds, the settler is then called on the worker
 * until the doubt is over. */
void task_raise_doubt(Task *task, TaskSettler settle);

/* For a task's own function: the number of its doubt, or NO_DOUBT if it must find out at once. */
int task_doubt(const Task *task);

/* Likewise: a bit for each doubt of its guards. If one comes true, its kernel must do nothing. */
uint64_t task_guard_doubts(const Task *task);

/* The task then starts only once every earlier one has ended. */
void task_follow_all(Task *task);

/* Frees a task that was never pushed. */
void task_discard(Task *task);

typedef struct Cost {
    size_t bytes; /* counted against the bound on work in flight */
    bool tiny;    /* cheaper than waking a worker: run it here if it is ready */
} Cost;

/* Queues the task and takes it over. It never waits. If too much work is in flight it returns true,
 * and the thread will wait for half of that to end: see call_catch_up. */
bool engine_push(Task *task, Cost cost);

/* Queues the task, takes it over, and waits for it with the library lock released. Fails with the
 * task's fault, or with the first cause of its poison. */
bool engine_run(Task *task);

/* Waits for every task pushed so far, with the library lock released. */
void engine_drain(void);

/* The same, but postponed until the thread can let go of that lock: see call_catch_up. */
void engine_drain_later(void);

/* Like engine_drain, but it gives up, and returns false, once all that is left has been waiting for
 * another process for a second. */
bool engine_drain_unless_stalled(void);

/* Whether no task is in flight. While the library lock is held, that stays so, and a variable's
 * poison may be read. */
bool engine_is_idle(void);

/* Forgets a variable's poison, as a task that overwrote it would. */
void engine_cure(Variable *variable);

/* Fails with the first failure since the last call, and forgets it. */
bool engine_take_unreported(void);

typedef enum VariableState {
    VARIABLE_PENDING, /* a write that was pushed has not ended, or is in doubt */
    VARIABLE_WRITTEN,
    VARIABLE_POISONED,
} VariableState;

VariableState engine_state_of(const Variable *variable);

/* For a variable whose value is no longer wanted: whether any task that reads or writes it is in
 * flight. If none is, it loses its doubts, and so may be freed. */
bool engine_is_using(Variable *variable);

/* Without waiting, fails with the variable's poison, and cures it. */
bool engine_take_poison(Variable *variable);

#endif
