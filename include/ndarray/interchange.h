/* Sharing memory with your own code and with other libraries, with no copy.
 *
 * Memory that is shared may be read or changed from outside between any two calls: a call that uses
 * shared host memory finishes with it before it returns, and the tape copies what it must keep.
 * The structs are those of <dlpack/dlpack.h>, which this header does not need. */
#ifndef NDARRAY_INTERCHANGE_H
#define NDARRAY_INTERCHANGE_H

#include <ndarray/types.h>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

typedef struct NDWrapHostOptions {
    size_t size;
    const char *where;
    NDDType dtype;      /* left out: float32, and then there must be no bytes to spare */
    bool frozen;        /* the library must not write to the memory */
    NDIntegers strides; /* in elements; left out, row-major. Overlapping ones give a frozen array */

    /* Called once, at the end of the call that frees the last array over the memory, and on that
     * thread. It may use the library. If the wrapping fails, it is never called. */
    void (*release)(void *user_data);
    void *user_data; /* left out: the memory */
} NDWrapHostOptions;
#define ND_DETAIL_DEFAULTS_NDWrapHostOptions

/* An array on cpu(0) over your memory, which must be aligned for the dtype and have at least the
 * bytes that the shape reaches. Wrap it once, and take views of that: an operator cannot know that
 * two wrappings overlap. */
ND_API NDArray *nd_wrap_host(void *memory, size_t bytes, NDShape shape,
                             const NDWrapHostOptions *options);
#define nd_wrap_host(...) ND_DETAIL_CALL(3, nd_wrap_host, NDWrapHostOptions, __VA_ARGS__)

/* Waits, and describes the array's memory, which stays valid until the tensor's deleter is called,
 * as it must be once. On a gpu(i) it is a cl_mem of nd_opencl_context. A frozen array is marked
 * read-only. */
ND_API struct DLManagedTensorVersioned *nd_to_dlpack_versioned(NDArray *array,
                                                               const NDCallOptions *options);
#define nd_to_dlpack_versioned(...)                                                                \
    ND_DETAIL_CALL(1, nd_to_dlpack_versioned, NDCallOptions, __VA_ARGS__)

/* An array over the tensor's memory. It takes the tensor over, and calls its deleter as
 * nd_wrap_host calls `release`; after a failure the tensor is still yours. A read-only one gives a
 * frozen array. */
ND_API NDArray *nd_from_dlpack_versioned(struct DLManagedTensorVersioned *tensor,
                                         const NDCallOptions *options);
#define nd_from_dlpack_versioned(...)                                                              \
    ND_DETAIL_CALL(1, nd_from_dlpack_versioned, NDCallOptions, __VA_ARGS__)

/* nd_to_dlpack_versioned for DLPack before 1.0, which cannot say read-only: a frozen array is
 * refused. */
ND_API struct DLManagedTensor *nd_to_dlpack(NDArray *array, const NDCallOptions *options);
#define nd_to_dlpack(...) ND_DETAIL_CALL(1, nd_to_dlpack, NDCallOptions, __VA_ARGS__)

/* nd_from_dlpack_versioned for DLPack before 1.0. */
ND_API NDArray *nd_from_dlpack(struct DLManagedTensor *tensor, const NDCallOptions *options);
#define nd_from_dlpack(...) ND_DETAIL_CALL(1, nd_from_dlpack, NDCallOptions, __VA_ARGS__)

#endif
