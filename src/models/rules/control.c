/* Nodes with bodies. The host decides, so a condition that depends on the data is waited for. */
#include "models/rules/rules.h"

#include "ndarray/array_handle.h"

static const Body *body_named(const NodeCall *self, const char *name, size_t inputs,
                              size_t outputs) {
    const Attribute *attribute = attribute_find(self->node, name);
    const Body *body = attribute != NULL ? attribute->body : NULL;
    return body != NULL && body->inputs.count == inputs && body->outputs.count == outputs
               ? body
               : REFUSE(ND_ERROR_FORMAT, "it needs a %s with %zu inputs and %zu outputs", name,
                        inputs, outputs);
}

/* Sets each target to its source, all at once, since a body may swap what it carries. */
static bool carry(NodeCall *self, Value *const *targets, Value *const *sources, size_t count) {
    Slot *slots = allocate_zeroed(count + 1, sizeof *slots);
    for (size_t item = 0; item < count && call_status() == ND_OK; item++) {
        Slot slot = slot_get(self->run, sources[item]);
        slots[item] = (Slot){array_retain(slot.array), array_retain(slot.on_host)};
    }
    for (size_t item = 0; item < count && slots != NULL; item++) {
        slot_set(self->run, targets[item], slots[item]);
        array_release(slots[item].array);
        array_release(slots[item].on_host);
    }
    free(slots);
    return call_status() == ND_OK;
}

static NDArray *branch(NodeCall *self) {
    ValueList outputs = self->node->outputs;
    const char *name = input_integer(self, 0, 0) != 0 ? "then_branch" : "else_branch";
    const Body *body = call_status() == ND_OK ? body_named(self, name, 0, outputs.count) : NULL;
    if (body != NULL && body_run(self->run, body)) {
        carry(self, outputs.items, body->outputs.items, outputs.count);
    }
    return ND_ABSENT;
}

/* The last outputs of a loop's body are stacked, and the others are carried to its next turn. */
typedef struct Loop {
    NodeCall *call;
    const Body *body;
    Value *const *carried;
    Value *const *next;
    size_t carried_count;
    size_t stacked_count;
    NDArray **rows; /* for each turn, one for each stacked output */
    size_t turns;
    size_t capacity;
} Loop;

static bool take_turn(Loop *self) {
    Run *run = self->call->run;
    size_t first = self->turns * self->stacked_count;
    if (!body_run(run, self->body) ||
        !reserve_items(&self->rows, &self->capacity, first + self->stacked_count + 1,
                       sizeof(NDArray *))) {
        return false;
    }
    for (size_t item = 0; item < self->stacked_count; item++) {
        Array *row = slot_on_device(run, self->next[self->carried_count + item]);
        self->rows[first + item] = array_into_handle(array_retain(row));
    }
    self->turns++;
    return call_status() == ND_OK;
}

static int64_t setting_of(const Node *node, const char *name, size_t position) {
    NDIntegers settings = attribute_integers(node, name);
    return position < settings.count ? settings.values[position] : 0;
}

/* With no turn, only the file can say what a row would have been. */
static NDArray *no_rows(const Value *row) {
    NDShape shape = ND_SHAPE(0);
    for (int axis = 0; axis < row->shape.ndim; axis++) {
        shape_append(&shape, max_int64(row->shape.dims[axis], 0));
    }
    return nd_zeros(shape, .dtype = row->dtype);
}

static NDArray *stacked_rows(const Loop *self, size_t output) {
    const Node *node = self->call->node;
    NDArray **rows = node_scratch(self->call, self->turns, sizeof(NDArray *));
    bool is_reversed = setting_of(node, "scan_output_directions", output) != 0;
    for (size_t turn = 0; turn < self->turns && rows != NULL; turn++) {
        rows[is_reversed ? self->turns - 1 - turn : turn] =
            self->rows[turn * self->stacked_count + output];
    }
    NDArray *stack = self->turns > 0 ? nd_stack(((NDList){self->turns, rows}), 0)
                                     : no_rows(self->next[self->carried_count + output]);
    int axis = axis_within(setting_of(node, "scan_output_axes", output), rank_of(stack));
    return moved_axis(stack, 0, axis);
}

static NDArray *end_loop(Loop *self) {
    carry(self->call, self->call->node->outputs.items, self->carried, self->carried_count);
    for (size_t item = 0; item < self->stacked_count && call_status() == ND_OK; item++) {
        give_output(self->call, self->carried_count + item, stacked_rows(self, item));
    }
    free(self->rows);
    return ND_ABSENT;
}

static bool begin_loop(Loop *self, size_t first_input, size_t carried_count) {
    const Node *node = self->call->node;
    self->carried_count = carried_count;
    self->stacked_count = node->outputs.count - carried_count;
    for (size_t item = first_input; item < node->inputs.count; item++) {
        if (node->inputs.items[item] == NULL) {
            return FAIL(ND_ERROR_FORMAT, "its input %zu is left out", item);
        }
    }
    return (carried_count <= node->outputs.count || FAIL(ND_ERROR_FORMAT, "it lacks outputs")) &&
           carry(self->call, self->carried, node->inputs.items + first_input, carried_count);
}

static void set_on_host(Run *run, const Value *value, int64_t number, NDDType dtype) {
    ASIDE(nd_cpu(0));
    ND_SCOPE;
    OWNED Array *array = array_from_handle(nd_full(ND_SHAPE_0D, number, .dtype = dtype));
    slot_set(run, value, (Slot){.on_host = array});
}

static NDArray *loop(NodeCall *self) {
    const Node *node = self->node;
    size_t carried = node->inputs.count > 2 ? node->inputs.count - 2 : 0;
    const Body *body = body_named(self, "body", carried + 2, node->outputs.count + 1);
    if (body == NULL || !(has_input(self, 0) || has_input(self, 1))) {
        return REFUSE(ND_ERROR_FORMAT, "it has no count and no condition, so it would never end");
    }
    Loop state = {self, body, body->inputs.items + 2, body->outputs.items + 1};
    if (!begin_loop(&state, 2, carried)) {
        return NULL;
    }
    int64_t count = input_integer(self, 0, INT64_MAX);
    bool goes_on = input_integer(self, 1, 1) != 0;
    for (int64_t turn = 0; turn < count && goes_on && call_status() == ND_OK; turn++) {
        set_on_host(self->run, body->inputs.items[0], turn, ND_INT64);
        set_on_host(self->run, body->inputs.items[1], true, ND_BOOL);
        goes_on = take_turn(&state) &&
                  (!has_input(self, 1) || value_integer(self, body->outputs.items[0]) != 0) &&
                  carry(self, state.carried, state.next, carried);
    }
    return end_loop(&state);
}

static NDArray *scanned_input(NodeCall *self, size_t first, size_t position) {
    NDArray *x = input_at(self, first + position);
    int axis = axis_within(setting_of(self->node, "scan_input_axes", position), rank_of(x));
    int64_t step = setting_of(self->node, "scan_input_directions", position) != 0 ? -1 : 1;
    return sliced(moved_axis(x, axis, 0), 0, ND_NONE, ND_NONE, step);
}

static void set_rows(NodeCall *self, const Body *body, size_t first, int64_t turn) {
    ND_SCOPE;
    for (size_t item = first; item < body->inputs.count; item++) {
        NDArray *rows = scanned_input(self, first, item - first);
        OWNED Array *row = array_from_handle(without_axis(sliced(rows, 0, turn, turn + 1, 1), 0));
        slot_set(self->run, body->inputs.items[item], (Slot){.array = row});
    }
}

static NDArray *scan(NodeCall *self) {
    const Node *node = self->node;
    size_t scanned = (size_t)attribute_integer(node, "num_scan_inputs", 0);
    const Body *body = body_named(self, "body", node->inputs.count, node->outputs.count);
    if (body == NULL || scanned < 1 || scanned > node->inputs.count) {
        return REFUSE(ND_ERROR_FORMAT, "num_scan_inputs is out of range");
    }
    size_t carried = node->inputs.count - scanned;
    Loop state = {self, body, body->inputs.items, body->outputs.items};
    if (!begin_loop(&state, 0, carried)) {
        return NULL;
    }
    int64_t count = nd_shape(scanned_input(self, carried, 0)).dims[0];
    for (int64_t turn = 0; turn < count && call_status() == ND_OK; turn++) {
        set_rows(self, body, carried, turn);
        (void)(take_turn(&state) && carry(self, state.carried, state.next, carried));
    }
    return end_loop(&state);
}

const Rule control_rules[] = {
    {"If", branch, 1, 1, "then_branch else_branch", INPUT(0), .more_outputs = MOST_NODES,
     .is_impure = true},
    {"Loop", loop, 0, ANY_NUMBER, "body", INPUT(0) | INPUT(1), .more_outputs = MOST_NODES,
     .is_impure = true},
    {"Scan", scan, 1, ANY_NUMBER,
     "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
     "scan_output_directions",
     .more_outputs = MOST_NODES, .is_impure = true},
    {0},
};
