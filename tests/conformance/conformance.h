/* The conformance suite: for each operator in the registry, cases with a plain reference.
 *
 * A case's inputs are words such as "2x3" or "2x3:positive" ("0d" has no axes), and its keywords
 * are words such as "axis=(0,2)", "bias=@2" (the third input) or "key=1,::2,@1".
 * Of an operator with several results, "#1" checks the second. ">2x3" gives the result's shape.
 * "training" calls it in training mode. */
#ifndef TESTS_CONFORMANCE_H
#define TESTS_CONFORMANCE_H

#include "base/dtype.h"
#include "base/memory.h"
#include "base/shape.h"
#include "support.h"

enum {
    MOST_CASE_INPUTS = 6,
    MOST_CASE_KEYWORDS = 8,
    MOST_ELEMENTS = 4096
};

typedef struct Tensor {
    NDShape shape;
    NDDType dtype;
    bool is_index; /* keeps its own dtype, and has no gradient */
    bool is_state; /* the operator may change it */
    bool has_form; /* its elements cannot trade places */
    double values[MOST_ELEMENTS];
} Tensor;

typedef struct Case Case;

/* A case, made concrete for one dtype. */
typedef struct Problem {
    const Case *source;
    int input_count;
    int positional_count; /* the others are given by keyword */
    Tensor inputs[MOST_CASE_INPUTS];
    int result;    /* which of several, or -1 */
    NDShape shape; /* of the result, if the case gives it; otherwise ndim is -1 */
    bool is_training;
    int keyword_count;
    NDKeyword keywords[MOST_CASE_KEYWORDS];

    char text[256]; /* what the keywords point into */
    int64_t integers[MOST_CASE_KEYWORDS][2 * ND_MAX_AXES];
    double numbers[16];
    NDIndex indices[ND_MAX_INDICES];
} Problem;

/* The result starts with the shape and dtype of the first input that is not an index. */
typedef void (*Reference)(const Problem *problem, Tensor *result);

typedef enum DTypes {
    ANY_DTYPE,
    NUMBERS,
    FLOATS
} DTypes;

struct Case {
    const char *op;
    DTypes dtypes; /* the others must be refused */
    const char *inputs;
    const char *keywords;
    Reference reference;
    union { /* for references that several operators share */
        double (*unary)(double);
        double (*binary)(double, double);
    };
};

/* Each list ends with a case whose op is NULL. */
extern const Case elementwise_cases[];
extern const Case creation_cases[];
extern const Case shaping_cases[];
extern const Case reduction_cases[];
extern const Case product_cases[];
extern const Case random_cases[];
extern const Case rearranging_cases[];
extern const Case indexing_cases[];
extern const Case ordering_cases[];
extern const Case sliding_cases[];
extern const Case layer_cases[];
extern const Case recurrent_cases[];
extern const Case training_cases[];
extern const Case matrix_cases[];
extern const Case contraction_cases[];
extern const Case searching_cases[];
extern const Case vision_cases[];
extern const Case density_cases[];

/* The reference of a case whose shapes the operator must refuse. */
void refused(const Problem *problem, Tensor *result);

/* The caller frees it. An operator without inputs gets the dtype as a keyword. */
Problem *problem_create(const Case *source, NDDType dtype);
void problem_solve(const Problem *problem, Tensor *result);

/* The second seeds the stream first. */
NDArray *problem_apply(const Problem *problem, NDArray *const *inputs, NDArray *out);
NDArray *problem_invoke(const Problem *problem, NDArray *const *inputs, NDArray *out);

/* The keyword, or NULL. The others fall back on a default. */
const NDKeyword *keyword(const Problem *problem, const char *name);
double number_or(const Problem *problem, const char *name, double fallback);
int axis_or(const Problem *problem, const char *name, int fallback, int ndim);
bool says(const Problem *problem, const char *name, const char *word);
bool is_op(const Problem *problem, const char *name);
NDShape integers_of(const Problem *problem, const char *name);

/* An element's coordinates, in a shape's `dims`. */
NDShape coordinates_of(const NDShape *shape, int64_t element);

/* The element at the last coordinates; an axis of extent 1 broadcasts. */
int64_t element_at(const NDShape *shape, const NDShape *coordinates);
double value_at(const Tensor *tensor, const NDShape *coordinates);

#define EACH_ELEMENT(item, tensor)                                                                 \
    for (int64_t item = 0; item < shape_size(&(tensor)->shape); item++)

/* Fills the result, whose shape is set, from the first input. `move` turns an element's coordinates
 * into those of its source, or returns false to leave it at `fill`. */
typedef bool (*Move)(const Problem *problem, NDShape *at);
void rearrange(const Problem *problem, Tensor *result, Move move, double fill);

/* As the dtype would store it. */
double rounded(NDDType dtype, double value);

/* A strided upload is a reversed view of every other element, among guard values. */
NDArray *upload(const Tensor *tensor, bool strided);
void compare(const Problem *problem, const char *what, NDArray *actual, const Tensor *expected,
             double tolerance);
double inverse_erf(double x); /* by bisection */
double tolerance_of(NDDType dtype);

typedef enum GradientChecks {
    FIRST_ORDER,
    BOTH_ORDERS,
    BOTH_ORDERS_AND_WIDTHS /* in float64 as well as in float32 */
} GradientChecks;
void check_gradients(const Case *source, GradientChecks checks);

/* Whether its result has no history, since it only borrows a shape, or counts, or is a step of
 * training. An output layer's gradient is not that of its result, so tests/ops/outputs.c checks it.
 */
bool ignores_values(const Problem *problem);

/* Compares nd_vmap with a loop, and replays with plain calls. */
void check_transforms(const Case *source);

#endif
