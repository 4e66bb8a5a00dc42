/* Finding the columns that were asked for: by name, or else in any capitals, or else by position.
 */
#include "io/tables/table.h"

#include "base/fault.h"
#include "base/memory.h"
#include "base/text.h"
#include <string.h>

typedef struct Match {
    size_t count;
    size_t first;
} Match;

typedef struct Matches {
    Match exact;
    Match in_any_capitals;
} Matches;

static bool refuse_name(const Table *table, const char *name) {
    Text listed = {0};
    for (size_t column = 0; table->names != NULL && column < table->width && column < 20;
         column++) {
        text_append(&listed, "%s'%.*s'", column > 0 ? ", " : "", SHOWN(table->names[column]));
    }
    if (listed.characters == NULL) {
        return FAIL(ND_ERROR_KEY,
                    "there is no column '%s': no header was found, so they are '0' to '%zu'; if "
                    "the names are numbers, give .header = ND_HEADER_PRESENT",
                    name, table->width - 1);
    }
    fault_record(ND_ERROR_KEY, "there is no column '%s'; the header has %s%s", name,
                 listed.characters, table->width > 20 ? " and more" : "");
    free(listed.characters);
    return false;
}

bool table_is_position(const char *name, size_t width) {
    size_t position = strtoul(name, NULL, 10);
    return position < width && strcmp(name, NUMBER_TEXT(position)) == 0;
}

static void match_column(const Table *table, size_t column, Matches *matches) {
    Wanted spelled = wanted_by_cell(table->wanted, table->names[column]);
    for (const WantedName *name = spelled.names; name < spelled.names + spelled.count; name++) {
        Match *match = cell_is(table->names[column], name->text)
                           ? &matches[name->position].exact
                           : &matches[name->position].in_any_capitals;
        if (match->count++ == 0) {
            match->first = column;
        }
    }
}

static bool choose_column(const Table *table, const char *name, Matches matches, size_t *column) {
    Match match = matches.exact.count > 0 ? matches.exact : matches.in_any_capitals;
    if (match.count == 0) {
        *column = strtoul(name, NULL, 10);
        return table_is_position(name, table->width) || refuse_name(table, name);
    }
    *column = match.first;
    return match.count == 1 ||
           FAIL(ND_ERROR_KEY,
                "%zu columns are named '%s'; choose one by its position, such as '%zu'",
                match.count, name, match.first);
}

bool table_find_columns(Table *table) {
    NDNames names = table->options->names;
    Matches *matches = allocate_zeroed(names.count, sizeof *matches);
    bool found = matches != NULL;
    for (size_t column = 0; found && table->names != NULL && column < table->width; column++) {
        match_column(table, column, matches);
    }
    for (size_t item = 0; found && item < names.count; item++) {
        found = choose_column(table, names.names[item], matches[item], &table->columns[item]);
    }
    free(matches);
    return found;
}
