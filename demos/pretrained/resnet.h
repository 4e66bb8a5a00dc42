/* A ResNet, with the weights that timm saves, and the pictures that it takes. */
#ifndef DEMOS_RESNET_H
#define DEMOS_RESNET_H

#include <ndarray_data.h>

typedef struct ResNet {
    NDDict *weights;
    int side;          /* of the square that it sees */
    double crop_share; /* of a picture's shorter side that the square covers */
    char interpolation[16];
    double mean[3];
    double deviation[3];
} ResNet;

/* It lives on the default context. Exits if the folder holds no such network. */
ResNet resnet_load(const char *folder);

/* A JPEG or PNG file as the model was trained to see it: (1, 3, side, side), on the default
 * context. */
NDArray *resnet_input(const ResNet *model, const char *path);

/* From a batch of those to the classes' logits. */
NDArray *resnet_scores(const ResNet *model, NDArray *inputs);

#endif
