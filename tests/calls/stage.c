/* A stage's choices, and what it holds. */
#include "calls/stage.h"

#include "base/call.h"
#include "device/scalar_math.h"
#include "ndarray/devices.h"
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_KEYWORD_BYTE = 192,
    FIRST_SPOILING_BYTE = 244,
    MOST_SEEDS = 20000,
};

Stage *current_stage;

static uint8_t random_byte(Stage *stage) {
    return (uint8_t)threefry(stage->seed, (uint64_t)stage->position << 32 | stage->draws++);
}

static uint8_t next_byte(Stage *stage, uint8_t seeded) {
    if (stage->bytes == NULL) {
        stage->transcript[stage->transcript_size++ % LONGEST_TRANSCRIPT] = seeded;
        return seeded;
    }
    if (stage->size == 0) {
        return 0;
    }
    stage->size--;
    return *stage->bytes++;
}

int draw_below(Stage *stage, int bound) {
    return next_byte(stage, random_byte(stage)) % bound;
}

int spoil(Stage *stage, int variants) {
    if (next_byte(stage, 0) >= FIRST_SPOILING_BYTE) {
        return draw_below(stage, variants);
    }
    Spoiling *spoiling = &stage->spoiling;
    if (spoiling->position != stage->position || spoiling->has_happened) {
        return -1;
    }
    spoiling->argument = stage->argument;
    spoiling->has_happened = spoiling->variant < variants;
    spoiling->variant -= spoiling->has_happened ? 0 : variants;
    return spoiling->has_happened ? spoiling->variant : -1;
}

void begin_argument(Stage *stage, const char *name) {
    stage->argument = name;
    stage->position++;
    stage->draws = 0;
}

/* Half of the seeds give no keywords, since a call with many seldom succeeds. */
bool begin_keyword(Stage *stage, const char *name) {
    begin_argument(stage, name);
    uint8_t seeded = stage->seed % 2 == 0 ? random_byte(stage) : 0;
    return next_byte(stage, seeded) >= FIRST_KEYWORD_BYTE ||
           stage->spoiling.position == stage->position;
}

bool is_argument(const Stage *stage, const char *name) {
    return strcmp(stage->argument, name) == 0;
}

void begin_call(Stage *stage) {
    nd_clear_error();
    if (stage->before_call != NULL) {
        stage->before_call(stage);
    }
}

void *lend(Stage *stage, void (*end)(void *), void *object) {
    if (stage->loan_count == MOST_LOANS) {
        abort();
    }
    stage->loans[stage->loan_count++] = (Loan){end, object};
    return object;
}

void *lend_items(Stage *stage, size_t count, size_t item_size) {
    return lend(stage, free, calloc(count > 0 ? count : 1, item_size));
}

static void free_handle(void *handle) {
    nd_free(handle);
}

void *lend_handle(Stage *stage, void *handle) {
    return lend(stage, free_handle, handle);
}

void *keep_handle(Stage *stage, HandleKind kind, void *handle) {
    if (handle != NULL) {
        stage->handles[kind][SLOTS - 1 - stage->results[kind]++ % SLOTS] = handle;
        lend_handle(stage, handle);
    }
    return handle;
}

bool needs_opencl(const PublicFunction *function) {
    return strncmp(function->name, "nd_opencl_", strlen("nd_opencl_")) == 0;
}

void stage_call(Stage *stage, const PublicFunction *function) {
    if (stage->bytes == NULL && needs_opencl(function)) {
        nd_context_begin(nd_gpu(0));
    } else if (stage->bytes == NULL && strstr(function->name, "profiler") != NULL) {
        nd_profiler_start();
    }
    stage->function = function->name;
    function->call(stage);
    int depth = nd_scope_begin();
    if (depth > 0) { /* otherwise the call has closed the stage's scope, and this one stays */
        nd_scope_end(depth);
    }
    if (stage->is_traced) {
        const NDError *error = nd_last_error();
        fprintf(stderr, "%*s%s: %s\n", 4 * stage->depth, "", function->name,
                error != NULL ? error->message : "done");
    }
    for (int place = 0; place < MOST_PLACES; place++) {
        keep_handle(stage, KIND_ARRAY, stage->places[place]);
        stage->places[place] = NULL;
    }
}

void stage_call_any(Stage *stage) {
    int high = draw_below(stage, 256);
    int number = (high << 8 | draw_below(stage, 256)) % public_function_count;
    if (stage->loan_count < MOST_LOANS / 2) {
        stage_call(stage, &public_functions[number]);
    }
}

void stage_use_results(Stage *stage) {
    for (unsigned result = 0; result < stage->results[KIND_ARRAY] && result < SLOTS; result++) {
        NDArray *array = stage->handles[KIND_ARRAY][SLOTS - 1 - result];
        if (nd_wait(array) == ND_OK && nd_is_recording()) {
            nd_backward(array, .retain_graph = true);
        }
    }
    nd_wait_all();
}

void stage_begin(Stage *stage) {
    current_stage = stage;
    stage->is_traced = getenv("NDARRAY_TEST_TRACE") != NULL;
    nd_random_seed(0);
    nd_scope_begin();
    nd_mode_begin(true, true);
    PUBLIC_CALL(NULL);
    host_device()->largest_buffer = LARGEST_ARRAY;
}

void stage_end(Stage *stage) {
    nd_wait_all();
    while (stage->loan_count > 0) {
        const Loan *loan = &stage->loans[--stage->loan_count];
        loan->end(loan->object);
    }
    nd_scope_end(0);
    nd_mode_end((NDMode){false, false});
    nd_context_end((NDContext){ND_DEVICE_DEFAULT, 0});
    nd_anomalies_end(false);
    nd_autocast_end(ND_DTYPE_DEFAULT);
    nd_profiler_stop();
    nd_set_memory_limit(nd_cpu(0), ND_NO_LIMIT);
    nd_set_cache_limit(nd_cpu(0), ND_NO_LIMIT);
    nd_clear_error();
}

uint64_t find_good_seed(const PublicFunction *function, uint64_t seed, const char *folder) {
    for (uint64_t last = seed + MOST_SEEDS; seed < last; seed++) {
        Stage stage = {.seed = seed, .folder = folder};
        stage_begin(&stage);
        stage_call(&stage, function);
        bool is_good = nd_last_error() == NULL && nd_wait_all() == ND_OK;
        stage_end(&stage);
        if (is_good) {
            return seed;
        }
    }
    return 0;
}
