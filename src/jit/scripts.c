/* Joining runs of tiny kernels. A buffer that lives only within a run gets a place in one arena. */
#include "base/memory.h"
#include "jit/passes.h"

enum {
    MOST_LINES = 4096,
    ALIGNMENT = 64,
    /* Places are used again by size, of which a run has few. */
    MOST_FREE_PLACES = 64,
    UNPLACED = -1,
};

typedef struct Place {
    int64_t offset;
    int64_t bytes;
} Place;

/* The steps from `first` to `last`, and what is worked out for them. */
typedef struct Run {
    Plan *plan;
    const Survey *survey;
    int64_t *places; /* for each buffer: its offset in the arena, or its number as an operand */
    int first;
    int last;
    size_t line_count;
    size_t kernel_operands;
    PlanOperand operands[MOST_SCRIPT_OPERANDS];
    int operand_count;
    int64_t arena_bytes;
    Place free_places[MOST_FREE_PLACES];
    int free_count;
} Run;

static bool is_tiny_step(const Plan *plan, const Survey *survey, size_t position) {
    const PlanStep *step = &plan->steps.items[position];
    if (!step_may_be_joined(step, &survey->steps[position]) ||
        step->launch->operand_count > PROGRAM_MOST_OPERANDS) {
        return false;
    }
    Operand operands[PROGRAM_MOST_OPERANDS];
    Kernel kernel = plan_launch_describe(step->launch, operands);
    bool is_tiny = kernel_is_tiny(&kernel) && !kernel_needs_whole_outputs(&kernel);
    for (int item = 0; item < step->launch->operand_count; item++) {
        is_tiny = is_tiny && !dtype_is_quantised(operands[item].dtype) &&
                  shape_size(&operands[item].layout.shape) > 0;
    }
    return is_tiny;
}

static bool is_inside(const Run *run, int buffer) {
    const Lifetime *lifetime = &run->survey->lifetimes[buffer];
    return !lifetime->is_seen_outside && lifetime->first >= run->first &&
           lifetime->last <= run->last;
}

static int64_t bytes_in_arena(const Run *run, int buffer) {
    return divide_up((int64_t)run->plan->buffers.items[buffer].bytes, ALIGNMENT) * ALIGNMENT;
}

static int64_t take_place(Run *run, int64_t bytes) {
    for (int item = run->free_count - 1; item >= 0; item--) {
        Place place = run->free_places[item];
        if (place.bytes == bytes) {
            run->free_places[item] = run->free_places[--run->free_count];
            return place.offset;
        }
    }
    run->arena_bytes += bytes;
    return run->arena_bytes - bytes;
}

/* The script covers a buffer if its first line to use that does. */
static bool place_operand(Run *run, const PlanOperand *operand) {
    int64_t *place = &run->places[operand->buffer];
    if (is_inside(run, operand->buffer)) {
        *place =
            *place == UNPLACED ? take_place(run, bytes_in_arena(run, operand->buffer)) : *place;
        return true;
    }
    if (*place == UNPLACED) {
        if (run->operand_count == MOST_SCRIPT_OPERANDS - 1) {
            return false;
        }
        *place = run->operand_count++;
        run->operands[*place] =
            (PlanOperand){operand->buffer, operand->dtype, .covers = operand->covers};
    }
    run->operands[*place].is_written |= operand->is_written;
    run->operands[*place].is_suspect |= operand->is_suspect;
    return true;
}

static void free_places_after(Run *run, const PlanLaunch *launch, int step) {
    for (int item = 0; item < launch->operand_count; item++) {
        int buffer = launch->operands[item].buffer;
        bool is_over = is_inside(run, buffer) && run->survey->lifetimes[buffer].last == step;
        for (int earlier = 0; earlier < item; earlier++) {
            is_over = is_over && launch->operands[earlier].buffer != buffer;
        }
        if (is_over && run->free_count < MOST_FREE_PLACES) {
            run->free_places[run->free_count++] =
                (Place){run->places[buffer], bytes_in_arena(run, buffer)};
        }
    }
}

static void unplace(int *buffer, void *run) { /* NOLINT(readability-non-const-parameter) */
    ((Run *)run)->places[*buffer] = UNPLACED;
}

/* False if it has too many operands, or would need more memory than the captured run did. */
static bool place_buffers(Run *run) {
    for (int step = run->first; step <= run->last; step++) {
        step_visit_buffers(&run->plan->steps.items[step], unplace, run);
    }
    bool fits = true;
    for (int step = run->first; step <= run->last && fits; step++) {
        const PlanStep *own = &run->plan->steps.items[step];
        for (int item = 0; own->kind == STEP_LAUNCH && item < own->launch->operand_count && fits;
             item++) {
            fits = place_operand(run, &own->launch->operands[item]);
        }
        if (own->kind == STEP_LAUNCH) {
            run->line_count++;
            run->kernel_operands += (size_t)own->launch->operand_count;
            free_places_after(run, own->launch, step);
        }
    }
    int64_t bytes =
        run->arena_bytes > 0 ? (int64_t)size_class_round_up((size_t)run->arena_bytes) : 0;
    for (int item = 0; item < run->operand_count; item++) {
        int buffer = run->operands[item].buffer;
        bool is_new = run->survey->lifetimes[buffer].first >= run->first;
        bytes += is_new ? host_bytes(&run->plan->buffers.items[buffer]) : 0;
    }
    return fits && run->survey->steps[run->first].bytes_before + bytes <= run->plan->peak_bytes;
}

/* The inputs come first, and the arena last. */
static PlanLaunch *create_launch(Run *run, Device *device) {
    bool has_arena = run->arena_bytes > 0;
    int arena = plan_add_buffer(run->plan, device, (size_t)run->arena_bytes);
    PlanLaunch *launch =
        arena != NO_NUMBER ? plan_launch_create(run->operand_count + has_arena) : NULL;
    int count = 0;
    for (int turn = 0; turn < 2 && launch != NULL; turn++) {
        launch->kernel.input_count = count;
        for (int item = 0; item < run->operand_count; item++) {
            if (run->operands[item].is_written == turn) {
                run->places[run->operands[item].buffer] = count;
                launch->operands[count++] = run->operands[item];
            }
        }
    }
    if (launch != NULL && has_arena) {
        launch->operands[count] = (PlanOperand){arena, ND_UINT8, true, true};
    }
    if (launch != NULL) {
        launch->device = device;
        launch->kernel.output_count = launch->operand_count - launch->kernel.input_count;
    }
    return launch;
}

static void describe_line(const Run *run, const PlanLaunch *launch, Kernel *kernel,
                          ScriptLine *line) {
    line->kernel = kernel;
    for (int item = 0; item < launch->operand_count; item++) {
        int buffer = launch->operands[item].buffer;
        bool is_in_arena = is_inside(run, buffer);
        Operand *operand = &kernel->operands[item];
        line->sources[item] = (uint8_t)(is_in_arena ? run->operand_count : run->places[buffer]);
        operand->layout.offset +=
            is_in_arena ? run->places[buffer] / (int64_t)dtype_size(operand->dtype) : 0;
    }
}

static Script *write_script(const Run *run, Device *device) {
    ScriptLine *lines = allocate_zeroed(run->line_count, sizeof *lines);
    Kernel *kernels = allocate_zeroed(run->line_count, sizeof *kernels);
    Operand *operands = allocate_zeroed(run->kernel_operands, sizeof *operands);
    Script *script = NULL;
    if (lines != NULL && kernels != NULL && operands != NULL) {
        size_t count = 0;
        size_t used = 0;
        for (int step = run->first; step <= run->last; step++) {
            const PlanStep *own = &run->plan->steps.items[step];
            if (own->kind == STEP_LAUNCH) {
                kernels[count] = plan_launch_describe(own->launch, operands + used);
                used += (size_t)own->launch->operand_count;
                describe_line(run, own->launch, &kernels[count], &lines[count]);
                count++;
            }
        }
        script = device->backend->write_script(lines, count);
    }
    free(lines);
    free(kernels);
    free(operands);
    return script;
}

static bool replace_steps(Run *run) {
    PlanStep *steps = run->plan->steps.items;
    Device *device = steps[run->first].launch->device;
    PlanLaunch *launch = create_launch(run, device);
    Script *script = launch != NULL ? write_script(run, device) : NULL;
    if (script == NULL) {
        free(launch);
        return false;
    }
    launch->kernel.kind = KERNEL_SCRIPT;
    launch->kernel.script = script;
    for (int step = run->first; step <= run->last; step++) {
        if (steps[step].kind == STEP_LAUNCH) {
            plan_step_clear(&steps[step]);
        }
    }
    steps[run->first].kind = STEP_LAUNCH;
    steps[run->first].launch = launch;
    return true;
}

/* A run that does not fit is cut in halves. The run itself is only a place to work in. */
static bool join(Run *run, int first, int last) {
    while (first < last && run->plan->steps.items[first].kind != STEP_LAUNCH) {
        first++;
    }
    if (first >= last) {
        return true;
    }
    *run = (Run){run->plan, run->survey, run->places, first, last};
    if (place_buffers(run)) {
        return run->line_count < 2 || replace_steps(run);
    }
    int middle = first + (last - first) / 2;
    return join(run, first, middle) && join(run, middle + 1, last);
}

static size_t end_of_run(const Plan *plan, const Survey *survey, size_t first) {
    size_t last = first;
    for (size_t next = first + 1; next < min_size(plan->steps.count, first + MOST_LINES); next++) {
        if (is_tiny_step(plan, survey, next) &&
            survey->steps[next].doubts == survey->steps[first].doubts) {
            last = next;
        } else if (!step_is_bookkeeping(&plan->steps.items[next])) {
            break;
        }
    }
    return last;
}

bool write_scripts(Plan *plan, const Survey *survey) {
    int64_t *places = allocate_zeroed(plan->buffers.count + 1, sizeof *places);
    Run *run = places != NULL ? allocate(sizeof *run) : NULL;
    bool is_done = run != NULL;
    for (size_t first = 0; first < plan->steps.count && is_done; first++) {
        if (is_tiny_step(plan, survey, first)) {
            size_t last = end_of_run(plan, survey, first);
            run->plan = plan;
            run->survey = survey;
            run->places = places;
            is_done = join(run, (int)first, (int)last);
            first = last;
        }
    }
    free(run);
    free(places);
    return is_done;
}
