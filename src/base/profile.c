/* The list of events, and the totals by operator. A lack of memory loses events, never work. */
#include "base/profile.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum {
    /* About 80 MB here, and twice that as a file. */
    MOST_EVENTS = 1 << 20
};

atomic_bool profile_is_recording;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Profile profile;
static char *file;
static int callers;

static _Thread_local Origin current;
static _Thread_local uint64_t nested_time;
static _Thread_local uint64_t works;
static _Thread_local int caller_number;

Profile *profile_borrow(void) {
    pthread_mutex_lock(&lock);
    return &profile;
}

void profile_give_back(void) {
    pthread_mutex_unlock(&lock);
}

void profile_start(void) {
    profile_borrow();
    free(profile.events);
    free(profile.totals);
    profile = (Profile){.start = uv_hrtime()};
    profile_is_recording = true;
    profile_give_back();
}

void profile_stop(void) {
    profile_is_recording = false;
}

/* The name is made absolute, since the program may change its folder. */
void profile_start_from_environment(void) {
    const char *name = getenv("NDARRAY_PROFILE");
    if (name == NULL || *name == '\0') {
        return;
    }
    char folder[PATH_MAX];
    size_t size = sizeof folder;
    bool is_relative = *name != '/' && uv_cwd(folder, &size) == 0;
    if (asprintf(&file, "%s%s%s", is_relative ? folder : "", is_relative ? "/" : "", name) < 0) {
        file = NULL;
    }
    profile_start();
}

const char *profile_file(void) {
    return file;
}

Origin profile_origin(void) {
    return current;
}

Origin profile_charge_to(Origin origin) {
    Origin former = current;
    current = origin.site.function != NULL ? origin : current;
    return former;
}

/* Unlike reserve_items, it records no fault, which would fail the call that is being timed. */
static void *with_room(void *items, size_t count, size_t *capacity, size_t item_size) {
    if (count < *capacity) {
        return items;
    }
    size_t wanted = count > 0 ? 2 * count : 64;
    void *grown = wanted <= MOST_EVENTS ? reallocarray(items, wanted, item_size) : NULL;
    *capacity = grown != NULL ? wanted : *capacity;
    return grown != NULL ? grown : items;
}

static Total *total_for(const Origin *origin) {
    for (size_t item = 0; item < profile.total_count; item++) {
        const Origin *known = &profile.totals[item].origin;
        if (known->is_gradient == origin->is_gradient &&
            strcmp(known->site.function, origin->site.function) == 0) {
            return &profile.totals[item];
        }
    }
    profile.totals =
        with_room(profile.totals, profile.total_count, &profile.total_capacity, sizeof(Total));
    if (profile.total_count == profile.total_capacity) {
        return NULL;
    }
    profile.totals[profile.total_count] = (Total){*origin};
    return &profile.totals[profile.total_count++];
}

static void add_event(Event event) {
    if (event.track.kind == TRACK_CALLER) {
        caller_number = caller_number > 0 ? caller_number : ++callers;
        event.track.caller = caller_number;
    }
    profile.events =
        with_room(profile.events, profile.event_count, &profile.event_capacity, sizeof(Event));
    if (profile.event_count < profile.event_capacity) {
        profile.events[profile.event_count++] = event;
    } else {
        profile.events_left_out++;
    }
}

void profile_count_work(void) {
    works++;
}

void period_begin(Period *period, Origin origin) {
    *period = (Period){uv_hrtime(), nested_time, works, profile_charge_to(origin)};
    nested_time = 0;
}

/* Locks the profile. Returns where to count the period, or NULL if this profile does not cover it.
 */
static Total *close_period(const Period *period, Event *event) {
    *event = (Event){current, .start = period->start, .duration = uv_hrtime() - period->start};
    nested_time = period->outer_nested_time + event->duration;
    current = period->outer_origin;
    profile_borrow();
    bool counts =
        profile_is_on() && period->start >= profile.start && event->origin.site.function != NULL;
    return counts ? total_for(&event->origin) : NULL;
}

void period_end_call(const Period *period) {
    uint64_t inner_time = nested_time;
    if (works == period->works_before) {
        nested_time += period->outer_nested_time;
        current = period->outer_origin;
        return;
    }
    Event event;
    Total *total = close_period(period, &event);
    if (total != NULL) {
        total->calls++;
        total->caller_time += event.duration - inner_time;
        add_event(event);
    }
    profile_give_back();
}

void period_end_kernel(const Period *period, const char *kernel, const char *device, size_t bytes,
                       uint64_t submitted) {
    Event event;
    Total *total = close_period(period, &event);
    if (total != NULL) {
        total->kernels++;
        total->kernel_time += event.duration;
        total->bytes += bytes;
        event.kernel = kernel;
        event.bytes = bytes;
        event.track = (Track){TRACK_DEVICE, device};
        add_event(event);
        bool is_in_call = period->outer_origin.site.function != NULL;
        event.track = is_in_call ? (Track){TRACK_CALLER} : (Track){TRACK_WORKER, device};
        event.duration = submitted - period->start;
        add_event(event);
    }
    profile_give_back();
}
