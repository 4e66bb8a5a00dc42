/* Lays an array out as NumPy's str() or repr() does. Of a large one, only the edges are read. */
#include "base/call.h"
#include "base/text.h"
#include "io/printing/number_format.h"
#include "io/printing/stream.h"
#include "ndarray/array_handle.h"
#include "ndarray/interop/transfer.h"
#include <errno.h>
#include <inttypes.h>
#include <ndarray/reading.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_WIDTH = 75,
    MOST_ELEMENTS = 1000,
    EDGE_ITEMS = 3
};

typedef struct Page {
    Text text;
    size_t line_start;
    bool is_repr;
    int margin; /* before the first bracket */
    NumberFormat format;
    NDShape shape; /* of what is shown */
    AxisSet shortened;
    const void *elements;
    int64_t next_element;
} Page;

static void new_line(Page *page, int blank_lines, int indent) {
    while (!page->text.failed && page->text.characters[page->text.length - 1] == ' ') {
        page->text.length--;
    }
    text_append(&page->text, "\n%.*s", blank_lines, "\n\n\n\n\n\n\n\n");
    page->line_start = page->text.length;
    text_append(&page->text, "%*s", page->margin + indent, "");
}

static void add_comma(Page *page) {
    text_append(&page->text, "%s", page->is_repr ? "," : "");
}

/* A line leaves room for every bracket that might close on it. */
static void add_word(Page *page, const char *word, bool is_first) {
    int depth = page->shape.ndim;
    if (!is_first) {
        add_comma(page);
    }
    size_t end = page->text.length - page->line_start + 1 + strlen(word);
    if (!is_first && end > (size_t)(LINE_WIDTH - depth - page->is_repr)) {
        new_line(page, 0, depth);
        is_first = true;
    }
    text_append(&page->text, "%s%s", is_first ? "" : " ", word);
}

static void add_axis(Page *page, int axis) {
    int axes_below = page->shape.ndim - 1 - axis;
    text_append(&page->text, "[");
    for (int64_t item = 0; item < page->shape.dims[axis]; item++) {
        bool follows_gap = item == EDGE_ITEMS && axis_set_has(page->shortened, axis);
        if (axes_below == 0) {
            if (follows_gap) {
                add_word(page, "...", false);
            }
            Scalar element = element_read(page->format.dtype, page->elements, page->next_element++);
            add_word(page, number_format_apply(&page->format, element).text, item == 0);
            continue;
        }
        if (follows_gap) {
            add_comma(page);
            new_line(page, axes_below - 1, axis + 1);
            text_append(&page->text, "...");
        }
        if (item > 0) {
            add_comma(page);
            new_line(page, axes_below - 1, axis + 1);
        }
        add_axis(page, axis + 1);
    }
    text_append(&page->text, "]");
}

static bool copy_edge(Array *edges, Array *array, int axis, int64_t to, int64_t from) {
    Layout target_layout = layout_slice(&edges->layout, axis, to, EDGE_ITEMS);
    Layout source_layout = layout_slice(&array->layout, axis, from, EDGE_ITEMS);
    OWNED Array *target = array_view(edges, &target_layout);
    OWNED Array *source = array_view(array, &source_layout);
    return target != NULL && source != NULL && array_assign(target, source);
}

static Array *edges_along(Array *array, int axis) {
    NDShape shape = *array_shape(array);
    int64_t tail = shape.dims[axis] - EDGE_ITEMS;
    shape.dims[axis] = (int64_t)2 * EDGE_ITEMS;
    OWNED Array *edges = array_create(&shape, array_dtype(array), array_device(array));
    bool copied = edges != NULL && copy_edge(edges, array, axis, 0, 0) &&
                  copy_edge(edges, array, axis, EDGE_ITEMS, tail);
    return copied ? array_retain(edges) : NULL;
}

static Array *part_to_show(Array *array, AxisSet *shortened) {
    Array *shown = array_retain(array_source(array));
    for (int axis = 0; axis < array->layout.shape.ndim && shown != NULL; axis++) {
        if (array_size(array) > MOST_ELEMENTS && array_shape(array)->dims[axis] > 2L * EDGE_ITEMS) {
            OWNED Array *longer = shown;
            shown = edges_along(longer, axis);
            *shortened |= 1U << axis;
        }
    }
    return shown;
}

static bool add_values(Page *page, Array *array) {
    OWNED Array *shown = part_to_show(array, &page->shortened);
    void *elements = shown != NULL ? array_read_new(shown) : NULL;
    if (elements == NULL) {
        return false;
    }
    NDDType dtype = array_dtype(shown);
    page->shape = *array_shape(shown);
    page->elements = elements;
    if (page->shape.ndim == 0 && page->is_repr) {
        page->format = number_format_for(dtype, elements, 1);
        const Scalar element = element_read(dtype, elements, 0);
        text_append(&page->text, "%s",
                    (dtype == ND_BOOL ? number_format_alone(dtype, element)
                                      : number_format_apply(&page->format, element))
                        .text);
    } else if (page->shape.ndim == 0) {
        text_append(&page->text, "%s",
                    number_format_alone(dtype, element_read(dtype, elements, 0)).text);
    } else if (array_size(shown) == 0) {
        text_append(&page->text, "[]");
    } else {
        page->format = number_format_for(dtype, elements, array_size(shown));
        add_axis(page, 0);
    }
    free(elements);
    return true;
}

static void add_footer(Text *text, const Array *array) {
    const NDShape *shape = array_shape(array);
    text_append(text, "\n<NDArray %s", shape->ndim == 0 ? "()" : "");
    for (int axis = 0; axis < shape->ndim; axis++) {
        text_append(text, "%s%" PRId64, axis > 0 ? "x" : "", shape->dims[axis]);
    }
    text_append(text, " @%s>", array_device(array)->name);
}

/* NumPy leaves out what it would infer from the values. */
static void close_repr(Page *page, const Array *array) {
    NDDType dtype = array_dtype(array);
    bool is_empty = array_size(array) == 0;
    if (is_empty && array_shape(array)->ndim > 1) {
        text_append(&page->text, ", shape=%s", SHAPE_TEXT(array_shape(array)));
    }
    if (is_empty || (dtype != ND_FLOAT64 && dtype != ND_INT64 && dtype != ND_BOOL)) {
        char word[32];
        int length = snprintf(word, sizeof word, "dtype=%s", nd_dtype_name(dtype));
        add_comma(page);
        bool fits = page->text.length - page->line_start + (size_t)length + 2 <= LINE_WIDTH;
        if (!fits) {
            new_line(page, 0, 0);
        }
        text_append(&page->text, "%s%s", fits ? " " : "", word);
    }
    text_append(&page->text, ")");
}

static bool lay_out(Page *page, Array *array, NDPrintStyle style) {
    if (style < ND_PRINT_MXNET || style > ND_PRINT_REPR) {
        return FAIL(ND_ERROR_ARGUMENT, "%d is not a style of printing", (int)style);
    }
    if (array_is_quantised(array)) {
        text_append(&page->text, "<quantised matrix %s %s @%s>\n", SHAPE_TEXT(array_shape(array)),
                    nd_dtype_name(array_dtype(array)), array_device(array)->name);
        return !page->text.failed;
    }
    page->is_repr = style == ND_PRINT_REPR;
    text_append(&page->text, "%s", page->is_repr ? "array(" : "");
    page->margin = (int)page->text.length;
    if (!add_values(page, array)) {
        return false;
    }
    if (style == ND_PRINT_MXNET) {
        add_footer(&page->text, array);
    } else if (page->is_repr) {
        close_repr(page, array);
    }
    text_append(&page->text, "\n");
    return !page->text.failed;
}

NDStatus(nd_print)(NDArray *array, const NDPrintOptions *options) {
    PUBLIC_CALL(options);
    NDPrintOptions chosen = {ND_DEFAULTS(NDPrintOptions)};
    OWNED Array *self = any_array_from_handle(array);
    Page page = {0};
    if (self != NULL && call_read_options(&chosen, sizeof chosen, options)) {
        lay_out(&page, self, chosen.style);
    }
    print_and_free(&page.text, chosen.stream);
    return call_status();
}
