/* The frame of a public call. The outermost frame on a thread holds the library lock, which guards
 * handles, arrays, the tape and the pools, and publishes the call's fault when it ends. Workers
 * never take this lock. A few public functions call others, so calls nest. */
#ifndef BASE_CALL_H
#define BASE_CALL_H

#include "base/error.h"
#include "base/profile.h"
#include "base/settings.h"
#include <ndarray/autograd.h>

/* A user's function that must not run under the library lock, since it may take locks of its own,
 * such as Python's, or call the library. It comes from `allocate`. */
typedef struct Callback {
    void (*function)(void *argument);
    void *argument;
    struct Callback *next;
} Callback;

struct Array;
struct Call;

/* What follows a thread's operators and its reads, for nd_export. */
typedef struct Tracer {
    /* It applies each call itself, by way of `apply`. */
    struct Array *(*follow)(struct Call *call, struct Array *(*apply)(struct Call *));
    bool (*allows_read)(const struct Array *array);
    void (*note_write)(uint64_t storage_serial);
    void (*note_draw)(void);
} Tracer;

/* All that is particular to a thread which calls the library. */
typedef struct Caller {
    int depth; /* of nested calls */
    Site site; /* of the outermost call */
    Period period;
    Callback *callbacks;
    /* Set by the engine, where the thread should wait but cannot let go of the lock yet. */
    void (*postponed_wait)(struct Caller *self);
    uint64_t awaited_tasks; /* how many of the engine's first tasks must end; the engine's own */
    Fault *fault;
    NDMode mode;
    NDDType autocast;                   /* a 16-bit float, or ND_DTYPE_DEFAULT while it is off */
    bool anomalies_differ_from_setting; /* so that a new thread starts from the setting */
    int scope_depth;                    /* these two belong to handle.c */
    uint32_t ring_head;
    struct Temporaries *temporaries;
    struct Trace *trace;
    Tracer *tracer;          /* while it runs the function of an nd_export */
    struct Levels *levels;   /* of the calls of nd_vmap that it is in, or NULL */
    struct Capture *capture; /* that follows its launches, or NULL */
    uint32_t capture_number; /* of that, or 0 */
    const Site *jit_call;    /* while it runs the function of an nd_jit */
    bool is_transposing;     /* its backward pass must be linear in the gradients: see jacobian.c */
    uint64_t failures;       /* how many of its calls have failed */
} Caller;

extern _Thread_local Caller this_caller;

/* The state of the thread that holds the library lock. In a shared library, finding a thread's own
 * variable takes a function call, so a public call does that only once. */
extern Caller *caller;

static inline bool caller_detects_anomalies(void) {
    return settings()->anomalies != caller->anomalies_differ_from_setting;
}

/* `options` is any public options struct, or NULL. */
Caller *call_enter(const char *function, const void *options);
void call_leave(Caller *const *frame);

#define PUBLIC_CALL_AS(function, options)                                                          \
    Caller *const frame __attribute__((cleanup(call_leave), unused)) = call_enter(function, options)
#define PUBLIC_CALL(options) PUBLIC_CALL_AS(__func__, options)

/* For housekeeping that no line of the user's asked for. It cannot fail, and is not profiled. */
#define UNNAMED_CALL PUBLIC_CALL_AS(NULL, NULL)

/* A higher layer sets this, under the lock. It adds to the message of a call that ends with
 * ND_ERROR_MEMORY. */
extern void (*call_explain_memory_faults)(void);

/* What a call that returns a status should return. */
NDStatus call_status(void);

/* The outermost call on this thread. */
Site call_site(void);

/* Makes any fault an error of another library's function. The name is copied into the message as
 * this call ends, so it need not last. */
void call_blame(const char *function);

/* Fails in the function of an nd_jit, since a replay would leave this out. `what` is an activity.
 */
bool call_check_not_in_jit(const char *what);

/* Publishes the pending fault now, as if a call of its own had ended with it. */
void call_publish_fault(void);

/* Fails in a child that was forked after the library was first used. */
bool call_check_process(void);
bool call_in_forked_child(void);

/* Let other threads in while this one waits or does I/O. It must hold references to whatever it
 * will use afterwards. */
void call_unlock(void);
void call_relock(void);

/* Whether a binding wants a wait for room in the queue to end. Hold no lock of any kind. */
bool call_is_interrupted(void);

/* No thread waits while it holds the lock, so the engine postpones some waits until the outermost
 * call ends or is suspended. A long call should also catch up, wherever it can let others in. */
void call_catch_up(void);

/* Whether the innermost frame is the one that the user made. */
bool call_is_outermost(void);

/* Steps out of the call round a user's callback, so that the callback's own calls are outermost:
 * they name their own lines and publish their own errors. No fault may be pending. */
typedef struct Suspension {
    int depth;
    Site site;
    Period period;
} Suspension;

Suspension call_suspend(void);
void call_resume(Suspension suspension);

/* Runs the callback, and frees it, as this thread's outermost call ends. */
void call_afterwards(Callback *callback);

/* Fails on a list of the user's that no memory could hold, or that has a count but no items. */
bool call_check_list(const char *what, const void *items, size_t count);

/* Lays the caller's options (or NULL) over `settings`, which holds the defaults. A struct from an
 * older header is shorter, and leaves the newer defaults, and the size, in place. */
bool call_read_options(void *settings, size_t size, const void *given);

#endif
