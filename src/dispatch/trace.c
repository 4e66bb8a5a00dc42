/* Traces nest, and each that encloses a call takes note of it. */
#include "dispatch/trace.h"

#include "dispatch/fingerprint.h"

static void mix_in(Trace *trace, uint64_t value) {
    trace->fingerprint = fingerprint_add(trace->fingerprint, value);
}

static void mix_into_all(uint64_t value) {
    for (Trace *trace = caller->trace; trace != NULL; trace = trace->enclosing) {
        mix_in(trace, value);
    }
}

void trace_start(Trace *trace, uint64_t first_serial) {
    trace->first_serial = first_serial;
    trace->interrupted = caller->trace;
    trace->enclosing = trace->is_repeat ? NULL : caller->trace;
    caller->trace = trace;
}

void trace_stop(Trace *trace) {
    caller->trace = trace->interrupted;
    mix_in(trace, trace->keys_used);
}

void trace_free(const Trace *trace) {
    for (size_t item = 0; item < trace->node_count; item++) {
        node_release(trace->nodes[item]);
    }
    free(trace->nodes);
}

void trace_note_call(const Call *call) {
    if (caller->trace != NULL) {
        mix_into_all(fingerprint_of_call(call));
    }
}

void trace_note_bytes(const void *bytes, size_t size) {
    if (caller->trace != NULL) {
        mix_into_all(fingerprint_of_bytes(bytes, size));
    }
}

void trace_note_read(const Array *array) {
    const Storage *storage = array->storage;
    for (Trace *trace = caller->trace; trace != NULL; trace = trace->enclosing) {
        trace->must_keep_values |= array_is_shared(array); /* it may change with no sign */
        if (storage->serial < trace->first_serial) {
            mix_in(trace, storage->serial);
            mix_in(trace, storage->version);
        }
    }
}

bool trace_note_primitive(const Call *call) {
    trace_note_call(call);
    for (int item = 0; item < call->input_count; item++) {
        trace_note_read(call->inputs[item]);
    }
    if (call->node == NULL) {
        return true;
    }
    Trace *trace = caller->trace;
    mix_in(trace, trace->node_count);
    if (!reserve_items(&trace->nodes, &trace->node_capacity, trace->node_count + 1,
                       sizeof(TapeNode *))) {
        return false;
    }
    trace->nodes[trace->node_count++] = node_retain(call->node);
    return true;
}

void trace_note_first_time(void) {
    for (Trace *trace = caller->trace; trace != NULL; trace = trace->enclosing) {
        trace->must_keep_values = true;
    }
}

Trace *trace_pause(void) {
    Trace *trace = caller->trace;
    caller->trace = NULL;
    return trace;
}

void trace_resume(Trace *const *trace) {
    caller->trace = *trace;
}

bool trace_is_repeating(void) {
    const Trace *trace = caller->trace;
    while (trace != NULL && !trace->is_repeat) {
        trace = trace->enclosing;
    }
    return trace != NULL;
}

static uint64_t logged_key(Trace *repeat) {
    size_t number = repeat->keys_used++;
    return number < repeat->keys->count ? repeat->keys->keys[number] : 0;
}

/* A repeat has no enclosing trace, so it can only be the outermost. */
uint64_t trace_next_key(uint64_t (*draw)(void)) {
    if (caller->tracer != NULL) {
        caller->tracer->note_draw();
    }
    Trace *outermost = caller->trace;
    while (outermost != NULL && outermost->enclosing != NULL) {
        outermost = outermost->enclosing;
    }
    uint64_t key = outermost != NULL && outermost->is_repeat ? logged_key(outermost) : draw();
    for (Trace *trace = caller->trace; trace != NULL && !trace->is_repeat;
         trace = trace->enclosing) {
        KeyLog *log = trace->keys;
        trace->keys_used++;
        if (reserve_items(&log->keys, &log->capacity, log->count + 1, sizeof key)) {
            log->keys[log->count++] = key;
        }
    }
    return key;
}
