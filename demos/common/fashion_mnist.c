/* Finds and loads Fashion-MNIST, or any data set that has MNIST's file names. */
#include "demo.h"

#include <stdlib.h>
#include <unistd.h>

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
    fprintf(stderr,
            "There is no %s-%s-idx%d-ubyte, gzipped or plain, in %s.\n"
            "Install the package dataset-fashion-mnist (`make deps` does), or give --data DIR.\n",
            part, content, rank, folder);
    exit(1);
}

Dataset load_fashion_mnist(const char *folder, const char *part) {
    ND_SCOPE;
    NDArray *pixels = load_file(folder, part, "images", 3);
    NDArray *labels = load_file(folder, part, "labels", 1);
    NDArray *images = nd_divide(nd_cast(pixels, ND_FLOAT32), nd_scalar(255));
    return (Dataset){nd_escape(images), nd_escape(labels)};
}
