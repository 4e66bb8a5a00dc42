/* Finding and reading a model's files. */
#include "folder.h"

#include <unistd.h>

Path path_in(const char *folder, const char *name) {
    Path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s", folder, name) >= (int)sizeof path.text) {
        demo_fail("The path of %s is too long.", name);
    }
    return path;
}

Path needed_file(const char *folder, const char *name) {
    Path path = path_in(folder, name);
    if (access(path.text, F_OK) != 0) {
        demo_fail("There is no %s.\nGive the folder of a model from Hugging Face; "
                  "scripts/fetch_model.sh downloads one.",
                  path.text);
    }
    return path;
}

json_t *read_json(const char *path) {
    json_error_t error;
    json_t *value = json_load_file(path, 0, &error);
    if (!json_is_object(value)) {
        demo_fail("%s: %s", path, value == NULL ? error.text : "it is not a JSON object");
    }
    return value;
}

NDDict *load_weights(const char *folder, NDDType dtype) {
    Path index = path_in(folder, "model.safetensors.index.json");
    bool is_sharded =
        access(PATH_IN(folder, "model.safetensors"), F_OK) != 0 && access(index.text, F_OK) == 0;
    return nd_load(is_sharded ? index.text : NEEDED_FILE(folder, "model.safetensors"),
                   .dtype = dtype);
}
