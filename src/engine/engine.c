/* Schedules tasks on workers, and waits for them. One mutex guards all of the engine's state, and
 * is never held while a task runs. */
#include "engine/engine.h"

#include "base/call.h"
#include "base/memory.h"
#include "base/settings.h"
#include "engine/flight.h"
#include "engine/thread.h"
#include <stdatomic.h>

enum {
    LOCK_ATTEMPTS = 100,
    NAP_NANOSECONDS = 1000000,
    POSTPONEMENT_NANOSECONDS = 50000,
    SETTLING_NANOSECONDS = 200000,
    PATIENCE_NANOSECONDS = 50000000,
    MOST_STALLED_NAPS = 1000,
};

static uv_once_t once = UV_ONCE_INIT;
static uv_mutex_t lock;
static uv_cond_t progress;

static Flight flight;
static Lane *helped_lane;
static bool is_throttled;
static uint64_t drain_end; /* the nearest sequence that a drain waits to reach, or 0 */
static Failure *unreported;
static atomic_bool has_tasks;
static Task *first_held; /* tasks that wait only for doubts, in order */
static Task **end_of_held = &first_held;
static int held_waiters; /* how many of those a caller is waiting for */

static void initialise(void) {
    uv_mutex_init(&lock);
    uv_cond_init(&progress);
}

/* It is held very briefly, so trying again is quicker than sleeping. */
static void engine_lock(void) {
    uv_once(&once, initialise);
    for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
        if (uv_mutex_trylock(&lock) == 0) {
            return;
        }
        thread_relax();
    }
    uv_mutex_lock(&lock);
}

static void wake_lanes_in_doubt(void) {
    for (const Task *task = flight.oldest; task != NULL; task = task->newer) {
        if (task->done) {
            uv_cond_signal(&task->lane->wake);
        }
    }
}

/* For a task that has all of its accesses. A doubt counts as one more blocker. */
static bool hold_back(Task *task) {
    if (!doubts_hold_back(task)) {
        return false;
    }
    task->blockers = 1;
    task->next_ready = NULL;
    *end_of_held = task;
    end_of_held = &task->next_ready;
    if (task->awaited && held_waiters++ == 0) {
        wake_lanes_in_doubt();
    }
    return true;
}

static void enqueue(Task *task) {
    flight_add(&flight, task);
    atomic_store_explicit(&has_tasks, true, memory_order_relaxed);
    task->follows_all = task->follows_all && task->older != NULL;
    task->blockers = task->follows_all;
    accesses_request(task);
    if (task->blockers == 0) {
        hold_back(task);
    }
}

static bool has_work(const Lane *lane) {
    return lane->first_ready != NULL && !lane->busy;
}

static void wake_worker(Lane *lane) {
    if (lane->sleeping && has_work(lane)) {
        lane->sleeping = false;
        uv_cond_signal(&lane->wake);
    }
}

static void wake_helped_lane(void) {
    if (helped_lane != NULL) {
        wake_worker(helped_lane);
    }
}

static void make_ready(Task *task) {
    if (task->runs_on_caller) {
        uv_cond_broadcast(&progress);
        return;
    }
    Lane *lane = task->lane;
    *(lane->first_ready != NULL ? &lane->last_ready->next_ready : &lane->first_ready) = task;
    lane->last_ready = task;
    helped_lane = lane->takes_help ? lane : helped_lane;
    if (!lane->napping) {
        wake_worker(lane);
    }
}

static void unblock(Task *task) {
    if (!hold_back(task)) {
        make_ready(task);
    }
}

static void complete(Task *task) {
    flight_remove(&flight, task);
    atomic_store_explicit(&has_tasks, flight.tasks > 0, memory_order_release);
    Task *oldest = flight.oldest;
    if (oldest != NULL && oldest->follows_all) {
        oldest->follows_all = false;
        if (--oldest->blockers == 0) {
            unblock(oldest);
        }
    }

    bool relieved = is_throttled && !flight_exceeds(&flight, 2);
    is_throttled = is_throttled && !relieved;
    bool drained = drain_end > 0 && flight_has_passed(&flight, drain_end);
    drain_end = drained ? 0 : drain_end;
    if (relieved || drained || task->awaited) {
        uv_cond_broadcast(&progress);
    }
}

static void note_failure(Task *task, Failure *failure) {
    failure_retain(failure);
    if (task->failure == NULL) {
        task->failure = failure_retain(failure);
    }
    if (unreported == NULL && failure != NULL && !failure->fault.is_expected) {
        unreported = failure_retain(failure);
    }
    failure_release(failure);
}

static Failure *run_task(Task *task) {
    return task->run(task->payload) ? NULL : failure_from_fault(task->site);
}

/* A formula goes on after a step has failed, and a task that it runs must not take that fault. */
static __attribute__((noinline)) Failure *run_beside_fault(Task *task) {
    Fault pending = *fault_current();
    fault_clear();
    Failure *failure = run_task(task);
    fault_adopt(&pending);
    return failure;
}

static void run_unlocked(Task *task) {
    task->guard_doubts = doubts_of_guards(task);
    if (task->settle != NULL) {
        doubts_claim(task);
    }
    uv_mutex_unlock(&lock);
    Failure *failure = fault_current()->status == ND_OK ? run_task(task) : run_beside_fault(task);
    if (task->runs_on_caller && task->lane != NULL && task->lane->on_idle != NULL) {
        task->lane->on_idle(task->lane->owner);
    }
    engine_lock();
    note_failure(task, failure);
    if (failure != NULL) {
        doubts_abandon(task);
    }
}

static void retire(Task *task) {
    failure_release(task->failure);
    free(task);
}

static void release_held(void) {
    Task *task = first_held;
    first_held = NULL;
    end_of_held = &first_held;
    held_waiters = 0;
    while (task != NULL) {
        Task *next = task->next_ready;
        task->next_ready = NULL;
        task->blockers = 0;
        unblock(task);
        task = next;
    }
}

/* Doubts end in the order of the device's queue. Returns whether the oldest has. */
static bool settle_oldest(Lane *lane, bool waits) {
    Task *task = lane->first_unsettled;
    bool is_over = false;
    uv_mutex_unlock(&lock);
    Failure *failure =
        task->settle(task->payload, waits, &is_over) ? NULL : failure_from_fault(task->site);
    engine_lock();
    if (!is_over) {
        return false;
    }
    if (task->read_garbage) {
        failure_release(failure_retain(failure));
    } else {
        note_failure(task, failure);
    }
    doubts_settle(task);
    lane->first_unsettled = task->next_ready;
    complete(task);
    retire(task);
    release_held();
    wake_helped_lane();
    return true;
}

/* A task that has waited for the device has shown its earlier checks to be over, and whoever waits
 * for that task must not get ahead of their failures. */
static void settle_what_is_over(Lane *lane) {
    bool is_over = true;
    while (lane->first_unsettled != NULL && is_over) {
        is_over = settle_oldest(lane, false);
    }
}

/* A task that has raised a doubt is done, but stays in flight. */
static void execute(Task *task) {
    if (!poison_blocks(task)) {
        task->failure = poison_inherited(task);
        if (task->failure == NULL || task->runs_when_poisoned) {
            run_unlocked(task);
        }
        if (task->is_postponed) {
            return;
        }
        poison_spread(task);
        doubts_spread(task);
        if (!task->runs_ahead && !task->runs_on_caller) {
            settle_what_is_over(task->lane);
        }
    }
    if (task->on_end != NULL) {
        task->on_end(task->hook_argument, task->failure != NULL ? &task->failure->fault : NULL);
    }
    accesses_release(task, unblock);
    task->done = true;
    if (task->doubt == NO_DOUBT) {
        complete(task);
    }
}

/* With nothing else to do, the worker waits on the device only for a caller that is waiting too. */
static void settle_while_idle(Lane *lane) {
    bool is_urgent = held_waiters > 0 || drain_end > 0;
    if (!settle_oldest(lane, is_urgent) && !has_work(lane) && held_waiters == 0 && drain_end == 0) {
        lane->sleeping = true;
        uint64_t nap = lane->postponed != NULL ? POSTPONEMENT_NANOSECONDS : SETTLING_NANOSECONDS;
        uv_cond_timedwait(&lane->wake, &lock, nap);
    }
}

static void resume_postponed(Lane *lane) {
    while (lane->postponed != NULL) {
        Task *task = lane->postponed;
        lane->postponed = task->next_ready;
        task->next_ready = NULL;
        task->is_postponed = false;
        make_ready(task);
    }
}

/* A program that waits for each task at once runs them all itself, and a worker that was woken for
 * each would only take a core from the team. So once a caller has run its tasks, the worker
 * sleeps for a short while, and a single task does not wake it. */
static void await_work(Lane *lane) {
    if (lane->on_idle != NULL) {
        uv_mutex_unlock(&lock);
        lane->on_idle(lane->owner);
        uv_mutex_lock(&lock);
    }
    while (!has_work(lane)) {
        if (lane->first_unsettled != NULL) {
            settle_while_idle(lane);
            lane->sleeping = false;
            resume_postponed(lane);
            continue;
        }
        lane->sleeping = true;
        lane->napping = lane->was_helped;
        lane->was_helped = false;
        if (lane->postponed != NULL) {
            uv_cond_timedwait(&lane->wake, &lock, POSTPONEMENT_NANOSECONDS);
            resume_postponed(lane);
        } else if (lane->napping) {
            uv_cond_timedwait(&lane->wake, &lock, NAP_NANOSECONDS);
        } else {
            uv_cond_wait(&lane->wake, &lock);
        }
        lane->sleeping = false;
        lane->napping = false;
    }
}

static void run_next(Lane *lane) {
    Task *task = lane->first_ready;
    lane->first_ready = task->next_ready;
    task->next_ready = NULL;
    lane->busy = true;
    if (task->settle != NULL && lane->first_unsettled != NULL && doubts_find_slot() == NO_DOUBT) {
        settle_oldest(lane, true);
    }
    execute(task);
    lane->busy = false;
    if (task->is_postponed) {
        task->next_ready = lane->postponed;
        lane->postponed = task;
        return;
    }
    resume_postponed(lane);
    if (task->doubt != NO_DOUBT) {
        *(lane->first_unsettled != NULL ? &lane->last_unsettled->next_ready
                                        : &lane->first_unsettled) = task;
        lane->last_unsettled = task;
    } else if (!task->awaited) {
        retire(task);
    }
    if (lane->first_unsettled != NULL && first_held != NULL) {
        settle_oldest(lane, false);
    }
}

/* Not while another lane is in use, since the thread might then be kept from what it waits for. */
static bool may_help(const Lane *lane) {
    return lane != NULL && has_work(lane) && flight.tasks_beyond_help == 0 &&
           thread_float_mode() == lane->float_mode && thread_has_deep_stack();
}

/* A waiter that finds the worker not yet awake does its work, which spares both a slow wake-up. */
static void await_progress(void) {
    Lane *lane = helped_lane;
    if (may_help(lane)) {
        lane->was_helped = true;
        run_next(lane);
    } else {
        wake_helped_lane();
        uv_cond_wait(&progress, &lock);
    }
}

/* A worker lasts as long as the process: asleep, it does not delay an exit. */
static void work(void *argument) {
    Lane *lane = argument;
    uv_mutex_lock(&lock);
    for (;;) {
        if (!has_work(lane)) {
            await_work(lane);
        }
        run_next(lane);
    }
}

static bool start_worker(Lane *lane) {
    uv_once(&once, initialise);
    uv_cond_init(&lane->wake);
    int status = thread_start(&lane->thread, work, lane);
    if (status != 0) {
        uv_cond_destroy(&lane->wake);
        return FAIL(ND_ERROR_MEMORY, "cannot start a worker thread: %s", uv_strerror(status));
    }
    lane->started = true;
    lane->float_mode = thread_float_mode();
    return true;
}

Task *task_create(Lane *lane, TaskFunction run, size_t payload_size, int most_accesses) {
    bool on_caller = lane == NULL || settings()->synchronous;
    if (!on_caller && !lane->started && !start_worker(lane)) {
        return NULL;
    }
    size_t slots = (payload_size + sizeof(max_align_t) - 1) / sizeof(max_align_t);
    Task *task = allocate(sizeof *task + slots * sizeof(max_align_t) +
                          (size_t)most_accesses * sizeof(Access));
    if (task != NULL) {
        *task = (Task){.run = run,
                       .lane = lane,
                       .site = call_site(),
                       .doubt = NO_DOUBT,
                       .runs_on_caller = on_caller};
        task->accesses = (Access *)(task->payload + slots);
    }
    return task;
}

void *task_payload(Task *task) {
    return task->payload;
}

void task_on_end(Task *task, TaskHook hook, void *argument) {
    task->on_end = hook;
    task->hook_argument = argument;
}

void task_postpone(Task *task) {
    task->is_postponed = true;
}

void task_run_ahead(Task *task) {
    task->runs_ahead = !task->runs_on_caller;
}

void task_raise_doubt(Task *task, TaskSettler settle) {
    task->settle = task->runs_ahead ? settle : NULL;
}

int task_doubt(const Task *task) {
    return task->doubt;
}

uint64_t task_guard_doubts(const Task *task) {
    return task->guard_doubts;
}

void task_follow_all(Task *task) {
    task->follows_all = true;
}

void task_discard(Task *task) {
    free(task);
}

static void execute_when_ready(Task *task) {
    while (task->blockers > 0) {
        await_progress();
    }
    wake_helped_lane();
    execute(task);
}

static void await_tasks_before(uint64_t end) {
    while (!flight_has_passed(&flight, end)) {
        if (drain_end == 0) {
            wake_lanes_in_doubt();
        }
        drain_end = drain_end > 0 && drain_end < end ? drain_end : end;
        await_progress();
    }
    wake_helped_lane();
}

/* Resuming only at half of the bound lets the caller sleep through many tasks at a time. */
static void catch_up(Caller *self) {
    engine_lock();
    await_tasks_before(self->awaited_tasks);
    is_throttled = is_throttled || flight_exceeds(&flight, 1);
    for (bool is_interrupted = false; is_throttled && !is_interrupted;) {
        if (uv_cond_timedwait(&progress, &lock, PATIENCE_NANOSECONDS) != 0) {
            uv_mutex_unlock(&lock);
            is_interrupted = call_is_interrupted();
            engine_lock();
        }
    }
    uv_mutex_unlock(&lock);
}

bool engine_push(Task *task, Cost cost) {
    engine_lock();
    task->bytes = cost.bytes;
    enqueue(task);
    task->runs_on_caller = task->runs_on_caller || (cost.tiny && task->blockers == 0);
    if (task->runs_on_caller) {
        execute_when_ready(task);
        retire(task);
    } else if (task->blockers == 0) {
        make_ready(task);
    }
    if (flight.tasks > 1) {
        wake_helped_lane();
    }
    bool is_full = flight_exceeds(&flight, 1);
    uv_mutex_unlock(&lock);
    if (is_full) {
        caller->postponed_wait = catch_up;
    }
    return is_full;
}

/* Fails with a failure, if there is one, and drops the reference to it. */
static bool take_failure(Failure **slot) {
    Failure *failure = *slot;
    *slot = NULL;
    if (failure == NULL) {
        return true;
    }
    fault_adopt(&failure->fault);
    failure_release(failure);
    return false;
}

bool engine_run(Task *task) {
    /* With no workers, the library lock is what keeps two threads out of one device. */
    bool shares_lock = !settings()->synchronous;
    engine_lock();
    task->awaited = true;
    enqueue(task);
    if (!task->runs_on_caller && task->blockers == 0) {
        make_ready(task);
    }
    if (shares_lock) {
        call_unlock();
    }
    if (task->runs_on_caller) {
        execute_when_ready(task);
    }
    while (!task->done) { /* NOLINT(clang-analyzer-unix.Malloc): no lane frees an awaited task */
        await_progress();
    }
    wake_helped_lane();
    bool succeeded = take_failure(&task->failure);
    uv_mutex_unlock(&lock);
    free(task);
    if (shares_lock) {
        call_relock();
    }
    return succeeded;
}

/* Only a thread that holds the library lock adds tasks. */
void engine_drain_later(void) {
    caller->awaited_tasks = flight.next_sequence;
    caller->postponed_wait = catch_up;
}

void engine_drain(void) {
    engine_drain_later();
    call_catch_up();
}

bool engine_drain_unless_stalled(void) {
    uint64_t end = flight.next_sequence;
    call_unlock();
    engine_lock();
    int naps = 0;
    for (bool is_stalled = false; !flight_has_passed(&flight, end) &&
                                  flight_has_remote_task(&flight, &is_stalled) &&
                                  naps < MOST_STALLED_NAPS;) {
        naps = is_stalled ? naps + 1 : 0;
        wake_helped_lane();
        uv_cond_timedwait(&progress, &lock, NAP_NANOSECONDS);
    }
    if (naps < MOST_STALLED_NAPS) {
        await_tasks_before(end);
    }
    uv_mutex_unlock(&lock);
    call_relock();
    return naps < MOST_STALLED_NAPS;
}

bool engine_is_idle(void) {
    return !atomic_load_explicit(&has_tasks, memory_order_acquire);
}

void engine_cure(Variable *variable) {
    engine_lock();
    failure_release(variable->poison);
    variable->poison = NULL;
    uv_mutex_unlock(&lock);
}

/* Anything that waits stands behind a write, or is one. */
VariableState engine_state_of(const Variable *variable) {
    engine_lock();
    VariableState state = variable->poison != NULL ? VARIABLE_POISONED : VARIABLE_WRITTEN;
    if (variable->has_writer || variable->first_waiting != NULL || variable->doubts != 0) {
        state = VARIABLE_PENDING;
    }
    uv_mutex_unlock(&lock);
    return state;
}

bool engine_is_using(Variable *variable) {
    engine_lock();
    bool is_used = variable->has_writer || variable->readers > 0 || variable->first_waiting != NULL;
    if (!is_used) {
        doubts_forget(variable);
    }
    uv_mutex_unlock(&lock);
    return is_used;
}

static bool take_failure_locked(Failure **slot) {
    engine_lock();
    bool healthy = take_failure(slot);
    uv_mutex_unlock(&lock);
    return healthy;
}

bool engine_take_unreported(void) {
    return take_failure_locked(&unreported);
}

bool engine_take_poison(Variable *variable) {
    return take_failure_locked(&variable->poison);
}
