/* oneDNN 3 made formats opaque, and dropped the descriptors of operations. */
#include "cpu/onednn.h"

#include "base/fault.h"
#include <dnnl_debug.h>
#include <stdlib.h>

bool onednn_check(dnnl_status_t status, const char *operation) {
    return status == dnnl_success ||
           FAIL(status == dnnl_out_of_memory ? ND_ERROR_MEMORY : ND_ERROR_DEVICE,
                "oneDNN's %s failed: %s", operation, dnnl_status2str(status));
}

#define GEOMETRY(request) (request)->strides, (request)->gaps, (request)->pads, (request)->pads

#if DNNL_VERSION_MAJOR >= 3

static dnnl_status_t create_with_tag(OwnedFormat *format, int rank, const dnnl_dims_t dims,
                                     dnnl_format_tag_t tag) {
    return dnnl_memory_desc_create_with_tag(format, rank, dims, dnnl_f32, tag);
}

void format_destroy(OwnedFormat format) {
    dnnl_memory_desc_destroy(format);
}

dnnl_status_t convolution_describe(dnnl_primitive_desc_t *description,
                                   const ConvolutionRequest *request, Role wanted,
                                   const_dnnl_primitive_desc_t forward) {
    Format image = request->formats[ROLE_IMAGE];
    Format weights = request->formats[ROLE_WEIGHTS];
    Format features = request->formats[ROLE_FEATURES];
    if (wanted == ROLE_FEATURES) {
        return dnnl_convolution_forward_primitive_desc_create(
            description, request->engine, dnnl_forward_training, dnnl_convolution_direct, image,
            weights, NULL, features, GEOMETRY(request), request->attributes);
    }
    if (wanted == ROLE_IMAGE) {
        return dnnl_convolution_backward_data_primitive_desc_create(
            description, request->engine, dnnl_convolution_direct, image, weights, features,
            GEOMETRY(request), forward, request->attributes);
    }
    return dnnl_convolution_backward_weights_primitive_desc_create(
        description, request->engine, dnnl_convolution_direct, image, weights, NULL, features,
        GEOMETRY(request), forward, request->attributes);
}

#else

static dnnl_status_t create_with_tag(OwnedFormat *format, int rank, const dnnl_dims_t dims,
                                     dnnl_format_tag_t tag) {
    *format = malloc(sizeof **format);
    return *format != NULL ? dnnl_memory_desc_init_by_tag(*format, rank, dims, dnnl_f32, tag)
                           : dnnl_out_of_memory;
}

void format_destroy(OwnedFormat format) {
    free(format);
}

static dnnl_status_t describe_operation(dnnl_convolution_desc_t *operation,
                                        const ConvolutionRequest *request, Role wanted) {
    Format image = request->formats[ROLE_IMAGE];
    Format weights = request->formats[ROLE_WEIGHTS];
    Format features = request->formats[ROLE_FEATURES];
    if (wanted == ROLE_FEATURES) {
        return dnnl_dilated_convolution_forward_desc_init(operation, dnnl_forward_training,
                                                          dnnl_convolution_direct, image, weights,
                                                          NULL, features, GEOMETRY(request));
    }
    if (wanted == ROLE_IMAGE) {
        return dnnl_dilated_convolution_backward_data_desc_init(
            operation, dnnl_convolution_direct, image, weights, features, GEOMETRY(request));
    }
    return dnnl_dilated_convolution_backward_weights_desc_init(
        operation, dnnl_convolution_direct, image, weights, NULL, features, GEOMETRY(request));
}

dnnl_status_t convolution_describe(dnnl_primitive_desc_t *description,
                                   const ConvolutionRequest *request, Role wanted,
                                   const_dnnl_primitive_desc_t forward) {
    dnnl_convolution_desc_t operation;
    dnnl_status_t status = describe_operation(&operation, request, wanted);
    return status != dnnl_success
               ? status
               : dnnl_primitive_desc_create(description, &operation, request->attributes,
                                            request->engine, forward);
}

#endif

dnnl_status_t format_create(OwnedFormat *format, const NDShape *shape, dnnl_format_tag_t tag) {
    dnnl_dims_t dims = {0};
    for (int axis = 0; axis < shape->ndim; axis++) {
        dims[axis] = shape->dims[axis];
    }
    return create_with_tag(format, shape->ndim, dims, tag);
}
