/* Sets of parameters for CLBlast's kernel for large products, and the walk among them. */
#ifndef NDINFO_CANDIDATES_H
#define NDINFO_CANDIDATES_H

#include "opencl/runtime/driver.h"

/* CLBlast's names. The last is the size from which it takes this kernel. */
typedef enum Parameter {
    GEMMK,
    KREG,
    KWG,
    KWI,
    MDIMA,
    MDIMC,
    MWG,
    NDIMB,
    NDIMC,
    NWG,
    SA,
    SB,
    STRM,
    STRN,
    VWM,
    VWN,
    MIN_INDIRECT_SIZE,
    PARAMETER_LIMIT
} Parameter;

typedef struct Candidate {
    int values[PARAMETER_LIMIT];
} Candidate;

enum {
    LONGEST_CANDIDATE_TEXT = 512,
    MOST_CANDIDATES = 4096,
};

/* Start with the device's facts, and zeros. */
typedef struct Search {
    Limits limits;
    bool is_serial;
    unsigned random_state;
    size_t starts_taken;
    int count;
    Candidate tried[MOST_CANDIDATES];
} Search;

/* First come sets that suit such devices, and then changes to the best so far, if there is one.
 * NULL when no new one can be found. */
const Candidate *search_next(Search *search, const Candidate *best);

/* As gemm_parameters.h takes it. */
void candidate_write(const Candidate *candidate, char text[LONGEST_CANDIDATE_TEXT]);

#endif
