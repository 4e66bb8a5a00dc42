/* Any bytes as a model. It is refused with an error that names the file, or it can be printed and
 * called. Either way nothing is left. */
#include "fuzz/fuzz.h"

#include "base/call.h"
#include "base/memory.h"
#include "models/builder.h"
#include "models/rules/rules.h"
#include "ndarray/devices.h"
#include "ndarray/handle.h"
#include <string.h>

enum {
    MOST_INPUTS = 8,
    LARGEST_ARRAY = 1 << 16 /* so that no call takes long */
};

static void save_weights(void) {
    NDDict *weights = nd_dict();
    nd_dict_set(weights, "arg:w", nd_ones(ND_SHAPE(2, 2, 1, 1)));
    nd_dict_set(weights, "aux:v", nd_ones(ND_SHAPE(2)));
    EXPECT(nd_save("weights.params", weights) == ND_OK);
}

static NDArray *input_for(const NDPortInfo *port) {
    NDShape shape = port->shape.ndim >= 0 ? port->shape : ND_SHAPE(2, 2, 2, 2);
    for (int axis = 0; axis < shape.ndim; axis++) {
        shape.dims[axis] = shape.dims[axis] < 0 ? 2 : shape.dims[axis];
    }
    return nd_ones(shape, .dtype = port->dtype);
}

static void use_graph(NDGraph *graph, bool may_loop) {
    EXPECT(nd_print_graph(graph) == ND_OK && nd_print_graph(graph, .graphviz = true) == ND_OK);
    NDArray *inputs[MOST_INPUTS];
    int count = 0;
    for (; count < MOST_INPUTS && nd_graph_input(graph, count) != NULL; count++) {
        inputs[count] = input_for(nd_graph_input(graph, count));
    }
    /* A loop may rightly take for ever. */
    if (!may_loop) {
        nd_call(graph, ((NDList){(size_t)count, inputs}));
    }
    nd_wait_all();
}

static void limit_arrays(void) {
    PUBLIC_CALL(NULL);
    host_device()->largest_buffer = LARGEST_ARRAY;
}

void run_model(const char *name, const uint8_t *bytes, size_t size) {
    bool is_symbol = strcmp(name, "symbol") == 0;
    write_whole_file("input", bytes, size);
    limit_arrays();
    {
        ND_SCOPE;
        save_weights();
        NDGraph *graph = nd_import("input", .params = is_symbol ? "weights.params" : NULL);
        EXPECT(graph != NULL || strstr(nd_last_error()->message, "input") != NULL);
        if (graph != NULL) {
            use_graph(graph, memmem(bytes, size, "Loop", strlen("Loop")) != NULL);
        }
    }
    EXPECT(handle_live_count() == 0 && nd_counter(nd_cpu(0), ND_COUNTER_BYTES_IN_USE) == 0);
}

void sow_symbol(const char *name, const char *folder) {
    static const char *const operators[] = {
        "Convolution\", \"attrs\": {\"kernel\": \"(1, 1)\", \"num_filter\": \"2\"}, \"inputs\": "
        "[[0, 0, 0], [1, 0, 0]]",
        "BatchNorm\", \"param\": {\"eps\": \"1e-05\"}, \"inputs\": [[0, 0], [2, 0], [2, 0], [2, "
        "0], [2, 0]]",
        "SliceChannel\", \"attr\": {\"num_outputs\": \"2\", \"axis\": \"1\"}, \"inputs\": [[0, 0]]",
        "_mul_scalar\", \"attrs\": {\"scalar\": \"0.5\"}, \"inputs\": [[0, 0]]",
        "_zeros\", \"attrs\": {\"shape\": \"(0, 3L)\", \"dtype\": \"int32\"}, \"inputs\": []",
    };
    for (size_t item = 0; item < COUNT_OF(operators); item++) {
        char text[512];
        snprintf(text, sizeof text,
                 "{\"nodes\": [{\"op\": \"null\", \"name\": \"x\"}, {\"op\": \"null\", \"name\": "
                 "\"w\"}, "
                 "{\"op\": \"null\", \"name\": \"v\"}, {\"op\": \"%s}], \"heads\": [[3, 0]]}",
                 operators[item]);
        save_text(ND_NAME("%s/%s%zu", folder, name, item), text);
    }
}

/* Each operator gets a file in which it takes an image, a filter and lists of small numbers. */
void sow_onnx(const char *name, const char *folder) {
    static const char *const inputs[] = {"x", "x w", "x i", "x i i", "x x x"};
    Message values =
        JOINED(float_input("x", ND_SHAPE(-1, 2, 2, 2)),
               float_tensor("w", ND_SHAPE(2, 2, 1, 1), ND_VALUES(1, 2, 3, 4)),
               integer_tensor("i", ND_SHAPE(4), ND_INTEGERS(1, 2, 0, -1)), onnx_outputs("y"));
    const Rule *rule = NULL;
    for (size_t item = 0; (rule = onnx_rule_at(item)) != NULL; item++) {
        Message more = strstr(rule->attributes, "axis") != NULL ? integer_attribute("axis", 1)
                       : strstr(rule->attributes, "strides") != NULL
                           ? integers_attribute("strides", ND_INTEGERS(1, 2))
                           : NO_MORE;
        size_t choice = rule->fewest_inputs > 2 ? 3 + item % 2
                        : rule->most_inputs > 1 ? 1 + item % 2
                                                : 0;
        Message model =
            onnx_model(18, JOINED(onnx_node("y", rule->type, inputs[choice], more), values));
        save_message(ND_NAME("%s/%s", folder, rule->type), model);
    }
    Message body =
        graph_attribute("then_branch", JOINED(call_of("z", "f", "x"), onnx_outputs("z")));
    Message model = onnx_model(
        18, JOINED(onnx_node("y", "If", "x", body), external_tensor("e", 1, "input", "0"), values));
    save_message(ND_NAME("%s/nested", folder),
                 JOINED(model, onnx_function("f", "a", "b", NODE("b", "Neg", "a"))));
    save_message(ND_NAME("%s/%s", folder, name), small_network());
}
