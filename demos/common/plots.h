/* Pictures of a run, as SVG files. Each exits if its file cannot be written. */
#ifndef DEMOS_PLOTS_H
#define DEMOS_PLOTS_H

#include "demo.h"

/* Losses on the device, averaged over equal spans of the steps that this run takes. */
typedef struct Curve {
    int64_t first_step;
    int64_t steps;
    int64_t span;
    NDArray *sums;
} Curve;

void curve_add(Curve *curve, const Training *training, NDArray *loss);

/* Leaves the file alone if there was no step. It frees the curve's array. */
void plot_curve(const char *folder, const char *name, Curve *curve);

/* Points of (count, 2), and a curve of (count, 3): x, the mean, and the deviation. A band shows two
 * deviations on each side. */
void plot_fit(const char *folder, const char *name, NDArray *points, NDArray *curve);

/* The first images of Fashion-MNIST with the network's guesses, and the truth where they differ. */
void plot_predictions(const char *folder, const char *name, Network network, NDDict *model,
                      Dataset data);

#endif
