/* Terms are contracted two at a time, each pair by one product of matrices. */
#include "ops/linalg/contraction.h"
#include <math.h>
#include <stdlib.h>

enum {
    /* With more terms than this, trying every order would take longer than it is likely to save. */
    MOST_TERMS_TO_SEARCH = 6
};

typedef uint64_t LabelSet;

typedef struct Network {
    int64_t extents[LABEL_LIMIT];
    LabelSet result;
    int count;
    LabelSet sets[MOST_TERMS];
} Network;

typedef struct Choice {
    int first;
    int second;
    double cost;
} Choice;

static LabelSet only(int label) {
    return (LabelSet)1 << label;
}

static LabelSet set_of(const Labels *labels) {
    LabelSet set = 0;
    for (int axis = 0; axis < labels->count; axis++) {
        set |= only(labels->of[axis]);
    }
    return set;
}

static double elements_of(const Network *network, LabelSet set) {
    double elements = 1;
    for (; set != 0; set &= set - 1) {
        elements *= (double)network->extents[__builtin_ctzll(set)];
    }
    return elements;
}

/* The labels that something besides these two terms needs. */
static LabelSet needed_beyond(const Network *network, int first, int second) {
    LabelSet needed = network->result;
    for (int term = 0; term < network->count; term++) {
        needed |= term != first && term != second ? network->sets[term] : 0;
    }
    return needed;
}

/* The first takes the pair's place, and the last term the second's. */
static void join_in(Network *network, int first, int second) {
    network->sets[first] =
        (network->sets[first] | network->sets[second]) & needed_beyond(network, first, second);
    network->sets[second] = network->sets[--network->count];
}

/* A step costs its multiplications, and more for each element that it stores. Without a search, the
 * best step is the one that shrinks the terms most. */
static Choice best_choice(const Network *network) {
    Choice best = {0, 1, network->count > 1 ? INFINITY : 0};
    for (int second = 1; second < network->count; second++) {
        for (int first = 0; first < second; first++) {
            Network after = *network;
            join_in(&after, first, second);
            double stored = elements_of(network, after.sets[first]);
            double cost = __builtin_popcountll(after.sets[first]) > ND_MAX_AXES ? INFINITY : 0;
            if (network->count <= MOST_TERMS_TO_SEARCH) {
                cost += elements_of(network, network->sets[first] | network->sets[second]) +
                        8 * stored + best_choice(&after).cost;
            } else {
                cost += stored - elements_of(network, network->sets[first]) -
                        elements_of(network, network->sets[second]);
            }
            best = cost < best.cost ? (Choice){first, second, cost} : best;
        }
    }
    return best;
}

static int axis_with(const Labels *labels, int label) {
    int axis = 0;
    while (axis < labels->count && labels->of[axis] != label) {
        axis++;
    }
    return axis;
}

/* A view with no axis of extent 1, and with the diagonal of axes that share a label. */
static Term simplified(const Term *term) {
    Layout from = layout_of(term->array);
    Layout to = {.offset = from.offset};
    Term simple = {NULL};
    for (int axis = 0; axis < term->labels.count; axis++) {
        if (from.shape.dims[axis] != 1) {
            int place = axis_with(&simple.labels, term->labels.of[axis]);
            simple.labels.count += place == simple.labels.count;
            simple.labels.of[place] = term->labels.of[axis];
            to.shape.dims[place] = from.shape.dims[axis];
            to.strides[place] += from.strides[axis];
        }
    }
    to.shape.ndim = simple.labels.count;
    simple.array = view_through(term->array, &to);
    return simple;
}

static NDShape shape_for(const Network *network, const Labels *labels) {
    NDShape shape = {labels->count};
    for (int axis = 0; axis < labels->count; axis++) {
        shape.dims[axis] = network->extents[labels->of[axis]];
    }
    return shape;
}

/* Adds those of the source's labels that are in the set, in its order. */
static void add_labels(Labels *labels, const Labels *source, LabelSet set) {
    for (int axis = 0; axis < source->count; axis++) {
        if ((set & only(source->of[axis])) != 0) {
            labels->of[labels->count++] = source->of[axis];
        }
    }
}

static Term summed_to(const Network *network, const Term *term, LabelSet kept) {
    Term sum = {term->array};
    add_labels(&sum.labels, &term->labels, kept);
    NDAxes axes = {0};
    for (int axis = 0; axis < term->labels.count; axis++) {
        if ((kept & only(term->labels.of[axis])) == 0) {
            axes.axes[axes.count++] = axis;
        }
    }
    NDShape shape = shape_for(network, &sum.labels);
    sum.array =
        axes.count > 0 ? reshape_exactly(op_sum(term->array, .axes = axes), &shape) : sum.array;
    return sum;
}

/* A view with these labels in this order. Those that the term lacks get extent 1. */
static Array *arranged(const Term *term, const Labels *labels) {
    Layout from = layout_of(term->array);
    Layout to = {.offset = from.offset, .shape.ndim = labels->count};
    for (int axis = 0; axis < labels->count; axis++) {
        int source = axis_with(&term->labels, labels->of[axis]);
        to.shape.dims[axis] = source < term->labels.count ? from.shape.dims[source] : 1;
        to.strides[axis] = source < term->labels.count ? from.strides[source] : 0;
    }
    return view_through(term->array, &to);
}

/* As (batch, own, summed). The first term gives the shared labels their order. If a copy is needed,
 * it keeps the innermost axis innermost. */
static Array *as_matrices(const Network *network, const Term *term, const Labels *first,
                          LabelSet batch, LabelSet summed) {
    LabelSet own = set_of(&term->labels) & ~(batch | summed);
    bool ends_with_own = (own & only(term->labels.of[term->labels.count - 1])) != 0;
    Labels order = {0};
    add_labels(&order, first, batch);
    add_labels(&order, first, ends_with_own ? summed : 0);
    add_labels(&order, &term->labels, own);
    add_labels(&order, first, ends_with_own ? 0 : summed);
    NDShape shape = ND_SHAPE((int64_t)elements_of(network, batch),
                             (int64_t)elements_of(network, ends_with_own ? summed : own),
                             (int64_t)elements_of(network, ends_with_own ? own : summed));
    Array *matrices = reshape_exactly(arranged(term, &order), &shape);
    return ends_with_own ? view_permuted(matrices, (int[]){0, 2, 1}) : matrices;
}

static Term contract_pair(const Network *network, Term left, Term right, LabelSet needed) {
    LabelSet shared = set_of(&left.labels) & set_of(&right.labels);
    left = summed_to(network, &left, needed | shared);
    right = summed_to(network, &right, needed | shared);
    LabelSet summed = shared & ~needed;
    Term result = {NULL};
    if (__builtin_popcountll((set_of(&left.labels) | set_of(&right.labels)) & needed) >
        ND_MAX_AXES) {
        fault_record(ND_ERROR_SHAPE, "a step of the contraction needs more than %d axes",
                     ND_MAX_AXES);
        return result;
    }
    add_labels(&result.labels, &left.labels, shared & needed);
    add_labels(&result.labels, &left.labels, ~shared);
    add_labels(&result.labels, &right.labels, ~shared);
    if (summed == 0) {
        result.array =
            op_multiply(arranged(&left, &result.labels), arranged(&right, &result.labels));
        return result;
    }
    Array *a = as_matrices(network, &left, &left.labels, shared & needed, summed);
    Array *b = as_matrices(network, &right, &left.labels, shared & needed, summed);
    NDShape shape = shape_for(network, &result.labels);
    result.array = reshape_exactly(op_matmul(a, b, false, true), &shape);
    return result;
}

static bool read_extents(Network *network, const Term *terms, int count) {
    for (int label = 0; label < LABEL_LIMIT; label++) {
        network->extents[label] = 1;
    }
    for (const Term *term = terms; term < terms + count; term++) {
        const NDShape *shape = array_shape(term->array);
        for (int axis = 0; axis < shape->ndim; axis++) {
            int64_t *extent = &network->extents[term->labels.of[axis]];
            int64_t own = shape->dims[axis];
            if ((*extent != 1 && own != 1 && own != *extent) ||
                own != shape->dims[axis_with(&term->labels, term->labels.of[axis])]) {
                return FAIL(ND_ERROR_SHAPE,
                            "axis %d of operand %d, whose shape is %s, does not fit an earlier "
                            "axis that it goes with",
                            axis, (int)(term - terms), SHAPE_TEXT(shape));
            }
            *extent = own != 1 ? own : *extent;
        }
    }
    return true;
}

Array *contract(const Term *terms, int count, const Labels *result) {
    Network network = {.result = set_of(result), .count = count};
    Term left[MOST_TERMS] = {{NULL}};
    if (!read_extents(&network, terms, count)) {
        return NULL;
    }
    for (int term = 0; term < count; term++) {
        left[term] = simplified(&terms[term]);
        network.sets[term] = set_of(&left[term].labels);
    }
    while (network.count > 1 && call_status() == ND_OK) {
        Choice pair = best_choice(&network);
        left[pair.first] = contract_pair(&network, left[pair.first], left[pair.second],
                                         needed_beyond(&network, pair.first, pair.second));
        left[pair.second] = left[network.count - 1];
        join_in(&network, pair.first, pair.second);
    }
    Term last = summed_to(&network, &left[0], network.result);
    Array *array = arranged(&last, result);
    return result->count > 0 ? array : reshape_exactly(array, &ND_SHAPE(1));
}
