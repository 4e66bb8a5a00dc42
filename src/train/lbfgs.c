/* L-BFGS. The parameters are one vector of doubles on the host, since each step of the search must
 * wait for its loss anyway. */
#include "base/memory.h"
#include "ndarray/array_handle.h"
#include "train/parameters.h"
#include "transforms/callback.h"
#include <math.h>
#include <ndarray.h>
#include <string.h>

enum {
    MOST_TRIALS = 40, /* of one line search */
    LONGEST_HISTORY = 1000
};

/* The constants of Wolfe's two conditions. */
static const double least_gain = 1e-4;
static const double most_slope = 0.9;

static const double growth = 4;      /* of a length that is too short */
static const double rounding = 1e-6; /* of a loss in float32 */

typedef struct Point {
    double *place;
    double *gradient;
    double loss;
} Point;

/* A step, and how it changed the gradient. */
typedef struct Pair {
    double *step;
    double *change;
    double curvature; /* their dot product */
    double weight;
} Pair;

typedef struct Search {
    NDLbfgsOptions options;
    NDDict *model;
    NDFunction function;
    NDArray **inputs;
    ArrayList parameters;
    size_t size;
    double *memory;
    double *start;
    double *direction;
    Point best;
    Point trial;
    Pair *pairs; /* a ring */
    int64_t pairs_made;
} Search;

static double dot(const Search *self, const double *left, const double *right) {
    double sum = 0;
    for (size_t item = 0; item < self->size; item++) {
        sum += left[item] * right[item];
    }
    return sum;
}

/* result = base + factor * other */
static void add_multiple(const Search *self, double *result, const double *base, double factor,
                         const double *other) {
    for (size_t item = 0; item < self->size; item++) {
        result[item] = base[item] + factor * other[item];
    }
}

static bool read_vector(const Search *self, double *vector, bool of_gradients) {
    ND_PAUSE;
    for (size_t item = 0; item < self->parameters.count && call_status() == ND_OK; item++) {
        ND_SCOPE;
        Array *parameter = self->parameters.items[item];
        NDArray *array = array_into_handle(array_retain(parameter));
        array = nd_as_in_context(of_gradients ? nd_grad(array) : array, nd_cpu(0));
        nd_to_host(nd_cast(array, ND_FLOAT64), vector,
                   (size_t)array_size(parameter) * sizeof *vector);
        vector += array_size(parameter);
    }
    return call_status() == ND_OK;
}

static bool write_parameters(const Search *self, const double *vector) {
    ND_PAUSE;
    for (size_t item = 0; item < self->parameters.count && call_status() == ND_OK; item++) {
        ND_SCOPE;
        Array *parameter = self->parameters.items[item];
        NDArray *values =
            nd_from_host(vector, (size_t)array_size(parameter) * sizeof *vector,
                         *array_shape(parameter), .dtype = ND_FLOAT64, .ctx = nd_cpu(0));
        nd_assign(array_into_handle(array_retain(parameter)),
                  nd_cast(values, array_dtype(parameter)));
        vector += array_size(parameter);
    }
    return call_status() == ND_OK;
}

/* It leaves the gradients in the leaves. */
static double find_loss(const Search *self) {
    ND_SCOPE;
    ND_RECORD;
    NDArray *loss = nd_zero_grad(self->model) == ND_OK
                        ? callback_run(self->function, self->inputs, self->options.user_data)
                        : NULL;
    if (loss != NULL && nd_size(loss) != 1) {
        fault_record(ND_ERROR_SHAPE, "the loss must be one number; take its mean");
    }
    return call_status() == ND_OK && nd_backward(loss) == ND_OK ? nd_asscalar(loss) : NAN;
}

/* Call after the first loss, whose layers may have made the parameters. */
static bool find_parameters(Search *self, const Dict *model) {
    size_t *ties = dict_find_ties(model);
    bool are_found = ties != NULL;
    bool is_reached = false;
    for (size_t item = 0; item < model->count && are_found; item++) {
        Array *array = model->entries[item]->array;
        if (ties[item] == item && leaf_with_gradient(array) != NULL && array_size(array) > 0) {
            are_found = array_check_writable(array) &&
                        array_list_add(&self->parameters, array_retain(array));
            self->size += (size_t)array_size(array);
            is_reached = is_reached || leaf_with_new_gradient(array) != NULL;
        }
    }
    free(ties);
    return are_found &&
           (is_reached || FAIL(ND_ERROR_AUTOGRAD, "the loss depends on no parameter of the model"));
}

static bool allocate_vectors(Search *self) {
    double **fixed[] = {&self->start,         &self->direction,   &self->best.place,
                        &self->best.gradient, &self->trial.place, &self->trial.gradient};
    size_t count = sizeof fixed / sizeof(double **);
    size_t history = (size_t)self->options.history;
    self->pairs = allocate_zeroed(history, sizeof(Pair));
    self->memory = self->pairs != NULL
                       ? allocate_zeroed(count + 2 * history, self->size * sizeof(double))
                       : NULL;
    for (size_t item = 0; self->memory != NULL && item < count; item++) {
        *fixed[item] = self->memory + item * self->size;
    }
    for (size_t item = 0; self->memory != NULL && item < history; item++) {
        double *step = self->memory + (count + 2 * item) * self->size;
        self->pairs[item] = (Pair){step, step + self->size};
    }
    return self->memory != NULL;
}

/* Nocedal's two loops. With no history yet, the first step has a length of at most 1. */
static void choose_direction(const Search *self) {
    int64_t history = self->options.history;
    int64_t oldest = max_int64(self->pairs_made - history, 0);
    double *direction = self->direction;
    memcpy(direction, self->best.gradient, self->size * sizeof *direction);
    double scale = 1 / fmax(sqrt(dot(self, direction, direction)), 1);
    for (int64_t number = self->pairs_made - 1; number >= oldest; number--) {
        Pair *pair = &self->pairs[number % history];
        pair->weight = dot(self, pair->step, direction) / pair->curvature;
        add_multiple(self, direction, direction, -pair->weight, pair->change);
        scale = number == self->pairs_made - 1
                    ? pair->curvature / dot(self, pair->change, pair->change)
                    : scale;
    }
    for (size_t item = 0; item < self->size; item++) {
        direction[item] *= -scale;
    }
    for (int64_t number = oldest; number < self->pairs_made; number++) {
        const Pair *pair = &self->pairs[number % history];
        double weight = pair->weight + dot(self, pair->change, direction) / pair->curvature;
        add_multiple(self, direction, direction, -weight, pair->step);
    }
}

/* The place is read back, as the parameters' dtype has rounded it. */
static bool try_step(Search *self, double length) {
    add_multiple(self, self->trial.place, self->best.place, length, self->direction);
    self->trial.loss = write_parameters(self, self->trial.place) ? find_loss(self) : NAN;
    return read_vector(self, self->trial.gradient, true) &&
           read_vector(self, self->trial.place, false);
}

/* Stretches or bisects the length until Wolfe's conditions hold. A loss or a slope that is not
 * finite counts as too far. Returns whether the trial point is a gain. */
static bool search_line(Search *self) {
    double slope = dot(self, self->best.gradient, self->direction);
    double too_short = 0;
    double too_far = INFINITY;
    double gaining = 0;
    double length = 1;
    for (int trial = 0; trial < MOST_TRIALS && slope < 0 && try_step(self, length); trial++) {
        double new_slope = dot(self, self->trial.gradient, self->direction);
        bool gains = isfinite(self->trial.loss + new_slope) && self->trial.loss < self->best.loss &&
                     self->trial.loss <= self->best.loss + least_gain * length * slope;
        if (gains && new_slope >= most_slope * slope) {
            return true;
        }
        /* While the slope is still steep, a loss that has not moved only hides a gain in its
         * rounding. */
        bool is_hidden =
            new_slope < most_slope * slope &&
            fabs(self->trial.loss - self->best.loss) <= rounding * fabs(self->best.loss);
        *(gains || is_hidden ? &too_short : &too_far) = length;
        gaining = gains ? length : gaining;
        length = too_far < INFINITY ? (too_short + too_far) / 2 : growth * length;
    }
    return call_status() == ND_OK && gaining > 0 && try_step(self, gaining);
}

/* A pair with no positive curvature would lead uphill, so the history then starts again. */
static void accept_trial(Search *self) {
    Pair *pair = &self->pairs[self->pairs_made % self->options.history];
    add_multiple(self, pair->step, self->trial.place, -1, self->best.place);
    add_multiple(self, pair->change, self->trial.gradient, -1, self->best.gradient);
    pair->curvature = dot(self, pair->step, pair->change);
    self->pairs_made = pair->curvature > 0 ? self->pairs_made + 1 : 0;
    Point former = self->best;
    self->best = self->trial;
    self->trial = former;
}

static bool has_converged(const Search *self) {
    for (size_t item = 0; item < self->size; item++) {
        if (fabs(self->best.gradient[item]) > self->options.tolerance) {
            return false;
        }
    }
    return true;
}

static bool begin(Search *self, const Dict *model) {
    self->best.loss = find_loss(self);
    if (call_status() != ND_OK || !find_parameters(self, model) || !allocate_vectors(self) ||
        !read_vector(self, self->best.gradient, true) || !read_vector(self, self->start, false)) {
        return false;
    }
    memcpy(self->best.place, self->start, self->size * sizeof(double));
    return isfinite(self->best.loss + dot(self, self->best.gradient, self->best.gradient)) ||
           FAIL(ND_ERROR_NUMERIC, "the first loss, or its gradient, is not finite");
}

/* After a failure, the parameters go back to where they were. */
static void descend(Search *self) {
    for (int64_t iteration = 0; iteration < self->options.iterations && !has_converged(self);
         iteration++) {
        choose_direction(self);
        if (search_line(self)) {
            accept_trial(self);
        } else if (call_status() == ND_OK && self->pairs_made > 0) {
            self->pairs_made = 0;
        } else {
            break;
        }
    }
    Fault fault = *fault_current();
    fault_clear();
    write_parameters(self, fault.status == ND_OK ? self->best.place : self->start);
    nd_zero_grad(self->model);
    if (fault.status != ND_OK) {
        fault_clear();
        fault_adopt(&fault);
    }
}

static bool check_options(const NDLbfgsOptions *options) {
    return (options->iterations >= 0 && options->history >= 1 &&
            options->history <= LONGEST_HISTORY && options->tolerance >= 0) ||
           FAIL(ND_ERROR_ARGUMENT,
                "the history must be from 1 to %d, and the iterations and the tolerance not "
                "negative",
                LONGEST_HISTORY);
}

double(nd_lbfgs)(NDDict *model, NDFunction loss, NDList inputs, const NDLbfgsOptions *options) {
    PUBLIC_CALL(options);
    ND_SCOPE;
    Search search = {{ND_DEFAULTS(NDLbfgsOptions)}, NULL, loss};
    OWNED_DICT Dict *dict = dict_from_handle(model);
    OWNED_LIST ArrayList checked = {0};
    if (dict == NULL || !call_check_not_in_jit("L-BFGS") ||
        !call_read_options(&search.options, sizeof search.options, options) ||
        !check_options(&search.options) || !array_list_from_handles(&checked, inputs)) {
        return NAN;
    }
    search.model = dict_into_handle(dict_retain(dict));
    search.inputs = list_copy(inputs);
    if (call_status() == ND_OK && begin(&search, dict)) {
        descend(&search);
    }
    array_list_end(&search.parameters);
    free(search.inputs);
    free(search.memory);
    free(search.pairs);
    return call_status() == ND_OK ? search.best.loss : NAN;
}
