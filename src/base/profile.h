/* Collecting the profiler's events, from any thread. While it is off, a hook costs one test. */
#ifndef BASE_PROFILE_H
#define BASE_PROFILE_H

#include "base/fault.h"
#include <stdatomic.h>

/* The user's call that some work is charged to. */
typedef struct Origin {
    Site site; /* its function is NULL if the profiler was off */
    bool is_gradient;
} Origin;

typedef enum TrackKind {
    TRACK_CALLER,
    TRACK_WORKER,
    TRACK_DEVICE,
} TrackKind;

typedef struct Track {
    TrackKind kind;
    const char *device;
    int caller; /* counts the user's threads from 1 */
} Track;

/* Times are in nanoseconds. */
typedef struct Event {
    Origin origin;
    Track track;
    const char *kernel; /* NULL for a call */
    uint64_t start;
    uint64_t duration;
    size_t bytes;
} Event;

typedef struct Total {
    Origin origin; /* of the first event; the lines of later ones may differ */
    int64_t calls;
    uint64_t caller_time; /* without the kernels and gradients that ran inside */
    int64_t kernels;
    uint64_t kernel_time;
    uint64_t bytes;
} Total;

typedef struct Profile {
    uint64_t start; /* 0 if it was never started */
    Event *events;
    size_t event_count;
    size_t event_capacity;
    int64_t events_left_out; /* these are in the totals all the same */
    Total *totals;
    size_t total_count;
    size_t total_capacity;
} Profile;

extern atomic_bool profile_is_recording;

static inline bool profile_is_on(void) {
    return atomic_load_explicit(&profile_is_recording, memory_order_relaxed);
}

void profile_start(void);
void profile_stop(void);

/* Starts it if NDARRAY_PROFILE is set, and remembers that file's name. */
void profile_start_from_environment(void);
const char *profile_file(void);

/* No event is added until it is given back. */
Profile *profile_borrow(void);
void profile_give_back(void);

/* What this thread's work is charged to. Setting it returns the one to restore. */
Origin profile_origin(void);
Origin profile_charge_to(Origin origin);

/* A stretch of one thread's time. They nest, and each is charged to its origin meanwhile. */
typedef struct Period {
    uint64_t start; /* 0 if the profiler was off */
    uint64_t outer_nested_time;
    uint64_t works_before;
    Origin outer_origin;
} Period;

/* A call counts only if it applied an operator, launched a kernel or waited: it says so here. */
void profile_count_work(void);

static inline void profile_note_work(void) {
    if (profile_is_on()) {
        profile_count_work();
    }
}

void period_begin(Period *period, Origin origin);
void period_end_call(const Period *period);

/* The thread was busy until `submitted`, and the device until now. */
void period_end_kernel(const Period *period, const char *kernel, const char *device, size_t bytes,
                       uint64_t submitted);

#endif
