/* Random programs over views of a few shared arrays: reads, writes in place, early frees, and
 * stretches that are recorded and paused. Each runs under both engines, with fusion on and off.
 * Values must have the bits of a plain model on the host. Gradients must agree with the slopes that
 * the model carries forward, and have the same bits in every setting. */
#include "support.h"

#include <sys/mman.h>

enum {
    SIDE = 6,
    CELLS = SIDE * SIDE,
    STORES = 4,
    STEPS = 60,
    CHOICES = 8,
    /* Each element stands for this many, so that the CPU's kernels go to its worker. A depth of 2
     * makes its operators run on the spot instead. */
    DEPTH = 700,
    MOST_READINGS = STEPS * 9 + 2 * STORES * CELLS + 1
};

/* The slope is along one random direction among the leaves. */
typedef struct Cell {
    float value;
    double slope;
} Cell;

/* An array of shape (3, 3, depth), and where the model keeps each of its nine numbers. */
typedef struct Block {
    NDArray *array;
    Cell *cells[9];
    bool is_view;
} Block;

typedef struct Run {
    uint64_t seed;
    bool on_opencl;
    int setting;
    int count;
    float readings[MOST_READINGS];
} Run;

typedef struct Machine {
    Run *run;
    Random random;
    int depth;
    NDArray *leaves[STORES];
    double directions[STORES][CELLS];
    NDArray *stores[STORES];
    Cell store_cells[STORES][CELLS];
    Block results[STEPS];
    int result_count;
    Cell result_cells[STEPS * 9];
    int cells_used;
} Machine;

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
    Block block = {view, {0}, true};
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
    case 5:
        return nd_multiply(a, b, .out = out);
    case 6:
        return nd_subtract(nd_max(nd_multiply(a, b), .axis = 0), b, .out = out);
    default:
        return nd_identity(b, .out = out);
    }
}

static Cell times(Cell a, Cell b) {
    return (Cell){a.value * b.value, a.slope * b.value + a.value * b.slope};
}

static Cell minus(Cell a, Cell b) {
    return (Cell){a.value - b.value, a.slope - b.slope};
}

/* As in MXNet, every element that ties gets the whole gradient. */
static Cell column_maximum(Cell *const *a, Cell *const *factors, int column) {
    Cell best = {-INFINITY, 0};
    for (int item = column; item < 9; item += 3) {
        Cell term = factors != NULL ? times(*a[item], *factors[item]) : *a[item];
        best.slope += term.value == best.value ? term.slope : 0;
        best = term.value > best.value ? term : best;
    }
    return best;
}

static Cell model(int choice, Cell *const *as, Cell *const *bs, int item) {
    Cell a = *as[item];
    Cell b = *bs[item];
    const Cell results[CHOICES] = {{a.value + b.value, a.slope + b.slope},
                                   minus(times(a, (Cell){0.3F, 0}), b),
                                   a.value <= b.value ? a : b,
                                   *as[item % 3 * 3 + item / 3],
                                   minus(column_maximum(as, NULL, item % 3), b),
                                   times(a, b),
                                   minus(column_maximum(as, bs, item % 3), b),
                                   b};
    return results[choice];
}

static void free_if_a_view(const Block *block) {
    if (block->is_view) {
        nd_free(block->array);
    }
}

static void compute(Machine *machine) {
    Block a = random_block(machine);
    Block b = random_block(machine);
    int choice = random_below(&machine->random, CHOICES);
    bool is_in_place = random_below(&machine->random, 2) == 0;
    bool records = random_below(&machine->random, 10) != 0;
    Block target = is_in_place ? random_block(machine) : (Block){ND_ABSENT};
    Cell cells[9];
    for (int item = 0; item < 9; item++) {
        cells[item] = model(choice, a.cells, b.cells, item);
        cells[item].slope *= records;
    }
    NDMode mode = nd_mode_begin(records, records);
    target.array = apply(choice, a.array, b.array, target.array);
    nd_mode_end(mode);
    for (int item = 0; item < 9; item++) {
        if (!is_in_place) {
            target.cells[item] = &machine->result_cells[machine->cells_used++];
        }
        *target.cells[item] = cells[item];
    }
    if (!is_in_place) {
        machine->results[machine->result_count++] = target;
    }
    free_if_a_view(&a);
    free_if_a_view(&target);
}

static void free_a_result(Machine *machine) {
    if (machine->result_count > 0) {
        Block *victim = &machine->results[random_below(&machine->random, machine->result_count)];
        nd_free(victim->array);
        *victim = machine->results[--machine->result_count];
    }
}

static void read_and_compare(const Machine *machine, NDArray *array, Cell *const *cells,
                             int count) {
    Run *run = machine->run;
    double *values = read_doubles(array);
    for (int item = 0; item < count * machine->depth; item++) {
        float expected = cells[item / machine->depth]->value;
        REQUIRE(values[item] == expected, "setting %d: element %d is %a, but the model has %a",
                run->setting, item, values[item], expected);
    }
    for (int item = 0; item < count; item++) {
        run->readings[run->count++] = (float)values[(size_t)item * machine->depth];
    }
    free(values);
}

static void fill_stores(Machine *machine) {
    for (int store = 0; store < STORES; store++) {
        float values[CELLS];
        for (int item = 0; item < CELLS; item++) {
            values[item] = (float)random_unit(&machine->random) - 0.5F;
            machine->directions[store][item] = random_unit(&machine->random) - 0.5;
            machine->store_cells[store][item] =
                (Cell){values[item], machine->directions[store][item]};
        }
        machine->leaves[store] =
            with_grad(nd_from_host(values, sizeof values, ND_SHAPE(SIDE, SIDE, 1)));
        machine->stores[store] = nd_empty(ND_SHAPE(SIDE, SIDE, machine->depth));
        ND_RECORD;
        nd_assign(machine->stores[store], machine->leaves[store]);
    }
}

/* The sum of the squares of all that is left, and its slope in the model. */
static NDArray *final_loss(const Machine *machine, double *slope) {
    ND_RECORD;
    NDArray *loss = nd_scalar(0);
    for (int item = 0; item < STORES + machine->result_count; item++) {
        const Block *result = item < STORES ? NULL : &machine->results[item - STORES];
        loss = nd_add(loss, nd_sum(nd_square(result ? result->array : machine->stores[item])));
        for (int place = 0; place < (result ? 9 : CELLS); place++) {
            const Cell *cell = result ? result->cells[place] : &machine->store_cells[item][place];
            *slope += 2.0 * machine->depth * cell->value * cell->slope;
        }
    }
    return loss;
}

static void check_gradients(const Machine *machine) {
    Run *run = machine->run;
    double expected = 0;
    NDArray *loss = final_loss(machine, &expected);
    nd_backward(loss);
    run->readings[run->count++] = (float)nd_asscalar(loss);
    double slope = 0;
    double size = 0;
    for (int store = 0; store < STORES; store++) {
        double *gradient = read_doubles(nd_grad(machine->leaves[store]));
        for (int item = 0; item < CELLS; item++) {
            run->readings[run->count++] = (float)gradient[item];
            slope += gradient[item] * machine->directions[store][item];
            size += fabs(gradient[item] * machine->directions[store][item]);
        }
        free(gradient);
    }
    REQUIRE(size > 0 && fabs(slope - expected) <= 1e-5 * size,
            "setting %d: the slope is %g, but the model has %g", run->setting, slope, expected);
}

static void check_all_values(Machine *machine) {
    for (int item = 0; item < machine->result_count; item++) {
        read_and_compare(machine, machine->results[item].array, machine->results[item].cells, 9);
    }
    for (int store = 0; store < STORES; store++) {
        Cell *cells[CELLS];
        for (int item = 0; item < CELLS; item++) {
            cells[item] = &machine->store_cells[store][item];
        }
        read_and_compare(machine, machine->stores[store], cells, CELLS);
    }
}

static void run_program(void *argument) {
    Run *run = argument;
    setenv("NDARRAY_ENGINE", run->setting % 2 == 0 ? "async" : "sync", 1);
    setenv("NDARRAY_FUSION", run->setting / 2 == 0 ? "1" : "0", 1);
    ND_SCOPE;
    ND_CONTEXT(run->on_opencl ? nd_gpu(0) : nd_cpu(0));
    static Machine machine;
    machine = (Machine){run, {run->seed}, run->seed % 3 == 0 ? 2 : DEPTH};
    fill_stores(&machine);
    for (int step = 0; step < (run->on_opencl ? STEPS / 3 : STEPS); step++) {
        int action = random_below(&machine.random, 8);
        if (action == 0) {
            Block block = random_block(&machine);
            read_and_compare(&machine, block.array, block.cells, 9);
        } else {
            (action == 1 ? free_a_result : compute)(&machine);
        }
    }
    check_gradients(&machine);
    check_all_values(&machine);
}

static void check_seed(uint64_t seed, bool on_opencl) {
    Run *runs =
        mmap(NULL, 4 * sizeof *runs, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(runs != MAP_FAILED, "no shared memory");
    for (int setting = 0; setting < 4; setting++) {
        runs[setting] = (Run){seed, on_opencl, setting};
        REQUIRE(run_in_child(run_program, &runs[setting]) == 0, "seed %lu failed in setting %d",
                seed, setting);
        ck_assert(runs[setting].count > 2 * STORES * CELLS);
        ck_assert_mem_eq(runs[setting].readings, runs[0].readings, sizeof runs[0].readings);
    }
    munmap(runs, 4 * sizeof *runs);
}

BARE_TEST(random_programs_give_the_same_bits_in_every_setting_on_the_cpu) {
    for (uint64_t seed = 0; seed < 30; seed++) {
        check_seed(seed, false);
    }
}

/* No other test shares these programs, so only a full run compiles them. */
REPEATED_TEST(random_programs_give_the_same_bits_in_every_setting_on_opencl, BARE_OPENCL,
              is_full()) {
    check_seed(100, true);
}
