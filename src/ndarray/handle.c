/* The table of handles, and the scopes that own them.
 *
 * A handle is a slot's number and generation. The handles that a thread's scopes own form one ring
 * through the table, oldest first, so opening a scope allocates nothing and cannot fail. */
#include "ndarray/handle.h"

#include "base/call.h"
#include "base/memory.h"
#include "ndarray/capture.h"
#include <ndarray/scope.h>
#include <pthread.h>

_Static_assert(sizeof(void *) == 8, "a handle needs a 64-bit pointer");

enum {
    NO_SLOT = 0
};

typedef struct Slot {
    const HandleType *type; /* NULL while the slot is free, or heads a ring */
    void *object;
    const char *where; /* the line that made it */
    uint32_t generation;
    uint32_t maker; /* see is_from_outside */
    uint32_t ring;  /* the head of its ring, or NO_SLOT when the caller owns it */
    uint32_t previous;
    uint32_t next;   /* also chains the free slots */
    int owner_depth; /* the scope that owns it */
    int ring_depth;  /* the scope among whose handles it stands; deeper after an escape */
} Slot;

static struct {
    Slot *slots;
    size_t count;
    size_t capacity;
    size_t live;
    uint32_t first_free;
} table;

static uint32_t take_slot(void) {
    uint32_t number = table.first_free;
    if (number != NO_SLOT) {
        table.first_free = table.slots[number].next;
        return number;
    }
    size_t next = table.count > 0 ? table.count : 1;
    if (next >= UINT32_MAX) {
        fault_record(ND_ERROR_MEMORY, "too many handles are alive; open an ND_SCOPE in the loop");
        return NO_SLOT;
    }
    if (!reserve_items(&table.slots, &table.capacity, next + 1, sizeof(Slot))) {
        return NO_SLOT;
    }
    table.slots[next] = (Slot){.generation = 1};
    table.count = next + 1;
    return (uint32_t)next;
}

static void return_slot(uint32_t number) {
    uint32_t generation = table.slots[number].generation + 1;
    table.slots[number] = (Slot){.generation = generation + (generation == 0)};
    table.slots[number].next = table.first_free;
    table.first_free = number;
}

static void end_every_scope(void *unused) {
    (void)unused;
    nd_scope_end(0);
}

/* pthread_exit skips the guards. A key's destructor does not run at exit, when the program's own
 * handlers may still want its arrays. */
static bool end_scopes_with_thread(void) {
    static pthread_key_t key;
    static bool has_key;
    has_key = has_key || pthread_key_create(&key, end_every_scope) == 0;
    return (has_key && pthread_setspecific(key, &key) == 0) ||
           FAIL(ND_ERROR_MEMORY, "the process has no room left for a thread's data");
}

static bool open_ring(void) {
    if (caller->ring_head == NO_SLOT) {
        caller->ring_head = end_scopes_with_thread() ? take_slot() : NO_SLOT;
        if (caller->ring_head == NO_SLOT) {
            return false;
        }
        table.slots[caller->ring_head].previous = caller->ring_head;
        table.slots[caller->ring_head].next = caller->ring_head;
    }
    return true;
}

static void join_ring(uint32_t number) {
    Slot *slot = &table.slots[number];
    slot->ring = caller->ring_head;
    slot->owner_depth = caller->scope_depth;
    slot->ring_depth = caller->scope_depth;
    slot->next = caller->ring_head;
    slot->previous = table.slots[caller->ring_head].previous;
    table.slots[slot->previous].next = number;
    table.slots[caller->ring_head].previous = number;
}

static void leave_ring(Slot *slot) {
    if (slot->ring != NO_SLOT) {
        table.slots[slot->previous].next = slot->next;
        table.slots[slot->next].previous = slot->previous;
        slot->ring = NO_SLOT;
    }
}

void *handle_create(const HandleType *type, void *object) {
    if (object == NULL) {
        return NULL;
    }
    bool usable = call_check_process() && (caller->scope_depth == 0 || open_ring());
    uint32_t number = usable ? take_slot() : NO_SLOT;
    if (number == NO_SLOT) {
        type->release(object);
        return NULL;
    }
    table.slots[number].type = type;
    table.slots[number].object = object;
    table.slots[number].where = caller->site.where;
    table.slots[number].maker = caller->capture_number;
    table.live++;
    if (caller->scope_depth > 0) {
        join_ring(number);
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is never dereferenced */
    return (void *)((uintptr_t)table.slots[number].generation << 32 | number);
}

static uint32_t slot_number(const void *handle) {
    return (uint32_t)(uintptr_t)handle;
}

static uint32_t generation_of(const void *handle) {
    return (uint32_t)((uintptr_t)handle >> 32);
}

static Slot *slot_of(const void *handle) {
    uint32_t number = slot_number(handle);
    bool exists = !call_in_forked_child() && number != NO_SLOT && number < table.count;
    return exists ? &table.slots[number] : NULL;
}

/* NULL, with no fault, for anything but a live handle. */
static const HandleType *handle_type(const void *handle) {
    const Slot *slot = slot_of(handle);
    return slot != NULL && slot->generation == generation_of(handle) ? slot->type : NULL;
}

static Slot *live_slot(const void *handle, const char *expected) {
    if (handle_type(handle) != NULL) {
        return slot_of(handle);
    }
    const Slot *slot = slot_of(handle);
    uint32_t generation = generation_of(handle);
    if (!call_check_process()) {
        return NULL;
    }
    if (handle == NULL) {
        fault_from_failed_call(ND_ERROR_HANDLE,
                               "got NULL instead of a handle (a number needs nd_scalar)");
    } else if (slot != NULL && generation > 0 && generation < slot->generation) {
        fault_record(ND_ERROR_HANDLE,
                     "expected %s, but that handle was freed, by nd_free or at the end of its "
                     "scope (nd_escape and nd_keep let one outlive its scope)",
                     expected);
    } else {
        fault_record(ND_ERROR_HANDLE, "expected %s, but %p is not a handle", expected, handle);
    }
    return NULL;
}

static uint64_t is_alive(const void *handle) {
    return handle_type(handle) != NULL;
}

bool handle_is_from_outside(const void *handle) {
    return is_from_outside(slot_of(handle)->maker);
}

void *handle_object_if(const void *handle, const HandleType *type) {
    const Slot *slot = slot_of(handle);
    if (slot == NULL || slot->generation != generation_of(handle) || slot->type != type) {
        return NULL;
    }
    if (is_from_outside(slot->maker)) {
        capture_watch(is_alive, (void *)handle, NULL);
    }
    return slot->object;
}

void *handle_object(const void *handle, const HandleType *type) {
    void *object = handle_object_if(handle, type);
    if (object != NULL) {
        return object;
    }
    const Slot *slot = live_slot(handle, type->name);
    if (slot != NULL && slot->type != type) {
        fault_record(ND_ERROR_HANDLE, "expected %s, but got %s", type->name, slot->type->name);
    }
    return NULL;
}

bool handle_check_none_kept(void) {
    for (size_t number = 1; number < table.count; number++) {
        const Slot *slot = &table.slots[number];
        if (slot->type != NULL && slot->maker == caller->capture_number) {
            return FAIL(ND_ERROR_STATE,
                        "the function keeps %s that it made%s%s, which a replay cannot do: return "
                        "it, or write to an array that exists already",
                        slot->type->name, slot->where != NULL ? " at " : "",
                        slot->where != NULL ? slot->where : "");
        }
    }
    return true;
}

size_t handle_live_count(void) {
    return table.live;
}

enum {
    MOST_LINES_COUNTED = 509
};

/* NULL if the table is full of other lines. */
static LineCount *count_for(LineCount *lines, const char *where) {
    for (size_t probe = 0; probe < MOST_LINES_COUNTED; probe++) {
        LineCount *line = &lines[((uintptr_t)where + probe) % MOST_LINES_COUNTED];
        if (line->where == NULL || line->where == where) {
            line->where = where;
            return line;
        }
    }
    return NULL;
}

/* The counts are on the stack, since this runs when memory is short. */
size_t handle_census(const HandleType *type, LineCount *busiest) {
    LineCount lines[MOST_LINES_COUNTED] = {{0}};
    size_t alive = 0;
    *busiest = (LineCount){0};
    for (size_t number = 1; number < table.count; number++) {
        const Slot *slot = &table.slots[number];
        bool is_counted = slot->type == type;
        LineCount *line = is_counted && slot->where != NULL ? count_for(lines, slot->where) : NULL;
        alive += is_counted;
        if (line != NULL && ++line->count > busiest->count) {
            *busiest = *line;
        }
    }
    return alive;
}

static void free_handle(uint32_t number) {
    Slot slot = table.slots[number];
    leave_ring(&table.slots[number]);
    return_slot(number);
    table.live--;
    slot.type->release(slot.object);
}

int nd_scope_begin(void) {
    return this_caller.scope_depth++;
}

static void free_deeper_than(int depth) {
    uint32_t number = table.slots[caller->ring_head].previous;
    while (number != caller->ring_head && table.slots[number].ring_depth > depth) {
        uint32_t previous = table.slots[number].previous;
        if (table.slots[number].owner_depth > depth) {
            free_handle(number);
        } else {
            table.slots[number].ring_depth = depth;
        }
        number = previous;
    }
    if (depth == 0) {
        return_slot(caller->ring_head);
        caller->ring_head = NO_SLOT;
    }
}

void nd_scope_end(int scope) {
    if (scope < 0 || scope >= this_caller.scope_depth) {
        return;
    }
    this_caller.scope_depth = scope;
    if (this_caller.ring_head != NO_SLOT && !call_in_forked_child()) {
        UNNAMED_CALL;
        free_deeper_than(scope);
    }
}

void *(nd_escape)(void *handle, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Slot *slot = live_slot(handle, "a handle");
    if (slot == NULL) {
        return NULL;
    }
    bool is_ours = slot->ring != NO_SLOT && slot->ring == caller->ring_head;
    if (is_ours && slot->owner_depth == caller->scope_depth && --slot->owner_depth == 0) {
        leave_ring(slot);
    }
    return handle;
}

void *(nd_keep)(void *handle, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Slot *slot = live_slot(handle, "a handle");
    if (slot == NULL) {
        return NULL;
    }
    leave_ring(slot);
    return handle;
}

NDStatus(nd_free)(void *handle, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    if (handle != NULL && !call_in_forked_child() && live_slot(handle, "a handle") != NULL) {
        if (handle_is_from_outside(handle)) {
            capture_spoil();
        }
        free_handle(slot_number(handle));
    }
    return call_status();
}
