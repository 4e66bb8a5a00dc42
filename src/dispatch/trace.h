/* A trace follows one pass through a user's function, so that the function can be run again with
 * the same random draws, and be seen to do the same. These need the library lock. */
#ifndef DISPATCH_TRACE_H
#define DISPATCH_TRACE_H

#include "dispatch/operator.h"

/* The random keys that the first pass drew. */
typedef struct KeyLog {
    uint64_t *keys;
    size_t count;
    size_t capacity;
} KeyLog;

/* Set the first two fields, and zero the rest. */
typedef struct Trace {
    KeyLog *keys;
    bool is_repeat;
    struct Trace *interrupted;
    struct Trace *enclosing;
    uint64_t first_serial; /* older storages were captured */
    uint64_t fingerprint;  /* of the calls, and of the captured arrays that they read */
    bool must_keep_values; /* since a second pass could not be seen to do the same */
    size_t keys_used;
    TapeNode **nodes; /* that the pass recorded */
    size_t node_count;
    size_t node_capacity;
} Trace;

/* Between these two, the trace follows this thread's calls. Storages from `first_serial` on are the
 * function's own. */
void trace_start(Trace *trace, uint64_t first_serial);
void trace_stop(Trace *trace);
void trace_free(const Trace *trace);

/* Call for each composite, and for each primitive before it runs. */
void trace_note_call(const Call *call);
bool trace_note_primitive(const Call *call);

/* Call with whatever steers an operator, but is neither an input nor a keyword of the registry. */
void trace_note_bytes(const void *bytes, size_t size);

/* Call with an array whose values reach another by way of no operator. */
void trace_note_read(const Array *array);

/* Call where the function does what it will not do again. */
void trace_note_first_time(void);

/* Until the closing brace, calls are no part of any trace. */
Trace *trace_pause(void);
void trace_resume(Trace *const *trace);
#define UNTRACED                                                                                   \
    Trace *const paused_trace __attribute__((cleanup(trace_resume), unused)) = trace_pause()

/* Whether a function is running again, so that it must not repeat a side effect. */
bool trace_is_repeating(void);

/* The next key from `draw`; or, while a function runs again, the one that it got the first time. */
uint64_t trace_next_key(uint64_t (*draw)(void));

#endif
