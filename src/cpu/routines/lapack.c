/* The routines of matrices, through LAPACK's Fortran interface. That sees a row-major matrix
 * transposed, which the routines are defined to suit. */
#include "cpu/routines/lapack.h"

#include "base/fault.h"
#include "base/memory.h"
#include "base/settings.h"
#include "cpu/runtime/parallel.h"
#include "cpu/runtime/scratch.h"
#include "engine/thread.h"
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    /* A batch of such matrices is better shared out whole than by LAPACK's own threads. */
    MOST_WORK_FOR_ONE_THREAD = 1 << 24,
    COLUMNS_PER_SHARE = 128,
    CACHE_LINE = 64
};

/* Each letter's length follows the other arguments. */
typedef const char *Letter;
typedef const int *Size;
typedef struct Functions {
    void (*potrf)(Letter, Size, void *, Size, int *, size_t);
    void (*getrf)(Size, Size, void *, Size, int *, int *);
    void (*trsm)(Letter, Letter, Letter, Letter, Size, Size, const void *, void *, Size, void *,
                 Size, size_t, size_t, size_t, size_t);
    void (*trsv)(Letter, Letter, Letter, Size, void *, Size, void *, Size, size_t, size_t, size_t);
    void (*geqrf)(Size, Size, void *, Size, void *, void *, Size, int *);
    void (*orgqr)(Size, Size, Size, void *, Size, void *, void *, Size, int *);
    void (*sytrd)(Letter, Size, void *, Size, void *, void *, void *, void *, Size, int *, size_t);
    void (*stedc)(Letter, Size, void *, void *, void *, Size, void *, Size, int *, Size, int *,
                  size_t);
    void (*ormtr)(Letter, Letter, Letter, Size, Size, void *, Size, void *, void *, Size, void *,
                  Size, int *, size_t, size_t, size_t);
    void (*gesdd)(Letter, Size, Size, void *, Size, void *, void *, Size, void *, Size, void *,
                  Size, int *, int *, size_t);
} Functions;

static struct {
    bool is_tried;
    bool is_there;
    Functions of[2];          /* float32, then float64 */
    int (*get_threads)(void); /* only OpenBLAS has these */
    void (*set_threads)(int);
} lapack;

static bool find(void *library, const char *prefix, const char *name, void *function) {
    char symbol[32];
    snprintf(symbol, sizeof symbol, "%s%s", prefix, name);
    void *address = dlsym(library, symbol);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

static bool find_functions(void *library, const char *prefix, Functions *functions) {
#define FIND(name) find(library, prefix, #name "_", &functions->name)
    return FIND(potrf) && FIND(getrf) && FIND(trsm) && FIND(trsv) && FIND(geqrf) && FIND(orgqr) &&
           FIND(sytrd) && FIND(stedc) && FIND(ormtr) && FIND(gesdd);
}

/* Threads that it starts as it loads must take no signals, as ours take none. */
static bool open_library(const char *name) {
    sigset_t previous = thread_block_signals();
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (library == NULL || !find_functions(library, "s", &lapack.of[0]) ||
        !find_functions(library, "d", &lapack.of[1])) {
        return false;
    }
    if (find(library, "openblas_", "get_num_threads", &lapack.get_threads)) {
        find(library, "openblas_", "set_num_threads", &lapack.set_threads);
    }
    return true;
}

/* OpenBLAS comes first, since its liblapack would crash beside a program's own copy of it. */
bool lapack_load(bool *is_there) {
    const char *name = settings()->lapack;
    bool is_named = *name != '\0';
    if (!lapack.is_tried && strcmp(name, "none") != 0) {
        lapack.is_there = is_named
                              ? open_library(name)
                              : open_library("libopenblas.so.0") || open_library("liblapack.so.3");
        if (!lapack.is_there && is_named) {
            return FAIL(ND_ERROR_ARGUMENT, "NDARRAY_LAPACK names no LAPACK: %s", dlerror());
        }
    }
    lapack.is_tried = true;
    *is_there = lapack.is_there;
    return true;
}

/* One matrix's work. While `work_size` is -1, a function only says how much work space it needs. */
typedef struct Problem {
    const Functions *functions;
    NDDType dtype;
    const int32_t *sizes;
    int rows;
    int columns;
    void *operands[MOST_ROUTINE_OPERANDS];
    int leading; /* elements from row to row, in the matrices that LAPACK is given */
    char *stage; /* room for those that are not the operands themselves */
    int *integers;
    int integer_count;
    void *work;
    int work_size;
    int info;
} Problem;

static size_t bytes_of(const Problem *self, int64_t count) {
    return (size_t)count * dtype_size(self->dtype);
}

static bool is_query(const Problem *self) {
    return self->work_size < 0;
}

static void copy_rows(const Problem *self, void *to, int to_leading, const void *from,
                      int from_leading, int rows) {
    for (int64_t row = 0; row < rows && to != from && !is_query(self); row++) {
        memcpy((char *)to + bytes_of(self, row * to_leading),
               (const char *)from + bytes_of(self, row * from_leading),
               bytes_of(self, self->columns));
    }
}

/* Where LAPACK is to leave an output, which is so many rows into the stage if rows are padded. */
static void *place_for(const Problem *self, int output, int64_t rows_before) {
    return self->leading == self->columns || is_query(self)
               ? self->operands[output]
               : self->stage + bytes_of(self, rows_before * self->leading);
}

/* LAPACK overwrites its input. */
static void *copy_input(const Problem *self, void *target) {
    copy_rows(self, target, self->leading, self->operands[0], self->columns, self->rows);
    return target;
}

static void copy_output(const Problem *self, int output, const void *place, int rows) {
    copy_rows(self, self->operands[output], self->columns, place, self->leading, rows);
}

static void set_first(const Problem *self, void *floats, double value) {
    element_write(self->dtype, floats, 0, scalar_from_double(self->dtype, value));
}

static void mark_failure(const Problem *self) {
    if (self->info != 0 && !is_query(self)) {
        set_first(self, self->operands[1], NAN);
    }
}

static void cholesky(Problem *self) {
    size_t row_bytes = bytes_of(self, self->rows);
    for (size_t row = 0; row < (size_t)self->rows; row++) {
        size_t kept = bytes_of(self, (int64_t)row + 1);
        char *target = (char *)self->operands[1] + row * row_bytes;
        memcpy(target, (char *)self->operands[0] + row * row_bytes, kept);
        memset(target + kept, 0, row_bytes - kept);
    }
    self->functions->potrf("U", &self->rows, self->operands[1], &self->rows, &self->info, 1);
    mark_failure(self);
}

static void eliminate(Problem *self) {
    self->functions->getrf(&self->columns, &self->rows, copy_input(self, self->operands[1]),
                           &self->columns, self->integers, &self->info);
    int64_t *order = self->operands[2];
    for (int column = 0; column < self->columns; column++) {
        order[column] = column;
    }
    double sign = 1;
    for (int step = 0; step < self->rows; step++) {
        int other = self->integers[step] - 1;
        int64_t former = order[step];
        order[step] = order[other];
        order[other] = former;
        sign = other == step ? sign : -sign;
    }
    set_first(self, self->operands[3], sign);
}

static void substitute_in_shares(const void *job, int64_t first, int64_t end) {
    const Problem *self = job;
    int columns = self->sizes[2];
    Scalar one = scalar_from_double(self->dtype, 1);
    for (int64_t column = first * COLUMNS_PER_SHARE; column < end * COLUMNS_PER_SHARE;
         column += COLUMNS_PER_SHARE) {
        int width = (int)min_int64(COLUMNS_PER_SHARE, columns - column);
        self->functions->trsm(
            "R", self->sizes[3] ? "U" : "L", self->sizes[4] ? "T" : "N", self->sizes[5] ? "U" : "N",
            &width, &self->rows, &one, self->operands[0], &self->rows,
            (char *)self->operands[2] + bytes_of(self, column), &columns, 1, 1, 1, 1);
    }
}

/* Our own threads share the columns, since OpenBLAS's spin for a while when they are done. */
static void substitute(Problem *self) {
    int columns = self->sizes[2];
    int64_t elements = (int64_t)self->rows * columns;
    memcpy(self->operands[2], self->operands[1], bytes_of(self, elements));
    if (columns == 1) {
        self->functions->trsv(self->sizes[3] ? "U" : "L", self->sizes[4] ? "N" : "T",
                              self->sizes[5] ? "U" : "N", &self->rows, self->operands[0],
                              &self->rows, self->operands[2], &columns, 1, 1, 1);
    } else {
        parallel_for(divide_up(columns, COLUMNS_PER_SHARE), elements * self->rows / 16,
                     substitute_in_shares, self);
    }
}

static void reflect(Problem *self) {
    void *packed = copy_input(self, place_for(self, 1, 0));
    self->functions->geqrf(&self->columns, &self->rows, packed, &self->leading, self->operands[2],
                           self->work, &self->work_size, &self->info);
    copy_output(self, 1, packed, self->rows);
}

static void expand(Problem *self) {
    void *basis = copy_input(self, place_for(self, 2, 0));
    self->functions->orgqr(&self->columns, &self->sizes[2], &self->rows, basis, &self->leading,
                           self->operands[1], self->work, &self->work_size, &self->info);
    copy_output(self, 2, basis, self->sizes[2]);
}

/* These are the steps of syevd, which would not let the vectors' rows be padded. */
static void eigh(Problem *self) {
    const int *side = &self->rows;
    if (is_query(self)) {
        const double for_blocks = 1 << 13;
        set_first(self, self->work, ((double)*side + CACHE_LINE) * *side + for_blocks);
        return;
    }
    void *packed = copy_input(self, self->stage);
    void *beside = self->stage + bytes_of(self, (int64_t)*side * self->leading);
    void *taus = (char *)beside + bytes_of(self, self->leading);
    void *vectors = place_for(self, 2, *side + 2L);
    void *values = self->operands[1];
    self->functions->sytrd("U", side, packed, &self->leading, values, beside, taus, self->work,
                           &self->work_size, &self->info, 1);
    self->functions->stedc("I", side, values, beside, vectors, &self->leading, self->work,
                           &self->work_size, self->integers, &self->integer_count, &self->info, 1);
    mark_failure(self);
    self->functions->ormtr("L", "U", "N", side, side, packed, &self->leading, taus, vectors,
                           &self->leading, self->work, &self->work_size, &self->info, 1, 1, 1);
    copy_output(self, 2, vectors, *side);
}

static void svd(Problem *self) {
    void *u = place_for(self, 2, self->rows);
    void *vt = place_for(self, 3, 2L * self->rows);
    self->functions->gesdd("S", &self->columns, &self->rows, copy_input(self, self->stage),
                           &self->leading, self->operands[1], vt, &self->leading, u, &self->leading,
                           self->work, &self->work_size, self->integers, &self->info, 1);
    copy_output(self, 2, u, self->rows);
    copy_output(self, 3, vt, self->columns);
    mark_failure(self);
}

static const struct {
    void (*solve)(Problem *self);
    bool needs_work;
} methods[ROUTINE_LIMIT] = {
    [ROUTINE_CHOLESKY] = {cholesky},     [ROUTINE_ELIMINATE] = {eliminate},
    [ROUTINE_SUBSTITUTE] = {substitute}, [ROUTINE_REFLECT] = {reflect, true},
    [ROUTINE_EXPAND] = {expand, true},   [ROUTINE_EIGH] = {eigh, true},
    [ROUTINE_SVD] = {svd, true},
};

typedef struct Batch {
    const Kernel *kernel;
    Problem model;
    size_t stage_bytes;
    size_t integer_bytes;
    size_t space_bytes;
    char *spaces;
    bool each_has_a_space;
} Batch;

static void solve_items(const void *job, int64_t first, int64_t end) {
    const Batch *batch = job;
    Problem problem = batch->model;
    char *space = batch->spaces +
                  (batch->each_has_a_space ? (size_t)parallel_member() * batch->space_bytes : 0);
    problem.stage = space;
    problem.integers = (int *)(space + batch->stage_bytes);
    problem.work = space + batch->stage_bytes + batch->integer_bytes;
    for (int64_t item = first; item < end; item++) {
        routine_find_operands(batch->kernel, item, problem.operands);
        methods[batch->kernel->routine.routine].solve(&problem);
    }
}

static size_t in_whole_lines(size_t bytes) {
    return (bytes / CACHE_LINE + 1) * CACHE_LINE;
}

/* LAPACK applies reflections in loops down the columns. Where rows are a multiple of 512 bytes,
 * those would use only a few sets of the cache, and take half as long again. Returns the stage's
 * rows. */
static int64_t choose_padding(Problem *model, Routine routine) {
    bool pads = methods[routine].needs_work && model->rows > CACHE_LINE &&
                bytes_of(model, model->columns) % 512 == 0;
    model->leading = model->columns + (pads ? CACHE_LINE / (int)bytes_of(model, 1) : 0);
    if (routine >= ROUTINE_EIGH) {
        return model->rows + 2L +
               (pads ? model->rows + (routine == ROUTINE_SVD) * (int64_t)model->columns : 0);
    }
    return pads ? max_int64(model->rows, model->sizes[2]) : 0;
}

static bool measure_space(Batch *batch) {
    Routine routine = batch->kernel->routine.routine;
    Problem *model = &batch->model;
    int64_t staged_rows = choose_padding(model, routine);
    Scalar answer = {.as_long = 0};
    Problem query = *model;
    query.work = &answer;
    query.work_size = -1;
    query.integers = &(int){0};
    if (methods[routine].needs_work) {
        methods[routine].solve(&query);
    }
    /* A float32 may have rounded it down, and LAPACK's own arithmetic may have overflowed. */
    double size = scalar_to_double(model->dtype, answer) * (1 + 1e-6) + 1;
    double square = routine >= ROUTINE_EIGH ? 5.0 * model->columns * model->columns : 0;
    if (!(size >= 1 && size + square < INT32_MAX) || query.info != 0) {
        return FAIL(ND_ERROR_SHAPE, "a matrix of %d by %d is too large for LAPACK's 32-bit sizes",
                    model->rows, model->columns);
    }
    model->work_size = (int)size;
    batch->stage_bytes = in_whole_lines(bytes_of(model, staged_rows * model->leading));
    batch->integer_bytes = in_whole_lines((size_t)model->integer_count * sizeof(int));
    batch->space_bytes = batch->stage_bytes + batch->integer_bytes +
                         in_whole_lines(bytes_of(model, model->work_size));
    return true;
}

/* Returns the former number, which is the program's own affair. */
static int use_threads(int count) {
    if (lapack.set_threads == NULL) {
        return count;
    }
    int former = lapack.get_threads();
    lapack.set_threads(count);
    return former;
}

bool lapack_run(const Kernel *kernel) {
    const RoutineKernel *routine = &kernel->routine;
    NDDType dtype = kernel->operands[0].dtype;
    int64_t items = routine_items(kernel);
    Batch batch = {kernel,
                   {&lapack.of[dtype == ND_FLOAT64], dtype, routine->sizes, routine->sizes[0],
                    routine->sizes[1]},
                   .each_has_a_space = items > 1 && routine->work <= MOST_WORK_FOR_ONE_THREAD};
    batch.model.integer_count = 8 * (int)min_int64(routine->sizes[0], routine->sizes[1]) + 3;
    batch.spaces = measure_space(&batch)
                       ? scratch_reserve_spaces(0, batch.space_bytes, &batch.each_has_a_space)
                       : NULL;
    if (batch.spaces == NULL) {
        return false;
    }
    bool is_shared_here = batch.each_has_a_space || routine->routine == ROUTINE_SUBSTITUTE;
    int former = use_threads(is_shared_here ? 1 : parallel_members_for(routine->work / 64));
    parallel_for(items, batch.each_has_a_space ? items * routine->work : 0, solve_items, &batch);
    use_threads(former);
    return true;
}
