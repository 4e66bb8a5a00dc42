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

/* The character U+0000 in JSON. A C string cannot hold it, so ours spell it as the bytes C0 80, as
 * Java's do, and no UTF-8 text has those. Jansson refuses it in a key, so while a text is with
 * Jansson it is hidden: U+0001 and '0' stand for it, and U+0001 and '1' for U+0001 itself.
 * Each function gives a new string, which the caller frees, or NULL with a fault. */

/* For a whole JSON text, before it is parsed and after it is dumped. */
char *hide_zeros_in_json(const char *json);
char *reveal_zeros_in_json(const char *json);

/* For a key or a string, on its way to Jansson and from it. */
char *hide_zeros(const char *text);
char *reveal_zeros(const char *text);

#endif
