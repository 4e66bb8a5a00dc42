/* Fashion-MNIST, or any data set that has MNIST's file names: loading it, and scoring on it. */
#include "demo.h"

#include <unistd.h>

enum {
    EVALUATION_BATCH = 256
};

static NDArray *load_file(const char *folder, const char *part, const char *content, int rank) {
    /* Some unpacking tools turn the last hyphen but one into a dot. */
    static const char separators[] = {'-', '-', '.'};
    static const char *const endings[] = {".gz", "", ""};
    char path[4096];
    for (size_t spelling = 0; spelling < sizeof separators; spelling++) {
        snprintf(path, sizeof path, "%s/%s-%s%cidx%d-ubyte%s", folder, part, content,
                 separators[spelling], rank, endings[spelling]);
        if (access(path, F_OK) == 0) {
            return nd_load_array(path);
        }
    }
    demo_fail("There is no %s-%s-idx%d-ubyte, gzipped or plain, in %s.\n"
              "Install the package dataset-fashion-mnist (`make deps` does), or give --data DIR.",
              part, content, rank, folder);
}

Dataset load_fashion_mnist(const char *folder, const char *part) {
    ND_SCOPE;
    NDArray *pixels = load_file(folder, part, "images", 3);
    NDArray *labels = load_file(folder, part, "labels", 1);
    NDArray *images = nd_divide(nd_cast(nd_expand_dims(pixels, 1), ND_FLOAT32), nd_scalar(255));
    return (Dataset){nd_escape(images), nd_escape(labels)};
}

double accuracy_of(Network network, NDDict *model, Dataset data) {
    ND_SCOPE;
    NDLoader *loader = nd_loader(ND_LIST(data.images, data.labels), EVALUATION_BATCH);
    double hits = 0;
    while (nd_loader_next(loader)) {
        ND_SCOPE;
        NDArray *guesses = nd_argmax(network(model, nd_loader_batch(loader, 0)), .axis = 1);
        hits +=
            nd_asscalar(nd_sum(nd_equal(guesses, nd_cast(nd_loader_batch(loader, 1), ND_FLOAT32))));
    }
    return hits / (double)nd_size(data.labels);
}
