/* safetensors: the header's length as a u64, a JSON header, then the tensors' bytes with no gaps.
 */
#ifndef IO_FORMATS_SAFETENSORS_H
#define IO_FORMATS_SAFETENSORS_H

#include "io/formats/elements.h"

enum {
    LONGEST_JSON_HEADER = 100 * 1000 * 1000 /* as in the safetensors package */
};

#define METADATA_KEY "__metadata__"

static inline const char *safetensors_dtype_name(NDDType dtype) {
    static const char *const names[DTYPE_LIMIT] = {
        [ND_FLOAT32] = "F32",   [ND_FLOAT64] = "F64", [ND_FLOAT16] = "F16",
        [ND_BFLOAT16] = "BF16", [ND_INT8] = "I8",     [ND_UINT8] = "U8",
        [ND_INT32] = "I32",     [ND_INT64] = "I64",   [ND_BOOL] = "BOOL"};
    return names[dtype];
}

#endif
