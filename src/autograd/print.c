/* The tape as text, and in Graphviz's dot language. */
#include "autograd/tape.h"
#include "base/call.h"
#include "base/memory.h"
#include "base/text.h"
#include "ndarray/array_handle.h"
#include <errno.h>

/* The nodes behind a head, oldest first. Unlike a replay, it includes released ones. */
typedef struct Listing {
    TapeNode **nodes;
    size_t count;
    size_t capacity;
} Listing;

static bool add_node(Listing *listing, TapeNode *node, uint64_t mark) {
    if (node == NULL || node->visit == mark) {
        return true;
    }
    node->visit = mark;
    bool has_room =
        reserve_items(&listing->nodes, &listing->capacity, listing->count + 1, sizeof(TapeNode *));
    if (has_room) {
        listing->nodes[listing->count++] = node;
    }
    return has_room;
}

static int oldest_first(const void *left, const void *right) {
    uint64_t left_sequence = (*(TapeNode *const *)left)->sequence;
    uint64_t right_sequence = (*(TapeNode *const *)right)->sequence;
    return (left_sequence > right_sequence) - (left_sequence < right_sequence);
}

static bool list_nodes(Listing *listing, TapeNode *head) {
    uint64_t mark = node_new_mark();
    bool listed = add_node(listing, head, mark);
    for (size_t item = 0; item < listing->count && listed; item++) {
        const TapeNode *node = listing->nodes[item];
        listed = add_node(listing, node->previous, mark);
        for (int edge = 0; edge < node->edge_count && listed; edge++) {
            listed = add_node(listing, node->edges[edge].node, mark);
        }
    }
    if (listed && listing->count > 0) {
        qsort(listing->nodes, listing->count, sizeof(TapeNode *), oldest_first);
    }
    return listed;
}

static size_t number_of(const Listing *listing, const TapeNode *node) {
    TapeNode **found =
        bsearch(&node, listing->nodes, listing->count, sizeof(TapeNode *), oldest_first);
    return (size_t)(found - listing->nodes);
}

static const char *name_of(const TapeNode *node) {
    if (node->kind == NODE_LEAF || node->kind == NODE_CONSTANT) {
        return node->kind == NODE_LEAF ? "leaf" : "unrecorded write";
    }
    return node->name;
}

/* An operation with several results keeps them as further edges, which are not its inputs. */
static int input_count_of(const TapeNode *node) {
    return node->released ? 0 : node->edge_count;
}

static void describe_value(Text *text, const TapeNode *node) {
    if (node->device != NULL) {
        text_append(text, "%s %s @%s", nd_dtype_name(node->dtype), SHAPE_TEXT(&node->region.shape),
                    node->device->name);
    } else {
        text_append(text, "%d results", node->result_count);
    }
    text_append(text, "%s", node->released ? ", released" : "");
}

static void write_line(Text *text, const Listing *listing, const TapeNode *node) {
    text_append(text, "%%%zu = %s", number_of(listing, node), name_of(node));
    int inputs = input_count_of(node);
    for (int item = 0; item < inputs; item++) {
        const TapeNode *source = node->edges[item].node;
        text_append(text, item == 0 ? "(" : ", ");
        if (source == NULL) {
            text_append(text, "constant");
        } else {
            text_append(text, "%%%zu", number_of(listing, source));
        }
    }
    text_append(text, "%s", inputs > 0 ? ")" : "");
    if (node->previous != NULL) {
        text_append(text, " into %%%zu", number_of(listing, node->previous));
    }
    text_append(text, ": ");
    describe_value(text, node);
    text_append(text, ", from %s%s%s\n", node->site.function,
                node->site.where != NULL ? " at " : "",
                node->site.where != NULL ? node->site.where : "");
}

static void write_escaped(Text *text, const char *words) {
    for (; words != NULL && *words != '\0'; words++) {
        text_append(text, *words == '"' || *words == '\\' ? "\\%c" : "%c", *words);
    }
}

static void write_vertex(Text *text, const Listing *listing, const TapeNode *node) {
    size_t number = number_of(listing, node);
    text_append(text, "  n%zu [shape=%s, label=\"", number,
                node->kind == NODE_LEAF ? "ellipse" : "box");
    write_escaped(text, name_of(node));
    text_append(text, "\\n");
    describe_value(text, node);
    text_append(text, "\\n");
    write_escaped(text, node->site.where);
    text_append(text, "\"];\n");
    for (int item = 0; item < node->edge_count; item++) {
        if (node->edges[item].node != NULL) {
            text_append(text, "  n%zu -> n%zu;\n", number_of(listing, node->edges[item].node),
                        number);
        }
    }
    if (node->previous != NULL) {
        text_append(text, "  n%zu -> n%zu [style=dashed];\n", number_of(listing, node->previous),
                    number);
    }
}

static bool print_listing(const Listing *listing, const NDPrintTapeOptions *options) {
    Text text = {0};
    text_append(&text, "%s", options->graphviz ? "digraph tape {\n" : "");
    for (size_t item = 0; item < listing->count; item++) {
        (options->graphviz ? write_vertex : write_line)(&text, listing, listing->nodes[item]);
    }
    text_append(&text, "%s", options->graphviz ? "}\n" : "");
    FILE *stream = options->stream != NULL ? options->stream : stdout;
    bool printed = !text.failed &&
                   (fputs(text.characters, stream) >= 0 ||
                    FAIL(ND_ERROR_FILE, "cannot write to the stream: %s", uv_strerror(-errno)));
    free(text.characters);
    return printed;
}

NDStatus(nd_print_tape)(NDArray *head, const NDPrintTapeOptions *options) {
    PUBLIC_CALL(options);
    NDPrintTapeOptions chosen = {ND_DEFAULTS(NDPrintTapeOptions)};
    OWNED Array *self = array_from_handle(head);
    Listing listing = {0};
    bool printed = self != NULL && call_read_options(&chosen, sizeof chosen, options) &&
                   tape_check_history(self, "the array") &&
                   list_nodes(&listing, tape_node_of(self)) && print_listing(&listing, &chosen);
    free(listing.nodes);
    return printed ? ND_OK : call_status();
}
