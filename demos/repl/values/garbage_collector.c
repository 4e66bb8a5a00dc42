/* Frees cycles by trial deletion: a container that has no more references than other containers
 * explain is garbage, unless one that has more leads to it. Nothing here allocates or recurses. */
#include "values/value.h"

enum {
    LEAST_GROWTH = 1000
};

static Value watched = {.previous = &watched, .next = &watched};
static size_t growth;
static size_t growth_allowed = LEAST_GROWTH;

static void join(Value *ring, Value *value) {
    value->previous = ring->previous;
    value->next = ring;
    ring->previous->next = value;
    ring->previous = value;
}

void cycles_watch(Value *value) {
    Kind kind = value->kind;
    if ((kind >= KIND_TUPLE && kind <= KIND_OPERATOR) || kind == KIND_CELL || kind == KIND_ZIP) {
        join(&watched, value);
    }
    growth++;
}

static bool is_watched(const Value *value) {
    return value != NULL && value->next != NULL;
}

void cycles_forget(Value *value) {
    if (is_watched(value)) {
        value->previous->next = value->next;
        value->next->previous = value->previous;
        value->next = NULL;
    }
}

void cycles_forget_all(void) {
    while (watched.next != &watched) {
        cycles_forget(watched.next);
    }
}

void cycles_note_growth(size_t cost) {
    growth += cost;
}

static void move(Value *ring, Value *value) {
    cycles_forget(value);
    join(ring, value);
}

static void count_outside_references(void) {
    for (Value *value = watched.next; value != &watched; value = value->next) {
        value->outside_references = value->references;
    }
    for (Value *value = watched.next; value != &watched; value = value->next) {
        for (size_t item = 0; item < value->count; item++) {
            if (is_watched(value->items[item])) {
                value->items[item]->outside_references--;
            }
        }
    }
}

static void set_aside_suspects(Value *suspects) {
    for (Value *value = watched.next, *next = NULL; value != &watched; value = next) {
        next = value->next;
        if (value->outside_references == 0) {
            move(suspects, value);
        }
    }
}

/* What comes back joins the end of the ring, and so is walked in turn. Returns the walk's length.
 */
static size_t take_back_reachable(void) {
    size_t steps = 0;
    for (Value *value = watched.next; value != &watched; value = value->next) {
        for (size_t item = 0; item < value->count; item++) {
            Value *reached = value->items[item];
            if (is_watched(reached) && reached->outside_references == 0) {
                reached->outside_references = 1;
                move(&watched, reached);
            }
        }
        steps += 1 + value->count;
    }
    return steps;
}

/* Emptying one breaks its cycles, and counting then frees the others. */
static void free_garbage(Value *garbage) {
    while (garbage->next != garbage) {
        Value *value = retain(garbage->next);
        cycles_forget(value);
        while (value->count > 0) {
            release(value->items[--value->count]);
        }
        release(value);
    }
}

void cycles_collect_if_due(void) {
    if (growth < growth_allowed) {
        return;
    }
    Value garbage = {.previous = &garbage, .next = &garbage};
    count_outside_references();
    set_aside_suspects(&garbage);
    growth_allowed = LEAST_GROWTH + take_back_reachable();
    free_garbage(&garbage);
    growth = 0;
}
