/* Binary searches of one list, which is sorted without regard to capitals, and then with it. */
#include "io/common/wanted.h"

#include "base/memory.h"
#include <string.h>

static int compare_names(const void *left_name, const void *right_name) {
    const char *left = ((const WantedName *)left_name)->text;
    const char *right = ((const WantedName *)right_name)->text;
    size_t item = 0;
    while (left[item] != '\0' && in_lower_case(left[item]) == in_lower_case(right[item])) {
        item++;
    }
    int order = in_lower_case(left[item]) - in_lower_case(right[item]);
    return order != 0 ? order : strcmp(left, right);
}

bool wanted_sort(Wanted *wanted, NDNames names) {
    *wanted = (Wanted){allocate_zeroed(names.count, sizeof(WantedName)), names.count};
    if (wanted->names == NULL) {
        return false;
    }
    for (size_t item = 0; item < names.count; item++) {
        wanted->names[item] = (WantedName){names.names[item], item};
    }
    qsort(wanted->names, wanted->count, sizeof(WantedName), compare_names);
    return true;
}

bool wanted_has(const Wanted *wanted, const char *name) {
    return wanted->count == 0 || bsearch(&(WantedName){name}, wanted->names, wanted->count,
                                         sizeof(WantedName), compare_names) != NULL;
}

/* How many of the names come before the cell, or with `or_equal`, not after it. */
static size_t count_before(const Wanted *wanted, Cell cell, bool or_equal) {
    size_t low = 0;
    for (size_t high = wanted->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = cell_compare(cell, wanted->names[middle].text);
        if (order > 0 || (order == 0 && or_equal)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

Wanted wanted_by_cell(const Wanted *wanted, Cell cell) {
    size_t first = count_before(wanted, cell, false);
    return (Wanted){wanted->names + first, count_before(wanted, cell, true) - first};
}
