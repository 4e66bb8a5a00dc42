/* Entering and leaving public calls. */
#include "base/call.h"

#include "base/error.h"
#include <ndarray/extension.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

static uv_once_t once = UV_ONCE_INIT;
static uv_mutex_t library_lock;
static bool forked;
static const NDWaitHooks *wait_hooks;
void (*call_explain_memory_faults)(void);

_Thread_local Caller this_caller;
Caller *caller;

static void note_fork(void) {
    forked = true;
    profile_stop();
    error_after_fork();
}

static void initialise(void) {
    uv_mutex_init(&library_lock);
    pthread_atfork(NULL, NULL, note_fork);
    profile_start_from_environment();
}

void nd_set_wait_hooks(const NDWaitHooks *hooks) {
    wait_hooks = hooks;
}

static void begin_wait(void) {
    if (wait_hooks != NULL) {
        wait_hooks->begin();
    }
}

static void end_wait(void) {
    if (wait_hooks != NULL) {
        wait_hooks->end();
    }
}

bool call_is_interrupted(void) {
    return wait_hooks != NULL && wait_hooks->is_interrupted();
}

/* The thread may run tasks as it waits, and their faults must not mix with the call's own. */
static void run_postponed_wait(Caller *self) {
    void (*wait)(Caller *) = self->postponed_wait;
    self->postponed_wait = NULL;
    if (self->fault->status == ND_OK) {
        wait(self);
        return;
    }
    Fault pending = *self->fault;
    fault_clear();
    wait(self);
    fault_adopt(&pending);
}

/* In a forked child the lock may be held by a thread that no longer exists. */
static void unlock(void) {
    if (!forked) {
        uv_mutex_unlock(&library_lock);
    }
}

void call_unlock(void) {
    unlock();
    begin_wait();
}

static void unlock_and_wait(Caller *self) {
    unlock();
    if (self->postponed_wait != NULL) {
        begin_wait();
        run_postponed_wait(self);
        end_wait();
    }
}

static void lock_for(Caller *self) {
    if (!forked) {
        uv_mutex_lock(&library_lock);
    }
    caller = self;
}

void call_relock(void) {
    end_wait();
    lock_for(&this_caller);
}

void call_catch_up(void) {
    Caller *self = caller;
    if (self->postponed_wait != NULL) {
        unlock_and_wait(self);
        lock_for(self);
    }
}

Caller *call_enter(const char *function, const void *options) {
    Caller *self = &this_caller;
    if (self->depth++ > 0) {
        return self;
    }
    NDCallOptions common = {0};
    if (options != NULL) {
        memcpy(&common, options, sizeof common);
    }
    self->site = (Site){function, common.where};
    if (self->fault == NULL) {
        uv_once(&once, initialise);
        self->fault = fault_current();
    }
    self->period.start = 0;
    if (profile_is_on() && function != NULL) {
        period_begin(&self->period, (Origin){self->site});
    }
    lock_for(self);
    return self;
}

void call_blame(const char *function) {
    if (call_status() != ND_OK && function != NULL) {
        fault_current()->site = (Site){function, call_site().where};
    }
}

void call_afterwards(Callback *callback) {
    callback->next = caller->callbacks;
    caller->callbacks = callback;
}

/* The list is taken first, so that a callback's own calls do not run the others inside them. */
static void run_callbacks(Caller *self) {
    Callback *callback = self->callbacks;
    self->callbacks = NULL;
    while (callback != NULL) {
        Callback *next = callback->next;
        callback->function(callback->argument);
        free(callback);
        callback = next;
    }
}

void call_leave(Caller *const *frame) {
    Caller *self = *frame;
    if (--self->depth > 0) {
        return;
    }
    if (self->fault->status == ND_ERROR_MEMORY && !forked && call_explain_memory_faults != NULL) {
        call_explain_memory_faults();
    }
    unlock_and_wait(self);
    if (self->period.start != 0) {
        period_end_call(&self->period);
    }
    if (self->fault->status != ND_OK) {
        self->failures++;
        error_publish(self->site);
    }
    if (self->callbacks != NULL) {
        run_callbacks(self);
    }
}

bool call_is_outermost(void) {
    return caller->depth == 1;
}

Suspension call_suspend(void) {
    Suspension suspension = {caller->depth, caller->site, caller->period};
    caller->depth = 0;
    unlock_and_wait(caller);
    return suspension;
}

void call_resume(Suspension suspension) {
    lock_for(&this_caller);
    caller->depth = suspension.depth;
    caller->site = suspension.site;
    caller->period = suspension.period;
}

void call_publish_fault(void) {
    Site site = caller->site;
    caller->failures++;
    Suspension suspension = call_suspend();
    error_publish(site);
    call_resume(suspension);
}

bool call_check_not_in_jit(const char *what) {
    if (caller->jit_call == NULL) {
        return true;
    }
    caller->site.where = caller->site.where != NULL ? caller->site.where : caller->jit_call->where;
    return FAIL(ND_ERROR_STATE,
                "%s cannot be replayed: do it outside the function that was given to nd_jit", what);
}

NDStatus call_status(void) {
    return fault_current()->status;
}

Site call_site(void) {
    return this_caller.site;
}

bool call_in_forked_child(void) {
    return forked;
}

bool call_check_process(void) {
    return !forked || FAIL(ND_ERROR_STATE, "the library's threads do not survive a fork: "
                                           "fork before the first call, or exec in the child");
}

bool call_check_list(const char *what, const void *items, size_t count) {
    return (count <= INT32_MAX / 2 && (count == 0 || items != NULL)) ||
           FAIL(ND_ERROR_ARGUMENT, "the list of %zu %s is not valid", count, what);
}

bool call_read_options(void *settings, size_t size, const void *given) {
    if (given == NULL) {
        return true;
    }
    size_t given_size = 0;
    memcpy(&given_size, given, sizeof given_size);
    if (given_size < sizeof(NDCallOptions)) {
        return FAIL(ND_ERROR_ARGUMENT, "the options' size is %zu: start them with ND_DEFAULTS",
                    given_size);
    }
    if (given_size > size) {
        return FAIL(ND_ERROR_ARGUMENT,
                    "the options take %zu bytes, but libndarray %s knows only %zu: "
                    "the program was built with a newer header",
                    given_size, nd_version(), size);
    }
    memcpy((char *)settings + sizeof(size_t), (const char *)given + sizeof(size_t),
           given_size - sizeof(size_t));
    return true;
}

const char *nd_version(void) {
    return ND_DETAIL_STRING(ND_VERSION_MAJOR) "." ND_DETAIL_STRING(
        ND_VERSION_MINOR) "." ND_DETAIL_STRING(ND_VERSION_PATCH);
}
