/* From an array to the pixels of a file. */
#ifndef DATA_PICTURES_DRAWING_H
#define DATA_PICTURES_DRAWING_H

#include "picture.h"
#include <ndarray_data.h>

/* The caller frees the pixels. They are NULL after a refusal, and after an error that libndarray
 * has reported itself. */
Canvas draw_pictures(NDArray *pictures, const NDSavePictureOptions *options, Refusal *refusal);

/* Of such an error, or else of the refusal. */
static inline NDStatus status_of(const Canvas *canvas, const Refusal *refusal) {
    return canvas->pixels != NULL || refusal->status != ND_OK ? refusal->status
                                                              : nd_last_error()->status;
}

#endif
