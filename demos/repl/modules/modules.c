/* Sets up the interpreter with its modules, types, commands and built-in names. */
#include "modules/modules.h"
#include <math.h>

static void define(Value *module, const char *name, Value *value) {
    dict_set(module->items[0], new_text(name), value);
}

static Value *new_module(const char *name, const Builtin *functions, const char *help) {
    Value *module = append(new_value(KIND_MODULE), new_value(KIND_DICT));
    append(append(module, new_text(name)), new_text(help));
    register_module(module->items[1], module);
    add_builtins(module->items[0], functions);
    return module;
}

static Value *nest(Value *outer, const char *name, Value *inner) {
    define(outer, name, inner);
    register_module(new_formatted("%s.%s", outer->items[1]->bytes, name), inner);
    return inner;
}

/* A function of the shell's own takes the place of an operator with its name. */
static Value *with_operators(Value *module, const char *prefix) {
    const Value *names = operator_names(prefix);
    for (size_t item = 0; item < names->count; item++) {
        Value *name = names->items[item];
        if (dict_get(module->items[0], name) == NULL) {
            const char *full_name = new_formatted("%s%s", prefix, name->bytes)->bytes;
            define(module, name->bytes, new_operator(nd_operator_find(full_name)));
        }
    }
    return module;
}

static void define_mxnet(void) {
    Value *mxnet = new_module("mxnet", context_functions, "Contexts, and the modules below it.");
    Value *nd = new_module("mxnet.ndarray", nd_functions, "Arrays and their operators.");
    Value *random = new_module("mxnet.ndarray.random", random_functions, "Samplers and keys.");
    Value *base = new_module("mxnet.base", NULL, "MXNetError.");
    add_builtins(nd->items[0], file_functions);
    add_builtins(nd->items[0], transform_functions);
    add_builtins(nd->items[0], graph_functions);
    nest(mxnet, "nd", nest(mxnet, "ndarray", with_operators(nd, "")));
    nest(mxnet, "random", nest(nd, "random", with_operators(random, "random.")));
    register_module(new_text("mxnet.nd.random"), random);
    Value *linalg = new_module("mxnet.ndarray.linalg", NULL, "Factorisations and solvers.");
    Value *contrib = new_module("mxnet.ndarray.contrib", NULL, "Resizing, regions and boxes.");
    register_module(new_text("mxnet.nd.linalg"),
                    nest(nd, "linalg", with_operators(linalg, "linalg.")));
    register_module(new_text("mxnet.nd.contrib"),
                    nest(nd, "contrib", with_operators(contrib, "contrib.")));
    nest(mxnet, "autograd", new_module("mxnet.autograd", autograd_functions, "Gradients."));
    nest(mxnet, "context", new_module("mxnet.context", context_functions, "Devices."));
    nest(mxnet, "base", base);
    define(nd, "NDArray", new_tagged(KIND_TYPE, KIND_ARRAY));
    define(base, "MXNetError", new_tagged(KIND_ERROR_TYPE, ERROR_MXNET));
    define(mxnet, "MXNetError", new_tagged(KIND_ERROR_TYPE, ERROR_MXNET));
    define(mxnet, "Context", new_tagged(KIND_TYPE, KIND_CONTEXT));
    define(mxnet, "__version__", new_formatted("libndarray %s", nd_version()));
}

static Value *with_constants(Value *module) {
    define(module, "pi", new_float(M_PI));
    define(module, "e", new_float(M_E));
    define(module, "inf", new_float(INFINITY));
    define(module, "nan", new_float(NAN));
    return module;
}

static void define_others(void) {
    Value *train = new_module("train", model_functions, "Optimizers, loaders and checkpoints.");
    add_builtins(train->items[0], optimizer_functions);
    add_builtins(train->items[0], loader_functions);
    new_module("time", time_functions, "Clocks.");
    with_constants(new_module("math", math_functions, "Functions of numbers."));
    Value *numpy = with_constants(new_module(
        "numpy", numpy_functions, "Only dtypes, and arrays on the host. Compute with nd."));
    for (NDDType dtype = ND_FLOAT32; nd_dtype_size(dtype) > 0; dtype++) {
        define(numpy, nd_dtype_name(dtype), new_tagged(KIND_DTYPE, dtype));
    }
    define(numpy, "bool_", new_tagged(KIND_DTYPE, ND_BOOL));
    define(numpy, "ndarray", new_tagged(KIND_TYPE, KIND_NUMPY));
    define(numpy, "newaxis", NONE);
}

static void define_builtins(void) {
    const Builtin *const tables[] = {general_builtins, iteration_builtins, drawing_builtins,
                                     help_builtins};
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        add_builtins(builtins, tables[table]);
    }
    for (Kind kind = KIND_BOOL; kind <= KIND_TYPE; kind++) {
        if (types[kind].constructor != NULL) {
            dict_set(builtins, new_text(kind_name(kind)), new_tagged(KIND_TYPE, kind));
        }
    }
    for (ErrorKind kind = ERROR_BASE; kind <= ERROR_MXNET; kind++) {
        dict_set(builtins, new_text(error_name(kind)), new_tagged(KIND_ERROR_TYPE, kind));
    }
    static const char *const imported[][2] = {
        {"mx", "mxnet"},   {"mxnet", "mxnet"}, {"nd", "mxnet.nd"}, {"autograd", "mxnet.autograd"},
        {"np", "numpy"},   {"time", "time"},   {"math", "math"},   {"random", "mxnet.random"},
        {"train", "train"}};
    for (size_t item = 0; item < COUNT_OF(imported); item++) {
        dict_set(builtins, new_text(imported[item][0]), import_module(imported[item][1]));
    }
    add_builtins(builtins, context_functions);
    dict_set(builtins, new_text("__name__"), new_text("__main__"));
}

void interpreter_initialize(void) {
    nd_set_error_handler(NULL, NULL);
    size_t mark = pool_mark();
    globals = retain(new_value(KIND_DICT));
    builtins = retain(new_value(KIND_DICT));
    define_types();
    register_magic_commands(magic_commands);
    define_mxnet();
    define_others();
    define_builtins();
    pool_drain(mark);
    gc_untrack_all(); /* these values are never freed, so no collection needs to visit them */
}
