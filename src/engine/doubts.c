/* Which variables depend on which unsettled checks. */
#include "engine/task.h"

static uint64_t in_use;
static Variable *doubtful; /* a list of all that have any doubt */

int doubts_find_slot(void) {
    return in_use != UINT64_MAX ? __builtin_ctzll(~in_use) : NO_DOUBT;
}

static bool reads(AccessMode mode) {
    return mode == ACCESS_READ || mode == ACCESS_UPDATE;
}

bool doubts_hold_back(const Task *task) {
    if (in_use == 0) {
        return false;
    }
    uint64_t allowed = task->runs_ahead ? task->lane->doubts : 0;
    for (int item = 0; item < task->access_count; item++) {
        if ((task->accesses[item].variable->doubts & ~allowed) != 0) {
            return true;
        }
    }
    return false;
}

uint64_t doubts_of_guards(const Task *task) {
    uint64_t doubts = 0;
    for (int item = 0; item < task->access_count && in_use != 0; item++) {
        doubts |=
            task->accesses[item].mode == ACCESS_GUARD ? task->accesses[item].variable->doubts : 0;
    }
    return doubts;
}

void doubts_claim(Task *task) {
    task->doubt = doubts_find_slot();
    in_use |= task->doubt != NO_DOUBT ? UINT64_C(1) << task->doubt : 0;
}

void doubts_abandon(Task *task) {
    in_use &= task->doubt != NO_DOUBT ? ~(UINT64_C(1) << task->doubt) : UINT64_MAX;
    task->doubt = NO_DOUBT;
}

static void set_doubts(Variable *variable, uint64_t doubts) {
    if (variable->doubts == 0 && doubts != 0) {
        variable->next_doubtful = doubtful;
        variable->link_to_it = &doubtful;
        if (doubtful != NULL) {
            doubtful->link_to_it = &variable->next_doubtful;
        }
        doubtful = variable;
    } else if (variable->doubts != 0 && doubts == 0) {
        *variable->link_to_it = variable->next_doubtful;
        if (variable->next_doubtful != NULL) {
            variable->next_doubtful->link_to_it = variable->link_to_it;
        }
    }
    variable->doubts = doubts;
}

/* If a guard's doubt comes true, the task has changed nothing, and so passes nothing on. */
void doubts_spread(Task *task) {
    if (in_use == 0 || !task->runs_ahead) {
        return;
    }
    uint64_t doubts = 0;
    for (int item = 0; item < task->access_count; item++) {
        doubts |= reads(task->accesses[item].mode) ? task->accesses[item].variable->doubts : 0;
    }
    doubts &= ~doubts_of_guards(task);
    task->doubts_before = doubts;
    if (task->doubt != NO_DOUBT) {
        doubts |= UINT64_C(1) << task->doubt;
        task->lane->doubts |= UINT64_C(1) << task->doubt;
    }
    for (int item = 0; item < task->access_count; item++) {
        AccessMode mode = task->accesses[item].mode;
        Variable *variable = task->accesses[item].variable;
        if (mode == ACCESS_OVERWRITE || mode == ACCESS_UPDATE || mode == ACCESS_REPORT) {
            variable->is_report = mode == ACCESS_REPORT;
            set_doubts(variable, doubts | (mode == ACCESS_OVERWRITE ? 0 : variable->doubts));
        }
    }
}

void doubts_forget(Variable *variable) {
    set_doubts(variable, 0);
}

void doubts_settle(Task *task) {
    uint64_t bit = UINT64_C(1) << task->doubt;
    Failure *failure = task->failure;
    for (Variable *variable = doubtful, *next = NULL; variable != NULL; variable = next) {
        next = variable->next_doubtful;
        if ((variable->doubts & bit) != 0 && failure != NULL && variable->poison == NULL &&
            !(variable->is_report && failure->fault.is_expected)) {
            variable->poison = failure_retain(failure);
        }
        set_doubts(variable, variable->doubts & ~bit);
    }
    /* What a later check finds in garbage does not count, and all that it wrote is poisoned now. */
    for (Task *later = task->next_ready; later != NULL; later = later->next_ready) {
        later->read_garbage |= (later->doubts_before & bit) != 0 && failure != NULL;
        later->doubts_before &= ~bit;
    }
    task->lane->doubts &= ~bit;
    doubts_abandon(task);
}
