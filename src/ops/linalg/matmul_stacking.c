/* A broadcast product as one with equal batches, so that no matrix is repeated in memory, and no
 * gradient is computed for each repetition. */
#include "ops/linalg/matmul_stacking.h"

/* With leading axes of extent 1 up to `ndim`, and with the axis that is summed over last. */
static Array *as_rows(Array *operand, int ndim, bool is_transposed) {
    NDShape shape = layout_of(operand).shape;
    while (shape.ndim < ndim) {
        shape_splice(&shape, 0, 0, &ND_SHAPE(1), &shape);
    }
    int order[ND_MAX_AXES] = {0, 1, 2, 3, 4, 5, 6, 7};
    order[ndim - 2] += is_transposed;
    order[ndim - 1] -= is_transposed;
    return view_permuted(reshape_exactly(operand, &shape), order);
}

/* Which operands vary along an axis of the batch. */
typedef enum Owner {
    OF_BOTH,
    OF_LEFT,
    OF_RIGHT
} Owner;

/* The result's axes in the order: the common batch, the left's own batch and its rows, and the
 * right's own batch and its columns. */
static void order_by_owner(const NDShape *left, const NDShape *right, int *order, int64_t *sizes) {
    int batch = left->ndim - 2;
    int placed = 0;
    for (Owner owner = OF_BOTH; owner <= OF_RIGHT; owner++) {
        const NDShape *shape = owner == OF_RIGHT ? right : left;
        sizes[owner] = owner == OF_BOTH ? 1 : shape->dims[batch];
        for (int axis = 0; axis < batch; axis++) {
            Owner single = left->dims[axis] == 1 ? OF_RIGHT : OF_LEFT;
            if (owner == (left->dims[axis] == right->dims[axis] ? OF_BOTH : single)) {
                order[placed++] = axis;
                sizes[owner] *= shape->dims[axis];
            }
        }
        if (owner != OF_BOTH) {
            order[placed++] = batch + (owner == OF_RIGHT);
        }
    }
}

/* As (the common batch, rows, depth). The other operand's own axes have extent 1 here. */
static Array *stack_rows(Array *operand, const int *result_order, int64_t batch, int64_t rows) {
    NDShape shape = layout_of(operand).shape;
    int order[ND_MAX_AXES] = {0, 1, 2, 3, 4, 5, 6, 7};
    for (int item = 0, placed = 0; item < shape.ndim; item++) {
        if (result_order[item] < shape.ndim - 2) {
            order[placed++] = result_order[item];
        }
    }
    return reshape_exactly(view_permuted(operand, order),
                           &ND_SHAPE(batch, rows, shape.dims[shape.ndim - 1]));
}

Stacking stack_operands(Array *a, Array *b, const NDDotOptions *options, int ndim) {
    Stacking stacking = {NULL};
    Array *left = as_rows(a, ndim, options->transpose_a);
    Array *right = as_rows(b, ndim, !options->transpose_b);
    if (left != NULL && right != NULL) {
        int64_t sizes[OF_RIGHT + 1];
        order_by_owner(array_shape(left), array_shape(right), stacking.order, sizes);
        stacking.left = stack_rows(left, stacking.order, sizes[OF_BOTH], sizes[OF_LEFT]);
        stacking.right = stack_rows(right, stacking.order, sizes[OF_BOTH], sizes[OF_RIGHT]);
    }
    return stacking;
}

Array *unstack_product(const Stacking *stacking, Array *product, const NDShape *result) {
    const int *order = stacking->order;
    NDShape stacked = *result;
    int inverse[ND_MAX_AXES] = {0};
    for (int axis = 0; axis < result->ndim; axis++) {
        stacked.dims[axis] = result->dims[order[axis]];
        inverse[order[axis]] = axis;
    }
    return view_permuted(reshape_exactly(product, &stacked), inverse);
}
