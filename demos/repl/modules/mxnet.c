/* The functions of mxnet, nd, nd.random and numpy that are not operators. */
#include "modules/modules.h"

static int device_id(Value *given) {
    int64_t id = given != NULL ? as_integer(given, "a device's number") : 0;
    if (id < 0 || id > INT32_MAX) {
        raise_error(ERROR_VALUE, "there is no device number %lld", (long long)id);
    }
    return (int)id;
}

static Value *context_cpu(Value **arguments) {
    return new_context(nd_cpu(device_id(arguments[0])));
}

static Value *context_gpu(Value **arguments) {
    return new_context(nd_gpu(device_id(arguments[0])));
}

static Value *context_try_gpu(Value **arguments) {
    return new_context(nd_try_gpu(device_id(arguments[0])));
}

static Value *context_num_gpus(Value **arguments) {
    (void)arguments;
    return new_int(nd_num_gpus());
}

static Value *context_current(Value **arguments) {
    (void)arguments;
    return new_context(nd_default_context());
}

const Builtin context_functions[] = {
    {"cpu", "device_id=0", context_cpu, "The host."},
    {"gpu", "device_id=0", context_gpu, "An OpenCL device. %devices lists them."},
    {"try_gpu", "device_id=0", context_try_gpu, "That device if it is a real GPU, or else cpu(0)."},
    {"num_gpus", "", context_num_gpus, "How many OpenCL devices there are."},
    {"current_context", "", context_current, "Where new arrays go."},
    {0},
};

static Value *context_device_type(Value **arguments) {
    return new_text(arguments[0]->ctx.type == ND_DEVICE_GPU ? "gpu" : "cpu");
}

static Value *context_device_id(Value **arguments) {
    return new_int(arguments[0]->ctx.id);
}

const Builtin context_properties[] = {
    {"device_type", "self", context_device_type, ""},
    {"device_id", "self", context_device_id, ""},
    {0},
};

static Value *nd_array_function(Value **arguments) {
    Value *source = arguments[0];
    NDDType fallback = source->kind == KIND_ARRAY ? nd_dtype(source->array) : ND_FLOAT32;
    NDDType dtype = is_given(arguments[2]) ? as_dtype(arguments[2]) : fallback;
    NDContext ctx = is_given(arguments[1]) ? as_context(arguments[1]) : nd_default_context();
    NDArray *values = source->kind == KIND_ARRAY ? source->array : host_array_for(source, dtype);
    NDArray *cast = temporary(nd_cast(values, dtype, HERE));
    return new_array(nd_copyto(cast, ctx, HERE), KIND_ARRAY);
}

static Value *nd_concatenate(Value **arguments) {
    Value *keywords = new_value(KIND_DICT);
    dict_set(keywords, new_text("dim"), arguments[1] != NULL ? arguments[1] : new_int(0));
    return call_operator(nd_operator_find("concat"), list_of(arguments[0]), keywords);
}

static Value *nd_waitall(Value **arguments) {
    (void)arguments;
    nd_wait_all(HERE);
    check_library();
    return NONE;
}

const Builtin nd_functions[] = {
    {"array", "source_array, ctx=None, dtype=None", nd_array_function,
     "An array from nested lists or from another array. By default it is float32."},
    {"concatenate", "arrays, axis=0", nd_concatenate, "Joins a list of arrays."},
    {"waitall", "", nd_waitall, "Waits for all queued work."},
    {0},
};

static Value *random_seed(Value **arguments) {
    nd_random_seed((uint64_t)as_integer(arguments[0], "a seed"));
    return NONE;
}

static Value *new_key(NDRandomKey key) {
    return new_pair(new_int(key.words[0]), new_int(key.words[1]));
}

static Value *random_key(Value **arguments) {
    return new_key(nd_random_key((uint64_t)as_integer(arguments[0], "a seed")));
}

static Value *random_fold_in(Value **arguments) {
    return new_key(
        nd_random_fold_in(as_key(arguments[0]), (uint64_t)as_integer(arguments[1], "data")));
}

static Value *random_split(Value **arguments) {
    size_t count = (size_t)(arguments[1] != NULL ? as_integer(arguments[1], "num") : 2);
    check_item_count(count);
    NDRandomKey *keys = allocate(count, sizeof *keys);
    nd_random_split(as_key(arguments[0]), (int)count, keys, HERE);
    check_library();
    Value *list = new_value(KIND_LIST);
    while (list->count < count) {
        append(list, new_key(keys[list->count]));
    }
    return list;
}

const Builtin random_functions[] = {
    {"seed", "seed_state, ctx='all'", random_seed, "Restarts the stream, which all devices share."},
    {"key", "seed", random_key, "An explicit key, for a sampler's key=."},
    {"split", "key, num=2", random_split, "A list of independent new keys."},
    {"fold_in", "key, data", random_fold_in, "A new key from a key and a number."},
    {0},
};

static Value *numpy_array(Value **arguments) {
    NDDType wanted = is_given(arguments[1]) ? as_dtype(arguments[1]) : ND_FLOAT64;
    NDArray *values = temporary(nd_detach(host_array_for(arguments[0], wanted), HERE));
    NDDType dtype = is_given(arguments[1]) ? wanted : nd_dtype(values);
    return new_array(nd_cast(values, dtype, HERE), KIND_NUMPY);
}

const Builtin numpy_functions[] = {
    {"array", "object, dtype=None", numpy_array, "An array on the host, from nested lists."},
    {"asarray", "object, dtype=None", numpy_array, "The same. It always copies."},
    {0},
};
