/* oneDNN's failures as faults, and the calls that its versions 2 and 3 spell differently. */
#ifndef CPU_ONEDNN_H
#define CPU_ONEDNN_H

#include "device/kernel.h"
#include <dnnl.h>

#if DNNL_VERSION_MAJOR >= 3
typedef const_dnnl_memory_desc_t Format;
typedef dnnl_memory_desc_t OwnedFormat;
#else
typedef const dnnl_memory_desc_t *Format;
typedef dnnl_memory_desc_t *OwnedFormat;
#endif

/* Fails, naming the operation, unless the status is a success. */
bool onednn_check(dnnl_status_t status, const char *operation);

/* Of float32 elements. Destroy it even after a failure; NULL is ignored. */
dnnl_status_t format_create(OwnedFormat *format, const NDShape *shape, dnnl_format_tag_t tag);
void format_destroy(OwnedFormat format);

typedef struct ConvolutionRequest {
    dnnl_engine_t engine;
    const_dnnl_primitive_attr_t attributes;
    OwnedFormat formats[ROLE_LIMIT];
    dnnl_dims_t strides;
    dnnl_dims_t gaps; /* between taps: the dilation less 1 */
    dnnl_dims_t pads;
} ConvolutionRequest;

/* `forward` is NULL if the features are wanted, and otherwise the description of that pass. */
dnnl_status_t convolution_describe(dnnl_primitive_desc_t *description,
                                   const ConvolutionRequest *request, Role wanted,
                                   const_dnnl_primitive_desc_t forward);

#endif
