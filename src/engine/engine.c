/* Scheduling: workers, work in flight, and waiting. One mutex guards all of the engine's state,
 * and is never held while a task runs. */
#include "engine/engine.h"

#include "base/call.h"
#include "base/memory.h"
#include "base/settings.h"
#include "engine/task.h"
#include "engine/thread.h"
#include <stdatomic.h>

enum {
    MOST_TASKS = 512,
    /* However large they are, this many may be in flight, so that callers overlap with kernels. */
    FEWEST_TASKS = 8,
    LOCK_ATTEMPTS = 100,
    NAP_NANOSECONDS = 1000000,
    POSTPONEMENT_NANOSECONDS = 50000,
    MOST_STALLED_NAPS = 1000,
};
static const size_t most_bytes = (size_t)256 << 20;

static uv_once_t once = UV_ONCE_INIT;
static uv_mutex_t lock;
static uv_cond_t progress;

static struct {
    Task *oldest;
    Task *newest;
    size_t tasks;
    size_t bytes;
    Lane *helped_lane;
    size_t tasks_beyond_help;
    uint64_t next_sequence;
    bool throttled;
    uint64_t drain_end; /* the nearest sequence that a drain waits to reach, or 0 */
    Failure *unreported;
} flight;

static atomic_bool has_tasks;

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

/* Whether the work in flight is at least 1/divisor of its bound. */
static bool flight_exceeds(size_t divisor) {
    bool too_large = flight.bytes >= most_bytes / divisor && flight.tasks >= FEWEST_TASKS / divisor;
    return too_large || flight.tasks >= MOST_TASKS / divisor;
}

/* Resuming only at half of the bound lets the caller sleep through many tasks at a time. */
static bool throttle(void) {
    bool waits = flight_exceeds(1);
    flight.throttled = waits;
    while (flight.throttled) {
        uv_cond_wait(&progress, &lock);
    }
    return waits;
}

static bool is_beyond_help(const Task *task) {
    return task->lane != NULL && !task->lane->takes_help;
}

static void flight_add(Task *task) {
    flight.tasks_beyond_help += is_beyond_help(task);
    task->sequence = flight.next_sequence++;
    task->older = flight.newest;
    *(flight.newest != NULL ? &flight.newest->newer : &flight.oldest) = task;
    flight.newest = task;
    flight.tasks++;
    atomic_store_explicit(&has_tasks, true, memory_order_relaxed);
    flight.bytes += task->bytes;
    accesses_request(task);
}

static bool has_drained(uint64_t end) {
    return flight.oldest == NULL || flight.oldest->sequence >= end;
}

static void flight_remove(Task *task) {
    *(task->older != NULL ? &task->older->newer : &flight.oldest) = task->newer;
    *(task->newer != NULL ? &task->newer->older : &flight.newest) = task->older;
    flight.tasks--;
    atomic_store_explicit(&has_tasks, flight.tasks > 0, memory_order_release);
    flight.tasks_beyond_help -= is_beyond_help(task);
    flight.bytes -= task->bytes;

    bool relieved = flight.throttled && !flight_exceeds(2);
    flight.throttled = flight.throttled && !relieved;
    bool drained = flight.drain_end > 0 && has_drained(flight.drain_end);
    flight.drain_end = drained ? 0 : flight.drain_end;
    if (relieved || drained || task->awaited) {
        uv_cond_broadcast(&progress);
    }
}

static bool has_work(const Lane *lane) {
    return lane->first_ready != NULL && !lane->busy;
}

static void rouse(Lane *lane) {
    if (lane->sleeping && has_work(lane)) {
        lane->sleeping = false;
        uv_cond_signal(&lane->wake);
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
    flight.helped_lane = lane->takes_help ? lane : flight.helped_lane;
    if (!lane->napping) {
        rouse(lane);
    }
}

static void run_unlocked(Task *task) {
    uv_mutex_unlock(&lock);
    Failure *failure = task->run(task->payload) ? NULL : failure_from_fault(task->site);
    if (task->runs_on_caller && task->lane != NULL && task->lane->on_idle != NULL) {
        task->lane->on_idle(task->lane->owner);
    }
    engine_lock();
    failure_retain(failure);
    if (task->failure == NULL) {
        task->failure = failure_retain(failure);
    }
    if (flight.unreported == NULL) {
        flight.unreported = failure_retain(failure);
    }
    failure_release(failure);
}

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
    }
    if (task->on_end != NULL) {
        task->on_end(task->hook_argument, task->failure != NULL ? &task->failure->fault : NULL);
    }
    accesses_release(task, make_ready);
    task->done = true;
    flight_remove(task);
}

static void retire(Task *task) {
    failure_release(task->failure);
    free(task);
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
 * each would only take a core from the team. So after help it naps, and a lone task lets it be. */
static void await_work(Lane *lane) {
    if (lane->on_idle != NULL) {
        uv_mutex_unlock(&lock);
        lane->on_idle(lane->owner);
        uv_mutex_lock(&lock);
    }
    while (!has_work(lane)) {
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
    lane->busy = true;
    execute(task);
    lane->busy = false;
    if (task->is_postponed) {
        task->next_ready = lane->postponed;
        lane->postponed = task;
        return;
    }
    resume_postponed(lane);
    if (!task->awaited) {
        retire(task);
    }
}

static void rouse_helped_lane(void) {
    if (flight.helped_lane != NULL) {
        rouse(flight.helped_lane);
    }
}

/* Not while another lane is in use, since the thread might then be kept from what it waits for. */
static bool may_help(const Lane *lane) {
    return lane != NULL && has_work(lane) && flight.tasks_beyond_help == 0 &&
           thread_float_mode() == lane->float_mode && thread_has_deep_stack();
}

/* A waiter that finds the worker not yet awake does its work, which spares both a slow wake-up. */
static void await_progress(void) {
    Lane *lane = flight.helped_lane;
    if (may_help(lane)) {
        lane->was_helped = true;
        run_next(lane);
    } else {
        rouse_helped_lane();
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
        *task = (Task){.run = run, .lane = lane, .site = call_site(), .runs_on_caller = on_caller};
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

void task_discard(Task *task) {
    free(task);
}

static void execute_when_ready(Task *task) {
    while (task->blockers > 0) {
        await_progress();
    }
    rouse_helped_lane();
    execute(task);
}

bool engine_push(Task *task, Cost cost) {
    engine_lock();
    bool waited = throttle();
    task->bytes = cost.bytes;
    flight_add(task);
    task->runs_on_caller = task->runs_on_caller || (cost.tiny && task->blockers == 0);
    if (task->runs_on_caller) {
        execute_when_ready(task);
        retire(task);
    } else if (task->blockers == 0) {
        make_ready(task);
    }
    if (flight.tasks > 1) {
        rouse_helped_lane();
    }
    uv_mutex_unlock(&lock);
    return waited;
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
    flight_add(task);
    if (shares_lock) {
        call_unlock();
    }
    if (task->runs_on_caller) {
        execute_when_ready(task);
    } else if (task->blockers == 0) {
        make_ready(task);
    }
    while (!task->done) { /* NOLINT(clang-analyzer-unix.Malloc): no lane frees an awaited task */
        await_progress();
    }
    rouse_helped_lane();
    bool succeeded = take_failure(&task->failure);
    uv_mutex_unlock(&lock);
    free(task);
    if (shares_lock) {
        call_relock();
    }
    return succeeded;
}

void engine_drain(void) {
    engine_lock();
    uint64_t end = flight.next_sequence;
    while (!has_drained(end)) {
        flight.drain_end = flight.drain_end > 0 && flight.drain_end < end ? flight.drain_end : end;
        await_progress();
    }
    rouse_helped_lane();
    uv_mutex_unlock(&lock);
}

/* Whether there is a remote task, and whether no other could run. */
static bool has_remote_task(bool *is_stalled) {
    bool has_remote = false;
    *is_stalled = true;
    for (const Task *task = flight.oldest; task != NULL; task = task->newer) {
        bool is_remote = task->lane != NULL && task->lane->is_remote;
        has_remote = has_remote || is_remote;
        *is_stalled = *is_stalled && (is_remote || task->blockers > 0);
    }
    return has_remote;
}

bool engine_drain_unless_stalled(void) {
    engine_lock();
    uint64_t end = flight.next_sequence;
    int naps = 0;
    for (bool is_stalled = false;
         !has_drained(end) && has_remote_task(&is_stalled) && naps < MOST_STALLED_NAPS;) {
        naps = is_stalled ? naps + 1 : 0;
        rouse_helped_lane();
        uv_cond_timedwait(&progress, &lock, NAP_NANOSECONDS);
    }
    uv_mutex_unlock(&lock);
    if (naps < MOST_STALLED_NAPS) {
        engine_drain();
    }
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
    if (variable->has_writer || variable->first_waiting != NULL) {
        state = VARIABLE_PENDING;
    }
    uv_mutex_unlock(&lock);
    return state;
}

bool engine_is_using(const Variable *variable) {
    engine_lock();
    bool is_used = variable->has_writer || variable->readers > 0 || variable->first_waiting != NULL;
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
    return take_failure_locked(&flight.unreported);
}

bool engine_take_poison(Variable *variable) {
    return take_failure_locked(&variable->poison);
}
