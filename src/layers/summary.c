/* A model's summary. Each layer writes its row at its first call. */
#include "autograd/tape.h"
#include "base/escape.h"
#include "io/printing/stream.h"
#include "layers/layer.h"
#include "train/parameters.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define ROW_FORMAT "%-14s %-20s %-20s %12s"

bool layer_add_to_summary(const Layer *layer, const NDShape *result) {
    if (dict_text(layer->model->layers, layer->name) != NULL) {
        return true;
    }
    Text row = {0};
    text_append(&row, ROW_FORMAT, layer->kind, SHAPE_TEXT(result), SHAPE_TEXT(&layer->weight_shape),
                NUMBER_TEXT((size_t)layer->size));
    bool is_added =
        !row.failed && dict_set_text(&layer->model->layers, layer->name, row.characters);
    free(row.characters);
    return is_added;
}

/* A layer's arrays have its name, and up to two more parts. */
static bool belongs_to_a_layer(const Dict *model, const char *name) {
    char owner[ND_MAX_FORMATTED_NAME];
    snprintf(owner, sizeof owner, "%s", name);
    for (int parts = 0; parts < 2 && dict_text(model->layers, owner) == NULL; parts++) {
        char *dot = strrchr(owner, '.');
        *(dot != NULL ? dot : owner) = '\0';
    }
    return dict_text(model->layers, owner) != NULL;
}

static int widest_name(const Dict *model) {
    size_t widest = strlen("Name");
    for (size_t item = 0; model->layers != NULL && item < model->layers->count; item++) {
        size_t length = strlen(model->layers->entries[item]->name);
        widest = length > widest ? length : widest;
    }
    for (size_t item = 0; item < model->count; item++) {
        const char *name = model->entries[item]->name;
        widest = strlen(name) > widest && !belongs_to_a_layer(model, name) ? strlen(name) : widest;
    }
    return (int)min_int64((int64_t)widest, ND_MAX_FORMATTED_NAME);
}

static void append_name(Text *text, const char *name, int width) {
    char shown[4 * ND_MAX_FORMATTED_NAME] = "";
    append_escaped(shown, sizeof shown, name, "");
    text_append(text, "%-*s  ", width, shown);
}

static void spell_summary(Text *text, const Dict *model, const size_t *ties) {
    int width = widest_name(model);
    append_name(text, "Name", width);
    text_append(text, ROW_FORMAT "\n", "Layer", "Output", "Weight", "Size");
    for (size_t item = 0; model->layers != NULL && item < model->layers->count; item++) {
        append_name(text, model->layers->entries[item]->name, width);
        text_append(text, "%s\n", model->layers->entries[item]->text);
    }
    int64_t totals[2] = {0};
    for (size_t item = 0; item < model->count; item++) {
        const DictEntry *entry = model->entries[item];
        int64_t size = array_size(entry->array);
        totals[leaf_with_gradient(entry->array) == NULL] += ties[item] == item ? size : 0;
        if (!belongs_to_a_layer(model, entry->name)) {
            append_name(text, entry->name, width);
            text_append(text, ROW_FORMAT "\n", "-", "-", SHAPE_TEXT(array_shape(entry->array)),
                        NUMBER_TEXT((size_t)size));
        }
    }
    text_append(text, "%" PRId64 " numbers are trained, and %" PRId64 " are not.\n", totals[0],
                totals[1]);
}

NDStatus(nd_print_summary)(NDDict *model, const NDPrintSummaryOptions *options) {
    PUBLIC_CALL(options);
    NDPrintSummaryOptions chosen = {ND_DEFAULTS(NDPrintSummaryOptions)};
    OWNED_DICT Dict *self = dict_from_handle(model);
    size_t *ties = self != NULL && call_read_options(&chosen, sizeof chosen, options)
                       ? dict_find_ties(self)
                       : NULL;
    if (ties != NULL) {
        Text text = {0};
        spell_summary(&text, self, ties);
        print_and_free(&text, chosen.stream);
    }
    free(ties);
    return call_status();
}
