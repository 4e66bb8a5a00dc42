/* The tables are the C library's search trees. */
#include "models/core/names.h"

#include <search.h>

typedef struct Entry {
    const char *name;
    void *thing;
} Entry;

static int compare_entries(const void *left, const void *right) {
    return strcmp(((const Entry *)left)->name, ((const Entry *)right)->name);
}

static void leave_entry(void *entry) {
    (void)entry;
}

void names_end(const Names *names) {
    tdestroy(names->tree, leave_entry);
}

void *names_find(const Names *names, const char *name) {
    Entry *const *found = tfind(&(Entry){name}, &names->tree, compare_entries);
    return found != NULL ? (*found)->thing : NULL;
}

bool names_set(Model *model, Names *names, const char *name, void *thing) {
    Entry *entry = name != NULL && thing != NULL
                       ? model_copy(model, &(Entry){name, thing}, 1, sizeof *entry)
                       : NULL;
    Entry **found = entry != NULL ? tsearch(entry, &names->tree, compare_entries) : NULL;
    if (found == NULL) {
        return FAIL(ND_ERROR_MEMORY, "out of host memory for a name");
    }
    (*found)->thing = thing;
    return true;
}

bool unsupported_note(Model *model, Unsupported *unsupported, char *text) {
    if (text == NULL || names_find(&unsupported->noted, text) != NULL) {
        return text != NULL;
    }
    text_append(&unsupported->list, "%s%s", unsupported->list.length > 0 ? ", " : "", text);
    return names_set(model, &unsupported->noted, text, text) && !unsupported->list.failed;
}

bool unsupported_end(const Unsupported *unsupported) {
    if (unsupported->list.length > 0) {
        fault_record(ND_ERROR_FORMAT, "these are not supported: %s", unsupported->list.characters);
    }
    names_end(&unsupported->noted);
    free(unsupported->list.characters);
    return call_status() == ND_OK;
}
