/* Finding things by name while a file is read, and listing what it needs that we lack. */
#ifndef MODELS_CORE_NAMES_H
#define MODELS_CORE_NAMES_H

#include "base/text.h"
#include "models/core/model.h"

/* It starts zeroed. */
typedef struct Names {
    void *tree;
} Names;

void names_end(const Names *names);

#define OWNED_NAMES __attribute__((cleanup(names_end)))

/* NULL, with no fault, if the name is not there. */
void *names_find(const Names *names, const char *name);

/* Adds or replaces an entry. The name is not copied, and the entry belongs to the model. */
bool names_set(Model *model, Names *names, const char *name, void *thing);

/* It starts zeroed. */
typedef struct Unsupported {
    Names noted;
    Text list;
} Unsupported;

/* Each text is listed once. It must belong to the model, and is NULL after a failure. */
bool unsupported_note(Model *model, Unsupported *unsupported, char *text);

/* Frees the list, and fails if it has anything. */
bool unsupported_end(const Unsupported *unsupported);

#endif
