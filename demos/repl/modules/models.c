/* The functions of a model, which is a dict or a list of arrays, and checkpoints. */
#include "modules/modules.h"

#include <math.h>

static Value *model_parameter(Value **arguments) {
    if (arguments[0]->kind != KIND_DICT) {
        raise_error(ERROR_TYPE, "parameters must be a dict, not %s", type_name(arguments[0]));
    }
    temporary(nd_parameter(as_library_dict(arguments[0]), as_text(arguments[1], "a name"),
                           as_array(arguments[2], "a parameter"), HERE));
    dict_set(arguments[0], arguments[1], arguments[2]);
    return arguments[2];
}

static Value *model_copy(Value **arguments) {
    NDContext ctx = is_given(arguments[1]) ? as_context(arguments[1]) : (NDContext){0};
    Value *copies =
        take_dict(nd_dict_copy(as_library_dict(arguments[0]), .ctx = ctx, HERE), KIND_ARRAY);
    return arguments[0]->kind == KIND_DICT ? copies : dict_values(copies);
}

static Value *model_assign(Value **arguments) {
    nd_dict_assign(as_library_dict(arguments[0]), as_library_dict(arguments[1]),
                   .allow_missing = flag_or(arguments[2], false),
                   .ignore_extra = flag_or(arguments[3], false), HERE);
    check_library();
    return NONE;
}

static Value *model_zero_grad(Value **arguments) {
    nd_zero_grad(as_library_dict(arguments[0]), HERE);
    check_library();
    return NONE;
}

static Value *model_clip_global_norm(Value **arguments) {
    return new_array(nd_clip_global_norm(as_library_dict(arguments[0]),
                                         as_number(arguments[1], "max_norm"), HERE),
                     KIND_ARRAY);
}

static Value *all_of_kind(Value *given, Kind kind) {
    Value *list = is_given(given) ? as_list_of_one_or_more(given) : new_value(KIND_LIST);
    for (size_t item = 0; item < list->count; item++) {
        if (list->items[item]->kind != kind) {
            raise_error(ERROR_TYPE, "expected a value of type %s, not %s", kind_name(kind),
                        type_name(list->items[item]));
        }
    }
    return list;
}

/* Each number is replaced by a private copy, which the library may write to. All are loaded as
 * floats, since a variable that starts as 0 may have been saved as 0.5. */
static NDNumbers numbers_in(const Value *pairs, bool loads) {
    NDNumber *numbers = allocate(pairs->count, sizeof *numbers);
    for (size_t item = 0; item < pairs->count; item++) {
        Value *pair = pairs->items[item];
        const char *name = as_text(pair->items[0], "a number's name");
        bool is_whole = !loads && is_integer(pair->items[1]);
        Value *copy = is_whole ? new_int(pair->items[1]->integer)
                               : new_float(as_number(pair->items[1], name));
        replace(pair, 1, copy);
        numbers[item] = is_whole ? ND_NUMBER(name, &copy->integer) : ND_NUMBER(name, &copy->number);
    }
    return (NDNumbers){pairs->count, numbers};
}

/* Saves or loads a checkpoint, and returns the (name, number) pairs as they are afterwards. */
static Value *transfer_checkpoint(Value **arguments, bool loads) {
    const Value *optimizers = all_of_kind(arguments[2], KIND_OPTIMIZER);
    const Value *loaders = all_of_kind(arguments[3], KIND_LOADER);
    NDOptimizer **optimizer_handles = allocate(optimizers->count, sizeof(NDOptimizer *));
    NDLoader **loader_handles = allocate(loaders->count, sizeof(NDLoader *));
    for (size_t item = 0; item < optimizers->count; item++) {
        optimizer_handles[item] = optimizers->items[item]->handle;
    }
    for (size_t item = 0; item < loaders->count; item++) {
        loader_handles[item] = loaders->items[item]->handle;
    }
    if (is_given(arguments[4]) && arguments[4]->kind != KIND_DICT) {
        raise_error(ERROR_TYPE, "numbers must be a dict, not %s", type_name(arguments[4]));
    }
    Value *pairs = is_given(arguments[4]) ? dict_pairs(arguments[4]) : new_value(KIND_LIST);
    NDTrainingStateOptions options = {sizeof options,
                                      current_line(),
                                      {optimizers->count, optimizer_handles},
                                      {loaders->count, loader_handles},
                                      numbers_in(pairs, loads),
                                      loads && flag_or(arguments[5], false),
                                      ND_NO_DICT};
    (loads ? nd_load_checkpoint : nd_save_checkpoint)(as_text(arguments[0], "a file's name"),
                                                      as_library_dict(arguments[1]), &options);
    check_library();
    return pairs;
}

static Value *save_checkpoint(Value **arguments) {
    transfer_checkpoint(arguments, false);
    return NONE;
}

static Value *load_checkpoint(Value **arguments) {
    const Value *pairs = transfer_checkpoint(arguments, true);
    const Value *loaders = all_of_kind(arguments[3], KIND_LOADER);
    for (size_t item = 0; item < loaders->count; item++) {
        loader_mark_as_resumed(loaders->items[item]);
    }
    for (size_t item = 0; item < pairs->count; item++) {
        Value *name = pairs->items[item]->items[0];
        double number = pairs->items[item]->items[1]->number;
        bool stays_whole = is_integer(dict_get(arguments[4], name)) && number == trunc(number) &&
                           fabs(number) < 0x1p63;
        dict_set(arguments[4], name, stays_whole ? new_int((int64_t)number) : new_float(number));
    }
    return NONE;
}

#define CHECKPOINT_SIGNATURE "fname, model, optimizers=None, loaders=None, numbers=None"

const Builtin model_functions[] = {
    {"parameter", "parameters, name, value", model_parameter,
     "Attaches a gradient to the array, adds it to the dict, and gives it back."},
    {"copy", "model, ctx=None", model_copy, "Copies of the arrays, with their ties and leaves."},
    {"assign", "target, source, allow_missing=False, ignore_extra=False", model_assign,
     "Loads one model into another in place, once every name and shape has been checked."},
    {"zero_grad", "parameters", model_zero_grad, "Discards gradients that no step should use."},
    {"clip_global_norm", "parameters, max_norm", model_clip_global_norm,
     "Scales the new gradients to a joint norm of at most max_norm. Gives the norm that they had."},
    {"save_checkpoint", CHECKPOINT_SIGNATURE, save_checkpoint,
     "Saves all of these, and the random stream. The numbers are a dict."},
    {"load_checkpoint", CHECKPOINT_SIGNATURE ", keep_random_stream=False", load_checkpoint,
     "Restores them in place. The dict of numbers says which to read, and gets their values."},
    {0},
};
