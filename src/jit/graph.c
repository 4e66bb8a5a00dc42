/* nd_jit and nd_call: a graph's cache of plans, and when its function runs.
 *
 * For each key, the first call only runs the function, since that may create state. The next two
 * are captured, and must agree. Later ones are replays, but for a check now and then. */
#include "dispatch/trace.h"
#include "jit/interpreter.h"
#include "jit/jit.h"
#include "ndarray/capture.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/handle.h"
#include "transforms/callback.h"

enum {
    MOST_ENTRIES = 32
};

typedef struct Entry {
    CallKey key;
    uint64_t calls;     /* since its plan was last dropped, without those that failed */
    uint64_t last_used; /* as the graph counts its calls */
    uint64_t drops; /* a thread that let go of the lock can tell by this that the plan is gone */
    Plan *plan;
    bool is_ready; /* the plan was captured twice, and is improved */
    bool is_being_captured;
} Entry;

typedef struct Graph {
    size_t references;
    NDFunction function;
    const Interpreter *interpreter; /* in place of that, for the model in `options.user_data` */
    NDJitOptions options;
    uint64_t calls;
    Entry entries[MOST_ENTRIES];
} Graph;

static void start_again(Entry *entry) {
    plan_free(entry->plan);
    entry->plan = NULL;
    entry->is_ready = false;
    entry->calls = 0;
    entry->drops++;
}

static void release_graph(void *object) {
    Graph *graph = object;
    if (--graph->references > 0) {
        return;
    }
    for (Entry *entry = graph->entries; entry < graph->entries + MOST_ENTRIES; entry++) {
        plan_free(entry->plan);
        free(entry->key.words);
    }
    if (graph->interpreter != NULL) {
        graph->interpreter->release(graph->options.user_data);
    }
    free(graph);
}

static const HandleType graph_type = {"a graph", release_graph};

NDGraph *(nd_jit)(NDFunction function, const NDJitOptions *options) {
    PUBLIC_CALL(options);
    NDJitOptions chosen = {ND_DEFAULTS(NDJitOptions)};
    bool is_valid = call_read_options(&chosen, sizeof chosen, options) &&
                    (function != NULL || FAIL(ND_ERROR_ARGUMENT, "the function is NULL")) &&
                    (chosen.user_data_size == 0 ||
                     (chosen.user_data != NULL && chosen.user_data_size <= INT32_MAX) ||
                     FAIL(ND_ERROR_ARGUMENT, "user_data cannot be read: it is NULL, or too large"));
    Graph *graph = is_valid ? allocate_zeroed(1, sizeof *graph) : NULL;
    if (graph == NULL) {
        return NULL;
    }
    graph->references = 1;
    graph->function = function;
    graph->options = chosen;
    return handle_create(&graph_type, graph);
}

NDGraph *graph_of_model(const Interpreter *interpreter, void *model) {
    Graph *graph = allocate_zeroed(1, sizeof *graph);
    if (graph == NULL) {
        interpreter->release(model);
        return NULL;
    }
    graph->references = 1;
    graph->interpreter = interpreter;
    graph->options.user_data = model;
    return handle_create(&graph_type, graph);
}

void *model_of_graph(NDGraph *handle) {
    const Graph *graph = handle_object(handle, &graph_type);
    if (graph != NULL && graph->interpreter == NULL) {
        return REFUSE(ND_ERROR_ARGUMENT, "the graph is from nd_jit, not from nd_import");
    }
    return graph != NULL ? graph->options.user_data : NULL;
}

/* It takes over the key. A new one replaces the entry that has gone unused for longest. */
static Entry *find_entry(Graph *graph, CallKey key) {
    Entry *stalest = graph->entries;
    for (Entry *entry = graph->entries; entry < graph->entries + MOST_ENTRIES; entry++) {
        if (entry->key.count == key.count &&
            memcmp(entry->key.words, key.words, key.count * sizeof *key.words) == 0) {
            free(key.words);
            return entry;
        }
        stalest = entry->last_used < stalest->last_used ? entry : stalest;
    }
    start_again(stalest);
    free(stalest->key.words);
    stalest->key = key;
    return stalest;
}

/* Other plans are likely to have gone stale too, and they keep their arrays alive. */
static void drop_stale_plans(Graph *graph, Entry *stale) {
    for (Entry *entry = graph->entries; entry < graph->entries + MOST_ENTRIES; entry++) {
        if (entry == stale || (entry->plan != NULL && !plan_watches_hold(entry->plan))) {
            start_again(entry);
        }
    }
}

/* The function gets views, so that attaching a gradient to one has the same effect in every call.
 */
static bool call_function(const Graph *graph, const ArrayList *inputs, Results *results) {
    ND_SCOPE;
    NDArray **handles = allocate_zeroed(inputs->count + 1, sizeof(NDArray *));
    bool has_run = handles != NULL;
    for (size_t item = 0; item < inputs->count && has_run; item++) {
        Array *input = inputs->items[item];
        handles[item] = array_into_handle(array_view_with_history(input, &input->layout));
        has_run = handles[item] != NULL;
    }
    const Site *enclosing = caller->jit_call;
    Site site = caller->site;
    bool is_debugged = settings()->jit == JIT_OFF || caller_detects_anomalies();
    caller->jit_call = is_debugged || enclosing != NULL ? enclosing : &site;
    has_run =
        has_run && callback_run_all(graph->function, handles, graph->options.user_data, results);
    caller->jit_call = enclosing;
    free(handles);
    return has_run;
}

static bool run_function(const Graph *graph, const ArrayList *inputs, Results *results) {
    bool keeps_history = caller->mode.recording;
    bool has_run = graph->interpreter != NULL
                       ? graph->interpreter->run(graph->options.user_data, inputs, results)
                       : call_function(graph, inputs, results);
    return has_run && (keeps_history || results_detach(results));
}

static bool compute_all(const ArrayList *arrays) {
    bool are_computed = true;
    for (size_t item = 0; item < arrays->count && are_computed; item++) {
        are_computed = storage_compute(arrays->items[item]->storage);
    }
    return are_computed;
}

/* `*plan` is NULL if this run cannot be replayed. */
static bool capture_function(const Graph *graph, const ArrayList *inputs, Results *results,
                             Plan **plan) {
    const Device *host = host_device();
    if (host == NULL || !capture_begin(inputs->items, inputs->count, host)) {
        return false;
    }
    uint64_t failures = caller->failures;
    bool has_run = run_function(graph, inputs, results) && compute_all(&results->arrays) &&
                   handle_check_none_kept();
    if (!has_run || caller->failures != failures) {
        capture_spoil();
    }
    *plan = capture_end(results->arrays.items, results->arrays.count);
    if (*plan != NULL) {
        (*plan)->gives_tuple = results->is_tuple;
    }
    return has_run;
}

/* The function has run, so a lack of memory here only puts off the replays. */
static void make_ready(Entry *entry) {
    entry->is_ready = entry->is_ready || plan_improve(entry->plan);
    if (!entry->is_ready) {
        fault_clear();
        start_again(entry);
    }
}

static bool capture_and_compare(const Graph *graph, Entry *entry, const ArrayList *inputs,
                                Results *results) {
    uint64_t drops = entry->drops;
    Plan *plan = NULL;
    entry->is_being_captured = true;
    bool is_done = capture_function(graph, inputs, results, &plan);
    entry->is_being_captured = false;
    if (plan != NULL && entry->drops == drops && entry->plan == NULL) {
        entry->plan = plan;
        return true;
    }
    if (plan != NULL && entry->drops == drops) {
        is_done = plan_check_same(entry->plan, plan);
        (is_done ? make_ready : start_again)(entry);
    }
    plan_free(plan);
    return is_done;
}

static bool is_check_due(const Entry *entry) {
    return settings()->jit == JIT_CHECKS || (entry->calls & (entry->calls - 1)) == 0;
}

/* An action's failure is an error of the function's own line, which leaves it its results. */
static bool replay(const Plan *plan, const ArrayList *inputs, Results *results) {
    bool is_done = plan_replay(plan, inputs->items, results);
    if (is_done && call_status() != ND_OK) {
        call_publish_fault();
    }
    return is_done;
}

static bool call_with_plan(Graph *graph, const ArrayList *inputs, Results *results) {
    CallKey key;
    if (!compute_all(inputs) ||
        !call_key_create(&key, inputs, graph->options.user_data, graph->options.user_data_size)) {
        return false;
    }
    Entry *entry = find_entry(graph, key);
    entry->last_used = ++graph->calls;
    if (entry->plan != NULL && !plan_holds(entry->plan, inputs->items)) {
        drop_stale_plans(graph, entry);
    }
    entry->calls++;
    if (entry->is_ready && (entry->is_being_captured || !is_check_due(entry))) {
        return replay(entry->plan, inputs, results);
    }
    if (entry->calls > 1 && !entry->is_being_captured) {
        return capture_and_compare(graph, entry, inputs, results);
    }
    bool has_run = run_function(graph, inputs, results);
    entry->calls -= !has_run && entry->calls > 0;
    return has_run;
}

/* A replay leaves no tape, and knows nothing of examples or of another function's trace. */
static bool may_replay(void) {
    return settings()->jit != JIT_OFF && !caller->mode.recording && caller->levels == NULL &&
           caller->trace == NULL && caller->tracer == NULL && caller->jit_call == NULL &&
           !caller_detects_anomalies();
}

/* A number goes where the first array is. */
static bool read_inputs(NDList handles, ArrayList *inputs) {
    bool is_read = list_check(handles);
    Device *device = NULL;
    for (size_t item = 0; item < handles.count && is_read; item++) {
        is_read = array_list_add(inputs, operand_from_handle(handles.arrays[item]));
        device = device == NULL && is_read ? array_device(inputs->items[item]) : device;
    }
    for (size_t item = 0; item < inputs->count && is_read; item++) {
        if (array_is_unbound(inputs->items[item])) {
            OWNED Array *number = inputs->items[item];
            device = device != NULL ? device : device_for_context((NDContext){0});
            inputs->items[item] = device != NULL ? array_constant(&ND_SHAPE_0D, ND_FLOAT32, device,
                                                                  number->storage->number)
                                                 : NULL;
            is_read = inputs->items[item] != NULL;
        }
    }
    return is_read;
}

static bool call_graph(NDGraph *handle, NDList handles, Results *results) {
    Graph *graph = handle_object(handle, &graph_type);
    OWNED_LIST ArrayList inputs = {0};
    if (graph == NULL || !read_inputs(handles, &inputs)) {
        return false;
    }
    graph->references++;
    bool is_done = (may_replay() ? call_with_plan(graph, &inputs, results)
                                 : run_function(graph, &inputs, results));
    release_graph(graph);
    return is_done;
}

NDArray *(nd_call)(NDGraph *graph, NDList inputs, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_RESULTS Results results = {0};
    return call_graph(graph, inputs, &results) ? results_into_handle(&results) : NULL;
}

NDStatus(nd_call_all)(NDGraph *graph, NDList inputs, NDArray **results, size_t count,
                      const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED_RESULTS Results own = {0};
    bool has_room = check_room_for_handles(results) && call_check_list("results", results, count);
    if (has_room && call_graph(graph, inputs, &own) && own.arrays.count != count) {
        fault_record(ND_ERROR_ARGUMENT, "the function has %zu results, not %zu", own.arrays.count,
                     count);
    }
    return array_list_hand_over(&own.arrays, results, has_room ? count : 0);
}
