/* Reads a folder as a training run would, and prints the seconds that an epoch takes, once for each
 * line on its input: pictures FOLDER THREADS [jitter]. pictures.py runs it. */
#include "clock.h"

#include <ndarray_data.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    nd_set_error_handler(nd_exit_on_error, NULL);
    ND_SCOPE;
    int threads = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    NDLoader *loader = nd_picture_loader(nd_pictures(argv[1]), ND_SHAPE(256), 32, .shuffle = true,
                                         .threads = threads);
    for (char line[64]; fgets(line, sizeof line, stdin) != NULL;) {
        double start = seconds_now();
        while (nd_loader_next(loader)) {
            ND_SCOPE;
            NDArray *x = nd_random_flip(nd_random_crop(nd_loader_batch(loader, 0), ND_SHAPE(224)));
            if (argc > 3) {
                x = nd_color_jitter(x, .brightness = 0.4, .contrast = 0.4, .saturation = 0.4);
            }
            nd_wait(nd_normalize_pictures(x));
        }
        printf("%f\n", seconds_now() - start);
        fflush(stdout);
    }
    return 0;
}
