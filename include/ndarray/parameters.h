/* A model is a dict of arrays. Those that are leaves are its parameters. */
#ifndef NDARRAY_PARAMETERS_H
#define NDARRAY_PARAMETERS_H

#include <ndarray/dict.h>

#define ND_MAX_FORMATTED_NAME 256

/* A printf-style name, for use as an argument: nd_dict_get(model, ND_NAME("layer%d.bias", i)). */
#define ND_NAME(...)                                                                               \
    nd_format_name(ND_DETAIL_BUFFER(ND_MAX_FORMATTED_NAME), ND_MAX_FORMATTED_NAME, __VA_ARGS__)

/* What ND_NAME calls. Returns the buffer. A name that does not fit is an error, and gives NULL. */
ND_API const char *nd_format_name(char *buffer, size_t capacity, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Attaches a gradient to the array, unless it is a leaf already, adds it to the dict, and returns a
 * new handle to it. A name that is taken is an error. Giving one array two names ties them. */
ND_API NDArray *nd_parameter(NDDict *parameters, const char *name, NDArray *value,
                             const NDCallOptions *options);
#define nd_parameter(...) ND_DETAIL_CALL(3, nd_parameter, NDCallOptions, __VA_ARGS__)

typedef struct NDDictCopyOptions {
    size_t size;
    const char *where;
    NDContext ctx; /* left out: each array's own */
} NDDictCopyOptions;
#define ND_DETAIL_DEFAULTS_NDDictCopyOptions

/* A dict of copies. Ties stay tied, and a leaf's copy is a leaf, with a zero gradient. */
ND_API NDDict *nd_dict_copy(NDDict *dict, const NDDictCopyOptions *options);
#define nd_dict_copy(...) ND_DETAIL_CALL(1, nd_dict_copy, NDDictCopyOptions, __VA_ARGS__)

typedef struct NDDictAssignOptions {
    size_t size;
    const char *where;
    bool allow_missing; /* leave alone the targets that the source lacks */
    bool ignore_extra;  /* the source may have other names too */
} NDDictAssignOptions;
#define ND_DETAIL_DEFAULTS_NDDictAssignOptions

/* Writes each of the source's arrays into the target's array of that name, whatever its dtype and
 * context, without recording. Every name and shape is checked before anything is written, and
 * some name must match. A tied weight keeps the value of its last name. */
ND_API NDStatus nd_dict_assign(NDDict *target, NDDict *source, const NDDictAssignOptions *options);
#define nd_dict_assign(...) ND_DETAIL_CALL(2, nd_dict_assign, NDDictAssignOptions, __VA_ARGS__)

/* Moves each array of `average` towards the model's, so that a share `decay` of it stays. One that
 * it lacks starts as a copy. It neither records nor waits. Layers can use the average as a model.
 */
ND_API NDStatus nd_moving_average(NDDict *average, NDDict *model, double decay,
                                  const NDCallOptions *options);
#define nd_moving_average(...) ND_DETAIL_CALL(3, nd_moving_average, NDCallOptions, __VA_ARGS__)

/* Zeroes the gradients, and forgets that they were written. A step does that by itself, so this is
 * only for those that no step should use: a bad batch's, or what a GAN's generator left in its
 * discriminator under ND_GRAD_ADD. */
ND_API NDStatus nd_zero_grad(NDDict *parameters, const NDCallOptions *options);
#define nd_zero_grad(...) ND_DETAIL_CALL(1, nd_zero_grad, NDCallOptions, __VA_ARGS__)

/* Scales the gradients that the next optimizer step will use, so that their joint norm is at most
 * `max_norm`. Returns the norm that they had, with shape (1,). It neither records nor waits. */
ND_API NDArray *nd_clip_global_norm(NDDict *parameters, double max_norm,
                                    const NDCallOptions *options);
#define nd_clip_global_norm(...) ND_DETAIL_CALL(2, nd_clip_global_norm, NDCallOptions, __VA_ARGS__)

#endif
