/* A model in several safetensors files. Its index is JSON, whose "weight_map" gives the file of
 * each tensor. Only the files that hold a wanted tensor are opened. */
#include "io/formats/safetensors.h"

#include "base/memory.h"
#include <jansson.h>
#include <string.h>

typedef struct Placement {
    const char *name;
    const char *shard;
} Placement;

bool shards_recognise(const Input *input) {
    char start[MAGIC_BYTES + 1] = "";
    memcpy(start, input->magic, input->magic_length);
    const char *brace = start + (STARTS_WITH(input, "\xef\xbb\xbf") ? 3 : 0);
    return brace[strspn(brace, " \t\r\n")] == '{' &&
           (strstr(brace, "\"metadata\"") != NULL || strstr(brace, "\"weight_map\"") != NULL);
}

static json_t *read_index(Input *input) {
    if (input_can_seek(input) && input->most_bytes > LONGEST_JSON_HEADER) {
        return REFUSE(ND_ERROR_FORMAT, "it is JSON, and longer than the %d bytes of an index",
                      LONGEST_JSON_HEADER);
    }
    char *text = text_file_read(input, NULL);
    if (text == NULL) {
        return NULL;
    }
    json_error_t error;
    json_t *index = json_loads(text, JSON_REJECT_DUPLICATES, &error);
    free(text);
    return index != NULL ? index
                         : REFUSE(ND_ERROR_FORMAT, "its JSON cannot be read at line %d: %s",
                                  error.line, error.text);
}

/* It enters each name now, so that the dict has the index's order. Returns how many are wanted. */
static size_t list_placements(json_t *map, Load *load, Placement *placements) {
    size_t count = 0;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(map, name, value) {
        const char *shard = json_string_value(value);
        if (shard == NULL || *shard == '\0' || strchr(shard, '/') != NULL) {
            fault_record(ND_ERROR_FORMAT, "the shard of '%s' is not a file beside the index", name);
            return 0;
        }
        if (!dict_set(load->arrays, name, NULL)) {
            return 0;
        }
        if (wanted_has(&load->wanted, name)) {
            placements[count++] = (Placement){name, shard};
        }
    }
    return count;
}

static int compare_shards(const void *left, const void *right) {
    return strcmp(((const Placement *)left)->shard, ((const Placement *)right)->shard);
}

static bool read_shard_file(const char *shard, Load *part) {
    const char *slash = strrchr(part->path, '/');
    Text path = {0};
    text_append(&path, "%.*s%s", slash != NULL ? (int)(slash + 1 - part->path) : 0, part->path,
                shard);
    Input input = {0};
    bool is_read =
        !path.failed && input_open(&input, path.characters) &&
        (safetensors_recognise(&input) ||
         (refuse_if_foreign(&input) && FAIL(ND_ERROR_FORMAT, "it is not safetensors"))) &&
        safetensors_read(&input, part);
    input_close(&input);
    free(path.characters);
    return is_read;
}

static bool read_shard(Load *load, const char *shard, NDNames names) {
    Load part = *load;
    part.wanted = (Wanted){0};
    OWNED_DICT Dict *arrays = dict_create();
    part.arrays = arrays;
    bool is_read =
        arrays != NULL && wanted_sort(&part.wanted, names) && read_shard_file(shard, &part);
    free(part.wanted.names);
    for (size_t item = 0; item < names.count && is_read; item++) {
        Array *array = dict_find(arrays, names.names[item]);
        is_read = array != NULL ? dict_set(load->arrays, names.names[item], array)
                                : FAIL(ND_ERROR_FORMAT, "it lacks '%s'", names.names[item]);
    }
    if (!is_read) {
        fault_prefix("the shard %s: ", shard);
    }
    return is_read;
}

static bool read_shards(json_t *map, Load *load) {
    Placement *placements = allocate_zeroed(json_object_size(map) + 1, sizeof *placements);
    const char **names = allocate_zeroed(json_object_size(map) + 1, sizeof *names);
    bool is_read = placements != NULL && names != NULL;
    size_t count = is_read ? list_placements(map, load, placements) : 0;
    if (count > 0) {
        qsort(placements, count, sizeof *placements, compare_shards);
    }
    for (size_t first = 0, end = 0; first < count && is_read; first = end) {
        for (; end < count && compare_shards(&placements[first], &placements[end]) == 0; end++) {
            names[end] = placements[end].name;
        }
        is_read = read_shard(load, placements[first].shard, (NDNames){end - first, names + first});
    }
    free(names);
    free(placements);
    return fault_current()->status == ND_OK;
}

bool shards_read(Input *input, Load *load) {
    json_t *index = read_index(input);
    json_t *map = json_object_get(index, "weight_map");
    bool is_read = index != NULL &&
                   (json_is_object(map) ||
                    FAIL(ND_ERROR_FORMAT, "it is JSON, but has no weight_map as an index of shards "
                                          "does; save its numbers as CSV, or with numpy.save")) &&
                   read_shards(map, load);
    json_decref(index);
    return is_read;
}
