/* Writing a trained network for other runtimes. */
#include "demo.h"

#include <stdlib.h>

enum {
    SAMPLE_ROWS = 7
};

typedef struct Predictor {
    Network network;
    NDDict *model;
} Predictor;

static NDArray *predict(NDArray *const *inputs, void *user_data) {
    const Predictor *predictor = user_data;
    return predictor->network(predictor->model, inputs[0]);
}

void export_network(const Flags *flags, Network network, NDDict *model, NDArray *data) {
    if (flags->export == NULL) {
        return;
    }
    ND_SCOPE;
    NDArray *example = nd_index(data, ND_RANGE(0, 1));
    nd_export(flags->export, predict, ND_LIST(example), .user_data = &(Predictor){network, model},
              .parameters = model);

    NDDict *sample = nd_dict();
    NDArray *rows = nd_index(data, ND_RANGE(0, SAMPLE_ROWS));
    nd_dict_set(sample, "input", rows);
    nd_dict_set(sample, "output", network(model, rows));
    char *path = NULL;
    if (asprintf(&path, "%s.npz", flags->export) < 0) {
        demo_fail("Out of memory.");
    }
    nd_save(path, sample);
    free(path);
}
