/* What capture.c lends to capture_launch.c. These are for a thread that is being captured, and a
 * lack of memory in any of them spoils the capture. */
#ifndef NDARRAY_CAPTURE_STATE_H
#define NDARRAY_CAPTURE_STATE_H

#include "ndarray/capture.h"

typedef enum Index {
    BUFFERS,
    STORAGES,
    KEYS,
    WATCHED,
    INDEX_LIMIT
} Index;

struct Capture {
    Plan *plan;
    uint32_t number;
    bool is_spoilt;
    uint64_t first_serial;
    Array *const *inputs;
    size_t input_count;
    int64_t host_bytes; /* in use as it began */
    void *indices[INDEX_LIMIT];
};

static inline bool is_following(void) {
    return is_capturing() && !caller->capture->is_spoilt;
}

/* Takes an allocation's outcome, and the call's status from before it. */
bool capture_is_allocated(bool succeeded, NDStatus before);
void *capture_copy(const void *bytes, size_t size);

bool capture_make_room(void *items, size_t *capacity, size_t count, size_t item_size);

/* Gives the new item's number, or NO_NUMBER. */
#define APPEND(list, item)                                                                         \
    (capture_make_room(&(list).items, &(list).capacity, (list).count, sizeof *(list).items)        \
         ? ((list).items[(list).count] = (item), (int)(list).count++)                              \
         : NO_NUMBER)

/* NO_NUMBER for a key that was never entered. */
int capture_look_up(Index index, uint64_t key);
void capture_enter(Index index, uint64_t key, int number);

/* It takes over what the step owns, and returns its number. */
int capture_add_step(PlanStep step, uint64_t fingerprint);

int capture_number_of(const Buffer *buffer);

#endif
