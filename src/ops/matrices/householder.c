/* An orthonormal basis for a matrix's rows, by Householder's reflections. */
#include "ops/matrices/matrices.h"

/* As ROUTINE_REFLECT gives them. */
typedef struct Reflections {
    Array *packed;
    Array *taus; /* (count, rows, 1) */
} Reflections;

static RoutineKernel routine_for(Routine routine, const Array *stack) {
    return matrix_routine(routine, stack, rows_of(stack) * columns_of(stack));
}

static Reflections reflect_at_once(Array *stack) {
    Reflections reflections = {blank_like(stack, shape_of(stack)),
                               blank_like(stack, ND_SHAPE(count_of(stack), rows_of(stack), 1))};
    RoutineKernel routine = routine_for(ROUTINE_REFLECT, stack);
    run_routine(&routine, INPUTS(stack), INPUTS(reflections.packed, reflections.taus));
    return reflections;
}

static Reflections panel_of(const Reflections *all, Range rows) {
    return (Reflections){block_of(all->packed, rows, (Range){rows.first, columns_of(all->packed)}),
                         block_of(all->taus, rows, (Range){0, 1})};
}

/* A panel's reflections are together I - V' T V, where V has their normals as rows, and
 * T = (I + diag(tau) triu(V V', 1))^-1 diag(tau). The rows are multiplied by that or its transpose.
 */
static void apply_panel(Array *rows, const Reflections *panel, bool is_transposed) {
    TEMPORARIES;
    Array *packed = panel->packed;
    Array *normals = op_add(triangle_of(packed, false, 1),
                            identities(packed, rows_of(packed), columns_of(packed)));
    Array *couplings = op_multiply(op_matmul(normals, normals, false, true), panel->taus);
    Array *mixing = solve_triangle(couplings, diagonal_matrices(view_at(panel->taus, 2, 0)),
                                   (Triangle){.has_unit_diagonal = true});
    Array *amounts = op_matmul(op_matmul(rows, normals, false, true), mixing, false, is_transposed);
    subtract_product(rows, amounts, normals);
}

static Reflections reflect(Array *stack) {
    Range all = {0, rows_of(stack)};
    int64_t step = panel_rows(columns_of(stack));
    if (all.end <= step || routine_for(ROUTINE_REFLECT, stack).by_lapack) {
        return reflect_at_once(stack);
    }
    Reflections whole = {op_identity(stack), op_zeros(ND_SHAPE(count_of(stack), all.end, 1),
                                                      dtype_of(stack), context_of(stack))};
    for (int64_t first = 0; first < all.end && call_status() == ND_OK; first += step) {
        TEMPORARIES;
        Range rows = {first, min_int64(first + step, all.end)};
        Reflections place = panel_of(&whole, rows);
        Reflections panel = reflect_at_once(place.packed);
        op_assign(place.packed, panel.packed);
        op_assign(place.taus, panel.taus);
        if (rows.end < all.end) {
            apply_panel(block_of(whole.packed, (Range){rows.end, all.end},
                                 (Range){first, columns_of(stack)}),
                        &panel, false);
        }
    }
    return whole;
}

static Array *expand(const Reflections *reflections, int64_t count) {
    Array *packed = reflections->packed;
    int64_t columns = columns_of(packed);
    RoutineKernel routine = routine_for(ROUTINE_EXPAND, packed);
    if (routine.by_lapack || rows_of(packed) * columns <= (int64_t)PANEL * PANEL) {
        routine.parts = count;
        routine.work = rows_of(packed) * columns * count;
        routine.sizes[2] = (int32_t)count;
        Array *rows = blank_like(packed, ND_SHAPE(count_of(packed), count, columns));
        return run_routine(&routine, INPUTS(packed, reflections->taus), INPUTS(rows)) ? rows : NULL;
    }
    Array *rows = identities(packed, count, columns);
    for (int64_t end = rows_of(packed); end > 0 && call_status() == ND_OK; end -= PANEL) {
        TEMPORARIES;
        int64_t first = max_int64(end - PANEL, 0);
        Reflections panel = panel_of(reflections, (Range){first, end});
        apply_panel(block_of(rows, (Range){first, count}, (Range){first, columns}), &panel, true);
    }
    return rows;
}

RowBasis row_basis(Array *stack, int64_t count) {
    UNRECORDED;
    Range rows = {0, rows_of(stack)};
    Reflections reflections = reflect(stack);
    Array *basis = call_status() == ND_OK ? expand(&reflections, count) : NULL;
    return (RowBasis){triangle_of(block_of(reflections.packed, rows, rows), true, 0), basis};
}
