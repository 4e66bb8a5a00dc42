/* Preloaded into ndinfo, on a CPU driver. No candidate reaches CLBlast, so nothing new is compiled.
 * Instead, products are slow with no candidate, and wrong with one that has GEMMK=1 or whenever
 * ALWAYS_WRONG is set. Each trial also seems to take 1000 seconds, so that their number is known.
 *
 * With THRESHOLD set, that is the size from which CLBlast takes its indirect kernel. No product
 * then runs, and each only prints the path that it would take. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define REAL(function) (__extension__(__typeof__(function) *) dlsym(RTLD_NEXT, #function))

static int sets_given;
static bool is_wrong;
static uint64_t forks;

static void count_fork(void) {
    forks++;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(count_fork, NULL, NULL);
}

uint64_t uv_hrtime(void) {
    return REAL(uv_hrtime)() + forks * 1000 * 1000000000;
}

static CLBlastStatusCode print_path(bool is_double, const char *kind, size_t rows, size_t columns,
                                    size_t depth, cl_command_queue *queue) {
    size_t bytes = 0;
    CLBlastStatusCode status =
        (is_double ? REAL(CLBlastDGemmTempBufferSize) : REAL(CLBlastSGemmTempBufferSize))(
            CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, rows, columns, depth, 1,
            depth, 1, columns, 1, columns, queue, &bytes);
    fprintf(stderr, "reached %s %s %s\n", is_double ? "float64" : "float32", kind,
            bytes > 0 ? "indirect" : "direct");
    return status;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,misc-unused-parameters): the
 * header's are terse */
/* The first set is the library's default. */
CLBlastStatusCode CLBlastOverrideParameters(cl_device_id device, const char *kernel,
                                            CLBlastPrecision precision, size_t count,
                                            const char **names, const size_t *values) {
    const char *threshold = getenv("THRESHOLD");
    if (threshold != NULL && strcmp(kernel, "GemmRoutine") == 0) {
        size_t size = strtoul(threshold, NULL, 10);
        return REAL(CLBlastOverrideParameters)(device, kernel, precision, count, names, &size);
    }
    if (precision == CLBlastPrecisionSingle && strcmp(kernel, "Xgemm") == 0 && ++sets_given > 1) {
        is_wrong = strcmp(names[0], "GEMMK") == 0 && values[0] == 1;
        return CLBlastSuccess;
    }
    return REAL(CLBlastOverrideParameters)(device, kernel, precision, count, names, values);
}

CLBlastStatusCode CLBlastSgemmWithTempBuffer(
    CLBlastLayout layout, CLBlastTranspose a_form, CLBlastTranspose b_form, size_t rows,
    size_t columns, size_t depth, float alpha, cl_mem a, size_t a_offset, size_t a_leading,
    cl_mem b, size_t b_offset, size_t b_leading, float beta, cl_mem c, size_t c_offset,
    size_t c_leading, cl_command_queue *queue, cl_event *event, cl_mem scratch) {
    if (getenv("THRESHOLD") != NULL) {
        return print_path(false, "single", rows, columns, depth, queue);
    }
    if (getenv("ALWAYS_WRONG") != NULL || is_wrong) {
        depth--;
    } else if (sets_given < 2) {
        usleep(300000);
    }
    return REAL(CLBlastSgemmWithTempBuffer)(layout, a_form, b_form, rows, columns, depth, alpha, a,
                                            a_offset, a_leading, b, b_offset, b_leading, beta, c,
                                            c_offset, c_leading, queue, event, scratch);
}

/* No float64 product runs at all, which spares building its kernels. */
CLBlastStatusCode CLBlastDgemmWithTempBuffer(
    CLBlastLayout layout, CLBlastTranspose a_form, CLBlastTranspose b_form, size_t rows,
    size_t columns, size_t depth, double alpha, cl_mem a, size_t a_offset, size_t a_leading,
    cl_mem b, size_t b_offset, size_t b_leading, double beta, cl_mem c, size_t c_offset,
    size_t c_leading, cl_command_queue *queue, cl_event *event, cl_mem scratch) {
    return print_path(true, "single", rows, columns, depth, queue);
}

#define BATCHED(function, Real)                                                                    \
    CLBlastStatusCode function(                                                                    \
        CLBlastLayout layout, CLBlastTranspose a_form, CLBlastTranspose b_form, size_t rows,       \
        size_t columns, size_t depth, Real alpha, cl_mem a, size_t a_offset, size_t a_leading,     \
        size_t a_stride, cl_mem b, size_t b_offset, size_t b_leading, size_t b_stride, Real beta,  \
        cl_mem c, size_t c_offset, size_t c_leading, size_t c_stride, size_t count,                \
        cl_command_queue *queue, cl_event *event) {                                                \
        if (sizeof(Real) == sizeof(double) || getenv("THRESHOLD") != NULL) {                       \
            return print_path(sizeof(Real) == sizeof(double), "batched", rows, columns, depth,     \
                              queue);                                                              \
        }                                                                                          \
        return REAL(function)(layout, a_form, b_form, rows, columns, depth, alpha, a, a_offset,    \
                              a_leading, a_stride, b, b_offset, b_leading, b_stride, beta, c,      \
                              c_offset, c_leading, c_stride, count, queue, event);                 \
    }

BATCHED(CLBlastSgemmStridedBatched, float)
BATCHED(CLBlastDgemmStridedBatched, double)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,misc-unused-parameters) */
