/* The losses of a classifier. */
#include "models/rules/rules.h"

static NDArray *negative_log_likelihood(NodeCall *self, NDArray *logarithms) {
    const Node *node = self->node;
    NDArray *labels = converted(input_at(self, 1), ND_INT64);
    NDArray *counts = nd_ones_like(labels);
    if (attribute_find(node, "ignore_index") != NULL) {
        counts = nd_not_equal(labels, nd_scalar(attribute_integer(node, "ignore_index", 0)));
    }
    labels = selected(counts, labels, nd_scalar(0));
    NDArray *weights = has_input(self, 2) ? taken(widened(input_at(self, 2)), labels, 0)
                                          : nd_ones_like(labels, .dtype = nd_dtype(logarithms));
    NDArray *losses = nd_multiply(nd_negative(nd_pick(logarithms, labels, .axis = 1)), weights);
    losses = selected(counts, losses, nd_scalar(0));
    if (!attribute_is(node, "reduction", "none")) {
        losses = reshaped(nd_sum(losses), ND_SHAPE_0D);
    }
    if (strcmp(attribute_text(node, "reduction", "mean"), "mean") == 0) {
        NDArray *total = nd_sum(selected(counts, weights, nd_scalar(0)));
        losses = nd_divide(losses, reshaped(total, ND_SHAPE_0D));
    }
    return converted(losses, nd_dtype(input_at(self, 0)));
}

static NDArray *from_logarithms(NodeCall *self) {
    return negative_log_likelihood(self, widened(input_at(self, 0)));
}

static NDArray *from_scores(NodeCall *self) {
    NDArray *scores = input_at(self, 0);
    NDArray *logarithms = nd_log_softmax(widened(scores), .axis = 1);
    give_output(self, 1, converted(logarithms, nd_dtype(scores)));
    return negative_log_likelihood(self, logarithms);
}

const Rule loss_rules[] = {
    {"NegativeLogLikelihoodLoss", from_logarithms, 2, 3, "ignore_index reduction=mean|sum|none"},
    {"SoftmaxCrossEntropyLoss", from_scores, 2, 3, "ignore_index reduction=mean|sum|none",
     .more_outputs = 1},
    {0},
};
