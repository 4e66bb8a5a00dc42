/* References for linear algebra, by the textbook methods. An operator that takes a matrix to be
 * symmetric has a symmetric gradient, so its reference uses the symmetric part. */
#include "conformance/conformance.h"

enum {
    LONGEST = 8
};

typedef struct Small {
    int rows;
    int columns;
    double at[LONGEST][LONGEST];
} Small;

#define EACH_ENTRY(row, column, matrix)                                                            \
    for (int row = 0; row < (matrix).rows; row++)                                                  \
        for (int column = 0; column < (matrix).columns; column++)

static Small turned(Small a) {
    Small result = {a.columns, a.rows};
    EACH_ENTRY(row, column, a) {
        result.at[column][row] = a.at[row][column];
    }
    return result;
}

static Small turned_if(const Problem *problem, const char *name, Small a) {
    return number_or(problem, name, false) != 0 ? turned(a) : a;
}

static Small times(Small a, Small b) {
    Small result = {a.rows, b.columns};
    EACH_ENTRY(row, column, result) {
        for (int term = 0; term < a.columns; term++) {
            result.at[row][column] += a.at[row][term] * b.at[term][column];
        }
    }
    return result;
}

static Small mixed(double share, Small a, double other_share, Small b) {
    EACH_ENTRY(row, column, a) {
        a.at[row][column] = share * a.at[row][column] + other_share * b.at[row][column];
    }
    return a;
}

static Small symmetric(Small a) {
    return mixed(0.5, a, 0.5, turned(a));
}

static Small identity(int side) {
    Small result = {side, side};
    EACH_ENTRY(row, column, result) {
        result.at[row][column] = row == column;
    }
    return result;
}

static Small triangle(Small a, bool is_lower) {
    EACH_ENTRY(row, column, a) {
        a.at[row][column] *= is_lower ? column <= row : column >= row;
    }
    return a;
}

static Small without(Small a, int gone_row, int gone_column) {
    Small result = {a.rows - 1, a.columns - 1};
    EACH_ENTRY(row, column, result) {
        result.at[row][column] = a.at[row + (row >= gone_row)][column + (column >= gone_column)];
    }
    return result;
}

static double determinant(Small a) {
    double total = a.rows == 0;
    for (int column = 0; column < a.columns; column++) {
        total += (column % 2 == 1 ? -1 : 1) * a.at[0][column] * determinant(without(a, 0, column));
    }
    return total;
}

static Small inverse(Small a) {
    Small result = a;
    double whole = determinant(a);
    EACH_ENTRY(row, column, a) {
        result.at[column][row] =
            ((row + column) % 2 == 1 ? -1 : 1) * determinant(without(a, row, column)) / whole;
    }
    return result;
}

static Small cholesky(Small a) {
    Small factor = {a.rows, a.rows};
    EACH_ENTRY(row, column, a) {
        double rest = a.at[row][column] - times(factor, turned(factor)).at[row][column];
        factor.at[row][column] = column > row    ? 0
                                 : column == row ? sqrt(rest)
                                                 : rest / factor.at[column][column];
    }
    return factor;
}

/* Each reflection is a whole matrix, and sends a column away from where it points. */
static Small orthogonal_factor(Small a) {
    Small q = identity(a.rows);
    for (int step = 0; step < a.columns && step < a.rows - 1; step++) {
        Small r = times(turned(q), a);
        Small normal = {a.rows, 1};
        for (int row = step; row < a.rows; row++) {
            normal.at[row][0] = r.at[row][step];
        }
        normal.at[step][0] +=
            copysign(sqrt(times(turned(normal), normal).at[0][0]), r.at[step][step]);
        double square = times(turned(normal), normal).at[0][0];
        q = times(q, mixed(1, identity(a.rows), -2 / square, times(normal, turned(normal))));
    }
    q.columns = a.columns < a.rows ? a.columns : a.rows;
    return q;
}

static void swap_rows(Small *a, int first, int second) {
    for (int column = 0; column < a->columns; column++) {
        double former = a->at[first][column];
        a->at[first][column] = a->at[second][column];
        a->at[second][column] = former;
    }
}

static Small with_positive_peaks(Small rows) {
    Small result = rows;
    EACH_ENTRY(row, column, rows) {
        double peak = 0;
        for (int other = 0; other < rows.columns; other++) {
            peak = fabs(rows.at[row][other]) > fabs(peak) ? rows.at[row][other] : peak;
        }
        result.at[row][column] *= copysign(1, peak);
    }
    return result;
}

/* As rows, in the order of ascending values. Each rotation is a whole matrix too. */
static Small eigenvectors(Small a) {
    Small rows = identity(a.rows);
    for (int sweep = 0; sweep < 7; sweep++) {
        EACH_ENTRY(first, second, a) {
            Small now = first < second ? times(times(rows, a), turned(rows)) : a;
            if (first < second) {
                double angle = atan(2 * now.at[first][second] /
                                    (now.at[first][first] - now.at[second][second])) /
                               2;
                Small rotation = identity(a.rows);
                rotation.at[first][first] = rotation.at[second][second] = cos(angle);
                rotation.at[first][second] = sin(angle);
                rotation.at[second][first] = -sin(angle);
                rows = times(rotation, rows);
            }
        }
    }
    EACH_ENTRY(first, second, a) {
        Small now = times(times(rows, a), turned(rows));
        if (first < second && now.at[first][first] > now.at[second][second]) {
            swap_rows(&rows, first, second);
        }
    }
    return with_positive_peaks(rows);
}

static Small diagonal(Small a, int offset) {
    Small result = {1, 0};
    EACH_ENTRY(row, column, a) {
        if (column - row == offset) {
            result.at[0][result.columns++] = a.at[row][column];
        }
    }
    return result;
}

static Small number(double value) {
    return (Small){1, 1, {{value}}};
}

/* U, the values or V's transpose, of a matrix that is not wide. */
static Small singular_part(Small a, int part) {
    Small vt = eigenvectors(mixed(-1, times(turned(a), a), 0, identity(a.columns)));
    Small u = times(a, turned(vt));
    Small values = diagonal(times(turned(u), u), 0);
    EACH_ENTRY(row, column, values) {
        values.at[row][column] = sqrt(values.at[row][column]);
    }
    EACH_ENTRY(row, column, u) {
        u.at[row][column] /= values.at[0][column];
    }
    return part == 0 ? u : part == 1 ? values : vt;
}

static Small svd(const Problem *problem, const Small *in) {
    if (in->rows >= in->columns) {
        return singular_part(*in, problem->result);
    }
    Small part = singular_part(turned(*in), 2 - problem->result);
    return problem->result == 1 ? part : turned(part);
}

static Small pseudo_inverse(Small a) {
    return a.rows >= a.columns ? times(inverse(times(turned(a), a)), turned(a))
                               : turned(pseudo_inverse(turned(a)));
}

static Small lstsq(const Problem *problem, const Small *in) {
    Small x = times(pseudo_inverse(in[0]), in[1]);
    Small errors = mixed(1, times(in[0], x), -1, in[1]);
    const Small results[] = {x, diagonal(times(turned(errors), errors), 0),
                             number(fmin(in->rows, in->columns)), singular_part(*in, 1)};
    return results[problem->result];
}

static Small eigh(const Problem *problem, const Small *in) {
    Small rows = eigenvectors(symmetric(*in));
    bool is_mxnet = is_op(problem, "linalg.syevd");
    if (problem->result == is_mxnet) {
        return diagonal(times(times(rows, symmetric(*in)), turned(rows)), 0);
    }
    return is_mxnet ? rows : turned(rows);
}

static Small qr(const Problem *problem, const Small *in) {
    bool is_lq = is_op(problem, "linalg.gelqf");
    Small a = is_lq ? turned(*in) : *in;
    Small q = orthogonal_factor(a);
    Small part = problem->result == 0 ? q : times(turned(q), a);
    return is_lq ? turned(part) : part;
}

static Small triangular(const Problem *problem, const Small *in) {
    Small a =
        triangle(in[0], number_or(problem, "lower", !is_op(problem, "solve_triangular")) != 0);
    for (int row = 0; row < a.rows && keyword(problem, "unit_diagonal") != NULL; row++) {
        a.at[row][row] = 1;
    }
    a = turned_if(problem, "trans", turned_if(problem, "transpose", a));
    a = is_op(problem, "linalg.trmm") ? a : inverse(a);
    Small result = keyword(problem, "rightside") != NULL ? times(in[1], a) : times(a, in[1]);
    return mixed(number_or(problem, "alpha", 1), result, 0, result);
}

static Small product(const Problem *problem, const Small *in) {
    Small a = turned_if(problem, "transpose", turned_if(problem, "transpose_a", in[0]));
    Small result =
        times(a, problem->input_count == 1 ? turned(a) : turned_if(problem, "transpose_b", in[1]));
    return mixed(number_or(problem, "alpha", 1), result,
                 problem->input_count == 3 ? number_or(problem, "beta", 1) : 0, in[2]);
}

static Small determinants(const Problem *problem, const Small *in) {
    double value = determinant(is_op(problem, "linalg.sumlogdiag") ? triangle(*in, true) : *in);
    return number(is_op(problem, "linalg.det") ? value
                  : problem->result == 0       ? copysign(1, value)
                                               : log(fabs(value)));
}

static Small factors(const Problem *problem, const Small *in) {
    Small lower = triangle(*in, true);
    return is_op(problem, "linalg.potri") ? inverse(times(lower, turned(lower)))
                                          : turned_if(problem, "upper", cholesky(symmetric(*in)));
}

static Small inverses(const Problem *problem, const Small *in) {
    return is_op(problem, "pinv")      ? pseudo_inverse(*in)
           : problem->input_count == 2 ? times(inverse(in[0]), in[1])
                                       : inverse(*in);
}

/* Both ways, for a diagonal or a triangle. A vector comes as a column. */
static Small packing(const Problem *problem, const Small *in) {
    int offset = (int)number_or(problem, "offset", 0);
    bool is_upper = offset != 0 ? offset > 0 : number_or(problem, "lower", true) == 0;
    bool makes = strstr(problem->source->op, "make") != NULL;
    int side = (int)problem->shape.dims[problem->shape.ndim - 1];
    Small matrix = makes ? (Small){side, side} : is_upper ? turned(*in) : *in;
    Small vector = {1, 0};
    EACH_ENTRY(row, column, matrix) {
        int distance = row - column - abs(offset);
        if (distance == 0 || (strstr(problem->source->op, "trian") != NULL && distance > 0)) {
            matrix.at[row][column] = makes ? in->at[vector.columns][0] : matrix.at[row][column];
            vector.at[0][vector.columns++] = matrix.at[row][column];
        }
    }
    return !makes ? vector : is_upper ? turned(matrix) : matrix;
}

typedef Small (*MatrixReference)(const Problem *problem, const Small *inputs);

static int64_t matrices_in(const Tensor *tensor) {
    return shape_product(&tensor->shape, 0, tensor->shape.ndim - 2);
}

/* Batches broadcast only as a whole here. The case gives the result's shape. */
static void for_each_matrix(const Problem *problem, Tensor *result, MatrixReference reference) {
    int64_t filled = 0;
    for (int64_t matrix = 0; filled < shape_size(&result->shape); matrix++) {
        Small inputs[3] = {{0}};
        for (int item = 0; item < problem->input_count; item++) {
            const Tensor *tensor = &problem->inputs[item];
            const int64_t *last = &tensor->shape.dims[tensor->shape.ndim - 1];
            inputs[item] = tensor->shape.ndim == 1 ? (Small){(int)*last, 1}
                                                   : (Small){(int)last[-1], (int)*last};
            const double *values = tensor->values + matrix % matrices_in(tensor) *
                                                        inputs[item].rows * inputs[item].columns;
            EACH_ENTRY(row, column, inputs[item]) {
                inputs[item].at[row][column] = *values++;
            }
        }
        Small answer = reference(problem, inputs);
        EACH_ENTRY(row, column, answer) {
            result->values[filled++] = answer.at[row][column];
        }
    }
    result->dtype = is_op(problem, "lstsq") && problem->result == 2 ? ND_INT64 : result->dtype;
}

#define FOR_EACH_MATRIX(name)                                                                      \
    static void each_##name(const Problem *problem, Tensor *result) {                              \
        for_each_matrix(problem, result, name);                                                    \
    }
FOR_EACH_MATRIX(svd)
FOR_EACH_MATRIX(lstsq)
FOR_EACH_MATRIX(eigh)
FOR_EACH_MATRIX(qr)
FOR_EACH_MATRIX(triangular)
FOR_EACH_MATRIX(product)
FOR_EACH_MATRIX(determinants)
FOR_EACH_MATRIX(factors)
FOR_EACH_MATRIX(inverses)
FOR_EACH_MATRIX(packing)

/* clang-format off */
#define OF_ONE(op, keywords, reference)                                                            \
    {op, FLOATS, "0x3x3", keywords, reference},                                                    \
    {op, FLOATS, "0d", "", refused}
#define OF_TWO(op, keywords, reference)                                                            \
    {op, FLOATS, "0x3x3 3x2", keywords " >0x3x2", reference},                                      \
    {op, FLOATS, "0d 0d", "", refused},                                                            \
    {op, FLOATS, "3x3:regular 2x2", "", refused}

const Case matrix_cases[] = {
    {"cholesky", FLOATS, "2x3x3:definite", "", each_factors},
    {"cholesky", FLOATS, "4x4:definite", "upper=True", each_factors},
    {"cholesky", FLOATS, "2x0x0", "", each_factors},
    {"cholesky", FLOATS, "2x3", "", refused},
    OF_ONE("cholesky", "", each_factors),
    {"linalg.potrf", FLOATS, "3x3:definite", "", each_factors},
    OF_ONE("linalg.potrf", "", each_factors),
    {"linalg.potri", FLOATS, "2x3x3:regular", "", each_factors},
    OF_ONE("linalg.potri", "", each_factors),
    {"solve", FLOATS, "2x3x3:shuffled 2x3x2", ">2x3x2", each_inverses},
    {"solve", FLOATS, "4x4:shuffled 4", ">4", each_inverses},
    {"solve", FLOATS, "3x3:shuffled 2x3x2", ">2x3x2", each_inverses},
    {"solve", FLOATS, "2x3x3:shuffled 3", ">2x3", each_inverses},
    {"solve", FLOATS, "0x0 0x2", ">0x2", each_inverses},
    OF_TWO("solve", "", each_inverses),
    {"linalg.inverse", FLOATS, "2x3x3:shuffled", "", each_inverses},
    OF_ONE("linalg.inverse", "", each_inverses),
    {"pinv", FLOATS, "2x4x3:regular", ">2x3x4", each_inverses},
    {"pinv", FLOATS, "2x3:regular", "rcond=0.001 >3x2", each_inverses},
    {"pinv", FLOATS, "2x0", ">0x2", each_inverses},
    OF_ONE("pinv", "", each_inverses),
    {"lstsq", FLOATS, "2x4x2:regular 2x4x3", "#0 >2x2x3", each_lstsq},
    {"lstsq", FLOATS, "2x3:regular 2", "#0 >3", each_lstsq},
    {"lstsq", FLOATS, "4x2:regular 4x3", "#1 >3", each_lstsq},
    {"lstsq", FLOATS, "2x3x2:regular 3", "#2 >2", each_lstsq},
    {"lstsq", FLOATS, "3x2:graded 3", "#3 >2", each_lstsq},
    OF_TWO("lstsq", "#0", each_lstsq),
    {"solve_triangular", FLOATS, "2x3x3:regular 2x3x2", ">2x3x2", each_triangular},
    {"solve_triangular", FLOATS, "4x4:regular 4", "lower=True trans=True >4", each_triangular},
    {"solve_triangular", FLOATS, "3x3:unit 2x3x1", "lower=True unit_diagonal=True >2x3x1", each_triangular},
    {"solve_triangular", FLOATS, "3x3:unit 3x3", "trans=True unit_diagonal=True", each_triangular},
    OF_TWO("solve_triangular", "", each_triangular),
    {"linalg.trsm", FLOATS, "2x3x3:regular 2x3x2", "alpha=2 >2x3x2", each_triangular},
    {"linalg.trsm", FLOATS, "3x3:regular 2x3", "rightside=True lower=False >2x3", each_triangular},
    {"linalg.trsm", FLOATS, "3x3:regular 2x3", "rightside=True transpose=True >2x3", each_triangular},
    OF_TWO("linalg.trsm", "", each_triangular),
    {"linalg.trmm", FLOATS, "2x3x3 2x3x2", "alpha=2 transpose=True >2x3x2", each_triangular},
    {"linalg.trmm", FLOATS, "3x3 2x3", "rightside=True lower=False >2x3", each_triangular},
    OF_TWO("linalg.trmm", "", each_triangular),
    {"linalg.gemm", FLOATS, "2x3x2 2x4x3 2x2x4", "transpose_a=True transpose_b=True alpha=2 beta=0.5 >2x2x4", each_product},
    {"linalg.gemm", FLOATS, "2x0 0x3 2x3", ">2x3", each_product},
    {"linalg.gemm", FLOATS, "0d 0d 0d", "", refused},
    {"linalg.gemm2", FLOATS, "2x2x3 2x3x4", "alpha=-1 >2x2x4", each_product},
    OF_TWO("linalg.gemm2", "", each_product),
    {"linalg.syrk", FLOATS, "2x2x3", "alpha=2 >2x2x2", each_product},
    {"linalg.syrk", FLOATS, "2x3", "transpose=True >3x3", each_product},
    OF_ONE("linalg.syrk", "", each_product),
    {"linalg.det", FLOATS, "2x3x3:unit", ">2", each_determinants},
    {"linalg.det", FLOATS, "0x0", ">1", each_determinants},
    OF_ONE("linalg.det", ">0", each_determinants),
    {"linalg.slogdet", FLOATS, "3x3x3:shuffled", "#1 >3", each_determinants},
    {"linalg.slogdet", FLOATS, "5x2x2", "#0 >5", each_determinants},
    OF_ONE("linalg.slogdet", "#1 >0", each_determinants),
    {"linalg.sumlogdiag", FLOATS, "2x3x3:positive", ">2", each_determinants},
    OF_ONE("linalg.sumlogdiag", ">0", each_determinants),
    {"qr", FLOATS, "2x4x3:regular", "#0", each_qr},
    {"qr", FLOATS, "4x2:regular", "#1 >2x2", each_qr},
    {"qr", FLOATS, "2x4:regular", "#1", each_qr},
    {"qr", FLOATS, "3x3:regular", "mode=complete #0", each_qr},
    {"qr", FLOATS, "3x0", "#0", each_qr},
    OF_ONE("qr", "#1", each_qr),
    {"linalg.gelqf", FLOATS, "2x2x3:regular", "#0", each_qr},
    {"linalg.gelqf", FLOATS, "2x3:regular", "#1 >2x2", each_qr},
    OF_ONE("linalg.gelqf", "#0", each_qr),
    {"eigh", FLOATS, "2x3x3:definite", "#1", each_eigh},
    {"eigh", FLOATS, "3x3:definite", "UPLO=U #0 >3", each_eigh},
    {"eigh", FLOATS, "1x1", "#1", each_eigh},
    OF_ONE("eigh", "#1", each_eigh),
    {"linalg.syevd", FLOATS, "3x3:definite", "#0", each_eigh},
    {"linalg.syevd", FLOATS, "2x2x2:definite", "#1 >2x2", each_eigh},
    OF_ONE("linalg.syevd", "#0", each_eigh),
    {"svd", FLOATS, "2x3x2:graded", "full_matrices=False #0", each_svd},
    {"svd", FLOATS, "4x3:graded", "#1 >3", each_svd},
    {"svd", FLOATS, "3x3:graded", "#2", each_svd},
    {"svd", FLOATS, "2x3:graded", "full_matrices=False #2", each_svd},
    {"svd", FLOATS, "2x3:graded", "#0 >2x2", each_svd},
    OF_ONE("svd", "#0", each_svd),
    {"linalg.extractdiag", FLOATS, "2x4x4", "offset=-1 >2x3", each_packing},
    OF_ONE("linalg.extractdiag", ">0x3", each_packing),
    {"linalg.makediag", FLOATS, "3", "offset=1 >4x4", each_packing},
    OF_ONE("linalg.makediag", ">0x3x3x3", each_packing),
    {"linalg.extracttrian", FLOATS, "2x3x3", ">2x6", each_packing},
    {"linalg.extracttrian", FLOATS, "4x4", "offset=2 >3", each_packing},
    OF_ONE("linalg.extracttrian", ">0x6", each_packing),
    {"linalg.maketrian", FLOATS, "6", "lower=False >3x3", each_packing},
    {"linalg.maketrian", FLOATS, "3", "offset=-1 >3x3", each_packing},
    {"linalg.maketrian", FLOATS, "4", "", refused},
    OF_ONE("linalg.maketrian", ">0x3x2x2", each_packing),
    {NULL},
};
/* clang-format on */
