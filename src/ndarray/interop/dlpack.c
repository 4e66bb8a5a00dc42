/* DLPack, in both directions and both versions. */
#include "base/call.h"
#include "base/memory.h"
#include "ndarray/array_handle.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/recipe.h"
#include "ndarray/interop/transfer.h"
#include "ndarray/interop/wrapping.h"
#include <dlpack/dlpack.h>
#include <ndarray/interchange.h>

/* What DLPack 1.0 added, which the header of Debian 12 lacks. */
typedef struct Versioned {
    uint32_t major;
    uint32_t minor;
    void *manager;
    void (*deleter)(struct Versioned *self);
    uint64_t flags;
    DLTensor tensor;
} Versioned;

enum {
    CODE_OF_BOOL = 6,
    FLAG_READ_ONLY = 1,
};

static DLDataType type_of(NDDType dtype) {
    static const uint8_t codes[DTYPE_LIMIT] = {
        [ND_FLOAT32] = kDLFloat,   [ND_FLOAT64] = kDLFloat, [ND_FLOAT16] = kDLFloat,
        [ND_BFLOAT16] = kDLBfloat, [ND_INT8] = kDLInt,      [ND_UINT8] = kDLUInt,
        [ND_INT32] = kDLInt,       [ND_INT64] = kDLInt,     [ND_BOOL] = CODE_OF_BOOL};
    return (DLDataType){codes[dtype], (uint8_t)(8 * nd_dtype_size(dtype)), 1};
}

typedef struct Export {
    DLManagedTensor plain;
    Versioned versioned;
    Array *view; /* has no history, so that it keeps no tape alive */
    Layout layout;
} Export;

/* A fork may have caught another thread halfway through changing an array. */
static void end_export(Export *export) {
    UNNAMED_CALL;
    array_release(call_in_forked_child() ? NULL : export->view);
    free(export);
}

static void delete_plain(DLManagedTensor *self) {
    end_export(self->manager_ctx);
}

static void delete_versioned(Versioned *self) {
    end_export(self->manager);
}

/* PyTorch ignores byte_offset, so on the host the address includes it. */
static DLTensor describe(Export *export) {
    const Array *array = export->view;
    const Device *device = array_device(array);
    DLTensor tensor = {.device = {device->is_host ? kDLCPU : kDLOpenCL, device->context.id},
                       .ndim = export->layout.shape.ndim,
                       .dtype = type_of(array_dtype(array)),
                       .shape = export->layout.shape.dims,
                       .strides = export->layout.strides};
    if (array_size(array) > 0) {
        uint64_t offset = (uint64_t)array->layout.offset * nd_dtype_size(array_dtype(array));
        tensor.data = (char *)array->storage->buffer->memory + (device->is_host ? offset : 0);
        tensor.byte_offset = device->is_host ? 0 : offset;
    }
    return tensor;
}

/* Nobody writes to frozen memory on the host, so it may go on being held and fused. */
static bool expose(Array *array) {
    bool stays_private = array->storage->is_frozen && array_device(array)->is_host;
    return array_size(array) == 0 ||
           ((stays_private ? storage_compute(array->storage) : array_share(array)) &&
            array_wait(array));
}

static Export *begin_export(Array *array) {
    OWNED Array *view = expose(array) ? array_view(array, &array->layout) : NULL;
    Export *export = view != NULL ? allocate(sizeof *export) : NULL;
    if (export == NULL) {
        return NULL;
    }
    *export = (Export){.view = array_retain(view), .layout = view->layout};
    export->plain = (DLManagedTensor){describe(export), export, delete_plain};
    export->versioned = (Versioned){.major = 1,
                                    .manager = export,
                                    .deleter = delete_versioned,
                                    .flags = view->storage->is_frozen ? FLAG_READ_ONLY : 0,
                                    .tensor = export->plain.dl_tensor};
    return export;
}

struct DLManagedTensorVersioned *(nd_to_dlpack_versioned)(NDArray *array,
                                                          const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = array_from_target_handle(array);
    Export *export = self != NULL ? begin_export(self) : NULL;
    return export != NULL ? (void *)&export->versioned : NULL;
}

struct DLManagedTensor *(nd_to_dlpack)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = array_from_target_handle(array);
    if (self != NULL && self->storage->is_frozen) {
        return REFUSE(ND_ERROR_FROZEN, "only nd_to_dlpack_versioned can say that it is frozen");
    }
    Export *export = self != NULL ? begin_export(self) : NULL;
    return export != NULL ? &export->plain : NULL;
}

static bool find_dtype(DLDataType type, NDDType *found) {
    static const char *const kinds[] = {"int", "uint", "float", "handle", "bfloat", "complex"};
    for (NDDType dtype = ND_FLOAT32; dtype <= ND_BOOL; dtype++) {
        DLDataType ours = type_of(dtype);
        if (ours.code == type.code && ours.bits == type.bits && type.lanes == 1) {
            *found = dtype;
            return true;
        }
    }
    if (type.code >= COUNT_OF(kinds)) {
        return FAIL(
            ND_ERROR_DTYPE,
            "there is no dtype for DLPack's type code %d with %d bits; convert the tensor first",
            type.code, type.bits);
    }
    return FAIL(ND_ERROR_DTYPE, "there is no dtype for %s%d%s; convert the tensor first",
                kinds[type.code], type.bits, type.lanes != 1 ? " in vectors" : "");
}

static Device *find_device(DLDevice place) {
    switch (place.device_type) {
    case kDLCPU:
    case kDLCUDAHost:
    case kDLROCMHost:
        return host_device();
    case kDLOpenCL:
        return device_for_context((NDContext){ND_DEVICE_GPU, place.device_id});
    default:
        return REFUSE(ND_ERROR_CONTEXT,
                      "the tensor is on DLPack's device type %d, which is neither the CPU nor "
                      "OpenCL; move it to the CPU first",
                      (int)place.device_type);
    }
}

static bool find_layout(const DLTensor *tensor, Foreign *foreign) {
    NDShape shape = {.ndim = tensor->ndim};
    if (shape.ndim < 0 || shape.ndim > ND_MAX_AXES || (shape.ndim > 0 && tensor->shape == NULL)) {
        return FAIL(ND_ERROR_SHAPE, "the tensor has %d axes; it needs a shape of at most %d",
                    shape.ndim, ND_MAX_AXES);
    }
    for (int axis = 0; axis < shape.ndim; axis++) {
        shape.dims[axis] = tensor->shape[axis];
    }
    size_t size = nd_dtype_size(foreign->dtype);
    if (tensor->byte_offset % size != 0 || tensor->byte_offset > INT64_MAX / 16) {
        return FAIL(ND_ERROR_ARGUMENT, "the tensor's byte_offset is not aligned, or too large");
    }
    if (!layout_from_foreign(&foreign->layout, &shape, tensor->strides)) {
        return false;
    }
    foreign->layout.offset = (int64_t)(tensor->byte_offset / size);
    return true;
}

/* An empty tensor has no cl_mem to wrap. */
static NDArray *import_empty(const Foreign *foreign) {
    Callback *callback = allocate(sizeof *callback);
    const NDShape *shape = &foreign->layout.shape;
    NDArray *handle = callback != NULL
                          ? array_into_handle(array_create(shape, foreign->dtype, foreign->device))
                          : NULL;
    if (handle == NULL) {
        free(callback);
        return NULL;
    }
    *callback = (Callback){foreign->release, foreign->argument};
    call_afterwards(callback);
    return handle;
}

static NDArray *import(const DLTensor *tensor, Foreign foreign) {
    foreign.memory = tensor->data;
    foreign.device = find_device(tensor->device);
    if (foreign.device == NULL || !find_dtype(tensor->dtype, &foreign.dtype) ||
        !find_layout(tensor, &foreign)) {
        return NULL;
    }
    return shape_size(&foreign.layout.shape) > 0 ? wrap_foreign(&foreign) : import_empty(&foreign);
}

static void release_plain(void *argument) {
    DLManagedTensor *tensor = argument;
    if (tensor->deleter != NULL) {
        tensor->deleter(tensor);
    }
}

static void release_versioned(void *argument) {
    Versioned *tensor = argument;
    if (tensor->deleter != NULL) {
        tensor->deleter(tensor);
    }
}

static bool check_given(const void *tensor) {
    return tensor != NULL || fault_from_failed_call(ND_ERROR_ARGUMENT, "the tensor is NULL");
}

NDArray *(nd_from_dlpack)(struct DLManagedTensor *tensor, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Foreign foreign = {.release = release_plain, .argument = tensor};
    return check_given(tensor) ? import(&tensor->dl_tensor, foreign) : NULL;
}

NDArray *(nd_from_dlpack_versioned)(struct DLManagedTensorVersioned *tensor,
                                    const NDCallOptions *options) {
    PUBLIC_CALL(options);
    Versioned *self = (void *)tensor;
    if (!check_given(self)) {
        return NULL;
    }
    if (self->major != 1) {
        return REFUSE(ND_ERROR_ARGUMENT, "the tensor is of DLPack %u, and only 1 is known",
                      (unsigned)self->major);
    }
    Foreign foreign = {.is_frozen = (self->flags & FLAG_READ_ONLY) != 0,
                       .release = release_versioned,
                       .argument = self};
    return import(&self->tensor, foreign);
}
