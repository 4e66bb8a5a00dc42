/* A capture follows one thread while it runs a function as usual, and writes down a plan of what it
 * queues. These need the library lock.
 *
 * A capture never makes a call fail. If it cannot follow, or runs out of memory, it is *spoilt*,
 * and gives no plan. Except where it says otherwise, a function here does nothing on a thread that
 * is not being captured. */
#ifndef NDARRAY_CAPTURE_H
#define NDARRAY_CAPTURE_H

#include "ndarray/plan.h"

typedef struct Capture Capture;

static inline bool is_capturing(void) {
    return caller->capture != NULL;
}

/* The inputs are computed, and their storages are from outside. Only this can fail. */
bool capture_begin(Array *const *inputs, size_t count, const Device *host);

/* The results are computed. Returns the plan, or NULL, with no fault, if the capture is spoilt. */
Plan *capture_end(Array *const *results, size_t count);

void capture_spoil(void);

/* Until the closing brace, the thread is not captured. */
Capture *capture_pause(void);
void capture_resume(Capture *const *capture);
#define UNCAPTURED                                                                                 \
    Capture *const paused_capture __attribute__((cleanup(capture_resume), unused)) = capture_pause()

/* The function has found the storage by some other way than its inputs. */
void capture_reach(Storage *storage);

/* The plan will hold only for the very inputs that have a history now. */
void capture_reach_tracked_inputs(void);

/* Whether the storage is the same in every replay, and has not been written under the capture. */
bool capture_finds_unchanged(Storage *storage);

/* Call before a kernel uses a storage, which is computed if it is from outside. */
void capture_use(Storage *storage, bool is_written);

/* Call for each buffer that is taken from a pool. The caller fills a literal one at once. */
void capture_new_buffer(const Buffer *buffer, size_t bytes, bool is_literal);

/* Call once a storage has been given another buffer. */
void capture_exchange(Storage *storage);

/* Call before the launch is submitted. The ties' buffers are not set, and `covers` says for each
 * operand whether it is written, and how. */
typedef enum Coverage {
    COVERS_NOTHING,
    COVERS_PART,
    COVERS_ALL
} Coverage;
void capture_launch(Launch *launch, const uint8_t *covers, const Tie *ties, int tie_count);

/* Call for each key that is drawn from the seeded stream, or made from another. */
void capture_drawn_key(uint64_t key);
void capture_folded_key(uint64_t key, uint64_t parent, uint64_t data);

/* Adds something that must be the same in every run, so that a difference names this line. */
void capture_mark(uint64_t fingerprint);

/* These return whether the plan took over the references to the subject and the argument. A watch
 * is added only once for each subject. The action is not run now, and a barrier's arrays must
 * have no holds that were made under the capture. */
bool capture_watch(uint64_t (*read)(const void *), void *subject, void (*release)(void *));
bool capture_action(const Action *action);

#endif
