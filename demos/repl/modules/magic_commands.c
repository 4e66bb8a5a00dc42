/* %devices, %mem, %time, %profile and %tape. */
#include "modules/modules.h"

/* cpu(0), and then each OpenCL device. */
static NDContext device_at(int position) {
    return position == 0 ? nd_cpu(0) : nd_gpu(position - 1);
}

void print_devices(void) {
    for (int position = 0; position <= nd_num_gpus(); position++) {
        const char *description = nd_describe_context(device_at(position));
        check_library();
        bool is_default = nd_context_equal(device_at(position), nd_default_context());
        printf("  %s%s\n", description, is_default ? "  [default]" : "");
    }
}

static void command_devices(const Node *argument, Frame *frame) {
    (void)argument;
    (void)frame;
    print_devices();
}

static void print_bytes(int64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++) {
        amount /= 1024;
    }
    printf("%12s", new_formatted("%.*f %s", unit > 0, amount, units[unit])->bytes);
}

static void command_mem(const Node *argument, Frame *frame) {
    (void)argument;
    (void)frame;
    static const NDCounter counters[] = {ND_COUNTER_BYTES_IN_USE, ND_COUNTER_BYTES_CACHED,
                                         ND_COUNTER_PEAK_BYTES, ND_COUNTER_BYTES_FROM_HOST,
                                         ND_COUNTER_BYTES_TO_HOST};
    printf("%-8s%12s%12s%12s%12s%12s\n", "", "in use", "cached", "peak", "from host", "to host");
    for (int position = 0; position <= nd_num_gpus(); position++) {
        printf("%-8s", repr_of(new_context(device_at(position)))->bytes);
        for (size_t item = 0; item < COUNT_OF(counters); item++) {
            print_bytes(nd_counter(device_at(position), counters[item]));
        }
        putchar('\n');
    }
    check_library();
}

/* Element-wise results are computed lazily, so this asks for every array in the containers. An
 * array that failed raises its error when the user reads it. */
static void start_work(const Value *values, int depth) {
    for (size_t item = 0; item < values->count; item++) {
        const Value *value = values->items[item];
        if (value != NULL && is_array(value)) {
            nd_is_ready(value->array, HERE);
            nd_clear_error();
        } else if (value != NULL && depth > 0 && (is_sequence(value) || value->kind == KIND_DICT)) {
            start_work(value, depth - 1);
        }
    }
}

static double time_when_idle(Value *result) {
    start_work(new_pair(globals, result), 2);
    nd_wait_all(HERE);
    check_library();
    return monotonic_seconds();
}

static Value *run_statement(const Node *statement, Frame *frame) {
    if (statement->kind == NODE_EXPRESSION && statement->next == NULL) {
        return evaluate(statement->left, frame);
    }
    execute_block(statement, frame);
    return NONE;
}

static void command_time(const Node *statement, Frame *frame) {
    double start = time_when_idle(NONE);
    Value *result = run_statement(statement, frame);
    double seconds = time_when_idle(result) - start;
    if (seconds < 1) {
        printf("Wall time: %.3g %s\n", seconds * (seconds < 1e-3 ? 1e6 : 1e3),
               seconds < 1e-3 ? "\u00B5s" : "ms");
    } else {
        printf("Wall time: %.2f s\n", seconds);
    }
    echo(frame->echoes ? result : NONE);
}

typedef struct Profiled {
    const Node *statement;
    Frame *frame;
    Value *result;
} Profiled;

static void run_profiled(void *state) {
    Profiled *profiled = state;
    profiled->result = run_statement(profiled->statement, profiled->frame);
    start_work(new_pair(globals, profiled->result), 2);
}

/* A string, or a variable that holds one, would do nothing as a statement, so it is taken as the
 * name of a file. */
static const char *file_named_by(const Node *statement, Frame *frame) {
    bool is_alone = statement->kind == NODE_EXPRESSION && statement->next == NULL;
    if (!is_alone ||
        (statement->left->kind != NODE_CONSTANT && statement->left->kind != NODE_NAME)) {
        return NULL;
    }
    Value *value = evaluate(statement->left, frame);
    return value->kind == KIND_STRING ? as_text(value, "a file's name") : NULL;
}

static void command_profile(const Node *statement, Frame *frame) {
    const char *file = file_named_by(statement, frame);
    if (file != NULL) {
        nd_profiler_save(file, HERE);
        check_library();
        return;
    }
    time_when_idle(NONE);
    nd_profiler_start(HERE);
    check_library();
    Profiled profiled = {statement, frame, NONE};
    Value *error = run_protected(run_profiled, &profiled);
    nd_profiler_stop(HERE);
    if (error != NULL) {
        raise_value(error);
    }
    nd_profiler_print(HERE);
    check_library();
    echo(frame->echoes ? profiled.result : NONE);
}

static void command_tape(const Node *statement, Frame *frame) {
    if (statement->kind != NODE_EXPRESSION) {
        raise_error(ERROR_SYNTAX, "write %%tape y, where y is a recorded array");
    }
    nd_print_tape(as_array(evaluate(statement->left, frame), "%tape's argument"), HERE);
    check_library();
}

const MagicCommand magic_commands[] = {
    {"devices", "", command_devices},     {"mem", "", command_mem},
    {"time", " STATEMENT", command_time}, {"profile", " STATEMENT", command_profile},
    {"tape", " ARRAY", command_tape},     {0},
};
