/* An argument of each type that the public functions take. A draw may keep to the argument's name,
 * since some promise memory, and no function could survive a lie about that. */
#ifndef TESTS_CALLS_DRAWS_H
#define TESTS_CALLS_DRAWS_H

#include "calls/stage.h"

/* draw_values.c */
bool draw_bool(Stage *stage);
char draw_char(Stage *stage);
int draw_int(Stage *stage);
int draw_constant(Stage *stage, int last);
NDDType draw_dtype(Stage *stage);
int64_t draw_integer(Stage *stage);
uint64_t draw_seed(Stage *stage);
size_t draw_size(Stage *stage);
double draw_double(Stage *stage);
const char *draw_text(Stage *stage);
NDMode draw_mode(Stage *stage);
NDRandomKey draw_random_key(Stage *stage);
NDContext draw_context(Stage *stage);
NDShape draw_shape(Stage *stage);
NDAxes draw_axes(Stage *stage);
void *draw_options(Stage *stage, void *options);

/* draw_lists.c */
NDValues draw_values(Stage *stage);
NDIntegers draw_integers(Stage *stage);
NDNames draw_names(Stage *stage);
NDContexts draw_contexts(Stage *stage);
NDList draw_list(Stage *stage);
NDOptimizers draw_optimizers(Stage *stage);
NDLoaders draw_loaders(Stage *stage);
NDNumbers draw_numbers(Stage *stage);
NDFields draw_fields(Stage *stage);
NDKeywords draw_keywords(Stage *stage);
void draw_indices(Stage *stage, NDIndex *indices);

/* draw_objects.c */
NDArray *draw_array(Stage *stage);
NDDict *draw_dict(Stage *stage);
NDOptimizer *draw_optimizer(Stage *stage);
NDLoader *draw_loader(Stage *stage);
NDReplicas *draw_replicas(Stage *stage);
NDGraph *draw_graph(Stage *stage);
NDProgress *draw_progress(Stage *stage);
NDWorld *draw_world(Stage *stage);
void *draw_memory(Stage *stage);
char *draw_room(Stage *stage);
int64_t *draw_offset(Stage *stage);
NDRandomKey *draw_keys(Stage *stage);
NDArray **draw_places(Stage *stage);
FILE *draw_stream(Stage *stage);
const NDOperatorInfo *draw_operator_info(Stage *stage);
struct _cl_mem *draw_buffer(Stage *stage);
struct DLManagedTensor *draw_tensor(Stage *stage);
struct DLManagedTensorVersioned *draw_versioned_tensor(Stage *stage);
void keep_tensor(Stage *stage, struct DLManagedTensor *tensor);
void keep_versioned_tensor(Stage *stage, struct DLManagedTensorVersioned *tensor);
void keep_histogram(Stage *stage, NDHistogram result);
void keep_moments(Stage *stage, NDMoments result);
void keep_recurrent(Stage *stage, NDRecurrent result);

/* draw_callbacks.c */
typedef void (*Release)(void *user_data);
Release draw_release(Stage *stage);
NDFunction draw_function(Stage *stage);
NDCustomCallback draw_custom_callback(Stage *stage);
NDRowReader draw_row_reader(Stage *stage);
NDReadyCallback draw_ready_callback(Stage *stage);
const NDTransport *draw_transport(Stage *stage);

/* The sensible value, or one of the others. */
#define SPOILED(stage, Type, sensible, ...)                                                        \
    __extension__({                                                                                \
        Type value_ = sensible;                                                                    \
        Type variants_[] = {__VA_ARGS__};                                                          \
        int variant_ = spoil(stage, sizeof variants_ / sizeof(Type));                              \
        variant_ >= 0 ? variants_[variant_] : value_;                                              \
    })

#endif
