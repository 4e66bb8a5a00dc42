/* A recording is one run of the user's function, written down as ONNX nodes. */
#ifndef MODELS_EXPORT_RECORDING_H
#define MODELS_EXPORT_RECORDING_H

#include "models/core/names.h"
#include "models/export/emit.h"

/* The operators that were called, and the shapes that they took and gave. Unlike the nodes, it
 * keeps its form where the batch size equals another extent. Free `numbers`. */
typedef struct Outline {
    int64_t *numbers;
    size_t count;
    size_t capacity;
} Outline;

typedef struct Recording {
    Tracer tracer; /* first, so that each can be found from the other */
    Model *model;
    uint64_t first_serial; /* older storages are from outside the function */
    Names storages;
    bool is_applying;   /* a call that it has taken in, whose inner calls mean nothing */
    bool is_nested;     /* in a composite's formula */
    bool has_failed;    /* whatever the function made of the error */
    const char *missed; /* what happened that has no form, and could not fail at once */
    Site site;          /* of that */
    Outline *outer;     /* of the function's own calls */
    Outline *inner; /* of those in formulas and imported models, which may take other ways where an
                       extent is 1 */
} Recording;

/* What is recorded, and how. */
typedef struct Subject {
    NDFunction function;
    void *user_data;
    const Dict *parameters; /* or NULL */
} Subject;

/* follow.c: the model has inputs and outputs, and is pruned. */
Model *record_function(const Subject *subject, const ArrayList *examples, Outline *outer,
                       Outline *inner);

/* storages.c: the dict's arrays get their names. */
bool storages_name(Recording *self, const Dict *parameters);

/* The array's contents as they are now. */
Value *storages_read(Recording *self, Array *array);

/* Whether those depend on the function's inputs, or may do. */
bool storages_follow_inputs(const Recording *self, const Array *array);

/* Call the first before an operator writes to `out`, and the second once an array has the value. */
bool storages_prepare(Recording *self, const Array *out);
bool storages_write(Recording *self, const Array *array, Value *value);

enum {
    TRIALS = 3
};

/* batch.c: whether each number of the outlines, which are for these sizes, lies on one line. */
bool outlines_agree(const Outline *outlines, const int64_t *sizes, size_t count);

/* Makes the first model serve every batch size, given one for each of these. Returns
 * false, with no fault, if the models differ in any way that is not linear in the size. */
bool free_the_batch(Model *const *models, const int64_t *sizes, int axis);

#endif
