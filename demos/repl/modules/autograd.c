/* The module autograd. */
#include "modules/modules.h"

/* A mode's items are the recording flag, which is None to leave it unchanged, and the training
 * flag. */
static Value *new_mode(Value *recording, bool training) {
    return append(append(new_value(KIND_MODE), recording), new_bool(training));
}

static Value *autograd_record(Value **arguments) {
    return new_mode(new_bool(true), flag_or(arguments[0], true));
}

static Value *autograd_pause(Value **arguments) {
    return new_mode(new_bool(false), flag_or(arguments[0], false));
}

static Value *autograd_train_mode(Value **arguments) {
    (void)arguments;
    return new_mode(NONE, true);
}

static Value *autograd_predict_mode(Value **arguments) {
    (void)arguments;
    return new_mode(NONE, false);
}

static Value *autograd_is_recording(Value **arguments) {
    (void)arguments;
    return new_bool(nd_is_recording());
}

static Value *autograd_is_training(Value **arguments) {
    (void)arguments;
    return new_bool(nd_is_training());
}

static Value *autograd_set_recording(Value **arguments) {
    return new_bool(nd_mode_begin(is_true(arguments[0]), nd_is_training()).recording);
}

static Value *autograd_set_training(Value **arguments) {
    return new_bool(nd_mode_begin(nd_is_recording(), is_true(arguments[0])).training);
}

static Value *autograd_backward(Value **arguments) {
    nd_autograd_backward(as_arrays(arguments[0], "a head"),
                         .head_grads = as_arrays(arguments[1], "a head's gradient"),
                         .retain_graph = flag_or(arguments[2], false),
                         .train_mode = flag_or(arguments[3], true), HERE);
    check_library();
    return NONE;
}

static Value *autograd_grad(Value **arguments) {
    NDList variables = as_arrays(arguments[1], "a variable");
    NDArray **grads = allocate(variables.count, sizeof(NDArray *));
    nd_autograd_grad(as_arrays(arguments[0], "a head"), variables, grads,
                     .head_grads = as_arrays(arguments[2], "a head's gradient"),
                     .retain_graph = flag_or(arguments[3], false),
                     .create_graph = flag_or(arguments[4], false),
                     .train_mode = flag_or(arguments[5], true), HERE);
    check_library();
    Value *list = new_value(KIND_LIST);
    while (list->count < variables.count) {
        append(list, new_array(grads[list->count], KIND_ARRAY));
    }
    return list;
}

static Value *autograd_mark_variables(Value **arguments) {
    NDList variables = as_arrays(arguments[0], "a variable");
    NDList gradients = as_arrays(arguments[1], "a gradient");
    Value *requests = arguments[2];
    bool has_several = requests != NULL && is_sequence(requests);
    if (gradients.count != variables.count || (has_several && requests->count != variables.count)) {
        raise_error(ERROR_VALUE, "each of the %zu variables needs a gradient and a grad_req",
                    variables.count);
    }
    for (size_t item = 0; item < variables.count; item++) {
        attach_gradient(variables.arrays[item], has_several ? requests->items[item] : requests,
                        gradients.arrays[item]);
    }
    return NONE;
}

const Builtin autograd_functions[] = {
    {"record", "train_mode=True", autograd_record, "With this, operators join the tape."},
    {"pause", "train_mode=False", autograd_pause, "With this, they do not."},
    {"train_mode", "", autograd_train_mode, "With this, layers behave as in training."},
    {"predict_mode", "", autograd_predict_mode, "With this, layers behave as in prediction."},
    {"is_recording", "", autograd_is_recording, "Whether operators join the tape."},
    {"is_training", "", autograd_is_training, "Whether layers behave as in training."},
    {"set_recording", "is_recording", autograd_set_recording, "Gives the switch's old state."},
    {"set_training", "train_mode", autograd_set_training, "Gives the switch's old state."},
    {"mark_variables", "variables, gradients, grad_reqs='write'", autograd_mark_variables,
     "Makes them leaves, whose gradients go into those arrays."},
    {"backward", "heads, head_grads=None, retain_graph=False, train_mode=True", autograd_backward,
     "Gives each leaf the gradient of the heads' sum."},
    {"grad",
     "heads, variables, head_grads=None, retain_graph=None, create_graph=False, train_mode=True",
     autograd_grad, "A list of the variables' gradients. No .grad changes."},
    {0},
};
