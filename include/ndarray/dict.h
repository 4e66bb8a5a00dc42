/* Named arrays, kept in the order in which their names were first set. */
#ifndef NDARRAY_DICT_H
#define NDARRAY_DICT_H

#include <ndarray/types.h>

typedef struct NDDict NDDict;

/* What a keyword that takes a dict holds when it is left out. */
#define ND_NO_DICT ((NDDict *)1)

/* An empty dict. */
ND_API NDDict *nd_dict(const NDCallOptions *options);
#define nd_dict(...) ND_DETAIL_KEYWORDS_CALL(nd_dict, NDCallOptions, __VA_ARGS__)

/* Adds or replaces an entry. The dict copies the name, and refers to the array itself. */
ND_API NDStatus nd_dict_set(NDDict *dict, const char *name, NDArray *array,
                            const NDCallOptions *options);
#define nd_dict_set(...) ND_DETAIL_CALL(3, nd_dict_set, NDCallOptions, __VA_ARGS__)

/* A fresh handle to the named array. A missing name is an error that suggests the nearest. */
ND_API NDArray *nd_dict_get(NDDict *dict, const char *name, const NDCallOptions *options);
#define nd_dict_get(...) ND_DETAIL_CALL(2, nd_dict_get, NDCallOptions, __VA_ARGS__)

/* Whether the name is there. A missing name is not an error. */
ND_API bool nd_dict_has(NDDict *dict, const char *name, const NDCallOptions *options);
#define nd_dict_has(...) ND_DETAIL_CALL(2, nd_dict_has, NDCallOptions, __VA_ARGS__)

/* The number of entries, or -1 on failure. */
ND_API int64_t nd_dict_size(NDDict *dict, const NDCallOptions *options);
#define nd_dict_size(...) ND_DETAIL_CALL(1, nd_dict_size, NDCallOptions, __VA_ARGS__)

/* The name of the entry at a position, which must be in range. It lasts as long as the dict. */
ND_API const char *nd_dict_name(NDDict *dict, int64_t position, const NDCallOptions *options);
#define nd_dict_name(...) ND_DETAIL_CALL(2, nd_dict_name, NDCallOptions, __VA_ARGS__)

/* A dict also has texts by key, which only a safetensors file can hold. This adds or replaces one,
 * and copies both strings. In both, the bytes C0 80 stand for the character U+0000. */
ND_API NDStatus nd_dict_set_metadata(NDDict *dict, const char *key, const char *text,
                                     const NDCallOptions *options);
#define nd_dict_set_metadata(...)                                                                  \
    ND_DETAIL_CALL(3, nd_dict_set_metadata, NDCallOptions, __VA_ARGS__)

/* The text of a key, which lasts until it is replaced or cleared, or the dict ends. A missing key
 * gives NULL, and is no error. */
ND_API const char *nd_dict_metadata(NDDict *dict, const char *key, const NDCallOptions *options);
#define nd_dict_metadata(...) ND_DETAIL_CALL(2, nd_dict_metadata, NDCallOptions, __VA_ARGS__)

/* The key at a position, which lasts until it is cleared or the dict ends. Past the last it is
 * NULL, which is no error. */
ND_API const char *nd_dict_metadata_key(NDDict *dict, int64_t position,
                                        const NDCallOptions *options);
#define nd_dict_metadata_key(...)                                                                  \
    ND_DETAIL_CALL(2, nd_dict_metadata_key, NDCallOptions, __VA_ARGS__)

/* Removes all the texts, so that the dict can be saved in a format that holds none. */
ND_API NDStatus nd_dict_clear_metadata(NDDict *dict, const NDCallOptions *options);
#define nd_dict_clear_metadata(...)                                                                \
    ND_DETAIL_CALL(1, nd_dict_clear_metadata, NDCallOptions, __VA_ARGS__)

#endif
