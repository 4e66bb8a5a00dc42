/* What the training demos share: flags, the loop over epochs, and Fashion-MNIST. */
#ifndef DEMOS_DEMO_H
#define DEMOS_DEMO_H

#include "system.h"

/* What a demo says of itself. Each switch gives it the flag of that name. */
typedef struct Usage {
    const char *summary;
    int epochs;
    bool data;
    bool text;
    bool plots;
    bool opencl;   /* it needs an OpenCL device */
    bool parallel; /* --ctx takes a list */
    int batch;     /* the default of --batch, with which comes --steps */
    int side;      /* the default of --side */
    bool log;
    const char *operands[2]; /* the names of those that it needs */
    bool no_checkpoint;
    bool autocast;
    bool export;
} Usage;

enum {
    MOST_CONTEXTS = 64
};

typedef struct Flags {
    NDContext ctx;
    int epochs;
    uint64_t seed;
    const char *data;
    const char *text;
    const char *plots;
    const char *checkpoint;            /* or NULL */
    NDContext contexts[MOST_CONTEXTS]; /* the first is `ctx` */
    size_t context_count;
    int64_t steps; /* 0: all */
    int64_t batch;
    int64_t side;
    const char *log; /* or NULL */
    char **operands;
    NDWorld *world;
    NDDType autocast;   /* or ND_DTYPE_DEFAULT */
    const char *export; /* or NULL */
} Flags;

/* Reads the command line, exiting on --help or a mistake. It then makes library errors fatal, seeds
 * the random stream and names the device. */
Flags demo_start(int argc, char **argv, Usage usage);

typedef struct Training {
    const char *checkpoint; /* NULL if this process saves none */
    NDDict *model;
    NDOptimizer *optimizer;
    NDLoader *loader;
    NDProgress *progress;
    int epochs;
    int64_t step; /* of the current batch, counted from 0 over all epochs */
    int64_t steps;
} Training;

/* Resumes from the checkpoint, if there is one. Its arrays belong to the scope that is open. */
Training training_start(const Flags *flags, NDDict *model, NDOptimizer *optimizer, NDLoader *loader,
                        const char *unit);

/* Moves the loader to its next batch; false after the last epoch. It saves the checkpoint after
 * each epoch, and on Ctrl-C, when it then exits. */
bool training_next(Training *training);

typedef struct Dataset {
    NDArray *images; /* (count, 1, 28, 28) in [0, 1] */
    NDArray *labels; /* (count,) */
} Dataset;

/* `part` is "train" or "t10k". It lives on the default context. Exits if a file is missing. */
Dataset load_fashion_mnist(const char *folder, const char *part);

/* From a batch of inputs to their scores. */
typedef NDArray *(*Network)(NDDict *model, NDArray *inputs);

double accuracy_of(Network network, NDDict *model, Dataset data);

/* If --export was given, writes the network as ONNX. Beside it go the first rows of the data and
 * their scores, as FILE.npz, against which a deployment can be checked. */
void export_network(const Flags *flags, Network network, NDDict *model, NDArray *data);

/* LeNet, for images of 28 by 28. */
NDArray *lenet_scores(NDDict *model, NDArray *images);

#endif
