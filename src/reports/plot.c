/* Line plots as SVG. Places are whole tenths of a pixel, so that no locale can change them. */
#include "base/escape.h"
#include "base/memory.h"
#include "base/text.h"
#include "io/replace.h"
#include "ndarray/array_handle.h"
#include "ndarray/interop/transfer.h"
#include <float.h>
#include <fnmatch.h>
#include <math.h>
#include <ndarray.h>

enum {
    WIDTH = 5600,
    HEIGHT = 3000,
    MARGIN = 700,
    LINE_OF_TEXT = 180,
    TICKS = 5, /* about so many on an axis */
    LONGEST_LABEL = 512
};

static const char *const colours[] = {"#1f62b4", "#e07b14", "#2a9a3c", "#c22", "#8a5cb8", "#666"};

typedef struct Table {
    double *values;
    int64_t rows;
    int64_t columns;
} Table;

typedef struct Axis {
    double least;
    double greatest;
    double tick;
} Axis;

typedef struct Plot {
    NDPlotOptions options;
    Table x, y, band, points;
    Axis across, up;
    Text text;
} Plot;

/* A negative extent may be any. */
static bool read_table(Table *table, NDArray *array, int64_t rows, int64_t columns,
                       const char *rule) {
    ND_SCOPE;
    ND_PAUSE;
    OWNED Array *values =
        array_from_handle(nd_cast(nd_as_in_context(array, nd_cpu(0)), ND_FLOAT64));
    if (values == NULL) {
        return false;
    }
    const NDShape *shape = array_shape(values);
    *table = (Table){NULL, shape->dims[0], shape->ndim > 1 ? shape->dims[1] : 1};
    if (shape->ndim < 1 || shape->ndim > 2 || (rows >= 0 && table->rows != rows) ||
        (columns >= 0 && table->columns != columns)) {
        return FAIL(ND_ERROR_SHAPE, "%s, not %s", rule, SHAPE_TEXT(shape));
    }
    table->values = array_read_new(values);
    return table->values != NULL;
}

static bool read_tables(Plot *self, NDArray *x, NDArray *y) {
    const NDPlotOptions *options = &self->options;
    return read_table(&self->x, x, -1, 1, "x must be (count,)") &&
           read_table(&self->y, y, self->x.rows, -1, "y must have a row for each x") &&
           (options->band == ND_ABSENT || read_table(&self->band, options->band, self->x.rows, 1,
                                                     "the band must have a number for each x")) &&
           (options->points == ND_ABSENT ||
            read_table(&self->points, options->points, -1, 2, "the points must be (any, 2)")) &&
           (self->y.columns > 0 || FAIL(ND_ERROR_SHAPE, "y has no lines")) &&
           (options->names.count == 0 ||
            (options->names.count == (size_t)self->y.columns && options->names.names != NULL) ||
            FAIL(ND_ERROR_ARGUMENT, "there must be a name for each line, or none"));
}

/* The range between two such values is finite too. */
static bool is_drawable(double value) {
    return fabs(value) < DBL_MAX / 16;
}

static void include(Axis *axis, double value) {
    if (is_drawable(value)) {
        axis->least = fmin(axis->least, value);
        axis->greatest = fmax(axis->greatest, value);
    }
}

/* A tick is 1, 2 or 5 times a power of ten, and the axis ends at ticks. */
static void round_off(Axis *axis) {
    if (axis->least > axis->greatest) {
        *axis = (Axis){0, 1};
    }
    double size = fmax(fabs(axis->least), fabs(axis->greatest));
    double range = fmax(axis->greatest - axis->least, size > 1e-300 ? size * 1e-4 : 1);
    double power = pow(10, floor(log10(range / TICKS)));
    double needed = range / TICKS / power;
    axis->tick = power * (needed <= 1 ? 1 : needed <= 2 ? 2 : needed <= 5 ? 5 : 10);
    axis->least = floor(axis->least / axis->tick) * axis->tick;
    axis->greatest = fmax(ceil(axis->greatest / axis->tick) * axis->tick, axis->least + axis->tick);
}

static double height_at(const Plot *self, int64_t row, int64_t line) {
    return self->y.values[row * self->y.columns + line];
}

static void find_axes(Plot *self) {
    self->across = (Axis){INFINITY, -INFINITY};
    self->up = self->across;
    for (int64_t row = 0; row < self->x.rows; row++) {
        include(&self->across, self->x.values[row]);
        for (int64_t line = 0; line < self->y.columns; line++) {
            include(&self->up, height_at(self, row, line));
        }
    }
    for (int64_t row = 0; row < self->band.rows; row++) {
        include(&self->up, height_at(self, row, 0) - self->band.values[row]);
        include(&self->up, height_at(self, row, 0) + self->band.values[row]);
    }
    for (int64_t row = 0; row < self->points.rows; row++) {
        include(&self->across, self->points.values[2 * row]);
        include(&self->up, self->points.values[2 * row + 1]);
    }
    round_off(&self->across);
    round_off(&self->up);
}

static long place_on(const Axis *axis, double value, int length) {
    return lround((value - axis->least) / (axis->greatest - axis->least) * length);
}

/* Writes the place between these texts, if it has one. */
static bool write_place(Plot *self, const char *before, const char *between, const char *after,
                        double x, double y) {
    bool has_place = is_drawable(x) && is_drawable(y);
    if (has_place) {
        text_append(&self->text, "%s%ld%s%ld%s", before, place_on(&self->across, x, WIDTH), between,
                    HEIGHT - place_on(&self->up, y, HEIGHT), after);
    }
    return has_place;
}

static void write_label(Plot *self, long x, long y, const char *anchor, const char *colour,
                        const char *label) {
    char shown[LONGEST_LABEL] = "";
    append_escaped(shown, sizeof shown, label != NULL ? label : "", "");
    text_append(&self->text, "<text x='%ld' y='%ld' text-anchor='%s' fill='%s'>", x, y, anchor,
                colour);
    for (const char *letter = shown; *letter != '\0'; letter++) {
        bool is_markup = *letter == '<' || *letter == '>' || *letter == '&';
        text_append(&self->text, is_markup ? "&#%d;" : "%c", *letter);
    }
    text_append(&self->text, "</text>\n");
}

static void draw_ticks(Plot *self, const Axis *axis, bool is_across) {
    for (long tick = lround(axis->least / axis->tick); tick <= lround(axis->greatest / axis->tick);
         tick++) {
        double value = (double)tick * axis->tick;
        long place = place_on(axis, value, is_across ? WIDTH : HEIGHT);
        char label[32];
        snprintf(label, sizeof label, "%g", value);
        if (is_across) {
            write_label(self, place, HEIGHT + LINE_OF_TEXT, "middle", "black", label);
        } else {
            text_append(&self->text, "<path d='M0 %ldh%d' stroke='#ddd' stroke-width='10'/>\n",
                        HEIGHT - place, WIDTH);
            write_label(self, -LINE_OF_TEXT / 2, HEIGHT - place + LINE_OF_TEXT / 4, "end", "black",
                        label);
        }
    }
}

static void draw_band(Plot *self) {
    text_append(&self->text, "<polygon fill='#cfe0f5' points='");
    for (int64_t step = 0; step < 2 * self->band.rows; step++) {
        bool is_above = step < self->band.rows;
        int64_t row = is_above ? step : 2 * self->band.rows - 1 - step;
        double reach = self->band.values[row];
        write_place(self, "", ",", " ", self->x.values[row],
                    height_at(self, row, 0) + (is_above ? reach : -reach));
    }
    text_append(&self->text, "'/>\n");
}

static void draw_line(Plot *self, int64_t line) {
    const char *colour = colours[line % (int64_t)(sizeof colours / sizeof(char *))];
    text_append(&self->text,
                "<path fill='none' stroke='%s' stroke-width='18' stroke-linecap='round' d='",
                colour);
    bool is_joined = false;
    for (int64_t row = 0; row < self->x.rows; row++) {
        is_joined = write_place(self, is_joined ? "L" : "M", " ", is_joined ? "" : "h0",
                                self->x.values[row], height_at(self, row, line));
    }
    text_append(&self->text, "'/>\n");
    if (self->options.names.count > 0) {
        write_label(self, WIDTH, (line + 1) * LINE_OF_TEXT, "end", colour,
                    self->options.names.names[line]);
    }
}

static void draw(Plot *self) {
    text_append(&self->text,
                "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='%d %d %d "
                "%d' font-size='130' font-family='sans-serif' style='background:white'>\n",
                (WIDTH + 2 * MARGIN) / 10, (HEIGHT + 2 * MARGIN) / 10, -MARGIN, -MARGIN,
                WIDTH + 2 * MARGIN, HEIGHT + 2 * MARGIN);
    draw_band(self);
    draw_ticks(self, &self->across, true);
    draw_ticks(self, &self->up, false);
    write_label(self, WIDTH / 2, -LINE_OF_TEXT, "middle", "black", self->options.title);
    write_label(self, WIDTH / 2, HEIGHT + 5 * LINE_OF_TEXT / 2, "middle", "black",
                self->options.x_label);
    for (int64_t line = 0; line < self->y.columns; line++) {
        draw_line(self, line);
    }
    for (int64_t row = 0; row < self->points.rows; row++) {
        write_place(self, "<circle r='25' cx='", "' cy='", "'/>\n", self->points.values[2 * row],
                    self->points.values[2 * row + 1]);
    }
    text_append(&self->text, "</svg>\n");
}

static bool check_ending(const char *path) {
    return path == NULL || fnmatch("*.svg", path, FNM_CASEFOLD) == 0 ||
           FAIL(ND_ERROR_ARGUMENT, "%s: the name must end in .svg", path);
}

NDStatus(nd_save_plot)(const char *path, NDArray *x, NDArray *y, const NDPlotOptions *options) {
    PUBLIC_CALL(options);
    Plot plot = {{ND_DEFAULTS(NDPlotOptions)}};
    if (call_read_options(&plot.options, sizeof plot.options, options) && check_ending(path) &&
        read_tables(&plot, x, y)) {
        find_axes(&plot);
        draw(&plot);
        (void)(!plot.text.failed && replace_file(path, plot.text.characters, plot.text.length));
    }
    free(plot.text.characters);
    free(plot.x.values);
    free(plot.y.values);
    free(plot.band.values);
    free(plot.points.values);
    return call_status();
}
