/* What every layer does: it finds its arrays in the model, or makes them. Those that it makes join
 * the model only once it has its result, so a call that fails leaves none. */
#ifndef LAYERS_LAYER_H
#define LAYERS_LAYER_H

#include "base/call.h"
#include "ndarray/dict_object.h"
#include <ndarray.h>

typedef struct Layer {
    const char *kind; /* for the summary */
    Dict *model;
    const char *name;
    NDShape shape; /* of the data */
    NDDType dtype; /* of new arrays */
    NDContext ctx;
    Dict *fresh; /* NULL until it makes an array */
    NDShape weight_shape;
    int64_t size; /* of all its arrays */
} Layer;

void layer_release(const Layer *layer);
#define OWNED_LAYER __attribute__((cleanup(layer_release)))

/* Start with the kind. The second also takes the shape, dtype and context from the data. */
bool layer_open(Layer *layer, NDDict *model, const char *name);
bool layer_begin(Layer *layer, NDDict *model, const char *name, NDArray *data);

/* Returns whether the result stands. */
bool layer_end(Layer *layer, NDArray *result);

/* The same, and the result then escapes from the layer's scope. */
static inline NDArray *layer_result(Layer *layer, NDArray *result) {
    return layer_end(layer, result) ? nd_escape(result) : NULL;
}

/* An array starts as the mean, plus the spread times a uniform sample from -1 to 1, or a normal
 * one. */
typedef struct Initial {
    double spread;
    double mean;
    bool is_normal;
    bool is_statistic; /* it has no gradient */
} Initial;

/* NAME.PART, or the one of them that is not empty. NULL after any fault. */
NDArray *layer_array(Layer *layer, const char *part, NDShape shape, Initial initial);

/* Fails if the model has that array, since the layer would quietly do without it. */
bool layer_check_lacks(const Layer *layer, const char *part, const char *setting);

/* A vector, or else ND_ABSENT. */
NDArray *layer_bias(Layer *layer, const char *part, bool is_left_out, int64_t size, double spread);

bool layer_check_axes(const Layer *layer, int fewest, int most, const char *axes);
bool layer_check_count(const char *what, int64_t count);

/* summary.c */
bool layer_add_to_summary(const Layer *layer, const NDShape *result);

#endif
