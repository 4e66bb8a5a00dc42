/* The NDARRAY_* environment variables, read once at first use. */
#ifndef BASE_SETTINGS_H
#define BASE_SETTINGS_H

#include <limits.h>
#include <ndarray/types.h>

enum {
    MOST_THREADS = 1024
};

typedef enum Products {
    PRODUCTS_BY_DEFAULT,
    PRODUCTS_BY_TILES,
    PRODUCTS_BY_CLBLAST,
} Products;

typedef enum JitMode {
    JIT_REPLAYS,
    JIT_OFF,
    JIT_CHECKS,
} JitMode;

typedef struct Settings {
    NDContext context;           /* NDARRAY_CONTEXT */
    bool synchronous;            /* NDARRAY_ENGINE */
    bool fusion;                 /* NDARRAY_FUSION */
    JitMode jit;                 /* NDARRAY_JIT */
    bool anomalies;              /* NDARRAY_ANOMALIES */
    int threads;                 /* NDARRAY_NUM_THREADS, or else a default: at least 1 */
    int vector_bits;             /* NDARRAY_VECTOR_BITS: the widest CPU loops that may be chosen */
    bool fills_with_nan;         /* NDARRAY_FILL_NAN */
    bool caches_kernels;         /* NDARRAY_KERNEL_CACHE */
    bool tunes_gemm;             /* NDARRAY_GEMM_TUNING */
    Products products;           /* NDARRAY_PRODUCTS */
    bool allows_tf32;            /* NDARRAY_TF32 */
    bool quiet;                  /* NDARRAY_QUIET */
    char lapack[PATH_MAX];       /* NDARRAY_LAPACK, or empty */
    char cache_folder[PATH_MAX]; /* NDARRAY_CACHE_DIR, or else a default: empty if there is none */
} Settings;

const Settings *settings(void);

/* Those that this thread may run on, or fewer under a CPU quota. */
int usable_cores(void);

/* Fails if a variable holds something that makes no sense. */
bool settings_check(void);

/* Reads "cpu", "gpu:1" or "gpu(1)". Records no fault. */
bool context_from_text(const char *text, NDContext *context);

#endif
