/* Routines that factorise small matrices, or thin panels of large ones (see routine_math.h).
 * Matrices are row-major, and each routine's first two sizes are its first input's. */

/* From a symmetric matrix's lower triangle to its Cholesky factor. If there is none, some element
 * of the diagonal is not a positive number. */
static inline void NAMED(cholesky)(const Job *job) {
    int64_t side = job->sizes[0];
    GLOBAL const T *matrix = FLOATS(0);
    GLOBAL T *factor = FLOATS(1);
    for (int64_t column = 0; column < side; column++) {
        GLOBAL const T *top = factor + column * side;
        T pivot = matrix[column * side + column];
        for (int64_t term = 0; term < column; term++) {
            pivot -= top[term] * top[term];
        }
        T root = sqrt(pivot);
        EACH(row, column + 1, side) {
            T rest = matrix[row * side + column];
            for (int64_t term = 0; term < column; term++) {
                rest -= factor[row * side + term] * top[term];
            }
            factor[row * side + column] = rest / root;
            factor[column * side + row] = 0;
        }
        if (MEMBER == 0) {
            factor[column * side + column] = root;
        }
        BARRIER;
    }
}

/* Where the greatest magnitude is. Of equal ones, the team's last member wins. */
static inline int64_t NAMED(find_pivot)(const Job *job, GLOBAL const T *row, int64_t first,
                                        int64_t end) {
    int64_t best = first;
    T own = -1;
    EACH(column, first, end) {
        best = fabs(row[column]) > own ? column : best;
        own = fabs(row[column]) > own ? fabs(row[column]) : own;
    }
    T greatest = NAMED(team_max)(job, own);
    return (int64_t)NAMED(team_max)(job, (T)(own == greatest ? best : first));
}

static inline void NAMED(swap_columns)(const Job *job, int64_t left, int64_t right) {
    int64_t columns = job->sizes[1];
    GLOBAL T *factors = FLOATS(1);
    GLOBAL int64_t *order = INTEGERS(2);
    EACH(row, 0, job->sizes[0]) {
        T former = factors[row * columns + left];
        factors[row * columns + left] = factors[row * columns + right];
        factors[row * columns + right] = former;
    }
    if (MEMBER == 0) {
        int64_t former = order[left];
        order[left] = order[right];
        order[right] = former;
        FLOATS(3)[0] *= left == right ? 1 : -1;
    }
    BARRIER;
}

/* Gaussian elimination of a matrix that is not tall, which exchanges columns. The outputs are L and
 * U in one, where U has a unit diagonal; the order of the columns in their product; and the sign of
 * that order. This is LAPACK's getrf, which sees the matrix transposed. */
static inline void NAMED(eliminate)(const Job *job) {
    int64_t rows = job->sizes[0];
    int64_t columns = job->sizes[1];
    GLOBAL T *factors = FLOATS(1);
    EACH(column, 0, columns) {
        INTEGERS(2)[column] = column;
    }
    if (MEMBER == 0) {
        FLOATS(3)[0] = 1;
    }
    NAMED(team_copy)(factors, FLOATS(0), rows * columns);
    for (int64_t step = 0; step < rows; step++) {
        GLOBAL T *top = factors + step * columns;
        NAMED(swap_columns)(job, step, NAMED(find_pivot)(job, top, step, columns));
        T pivot = top[step] != 0 ? top[step] : 1;
        EACH(column, step + 1, columns) {
            T multiplier = top[column] / pivot;
            top[column] = multiplier;
            for (int64_t row = step + 1; row < rows; row++) {
                factors[row * columns + column] -= factors[row * columns + step] * multiplier;
            }
        }
        BARRIER;
    }
}

/* From those factors of a square matrix, to 1 for each pivot that is finite and is more than the
 * rounding error of the terms that were taken from it. A part is a pivot. */
static inline void NAMED(judge_pivots)(const Job *job) {
    int64_t side = job->sizes[0];
    GLOBAL const T *row = FLOATS(0) + job->part * side;
    T pivot = fabs(row[job->part]);
    T noise = 0;
    for (int64_t term = 0; term < job->part; term++) {
        noise += fabs(row[term]) * EPSILON;
    }
    /* No element of U exceeds 1, so its column, which is slow to read, can only lower the noise. */
    if (pivot <= noise) {
        noise = 0;
        for (int64_t term = 0; term < job->part; term++) {
            noise += fabs(row[term] * FLOATS(0)[term * side + job->part]) * EPSILON;
        }
    }
    FLOATS(1)[job->part] = (T)(pivot > noise && pivot < INFINITY);
}

/* Solves a triangular system. The further sizes are the number of right-hand columns, of which a
 * part is one, and whether the stored triangle is the lower, is to be transposed, and has a unit
 * diagonal. */
static inline void NAMED(substitute)(const Job *job) {
    int64_t side = job->sizes[0];
    int64_t columns = job->sizes[2];
    bool goes_down = job->sizes[3] != job->sizes[4];
    int64_t down = job->sizes[4] ? 1 : side;
    int64_t across = job->sizes[4] ? side : 1;
    GLOBAL const T *triangle = FLOATS(0);
    GLOBAL T *solution = FLOATS(2) + job->part;
    for (int64_t step = 0; step < side; step++) {
        int64_t row = goes_down ? step : side - 1 - step;
        int64_t first = goes_down ? 0 : row + 1;
        T rest = FLOATS(1)[row * columns + job->part];
        for (int64_t term = first; term < first + step; term++) {
            rest -= triangle[row * down + term * across] * solution[term * columns];
        }
        solution[row * columns] = job->sizes[5] ? rest : rest / triangle[row * side + row];
    }
}

/* Each member adds in short runs, so that a long sum stays accurate. */
static inline T NAMED(team_dot)(const Job *job, GLOBAL const T *left, GLOBAL const T *right,
                                int64_t count) {
    const int64_t run = 256 * (int64_t)MEMBERS;
    T total = 0;
    for (int64_t first = 0; first < count; first += run) {
        int64_t end = first + run < count ? first + run : count;
        T some = 0;
        EACH(term, first, end) {
            some += left[term] * right[term];
        }
        total += some;
    }
    return NAMED(team_sum)(job, total);
}

/* Finds the reflection that leaves only a vector's first element. It replaces the vector by that
 * element and the rest of the reflection's normal, which starts with 1. Returns its tau. */
static inline T NAMED(find_reflection)(const Job *job, GLOBAL T *vector, int64_t count) {
    T head = vector[0];
    T own = 0;
    EACH(element, 1, count) {
        T magnitude = fabs(vector[element]);
        own = magnitude > own ? magnitude : own;
    }
    T greatest = NAMED(team_max)(job, own);
    /* Squares in this unit stay in range. */
    T unit = greatest == 0 ? 1 : fabs(head) > greatest ? fabs(head) : greatest;
    EACH(element, 1, count) {
        vector[element] /= unit;
    }
    T first = head / unit;
    T length = sqrt(first * first + NAMED(team_dot)(job, vector + 1, vector + 1, count - 1));
    T image = first < 0 ? length : -length;
    T factor = greatest == 0 ? 1 : 1 / (first - image);
    EACH(element, 1, count) {
        vector[element] *= factor;
    }
    if (MEMBER == 0 && greatest != 0) {
        vector[0] = image * unit;
    }
    BARRIER;
    return greatest == 0 ? 0 : (image - first) / image;
}

/* Householder's method on the rows of a matrix that is not tall. The outputs are a lower triangle
 * with the normals above it, and the taus. This is LAPACK's geqrf, which sees it transposed. */
static inline void NAMED(reflect)(const Job *job) {
    int64_t rows = job->sizes[0];
    int64_t columns = job->sizes[1];
    NAMED(team_copy)(FLOATS(1), FLOATS(0), rows * columns);
    for (int64_t step = 0; step < rows; step++) {
        int64_t count = columns - step;
        GLOBAL T *normal = FLOATS(1) + step * columns + step;
        T tau = NAMED(find_reflection)(job, normal, count);
        for (int64_t below = 1; below < rows - step; below++) {
            GLOBAL T *row = normal + below * columns;
            T head = row[0];
            T amount = tau * (head + NAMED(team_dot)(job, normal + 1, row + 1, count - 1));
            EACH(element, 1, count) {
                row[element] -= amount * normal[element];
            }
            if (MEMBER == 0) {
                row[0] = head - amount;
            }
        }
        if (MEMBER == 0) {
            FLOATS(2)[step] = tau;
        }
        BARRIER;
    }
}

/* From those two outputs to the first rows of the orthogonal factor, as orgqr gives them. The third
 * size is their number, and a part is one of them. */
static inline void NAMED(expand)(const Job *job) {
    int64_t columns = job->sizes[1];
    GLOBAL T *row = FLOATS(2) + job->part * columns;
    for (int64_t column = 0; column < columns; column++) {
        row[column] = (T)(column == job->part);
    }
    int64_t last = job->part < job->sizes[0] ? job->part : job->sizes[0] - 1;
    for (int64_t step = last; step >= 0; step--) {
        GLOBAL const T *normal = FLOATS(0) + step * columns;
        T amount = row[step];
        for (int64_t column = step + 1; column < columns; column++) {
            amount += normal[column] * row[column];
        }
        amount *= FLOATS(1)[step];
        row[step] -= amount;
        for (int64_t column = step + 1; column < columns; column++) {
            row[column] -= amount * normal[column];
        }
    }
}

/* In a tournament of an even number of players, where the last stays put, every two meet once. */
static inline int NAMED(player)(int players, int round, int pair, bool is_second) {
    int seat = is_second ? round + players - 1 - pair : round + pair;
    int moving = seat < players - 1 ? seat : seat - (players - 1);
    return pair == 0 && is_second ? players - 1 : moving;
}

/* The tangent of the rotation that zeroes an element, or 0 if that is negligible. In a Gram matrix,
 * the square of a length stands for that length. */
static inline T NAMED(jacobi_tangent)(T first, T second, T element, bool is_gram) {
    T greater = first > second ? first : second;
    T floor = is_gram ? sqrt(greater) / 4 : (T)0.25F;
    T relative = sqrt(fabs(first * second));
    if (!(fabs(element) > EPSILON * (relative > floor ? relative : floor))) {
        return 0;
    }
    T gap = (second - first) / 2;
    T length = sqrt(gap * gap + element * element);
    return length > 0 ? element / (gap < 0 ? gap - length : gap + length) : 0;
}

/* Sets each pair's sine, and the tangent of half its angle. Returns how many pairs turn. */
static inline T NAMED(choose_rotations)(const Job *job, int round) {
    int side = job->sizes[0];
    GLOBAL const T *matrix = FLOATS(2);
    T turning = 0;
    EACH(pair, 0, side / 2) {
        int first = NAMED(player)(side, round, (int)pair, false);
        int second = NAMED(player)(side, round, (int)pair, true);
        T tangent =
            NAMED(jacobi_tangent)(matrix[first * side + first], matrix[second * side + second],
                                  matrix[first * side + second], job->sizes[3]);
        T secant = sqrt(1 + tangent * tangent);
        FLOATS(3)[2 * pair] = tangent / secant;
        FLOATS(3)[2 * pair + 1] = tangent / (1 + secant);
        turning += (T)(tangent != 0);
    }
    return NAMED(team_sum)(job, turning);
}

/* Of rows or of columns, by the strides. A cosine that rounded to 1 would lengthen them each time,
 * which Rutishauser's form avoids. */
static inline void NAMED(rotate_pairs)(const Job *job, int round, GLOBAL T *matrix, int between,
                                       int along) {
    int side = job->sizes[0];
    GLOBAL const T *rotations = FLOATS(3);
    EACH_OF_TWO(pair, side / 2, element, side) {
        int first = NAMED(player)(side, round, pair, false) * between + element * along;
        int second = NAMED(player)(side, round, pair, true) * between + element * along;
        T sine = rotations[2L * pair];
        T half_tangent = rotations[2L * pair + 1];
        T left = matrix[first];
        T right = matrix[second];
        matrix[first] = left - sine * (right + half_tangent * left);
        matrix[second] = right + sine * (left - half_tangent * right);
    }
    BARRIER;
}

/* Jacobi's method on the symmetric part of a small matrix with an even side, whose scale is about
 * 1. The further sizes are the most sweeps, and whether it is a Gram matrix. The outputs are the
 * eigenvectors as rows, and two to work in: one like the matrix, and one like a row. */
static inline void NAMED(jacobi)(const Job *job) {
    int side = job->sizes[0];
    EACH_OF_TWO(row, side, column, side) {
        FLOATS(1)[row * side + column] = (T)(row == column);
        FLOATS(2)
        [row * side + column] =
            (FLOATS(0)[row * side + column] + FLOATS(0)[column * side + row]) / 2;
    }
    BARRIER;
    int quiet_rounds = 0;
    for (int turn = 0; turn < job->sizes[2] * (side - 1) && quiet_rounds < side - 1; turn++) {
        int round = turn % (side - 1);
        quiet_rounds = NAMED(choose_rotations)(job, round) > 0 ? 0 : quiet_rounds + 1;
        if (!IS_ALONE || quiet_rounds == 0) {
            NAMED(rotate_pairs)(job, round, FLOATS(1), side, 1);
            NAMED(rotate_pairs)(job, round, FLOATS(2), side, 1);
            NAMED(rotate_pairs)(job, round, FLOATS(2), 1, side);
        }
    }
}
