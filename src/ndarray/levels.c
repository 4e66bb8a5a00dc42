/* Sets share their tails. Nothing here recurses deeper than calls of nd_vmap nest. */
#include "ndarray/levels.h"

#include "base/call.h"
#include "base/memory.h"

void levels_release(Levels *levels) {
    while (levels != NULL && --levels->references == 0) {
        Levels *rest = levels->rest;
        free(levels);
        levels = rest;
    }
}

bool levels_have(const Levels *levels, Level level) {
    while (levels != NULL && levels->newest.serial != level.serial) {
        levels = levels->rest;
    }
    return levels != NULL;
}

static bool push(Levels **levels, Level level) {
    Levels *longer = allocate(sizeof *longer);
    if (longer != NULL) {
        *longer = (Levels){1, level, *levels};
        *levels = longer;
    }
    return longer != NULL;
}

static bool change_rest(Levels **levels, Level level, bool (*change)(Levels **, Level)) {
    Levels *changed = levels_retain((*levels)->rest);
    bool is_done = change(&changed, level) && push(&changed, (*levels)->newest);
    levels_release(is_done ? *levels : changed);
    *levels = is_done ? changed : *levels;
    return is_done;
}

bool levels_add(Levels **levels, Level level) {
    if (*levels == NULL || (*levels)->newest.serial < level.serial) {
        return push(levels, level);
    }
    return levels_have(*levels, level) || change_rest(levels, level, levels_add);
}

bool levels_add_all(Levels **levels, const Levels *others) {
    return others == NULL ||
           (levels_add_all(levels, others->rest) && levels_add(levels, others->newest));
}

bool levels_remove(Levels **levels, Level level) {
    Levels *whole = *levels;
    if (!levels_have(whole, level)) {
        return true;
    }
    if (whole->newest.serial != level.serial) {
        return change_rest(levels, level, levels_remove);
    }
    *levels = levels_retain(whole->rest);
    levels_release(whole);
    return true;
}

Levels *levels_enter(Levels *levels) {
    Levels *former = caller->levels;
    caller->levels = levels_retain(levels);
    return former;
}

void levels_leave(Levels *const *former) {
    levels_release(caller->levels);
    caller->levels = *former;
}
