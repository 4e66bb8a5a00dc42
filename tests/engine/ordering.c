/* The engine alone: which tasks wait for which, and how many may be in flight. */
#include "support.h"

#include "base/call.h"
#include "engine/engine.h"
#include <stdatomic.h>

enum {
    LANES = 3,
    CELLS = 5
};

static Lane lanes[LANES];
static Variable variables[CELLS];
static uint64_t cells[CELLS];

typedef struct Step {
    int from;
    int to;
} Step;

static uint64_t mixed(uint64_t target, uint64_t source) {
    return target * 6364136223846793005U + source + 1;
}

static bool run_step(void *payload) {
    const Step *step = payload;
    cells[step->to] = mixed(cells[step->to], cells[step->from]);
    return true;
}

REPEATED_TEST(tasks_on_several_workers_give_the_result_of_program_order, ON_HOST, 3) {
    PUBLIC_CALL(NULL);
    Random random = {(uint64_t)test_repeat()};
    uint64_t expected[CELLS] = {0};
    for (int item = 0; item < 20000; item++) {
        Step step = {random_below(&random, CELLS), random_below(&random, CELLS)};
        Task *task = task_create(&lanes[random_below(&random, LANES)], run_step, sizeof step, 2);
        *(Step *)task_payload(task) = step;
        task_access(task, &variables[step.from], ACCESS_READ);
        task_access(task, &variables[step.to], ACCESS_UPDATE);
        engine_push(task, (Cost){.tiny = random_below(&random, 4) == 0});
        expected[step.to] = mixed(expected[step.to], expected[step.from]);
    }
    engine_drain();
    ck_assert_mem_eq(cells, expected, sizeof cells);
}

static uv_barrier_t meeting;
static atomic_int finished;

static bool meet(void *payload) {
    (void)payload;
    uv_barrier_wait(&meeting);
    finished++;
    return true;
}

/* If reads were run one after another, the first would wait at the barrier for ever. */
TEST(reads_of_one_variable_overlap, ON_HOST) {
    PUBLIC_CALL(NULL);
    uv_barrier_init(&meeting, LANES);
    for (int lane = 0; lane < LANES; lane++) {
        Task *task = task_create(&lanes[lane], meet, 0, 1);
        task_access(task, &variables[0], ACCESS_READ);
        engine_push(task, (Cost){0});
    }
    engine_drain();
    ck_assert_int_eq(finished, LANES);
    uv_barrier_destroy(&meeting);
}

static bool dawdle(void *payload) {
    (void)payload;
    uv_sleep(finished % 100 == 0 ? 2 : 0);
    finished++;
    return true;
}

static int most_in_flight(size_t bytes_each) {
    PUBLIC_CALL(NULL);
    int most = 0;
    for (int pushed = 1; pushed <= 3000; pushed++) {
        engine_push(task_create(&lanes[0], dawdle, 0, 0), (Cost){.bytes = bytes_each});
        call_catch_up();
        int in_flight = pushed - finished;
        most = in_flight > most ? in_flight : most;
    }
    engine_drain();
    return most;
}

TEST(work_in_flight_is_bounded_in_tasks, ON_HOST) {
    ck_assert_int_le(most_in_flight(0), 512);
}

TEST(work_in_flight_is_bounded_in_bytes, ON_HOST) {
    ck_assert_int_le(most_in_flight(16 << 20), 16);
}
