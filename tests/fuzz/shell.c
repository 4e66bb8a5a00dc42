/* Any bytes as a script for ndrepl, and as a line to complete. The linker sends the shell's calls
 * of the functions below here, so that a script ends soon and touches no file but its own. */
#include "fuzz/fuzz.h"

#include "terminal/terminal.h"
#include <time.h>

enum {
    MOST_STEPS = 2000
};

static int steps;

/* NOLINTBEGIN(bugprone-reserved-identifier): these are the linker's names */
#define WRAP(Result, function, parameters)                                                         \
    Result __real_##function parameters;                                                           \
    Result __wrap_##function parameters;                                                           \
    Result __wrap_##function parameters

WRAP(void, check_interrupt, (void)) {
    was_interrupted = ++steps > MOST_STEPS;
    __real_check_interrupt();
}

WRAP(int, nanosleep, (const struct timespec *length, struct timespec *left)) {
    return __real_nanosleep(&(struct timespec){0, length->tv_nsec > 0}, left);
}

static const char *own_path(const char *path) {
    static const char *const paths[] = {"file.npy", "file.npz", "file.csv", "file.safetensors"};
    for (size_t item = 0; item < sizeof paths / sizeof *paths; item++) {
        if (strstr(path, strchr(paths[item], '.')) != NULL) {
            return paths[item];
        }
    }
    return "file";
}

WRAP(NDStatus, nd_save, (const char *path, NDDict *arrays, const NDSaveOptions *options)) {
    return __real_nd_save(own_path(path), arrays, options);
}

WRAP(NDDict *, nd_load, (const char *path, const NDLoadOptions *options)) {
    return __real_nd_load(own_path(path), options);
}

WRAP(NDArray *, nd_load_array, (const char *path, const NDLoadOptions *options)) {
    return __real_nd_load_array(own_path(path), options);
}

WRAP(NDStatus, nd_profiler_save, (const char *path, const NDCallOptions *options)) {
    return __real_nd_profiler_save(own_path(path), options);
}
/* NOLINTEND(bugprone-reserved-identifier) */

typedef struct Script {
    const char *bytes;
    size_t size;
} Script;

static void execute(void *state) {
    const Script *script = state;
    const Source *source = compile("<fuzz>", script->bytes, script->size);
    execute_block(source->statements, &(Frame){.echoes = source->is_transcript});
}

static void complete(void *state) {
    const Script *script = state;
    const Value *line = new_string(script->bytes, script->size);
    size_t word_length = 0;
    completions(line->bytes, strlen(line->bytes), &word_length);
    EXPECT(word_length <= script->size);
}

static void run_script(const char *name, const uint8_t *bytes, size_t size) {
    (void)name;
    if (globals == NULL) {
        errors_initialize();
        interpreter_initialize();
    }
    Value *first_globals = globals;
    size_t mark = pool_mark();
    globals = new_value(KIND_DICT);
    dict_update(globals, first_globals);
    steps = 0;
    Script script = {(const char *)bytes, size};
    Value *error = run_protected(execute, &script);
    if (error != NULL && !error_is(error, ERROR_EXIT)) {
        report_error(error);
    }
    run_protected(complete, &script);
    globals = first_globals;
    pool_drain(mark);
    nd_mode_end((NDMode){false, false});
    nd_context_end((NDContext){ND_DEVICE_DEFAULT, 0});
    nd_anomalies_end(false);
}

const Target targets[] = {{"shell", run_script}, {NULL}};
