/* Finds reference cycles by trial deletion. A container is garbage if other containers account for
 * all of its references, and no container with an outside reference leads to it. Nothing here
 * allocates or recurses. */
#include "values/value.h"

enum {
    MIN_GROWTH = 1000
};

static Value tracked = {.previous = &tracked, .next = &tracked};
static size_t growth;
static size_t growth_allowed = MIN_GROWTH;

static void join(Value *ring, Value *value) {
    value->previous = ring->previous;
    value->next = ring;
    ring->previous->next = value;
    ring->previous = value;
}

void gc_track(Value *value) {
    Kind kind = value->kind;
    if ((kind >= KIND_TUPLE && kind <= KIND_OPERATOR) || kind == KIND_CELL || kind == KIND_ZIP) {
        join(&tracked, value);
    }
    growth++;
}

static bool is_tracked(const Value *value) {
    return value != NULL && value->next != NULL;
}

void gc_untrack(Value *value) {
    if (is_tracked(value)) {
        value->previous->next = value->next;
        value->next->previous = value->previous;
        value->next = NULL;
    }
}

void gc_untrack_all(void) {
    while (tracked.next != &tracked) {
        gc_untrack(tracked.next);
    }
}

void gc_count_growth(size_t cost) {
    growth += cost;
}

static void move(Value *ring, Value *value) {
    gc_untrack(value);
    join(ring, value);
}

static void count_outside_references(void) {
    for (Value *value = tracked.next; value != &tracked; value = value->next) {
        value->outside_references = value->references;
    }
    for (Value *value = tracked.next; value != &tracked; value = value->next) {
        for (size_t item = 0; item < value->count; item++) {
            if (is_tracked(value->items[item])) {
                value->items[item]->outside_references--;
            }
        }
    }
}

static void move_unreferenced(Value *candidates) {
    for (Value *value = tracked.next, *next = NULL; value != &tracked; value = next) {
        next = value->next;
        if (value->outside_references == 0) {
            move(candidates, value);
        }
    }
}

/* A restored container joins the end of the ring, so it is visited in turn. Returns the number of
 * steps. */
static size_t restore_reachable(void) {
    size_t steps = 0;
    for (Value *value = tracked.next; value != &tracked; value = value->next) {
        for (size_t item = 0; item < value->count; item++) {
            Value *reached = value->items[item];
            if (is_tracked(reached) && reached->outside_references == 0) {
                reached->outside_references = 1;
                move(&tracked, reached);
            }
        }
        steps += 1 + value->count;
    }
    return steps;
}

void gc_find_garbage_if_due(Value *garbage) {
    if (growth < growth_allowed) {
        return;
    }
    count_outside_references();
    move_unreferenced(garbage);
    growth_allowed = MIN_GROWTH + restore_reachable();
    growth = 0;
}
