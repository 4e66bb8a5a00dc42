/* Between users' arrays and stacks of matrices, and what the factorisations share. */
#include "ops/matrices/matrices.h"

bool matrices_read(Array *array, Matrices *matrices) {
    NDShape shape = shape_of(array);
    if (shape.ndim < 2) {
        return array != NULL && FAIL(ND_ERROR_SHAPE, "a matrix needs two axes, but the shape is %s",
                                     SHAPE_TEXT(&shape));
    }
    *matrices = (Matrices){NULL, shape, shape_product(&shape, 0, shape.ndim - 2),
                           shape.dims[shape.ndim - 2], shape.dims[shape.ndim - 1]};
    matrices->batch.ndim -= 2;
    NDShape stacked = ND_SHAPE(matrices->count, matrices->rows, matrices->columns);
    matrices->stack = routine_check_shape(&stacked) ? reshape_exactly(array, &stacked) : NULL;
    return matrices->stack != NULL;
}

bool matrices_read_square(Array *array, Matrices *matrices) {
    return matrices_read(array, matrices) &&
           (matrices->rows == matrices->columns ||
            FAIL(ND_ERROR_SHAPE, "the matrix must be square, but the shape is %s",
                 SHAPE_TEXT(array_shape(array))));
}

Array *unstack(const Matrices *matrices, Array *stack) {
    NDShape shape;
    if (stack == NULL || !shape_splice(array_shape(stack), 0, 1, &matrices->batch, &shape)) {
        return NULL;
    }
    return reshape_exactly(stack, shape.ndim > 0 ? &shape : &ND_SHAPE(1));
}

Array *transposed(Array *matrices) {
    if (matrices == NULL) {
        return NULL;
    }
    int order[ND_MAX_AXES] = {0, 1, 2, 3, 4, 5, 6, 7};
    int last = array_shape(matrices)->ndim - 1;
    order[last - 1] = last;
    order[last] = last - 1;
    return view_permuted(matrices, order);
}

Array *diagonal_of(Array *matrices) {
    int ndim = shape_of(matrices).ndim;
    return matrices != NULL ? view_diagonal(matrices, ndim - 2, ndim - 1, 0) : NULL;
}

Array *block_of(Array *stack, Range rows, Range columns) {
    return view_slice(view_slice(stack, 1, rows.first, rows.end - rows.first), 2, columns.first,
                      columns.end - columns.first);
}

Array *identities(const Array *model, int64_t rows, int64_t columns) {
    Array *one = op_logical_not(distances_from_diagonal(rows, columns, 0, context_of(model)));
    return broadcast_exactly(op_cast(one, dtype_of(model)),
                             &ND_SHAPE(count_of(model), rows, columns));
}

Array *diagonal_matrices(Array *diagonals) {
    int64_t side = rows_of(diagonals);
    return choose(distances_from_diagonal(side, side, 0, context_of(diagonals)), op_scalar(0),
                  view_with_new_axis(diagonals, 1));
}

Array *symmetric_part(Array *stack) {
    return op_add(times(stack, 0.5), times(transposed(stack), 0.5));
}

Array *mirror_lower(Array *stack) {
    Array *distances =
        distances_from_diagonal(rows_of(stack), rows_of(stack), 0, context_of(stack));
    return choose(op_greater(distances, op_scalar(0)), transposed(stack), stack);
}

void subtract_product(Array *target, Array *a, Array *b) {
    TEMPORARIES;
    op_assign(target, op_subtract(target, product(a, b)));
}

Array *insist_on_matrices(Array *value, Array *flags, const char *complaint) {
    if (size_of(value) <= 0 || size_of(flags) <= 0) {
        return flags != NULL ? value : NULL;
    }
    int64_t count = count_of(value);
    NDShape lined_up = line_along(array_shape(value), 0);
    Array *is_sound = op_min(view_with_new_axis(op_detach(flags), 1), .axis = 0, .exclude = true);
    Array *blame =
        op_subtract(op_scalar(count > 1 ? -2 : -1), op_arange(count, ND_INT64, context_of(value)));
    Array *witness = resolve_with(choose(is_sound, op_scalar(0), blame),
                                  &(ResolveKernel){INDEX_RAISE, 1, complaint, true});
    return depend_on(value, reshape_exactly(op_cast(witness, dtype_of(value)), &lined_up));
}

RoutineKernel matrix_routine(Routine routine, const Array *stack, int64_t elements) {
    int64_t rows = rows_of(stack);
    int64_t columns = columns_of(stack);
    RoutineKernel kernel = {routine, .work = elements * min_int64(rows, columns),
                            .sizes = {(int32_t)rows, (int32_t)columns}};
    const Backend *backend = stack != NULL ? array_device(stack)->backend : NULL;
    bool is_worth_it = elements > (int64_t)PANEL * PANEL || routine >= ROUTINE_EIGH;
    if (is_worth_it && backend != NULL && backend->load_lapack != NULL) {
        backend->load_lapack(&kernel.by_lapack);
    }
    return kernel;
}

int64_t panel_rows(int64_t columns) {
    const int64_t most_work = 1 << 24;
    int64_t rows = PANEL;
    while (rows > 1 && rows * rows * columns > most_work) {
        rows /= 2;
    }
    return rows;
}

bool op_apply_several(const Operator *op, Array *stack, Array **results, int count) {
    OWNED_LIST ArrayList more = {0};
    results[0] = temporary(primitive_apply(&(Call){op, NULL, &stack, 1, .more_results = &more}));
    for (int item = 1; item < count; item++) {
        results[item] = results[0] != NULL ? temporary(array_retain(more.items[item - 1])) : NULL;
    }
    return call_status() == ND_OK;
}

Array *produce_several(const Call *call, Array *const *results, int count) {
    for (int item = 1; item < count && call_status() == ND_OK; item++) {
        array_list_add(call->more_results, array_retain(results[item]));
    }
    return call_status() == ND_OK ? array_retain(results[0]) : NULL;
}

static Array *broadcast_stack(const Matrices *matrices, const NDShape *batch) {
    NDShape whole = *batch;
    if (!shape_append(&whole, matrices->rows) || !shape_append(&whole, matrices->columns)) {
        return NULL;
    }
    Array *own = unstack(matrices, matrices->stack);
    return reshape_exactly(shape_equal(batch, &matrices->batch) ? own
                                                                : broadcast_exactly(own, &whole),
                           &ND_SHAPE(shape_size(batch), matrices->rows, matrices->columns));
}

/* One matrix is factorised once, and takes all the right-hand sides as its columns. */
bool system_read(Array *a, Array *b, System *system) {
    Matrices left;
    Matrices right;
    bool is_vector = shape_of(b).ndim == 1;
    NDShape batch;
    if (!matrices_read_square(a, &left) ||
        !matrices_read(is_vector ? view_with_new_axis(b, 1) : b, &right)) {
        return false;
    }
    if (right.rows != left.rows || !shape_broadcast(&left.batch, &right.batch, &batch)) {
        fault_clear();
        return FAIL(ND_ERROR_SHAPE, "matrices of shape %s do not fit a right-hand side of shape %s",
                    SHAPE_TEXT(array_shape(a)), SHAPE_TEXT(array_shape(b)));
    }
    *system = (System){left.stack, broadcast_stack(&right, &batch), batch,
                       ND_SHAPE(shape_size(&batch), right.rows, right.columns)};
    if (left.count == 1) {
        NDShape joined = ND_SHAPE(1, right.rows, shape_size(&batch) * right.columns);
        system->b = reshape_exactly(view_permuted(system->b, (int[]){1, 0, 2}), &joined);
        routine_check_shape(&joined);
    } else {
        system->a = broadcast_stack(&left, &batch);
    }
    return call_status() == ND_OK && shape_append(&system->shape, right.rows) &&
           (is_vector || shape_append(&system->shape, right.columns));
}

Array *system_solution(const System *system, Array *x) {
    const int64_t *dims = system->stacked.dims;
    if (count_of(system->a) != dims[0]) {
        x = reshape_exactly(x, &ND_SHAPE(dims[1], dims[0], dims[2]));
        x = view_permuted(x, (int[]){1, 0, 2});
    }
    return reshape_exactly(x, &system->shape);
}
