/* Choosing a set of parameters, and handing it to CLBlast. */
#include "opencl/products/gemm_parameters.h"

#include "base/settings.h"
#include "opencl/products/clblast.h"
#include "opencl/runtime/disk_cache.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum {
    MOST_PARAMETERS = 16,
    LONGEST_LINE = 256,
    LONGEST_SET = 1024,
    LARGEST_SIDE = 8,
    AVX512_FLOATS = 16,
    /* CLBlast's table takes at least this many work-items for granted. */
    USUAL_GROUP = 256,
};

/* On a CPU the kernel that pads its operands first is the faster at every size. What suits one
 * compiler and processor may be several times slower than the best on another. */
static const char set_for_pocl_3_with_avx512[] =
    "GemmRoutine XGEMM_MIN_INDIRECT_SIZE=0\n"
    "Xgemm GEMMK=0 KREG=1 KWG=16 KWI=1 MDIMA=1 MDIMC=1 MWG=32 NDIMB=4 NDIMC=4 NWG=32 SA=0 SB=0 "
    "STRM=0 STRN=0 VWM=16 VWN=8\n";
static const char set_for_pocl_3[] =
    "GemmRoutine XGEMM_MIN_INDIRECT_SIZE=0\n"
    "Xgemm GEMMK=1 KREG=1 KWG=1 KWI=1 MDIMA=2 MDIMC=2 MWG=32 NDIMB=8 NDIMC=8 NWG=32 SA=0 SB=0 "
    "STRM=0 STRN=0 VWM=8 VWN=1\n";
static const char set_for_later_pocl[] =
    "GemmRoutine XGEMM_MIN_INDIRECT_SIZE=0\n"
    "Xgemm GEMMK=1 KREG=4 KWG=1 KWI=1 MDIMA=4 MDIMC=4 MWG=64 NDIMB=16 NDIMC=16 NWG=64 SA=0 SB=0 "
    "STRM=0 STRN=0 VWM=8 VWN=4\n";

/* The commonest set in CLBlast's table, which stands in for any that gives wrong products. */
static const char sound_set[] =
    "Xgemm GEMMK=0 KREG=1 KWG=32 KWI=2 MDIMA=16 MDIMC=16 MWG=64 NDIMB=8 NDIMC=8 NWG=64 SA=0 SB=0 "
    "STRM=0 STRN=0 VWM=4 VWN=4\n";

static bool apply_line(const Driver *driver, bool is_double, char *line) {
    const char *names[MOST_PARAMETERS];
    size_t values[MOST_PARAMETERS];
    size_t count = 0;
    char *rest = NULL;
    const char *kernel = strtok_r(line, " ", &rest);
    while (count < MOST_PARAMETERS && (names[count] = strtok_r(NULL, " =", &rest)) != NULL) {
        const char *value = strtok_r(NULL, " ", &rest);
        values[count++] = value != NULL ? strtoul(value, NULL, 10) : 0;
    }
    CLBlastPrecision precision = is_double ? CLBlastPrecisionDouble : CLBlastPrecisionSingle;
    return kernel == NULL || driver_check(driver,
                                          CLBlastOverrideParameters(driver->id, kernel, precision,
                                                                    count, names, values),
                                          "setting CLBlast's parameters");
}

static bool apply(const Driver *driver, bool is_double, const char *set) {
    bool applied = true;
    while (*set != '\0' && applied) {
        char line[LONGEST_LINE];
        size_t length = strcspn(set, "\n");
        snprintf(line, sizeof line, "%.*s", (int)length, set);
        applied = apply_line(driver, is_double, line);
        set += length + (set[length] != '\0');
    }
    return applied;
}

/* Plain kernels, in square work-groups. */
static bool fit_to_side(Driver *driver, bool is_double, int side) {
    char set[LONGEST_SET];
    snprintf(
        set, sizeof set,
        "Xgemm GEMMK=0 KREG=1 KWG=16 KWI=2 MDIMA=%d MDIMC=%d MWG=%d NDIMB=%d NDIMC=%d NWG=%d "
        "SA=0 SB=0 STRM=0 STRN=0 VWM=4 VWN=4\n"
        "XgemmDirect KWID=2 MDIMAD=%d MDIMCD=%d NDIMBD=%d NDIMCD=%d PADA=1 PADB=1 VWMD=1 VWND=1 "
        "WGD=%d\n"
        "Copy COPY_DIMX=%d COPY_DIMY=%d COPY_VW=1 COPY_WPT=1\n"
        "Pad PAD_DIMX=%d PAD_DIMY=%d PAD_WPTX=1 PAD_WPTY=1\n"
        "Transpose TRA_DIM=%d TRA_PAD=0 TRA_SHUFFLE=0 TRA_WPT=1\n"
        "Padtranspose PADTRA_PAD=0 PADTRA_TILE=%d PADTRA_WPT=1\n",
        side, side, 4 * side, side, side, 4 * side, side, side, side, side, 2 * side, side, side,
        side, side, side, side);
    driver->gemm[is_double].fitted_side = side;
    return apply(driver, is_double, set);
}

static int first_side(const Driver *driver) {
    size_t side = LARGEST_SIDE;
    while (side > 1 && side * side > driver->limits.group) {
        side /= 2;
    }
    return (int)side;
}

bool gemm_shrink(Driver *driver, bool is_double) {
    int side = driver->gemm[is_double].fitted_side;
    return side != 1 && fit_to_side(driver, is_double, side == 0 ? first_side(driver) : side / 2);
}

static bool replace_if_unsound(Driver *driver, bool is_double) {
    bool is_sound = false;
    return clblast_judge_parameters(driver, is_double, &is_sound) &&
           (is_sound || apply(driver, is_double, sound_set));
}

static char *load_tuning(const Driver *driver) {
    size_t size = 0;
    return settings()->tunes_gemm ? disk_cache_load(TUNING_SUBFOLDER, driver->identity, &size)
                                  : NULL;
}

bool gemm_store_tuning(const Driver *driver, const char *set) {
    return disk_cache_store(TUNING_SUBFOLDER, driver->identity, set, strlen(set));
}

bool gemm_remove_tuning(const Driver *driver) {
    return disk_cache_remove(TUNING_SUBFOLDER, driver->identity);
}

/* On Intel's CPU runtime, none of these beats CLBlast's own set. */
static const char *default_set(const Driver *driver) {
    bool is_pocl = driver->is_serial && strstr(driver->identity, "PoCL") != NULL;
    if (!is_pocl || !settings()->tunes_gemm || driver->limits.group < USUAL_GROUP) {
        return "";
    }
    if (strstr(driver->identity, "PoCL 3.") == NULL) {
        return set_for_later_pocl;
    }
    return driver->limits.vector_width >= AVX512_FLOATS ? set_for_pocl_3_with_avx512
                                                        : set_for_pocl_3;
}

GemmSource gemm_source(const Driver *driver) {
    char *tuning = load_tuning(driver);
    bool is_tuned = tuning != NULL;
    free(tuning);
    if (is_tuned) {
        return GEMM_FROM_TUNING;
    }
    return default_set(driver)[0] != '\0' ? GEMM_FROM_DEFAULTS : GEMM_FROM_CLBLAST;
}

unsigned long gemm_parameters_checksum(const Driver *driver) {
    char *tuning = load_tuning(driver);
    const char *set = tuning != NULL ? tuning : default_set(driver);
    unsigned long checksum = crc32_z(0, (const Bytef *)set, strlen(set));
    free(tuning);
    return checksum;
}

/* Each set goes on top of the one before. */
bool gemm_configure(Driver *driver, bool is_double) {
    GemmState *state = &driver->gemm[is_double];
    if (state->is_configured) {
        return true;
    }
    bool needs_plain_set = driver->limits.group < USUAL_GROUP;
    char *stored = is_double ? NULL : load_tuning(driver);
    const char *tuning =
        driver->trial_gemm_parameters != NULL ? driver->trial_gemm_parameters : stored;
    state->is_configured = (!needs_plain_set || gemm_shrink(driver, is_double)) &&
                           apply(driver, is_double, default_set(driver)) &&
                           (tuning == NULL || apply(driver, is_double, tuning)) &&
                           replace_if_unsound(driver, is_double);
    free(stored);
    return state->is_configured;
}
