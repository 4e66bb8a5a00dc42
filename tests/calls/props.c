/* The handles that a stage starts with. Nearly every extent is 2, so that many calls fit them. */
#include "calls/stage.h"

#include "base/shape.h"
#include "models/builder.h"
#include <limits.h>

static NDArray *counting(NDShape shape) {
    double count = (double)shape_size(&shape);
    return nd_reshape(nd_linspace(0, 1, (int64_t)count), shape);
}

static NDArray *leaf(NDShape shape) {
    NDArray *array = counting(shape);
    nd_attach_grad(array);
    return array;
}

static NDArray *make_array(Stage *stage, int slot) {
    const NDShape leaves[] = {
        [PROP_MATRIX_LEAF] = ND_SHAPE(2, 2),
        [PROP_VECTOR_LEAF] = ND_SHAPE(2),
        [PROP_STATE] = ND_SHAPE(1, 2, 2),
        [PROP_RECURRENT_PARAMETERS] = ND_SHAPE(12),
        [PROP_SEQUENCES] = ND_SHAPE(2, 2, 2),
        [PROP_IMAGES] = ND_SHAPE(2, 2, 2, 2),
        ND_SHAPE(1, 4, 2, 2),
        ND_SHAPE(20, 20),
    };
    switch (slot) {
    case PROP_LOSS:
        return nd_sum(nd_dot(prop(stage, KIND_ARRAY, PROP_MATRIX_LEAF),
                             prop(stage, KIND_ARRAY, PROP_VECTOR_LEAF)));
    case 9:
        return nd_tanh(prop(stage, KIND_ARRAY, PROP_MATRIX_LEAF));
    case 10:
        return counting(ND_SHAPE(2, 2));
    case 11:
        return counting(ND_SHAPE(2));
    case 12:
        return nd_cast(counting(ND_SHAPE(2)), ND_INT32);
    case 13:
        return nd_zeros(ND_SHAPE(0, 2));
    case 14:
        return nd_scalar(1);
    case 15:
        return nd_index(prop(stage, KIND_ARRAY, 10), ND_SLICE(ND_NONE, ND_NONE, -1));
    case 16:
        return nd_exp(counting(ND_SHAPE(20, 20))); /* large enough to be deferred */
    case 17:
        return nd_cast(counting(ND_SHAPE(2, 2)), ND_FLOAT16);
    case 18:
        return nd_quantize(counting(ND_SHAPE(2, 32)), ND_Q4_0);
    case 19:
        return nd_ones(ND_SHAPE(1));
    case 20:
        return counting(ND_SHAPE(1, 32));
    case PROP_LABELS:
        return nd_ones(ND_SHAPE(2, 1));
    case PROP_AFFINE_MAPS:
        return leaf(ND_SHAPE(2, 6));
    case PROP_REGIONS:
        return nd_array(ND_VALUES(1, 0, 0, 1, 1), ND_SHAPE(1, 5));
    default:
        return leaf(leaves[slot]);
    }
}

/* Its gradients are ready for a step. */
static NDDict *make_model(Stage *stage) {
    NDDict *model = nd_dict();
    nd_parameter(model, "weight", prop(stage, KIND_ARRAY, PROP_MATRIX_LEAF));
    nd_parameter(model, "bias", prop(stage, KIND_ARRAY, PROP_VECTOR_LEAF));
    nd_backward(prop(stage, KIND_ARRAY, PROP_LOSS), .retain_graph = true);
    return model;
}

/* The last has gradients to sum. */
static NDReplicas *make_replicas(Stage *stage) {
    NDReplicas *replicas =
        nd_replicate(prop(stage, KIND_DICT, 0), ND_CONTEXTS(nd_cpu(0), nd_cpu(0)));
    NDArray *loss = nd_sum(nd_square(nd_dict_get(nd_replica(replicas, 1), "weight")));
    nd_backward(loss, .retain_graph = true);
    keep_handle(stage, KIND_ARRAY, nd_keep(loss));
    return replicas;
}

static NDArray *sine_of_a_vector(NDArray *const *inputs, void *vector) {
    (void)inputs;
    return nd_sin(nd_square(vector));
}

/* Its next call with no inputs is a replay. */
static NDGraph *make_graph(Stage *stage) {
    NDGraph *graph =
        nd_jit(sine_of_a_vector, .user_data = prop(stage, KIND_ARRAY, PROP_VECTOR_LEAF));
    for (int call = 0; call < 4; call++) {
        nd_call(graph, (NDList){0});
    }
    return graph;
}

static NDGraph *import_graph(const Stage *stage) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/prop.onnx", stage->folder);
    return nd_import(save_message(path, small_network()));
}

FILE *discarding_stream(void) {
    static FILE *stream;
    stream = stream != NULL ? stream : fopen("/dev/null", "w");
    return stream;
}

static void *make_prop(Stage *stage, HandleKind kind, int slot) {
    NDLoader *loader = NULL;
    switch (kind) {
    case KIND_ARRAY:
        return make_array(stage, slot % ARRAY_PROPS);
    case KIND_DICT:
        return make_model(stage);
    case KIND_OPTIMIZER:
        return nd_adam(prop(stage, KIND_DICT, 0), 0.1);
    case KIND_LOADER:
        loader = nd_loader(ND_LIST(counting(ND_SHAPE(5, 2))), 2, .shuffle = true);
        nd_loader_next(loader);
        return loader;
    case KIND_REPLICAS:
        return make_replicas(stage);
    case KIND_GRAPH:
        return slot == 0 ? make_graph(stage) : import_graph(stage);
    case KIND_PROGRESS:
        return nd_progress(prop(stage, KIND_LOADER, 0), .stream = discarding_stream());
    default:
        return ND_ALONE;
    }
}

void *prop(Stage *stage, HandleKind kind, int slot) {
    if (stage->handles[kind][slot] == NULL) {
        ND_SCOPE;
        void *handle = make_prop(stage, kind, slot);
        stage->handles[kind][slot] =
            kind == KIND_WORLD ? handle : lend_handle(stage, nd_keep(handle));
    }
    return stage->handles[kind][slot];
}
