/* A team that steals work. Each member starts on a share of its own, so that data stays in one
 * core's cache from kernel to kernel, and then takes pieces of the others' shares. The leader waits
 * only for helpers that really came, so one that has lost its core delays nobody. */
#include "cpu/runtime/parallel.h"

#include "base/settings.h"
#include "base/shape.h"
#include "engine/thread.h"
#include <sched.h>
#include <stdatomic.h>

enum {
    LEAST_WORK_PER_PIECE = 8192,
    MOST_PIECES_PER_MEMBER = 8,
    /* Outlasts the gap between two kernels, since a sleeper takes as long to wake. */
    SPIN_NANOSECONDS = 200000,
    SPINS_PER_YIELD = 64,
    /* This bit of `entry_state` lets helpers join the job. The others count those that have. */
    OPEN = 1 << 30,
};

typedef struct Member {
    _Alignas(64) atomic_int_fast64_t next; /* of its share */
    int64_t end;
    _Alignas(64) atomic_bool is_woken;
    atomic_bool sleeps;
    uv_sem_t wake;
} Member;

static struct {
    Member members[MOST_THREADS];
    _Alignas(64) atomic_int entry_state;
    int invited;
    ParallelBody body;
    const void *job;
    int64_t piece;
    int started;
    atomic_bool has_leader;
} team;

static _Thread_local int own_number;
static _Thread_local bool is_in_job;

static void wake_member(Member *member) {
    member->is_woken = true;
    if (member->sleeps && atomic_exchange(&member->sleeps, false)) {
        uv_sem_post(&member->wake);
    }
}

/* It yields as it spins, since the user's thread may want this core. */
static void await_wake_up(Member *member) {
    uint64_t start = uv_hrtime();
    for (int spin = 1; !member->is_woken; spin++) {
        thread_relax();
        if (spin % SPINS_PER_YIELD != 0) {
            continue;
        }
        if (uv_hrtime() - start < SPIN_NANOSECONDS) {
            sched_yield();
            continue;
        }
        member->sleeps = true;
        if (!member->is_woken || !atomic_exchange(&member->sleeps, false)) {
            uv_sem_wait(&member->wake);
        }
    }
    member->is_woken = false;
}

static void take_pieces(void) {
    for (int turn = 0; turn < team.invited; turn++) {
        Member *owner = &team.members[(own_number + turn) % team.invited];
        while (owner->next < owner->end) {
            int64_t first = atomic_fetch_add(&owner->next, team.piece);
            if (first < owner->end) {
                team.body(team.job, first, min_int64(first + team.piece, owner->end));
            }
        }
    }
}

static bool enter(void) {
    int entry_state = team.entry_state;
    while ((entry_state & OPEN) != 0) {
        if (atomic_compare_exchange_weak(&team.entry_state, &entry_state, entry_state + 1)) {
            return true;
        }
    }
    return false;
}

/* A helper lasts as long as the process. */
static void help(void *argument) {
    Member *self = argument;
    own_number = (int)(self - team.members);
    is_in_job = true;
    for (;;) {
        await_wake_up(self);
        if (enter()) {
            take_pieces();
            if (atomic_fetch_sub(&team.entry_state, 1) == 1) {
                wake_member(&team.members[0]);
            }
        }
    }
}

/* Returns how many members there are. A system that refuses a thread gets a smaller team. */
static int start_helpers(int wanted) {
    for (; team.started < wanted; team.started++) {
        Member *member = &team.members[team.started];
        uv_thread_t thread;
        if (uv_sem_init(&member->wake, 0) != 0 ||
            (team.started > 0 && thread_start(&thread, help, member) != 0)) {
            return team.started > 0 ? team.started : 1;
        }
    }
    return wanted;
}

static void lead(int64_t count, int64_t work, int members) {
    int64_t pieces = min_int64(work / members / LEAST_WORK_PER_PIECE, MOST_PIECES_PER_MEMBER);
    team.piece = divide_up(count, pieces * members);
    team.invited = members;
    for (int number = 0; number < members; number++) {
        team.members[number].next = count * number / members;
        team.members[number].end = count * (number + 1) / members;
    }
    team.entry_state = OPEN;
    for (int number = 1; number < members; number++) {
        wake_member(&team.members[number]);
    }
    is_in_job = true;
    take_pieces();
    is_in_job = false;
    if (atomic_fetch_sub(&team.entry_state, OPEN) != OPEN) {
        await_wake_up(&team.members[0]);
    }
}

int parallel_members_for(int64_t work) {
    int64_t affordable = is_in_job ? 1 : work / LEAST_WORK_PER_PIECE;
    return affordable > 1 ? (int)min_int64(affordable, parallel_team_size()) : 1;
}

void parallel_for(int64_t count, int64_t work, ParallelBody body, const void *job) {
    int members = (int)min_int64(count, parallel_members_for(work));
    if (members < 2 || atomic_exchange(&team.has_leader, true)) {
        body(job, 0, count);
        return;
    }
    team.body = body;
    team.job = job;
    lead(count, work, start_helpers(members));
    team.has_leader = false;
}

int parallel_team_size(void) {
    return settings()->threads;
}

int parallel_member(void) {
    return own_number;
}
