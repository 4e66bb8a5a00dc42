/* Handles, and memory of the caller's. */
#include "calls/draws.h"

#include "base/memory.h"
#include <dlpack/dlpack.h>
#include <string.h>

static void *freed(void *handle) {
    nd_free(handle);
    return handle;
}

static void *spoil_handle(Stage *stage, HandleKind kind, void *handle) {
    int variant = spoil(stage, 5);
    stage->spoiling.is_bad_handle = stage->spoiling.is_bad_handle || variant >= 0;
    switch (variant) {
    case 0:
        return NULL;
    case 1:
        return freed(kind == KIND_DICT ? (void *)nd_dict() : (void *)nd_ones(ND_SHAPE(2)));
    case 2:
        return prop(stage, kind == KIND_ARRAY ? KIND_DICT : KIND_ARRAY, 0);
    case 3:
        return prop(stage, kind == KIND_LOADER ? KIND_OPTIMIZER : KIND_LOADER, 0);
    case 4:
        return stage;
    default:
        return handle;
    }
}

/* Half of the time it is one of the latest results. */
static void *sensible_handle(Stage *stage, HandleKind kind, int props) {
    unsigned results = stage->results[kind];
    unsigned age = (unsigned)draw_below(stage, 8);
    if (age < 4 && results > 0) {
        return stage->handles[kind][SLOTS - 1 - (results - 1 - age % results) % SLOTS];
    }
    return prop(stage, kind, draw_below(stage, props));
}

static void *draw_handle(Stage *stage, HandleKind kind) {
    return spoil_handle(stage, kind, sensible_handle(stage, kind, 1));
}

NDArray *draw_array(Stage *stage) {
    static const struct {
        const char *argument;
        int slot;
    } hints[] = {{"gamma", PROP_VECTOR_LEAF},
                 {"beta", PROP_VECTOR_LEAF},
                 {"bias", PROP_VECTOR_LEAF},
                 {"moving_mean", 11},
                 {"moving_var", 11},
                 {"head", PROP_LOSS},
                 {"state", PROP_STATE},
                 {"parameters", PROP_RECURRENT_PARAMETERS},
                 {"mean", 10},
                 {"var", 10},
                 {"loss", PROP_LOSS},
                 {"cosines", 19},
                 {"sines", 19},
                 {"label", PROP_LABELS},
                 {"loc", PROP_AFFINE_MAPS},
                 {"rois", PROP_REGIONS}};
    NDArray *array = NULL;
    if (is_argument(stage, "tuple") && draw_below(stage, 4) > 0) {
        NDArray *member = prop(stage, KIND_ARRAY, PROP_VECTOR_LEAF);
        array = lend_handle(stage, nd_keep(nd_tuple(ND_LIST(member, member, member))));
    }
    for (size_t item = 0; item < COUNT_OF(hints); item++) {
        if (is_argument(stage, hints[item].argument) && draw_below(stage, 4) > 0) {
            array = prop(stage, KIND_ARRAY, hints[item].slot);
        }
    }
    array = array != NULL ? array : sensible_handle(stage, KIND_ARRAY, ARRAY_PROPS);
    return spoil_handle(stage, KIND_ARRAY, array);
}

NDDict *draw_dict(Stage *stage) {
    if (is_argument(stage, "average")) {
        return spoil_handle(stage, KIND_DICT, lend_handle(stage, nd_keep(nd_dict())));
    }
    return draw_handle(stage, KIND_DICT);
}

NDOptimizer *draw_optimizer(Stage *stage) {
    return draw_handle(stage, KIND_OPTIMIZER);
}

NDLoader *draw_loader(Stage *stage) {
    return draw_handle(stage, KIND_LOADER);
}

NDReplicas *draw_replicas(Stage *stage) {
    return draw_handle(stage, KIND_REPLICAS);
}

NDGraph *draw_graph(Stage *stage) {
    return spoil_handle(stage, KIND_GRAPH, sensible_handle(stage, KIND_GRAPH, 2));
}

NDProgress *draw_progress(Stage *stage) {
    return draw_handle(stage, KIND_PROGRESS);
}

NDWorld *draw_world(Stage *stage) {
    return draw_handle(stage, KIND_WORLD);
}

/* As large as any array, so that no size is a lie that the library could act on. */
static void *ample_memory(Stage *stage) {
    return lend_items(stage, LARGEST_ARRAY, 1);
}

void *draw_memory(Stage *stage) {
    if (is_argument(stage, "handle")) {
        HandleKind kind = (HandleKind)draw_below(stage, KIND_WORLD);
        void *handle = sensible_handle(stage, kind, kind == KIND_ARRAY ? ARRAY_PROPS : 1);
        return SPOILED(stage, void *, handle, NULL, freed(nd_dict()), stage, ND_ABSENT);
    }
    char *memory = ample_memory(stage);
    return SPOILED(stage, void *, memory, NULL);
}

char *draw_room(Stage *stage) {
    return SPOILED(stage, char *, ample_memory(stage), NULL);
}

int64_t *draw_offset(Stage *stage) {
    return SPOILED(stage, int64_t *, lend_items(stage, 1, sizeof(int64_t)), NULL);
}

NDRandomKey *draw_keys(Stage *stage) {
    return SPOILED(stage, NDRandomKey *, lend_items(stage, MOST_PLACES, sizeof(NDRandomKey)), NULL);
}

NDArray **draw_places(Stage *stage) {
    NDArray **places =
        stage->depth == 0 ? stage->places : lend_items(stage, MOST_PLACES, sizeof(NDArray *));
    return SPOILED(stage, NDArray **, places, NULL);
}

/* The second refuses every write. */
FILE *draw_stream(Stage *stage) {
    static FILE *refusing;
    refusing = refusing != NULL ? refusing : fopen("/dev/null", "r");
    return SPOILED(stage, FILE *, discarding_stream(), refusing);
}

const NDOperatorInfo *draw_operator_info(Stage *stage) {
    const NDOperatorInfo *info = nd_operator_at(draw_below(stage, 256));
    return SPOILED(stage, const NDOperatorInfo *, info, NULL);
}

struct _cl_mem *draw_buffer(Stage *stage) {
    return SPOILED(stage, struct _cl_mem *, nd_opencl_buffer(nd_ones(ND_SHAPE(400))), NULL);
}

/* DLPack 1.0's struct, which the header of Debian 12 lacks. */
#ifndef DLPACK_MAJOR_VERSION
struct DLManagedTensorVersioned {
    struct {
        uint32_t major;
        uint32_t minor;
    } version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
};
#endif
typedef struct DLManagedTensorVersioned Versioned;

static void delete_tensor(void *tensor) {
    ((DLManagedTensor *)tensor)->deleter(tensor);
}

static void delete_versioned(void *tensor) {
    ((Versioned *)tensor)->deleter(tensor);
}

void keep_tensor(Stage *stage, DLManagedTensor *tensor) {
    if (tensor != NULL) {
        lend(stage, delete_tensor, tensor);
    }
}

void keep_versioned_tensor(Stage *stage, Versioned *tensor) {
    if (tensor != NULL) {
        lend(stage, delete_versioned, tensor);
    }
}

/* It lies in the middle of its memory, so that it has room for any stride that is accepted. */
static DLTensor draw_description(Stage *stage) {
    NDShape *shape = lend_items(stage, 1, sizeof *shape);
    *shape = draw_shape(stage);
    DLTensor tensor = {(char *)lend_items(stage, 2, LARGEST_ARRAY) + LARGEST_ARRAY,
                       .ndim = shape->ndim, .shape = SPOILED(stage, int64_t *, shape->dims, NULL)};
    tensor.device.device_type = SPOILED(stage, DLDeviceType, kDLCPU, kDLCUDA, (DLDeviceType)-1);
    tensor.dtype = SPOILED(stage, DLDataType, ((DLDataType){kDLFloat, 32, 1}), {kDLFloat, 0, 1},
                           {255, 32, 1}, {kDLInt, 8, 4});
    tensor.byte_offset = SPOILED(stage, uint64_t, 0, 1, UINT64_MAX - 3);
    if (draw_bool(stage)) {
        tensor.strides = lend_items(stage, ND_MAX_AXES, sizeof(int64_t));
        for (int axis = 0; axis < shape->ndim && axis < ND_MAX_AXES; axis++) {
            tensor.strides[axis] = draw_integer(stage);
        }
    }
    return tensor;
}

DLManagedTensor *draw_tensor(Stage *stage) {
    DLManagedTensor *tensor = lend_items(stage, 1, sizeof *tensor);
    tensor->dl_tensor = draw_description(stage);
    return SPOILED(stage, DLManagedTensor *, tensor, NULL);
}

Versioned *draw_versioned_tensor(Stage *stage) {
    Versioned *tensor = lend_items(stage, 1, sizeof *tensor);
    tensor->version.major = SPOILED(stage, uint32_t, 1, 0, 2);
    tensor->flags = draw_bool(stage);
    tensor->dl_tensor = draw_description(stage);
    return SPOILED(stage, Versioned *, tensor, NULL);
}

void keep_histogram(Stage *stage, NDHistogram result) {
    keep_handle(stage, KIND_ARRAY, result.counts);
    keep_handle(stage, KIND_ARRAY, result.edges);
}

void keep_moments(Stage *stage, NDMoments result) {
    keep_handle(stage, KIND_ARRAY, result.mean);
    keep_handle(stage, KIND_ARRAY, result.variance);
}

void keep_recurrent(Stage *stage, NDRecurrent result) {
    keep_handle(stage, KIND_ARRAY, result.output);
    keep_handle(stage, KIND_ARRAY, result.state);
    keep_handle(stage, KIND_ARRAY, result.state_cell);
}
