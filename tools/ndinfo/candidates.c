/* Each candidate costs a build, so the search starts from known good sets and climbs from there. */
#include "candidates.h"

#include "base/memory.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CHOICES = 8,
    MOST_CHANGES = 4,
    MOST_ATTEMPTS = 100000,
    FEWEST_SUMS = 8, /* for each work-item */
    MOST_SUMS = 384,
};

typedef struct Choices {
    const char *name;
    int count;
    int values[MOST_CHOICES];
} Choices;

static const Choices choices[PARAMETER_LIMIT] = {
    {"GEMMK", 2, {0, 1}},
    {"KREG", 4, {1, 2, 4, 8}},
    {"KWG", 3, {1, 16, 32}},
    {"KWI", 3, {1, 2, 8}},
    {"MDIMA", 6, {1, 2, 4, 8, 16, 32}},
    {"MDIMC", 6, {1, 2, 4, 8, 16, 32}},
    {"MWG", 5, {16, 32, 48, 64, 128}},
    {"NDIMB", 5, {2, 4, 8, 16, 32}},
    {"NDIMC", 5, {2, 4, 8, 16, 32}},
    {"NWG", 5, {16, 32, 48, 64, 128}},
    {"SA", 2, {0, 1}},
    {"SB", 2, {0, 1}},
    {"STRM", 2, {0, 1}},
    {"STRN", 2, {0, 1}},
    {"VWM", 5, {1, 2, 4, 8, 16}},
    {"VWN", 4, {1, 2, 4, 8}},
    {"XGEMM_MIN_INDIRECT_SIZE", 4, {0, 256, 512, 896}},
};

static const Candidate starts_for_cpus[] = {
    {{1, 1, 1, 1, 2, 2, 32, 8, 8, 32, 0, 0, 0, 0, 8, 1, 0}},
    {{0, 1, 16, 1, 1, 1, 32, 4, 4, 32, 0, 0, 0, 0, 16, 8, 0}},
    {{1, 4, 1, 1, 4, 4, 64, 16, 16, 64, 0, 0, 0, 0, 8, 4, 0}},
    {{1, 1, 1, 1, 3, 3, 48, 8, 8, 48, 0, 0, 0, 0, 8, 1, 0}},
    {{0, 1, 16, 1, 4, 4, 64, 16, 16, 64, 0, 0, 0, 0, 8, 4, 0}},
    {{1, 1, 1, 1, 2, 2, 32, 8, 8, 32, 0, 0, 0, 0, 4, 1, 0}},
};

static const Candidate starts_for_gpus[] = {
    {{0, 1, 32, 2, 16, 16, 64, 16, 16, 64, 1, 1, 0, 0, 4, 4, 512}},
    {{0, 1, 16, 2, 16, 16, 128, 16, 16, 128, 1, 1, 1, 1, 4, 4, 512}},
    {{0, 1, 32, 2, 8, 8, 64, 8, 8, 64, 1, 1, 0, 0, 4, 4, 512}},
    {{0, 1, 16, 2, 16, 16, 128, 8, 8, 64, 1, 1, 1, 0, 2, 4, 512}},
    {{1, 4, 1, 1, 16, 16, 64, 8, 8, 64, 0, 0, 0, 0, 4, 4, 512}},
    {{0, 1, 32, 2, 8, 8, 32, 8, 8, 32, 0, 0, 0, 0, 4, 4, 256}},
};

/* The second kernel is wrong unless its tile is square, so the library would replace the set. */
static bool suits_its_kernel(const int *v) {
    if (v[GEMMK] == 1) {
        return v[MWG] == v[NWG] && v[KREG] % v[VWN] == 0;
    }
    int group = v[MDIMC] * v[NDIMC];
    return v[KWG] > 1 && v[KWG] % v[KWI] == 0 && group % v[MDIMA] == 0 && group % v[NDIMB] == 0 &&
           v[KWG] % (group / v[MDIMA]) == 0 && v[KWG] % (group / v[NDIMB]) == 0;
}

static bool is_allowed(const Search *search, const Candidate *candidate) {
    const int *v = candidate->values;
    int group = v[MDIMC] * v[NDIMC];
    int local_floats = v[KWG] * (v[SA] * v[MWG] + v[SB] * v[NWG]);
    int sums = v[MWG] * v[NWG] / group;
    return v[MWG] % (v[MDIMC] * v[VWM]) == 0 && v[MWG] % (v[MDIMA] * v[VWM]) == 0 &&
           v[NWG] % (v[NDIMC] * v[VWN]) == 0 && v[NWG] % (v[NDIMB] * v[VWN]) == 0 &&
           suits_its_kernel(v) && sums >= FEWEST_SUMS && sums <= MOST_SUMS &&
           (size_t)group <= search->limits.group &&
           (size_t)local_floats * sizeof(float) <= search->limits.local_bytes;
}

static bool is_new(const Search *search, const Candidate *candidate) {
    for (int item = 0; item < search->count; item++) {
        if (memcmp(&search->tried[item], candidate, sizeof *candidate) == 0) {
            return false;
        }
    }
    return true;
}

/* Parameters that the others make idle take one value, so that no kernel is built twice. */
static void settle(int *v) {
    if (v[GEMMK] == 1) {
        v[KWG] = v[KWI] = 1;
        v[SA] = v[SB] = v[STRM] = v[STRN] = 0;
    } else {
        v[KREG] = 1;
    }
    v[MDIMA] = v[SA] == 1 ? v[MDIMA] : v[MDIMC];
    v[NDIMB] = v[SB] == 1 ? v[NDIMB] : v[NDIMC];
}

static Candidate changed(Search *search, Candidate candidate) {
    for (int change = rand_r(&search->random_state) % MOST_CHANGES; change >= 0; change--) {
        int parameter = rand_r(&search->random_state) % PARAMETER_LIMIT;
        const Choices *own = &choices[parameter];
        candidate.values[parameter] = own->values[rand_r(&search->random_state) % own->count];
    }
    settle(candidate.values);
    return candidate;
}

const Candidate *search_next(Search *search, const Candidate *best) {
    const Candidate *starts = search->is_serial ? starts_for_cpus : starts_for_gpus;
    size_t start_count = search->is_serial ? COUNT_OF(starts_for_cpus) : COUNT_OF(starts_for_gpus);
    for (int attempt = 0; attempt < MOST_ATTEMPTS && search->count < MOST_CANDIDATES; attempt++) {
        Candidate next =
            search->starts_taken < start_count
                ? starts[search->starts_taken++]
                : changed(search, best != NULL ? *best : starts[attempt % start_count]);
        if (is_allowed(search, &next) && is_new(search, &next)) {
            search->tried[search->count] = next;
            return &search->tried[search->count++];
        }
    }
    return NULL;
}

void candidate_write(const Candidate *candidate, char text[LONGEST_CANDIDATE_TEXT]) {
    int length = 0;
    for (int parameter = 0; parameter < PARAMETER_LIMIT; parameter++) {
        const char *kernel = parameter == MIN_INDIRECT_SIZE ? "\nGemmRoutine" : "";
        length += snprintf(text + length, (size_t)(LONGEST_CANDIDATE_TEXT - length), "%s %s=%d",
                           parameter == 0 ? "Xgemm" : kernel, choices[parameter].name,
                           candidate->values[parameter]);
    }
}
