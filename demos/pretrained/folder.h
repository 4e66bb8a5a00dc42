/* The files of a model's folder, as Hugging Face has them. These exit if one is missing or bad. */
#ifndef DEMOS_FOLDER_H
#define DEMOS_FOLDER_H

#include "../common/system.h"
#include <jansson.h>
#include <limits.h>

typedef struct Path {
    char text[PATH_MAX];
} Path;

/* The text lasts to the end of the enclosing statement. */
Path path_in(const char *folder, const char *name);
#define PATH_IN(folder, name) (path_in(folder, name).text)

/* The same for a file that must be there. */
Path needed_file(const char *folder, const char *name);
#define NEEDED_FILE(folder, name) (needed_file(folder, name).text)

/* The caller calls json_decref. */
json_t *read_json(const char *path);

/* model.safetensors or its shards, on the default context. */
NDDict *load_weights(const char *folder, NDDType dtype);

#endif
