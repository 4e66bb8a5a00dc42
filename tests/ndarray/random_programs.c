/* Random programs of reads and writes over views of a few shared arrays. Each runs under both
 * engines, with fusion on and off, and must give the same bits as a plain model on the host. */
#include "support.h"

#include <sys/mman.h>

enum {
    SIDE = 6,
    STORES = 4,
    STEPS = 60,
    /* On the CPU, tiny kernels run on the caller, so each element stands for this many. */
    DEPTH = 700,
    MOST_READINGS = STEPS * 9 + STORES * SIDE * SIDE
};

/* An array of shape (3, 3, DEPTH), and where the model keeps each of its nine numbers. */
typedef struct Block {
    NDArray *array;
    float *cells[9];
} Block;

typedef struct Machine {
    Random random;
    NDArray *stores[STORES];
    float store_cells[STORES][SIDE * SIDE];
    Block results[STEPS];
    float result_cells[STEPS][9];
    int result_count;
} Machine;

typedef struct Run {
    uint64_t seed;
    bool on_opencl;
    int setting;
    int count;
    float readings[MOST_READINGS];
} Run;

static NDIndex random_slice(Random *random, int *positions) {
    const int steps[] = {1, 1, 2, -1};
    int step = steps[random_below(random, 4)];
    int start = random_below(random, SIDE - 2 * abs(step)) + (step < 0 ? 2 : 0);
    for (int item = 0; item < 3; item++) {
        positions[item] = start + item * step;
    }
    return ND_SLICE(start, start + 3 * step < 0 ? ND_NONE : start + 3 * step, step);
}

static Block random_block(Machine *machine) {
    Random *random = &machine->random;
    if (machine->result_count > 0 && random_below(random, 2) == 0) {
        int recent = machine->result_count < 4 ? machine->result_count : 4;
        return machine->results[machine->result_count - 1 - random_below(random, recent)];
    }
    int store = random_below(random, STORES);
    int rows[3];
    int columns[3];
    NDIndex row_slice = random_slice(random, rows);
    NDArray *view = nd_index(machine->stores[store], row_slice, random_slice(random, columns));
    Block block = {view, {0}};
    for (int item = 0; item < 9; item++) {
        block.cells[item] = &machine->store_cells[store][rows[item / 3] * SIDE + columns[item % 3]];
    }
    return block;
}

/* Only operators that IEEE 754 rounds one way, so that the model's bits are the only right ones. */
static NDArray *apply(int choice, NDArray *a, NDArray *b, NDArray *out) {
    switch (choice) {
    case 0:
        return nd_add(a, b, .out = out);
    case 1:
        return nd_subtract(nd_multiply(a, nd_scalar(0.3)), b, .out = out);
    case 2:
        return nd_minimum(a, b, .out = out);
    case 3:
        return nd_transpose(a, .axes = ND_AXES(1, 0, 2), .out = out);
    case 4:
        return nd_subtract(nd_max(a, .axis = 0), b, .out = out);
    default:
        return nd_identity(b, .out = out);
    }
}

static float model(int choice, float *const *a, float *const *b, int item) {
    float column_maximum = fmaxf(*a[item % 3], fmaxf(*a[item % 3 + 3], *a[item % 3 + 6]));
    const float values[] = {*a[item] + *b[item],       *a[item] * 0.3F - *b[item],
                            fminf(*a[item], *b[item]), *a[item % 3 * 3 + item / 3],
                            column_maximum - *b[item], *b[item]};
    return values[choice];
}

static void compute(Machine *machine) {
    Block a = random_block(machine);
    Block b = random_block(machine);
    int choice = random_below(&machine->random, 6);
    Block target = {ND_ABSENT, {0}};
    if (random_below(&machine->random, 2) == 0) {
        target = random_block(machine);
    }
    float values[9];
    for (int item = 0; item < 9; item++) {
        values[item] = model(choice, a.cells, b.cells, item);
    }
    NDArray *result = apply(choice, a.array, b.array, target.array);
    for (int item = 0; item < 9; item++) {
        if (target.array == ND_ABSENT) {
            target.cells[item] = &machine->result_cells[machine->result_count][item];
        }
        *target.cells[item] = values[item];
    }
    if (target.array == ND_ABSENT) {
        target.array = result;
        machine->results[machine->result_count++] = target;
    }
}

static void read_and_compare(Run *run, NDArray *array, float *const *cells, int count) {
    double *values = read_doubles(array);
    for (int item = 0; item < count * DEPTH; item++) {
        REQUIRE(values[item] == *cells[item / DEPTH],
                "setting %d: element %d is %a, but the model has %a", run->setting, item,
                values[item], *cells[item / DEPTH]);
    }
    for (int item = 0; item < count; item++) {
        run->readings[run->count++] = (float)values[(size_t)item * DEPTH];
    }
    free(values);
}

static void fill_stores(Machine *machine) {
    for (int store = 0; store < STORES; store++) {
        float *cells = machine->store_cells[store];
        for (int item = 0; item < SIDE * SIDE; item++) {
            cells[item] = (float)random_unit(&machine->random) - 0.5F;
        }
        machine->stores[store] = nd_empty(ND_SHAPE(SIDE, SIDE, DEPTH));
        nd_assign(machine->stores[store],
                  nd_from_host(cells, sizeof machine->store_cells[0], ND_SHAPE(SIDE, SIDE, 1)));
    }
}

static void run_program(void *argument) {
    Run *run = argument;
    setenv("NDARRAY_ENGINE", run->setting % 2 == 0 ? "async" : "sync", 1);
    setenv("NDARRAY_FUSION", run->setting / 2 == 0 ? "1" : "0", 1);
    ND_SCOPE;
    ND_CONTEXT(run->on_opencl && nd_num_gpus() > 0 ? nd_gpu(0) : nd_cpu(0));
    static Machine machine;
    machine.random.state = run->seed;
    fill_stores(&machine);
    for (int step = 0; step < (run->on_opencl ? STEPS / 2 : STEPS); step++) {
        if (random_below(&machine.random, 8) != 0) {
            compute(&machine);
        } else {
            Block block = random_block(&machine);
            read_and_compare(run, block.array, block.cells, 9);
        }
    }
    for (int item = 0; item < machine.result_count; item++) {
        read_and_compare(run, machine.results[item].array, machine.results[item].cells, 9);
    }
    for (int item = 0; item < STORES * SIDE * SIDE; item++) {
        NDArray *store = nd_reshape(machine.stores[item / (SIDE * SIDE)], ND_SHAPE(-1, DEPTH));
        float *cell = &machine.store_cells[item / (SIDE * SIDE)][item % (SIDE * SIDE)];
        read_and_compare(run, nd_index(store, ND_AT(item % (SIDE * SIDE))), &cell, 1);
    }
}

static void check_seed(uint64_t seed, bool on_opencl) {
    Run *runs =
        mmap(NULL, 4 * sizeof *runs, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(runs != MAP_FAILED, "no shared memory");
    for (int setting = 0; setting < 4; setting++) {
        runs[setting] = (Run){seed, on_opencl, setting};
        REQUIRE(run_in_child(run_program, &runs[setting]) == 0, "seed %lu failed in setting %d",
                seed, setting);
        ck_assert(runs[setting].count > STORES * SIDE * SIDE);
        ck_assert_mem_eq(runs[setting].readings, runs[0].readings, sizeof runs[0].readings);
    }
    munmap(runs, 4 * sizeof *runs);
}

BARE_TEST(random_programs_give_the_same_bits_in_every_setting_on_the_cpu) {
    for (uint64_t seed = 0; seed < 25; seed++) {
        check_seed(seed, false);
    }
}

BARE_TEST(random_programs_give_the_same_bits_in_every_setting_on_opencl) {
    for (uint64_t seed = 100; seed < 102; seed++) {
        check_seed(seed, true);
    }
}
