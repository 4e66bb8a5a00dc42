/* What the training demos share: flags, data and the progress display. */
#ifndef DEMOS_DEMO_H
#define DEMOS_DEMO_H

#include <ndarray.h>

typedef struct Flags {
    NDContext ctx;
    int epochs;
    uint64_t seed;
    const char *data;
} Flags;

/* Reads the command line, exiting on --help or a mistake. It then makes library errors fatal, seeds
 * the random stream and names the device. */
Flags demo_start(int argc, char **argv, const char *summary, int default_epochs);

typedef struct Dataset {
    NDArray *images; /* (count, 28, 28) in [0, 1] */
    NDArray *labels; /* (count,) */
} Dataset;

/* `part` is "train" or "t10k". It lives on the default context. Exits if a file is missing. */
Dataset load_fashion_mnist(const char *folder, const char *part);

typedef struct Progress {
    int epoch;
    int epochs;
    int64_t batches;
    int64_t batches_done;
    int64_t samples;
    double started;
    double last_drawn;
    NDArray *loss_sum;
} Progress;

/* A bar on a terminal, and otherwise one plain line when the epoch ends. Only drawing waits for the
 * device. Its running total belongs to the scope that is open at the start. */
Progress progress_start(int epoch, int epochs, NDLoader *loader);
void progress_update(Progress *progress, NDArray *mean_loss, NDArray *batch);
void progress_finish(Progress *progress);

#endif
