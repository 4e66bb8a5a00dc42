/* The names that a load asks for, sorted, so that a file's many names are each looked up quickly.
 */
#ifndef IO_COMMON_WANTED_H
#define IO_COMMON_WANTED_H

#include "io/common/rows.h"
#include <ndarray/files.h>

typedef struct WantedName {
    const char *text;
    size_t position; /* in the caller's list */
} WantedName;

/* Free `names`. Those that differ only in their capitals are next to each other. */
typedef struct Wanted {
    WantedName *names;
    size_t count;
} Wanted;

bool wanted_sort(Wanted *wanted, NDNames names);

/* Whether just this name is wanted. With no names, all are. */
bool wanted_has(const Wanted *wanted, const char *name);

/* The part of the list that a header's cell spells, in any capitals. */
Wanted wanted_by_cell(const Wanted *wanted, Cell cell);

#endif
