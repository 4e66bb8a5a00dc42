/* plot() and imshow(), which draw with characters. */
#include "modules/modules.h"
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    PLOT_ROWS = 15,
    MAX_PLOT_COLUMNS = 100,
    LABEL_WIDTH = 10,
    MAX_IMAGE_ROWS = 96
};

typedef struct Interval {
    double low;
    double high;
} Interval;

static int terminal_columns(void) {
    struct winsize size = {0};
    bool is_known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 2 * LABEL_WIDTH;
    return is_known ? size.ws_col : 80;
}

/* Returns the least and the greatest of the finite numbers. */
static Interval finite_interval(const double *numbers, int64_t count) {
    Interval span = {INFINITY, -INFINITY};
    for (int64_t item = 0; item < count; item++) {
        if (isfinite(numbers[item])) {
            span = (Interval){fmin(span.low, numbers[item]), fmax(span.high, numbers[item])};
        }
    }
    if (span.low > span.high) {
        raise_error(ERROR_VALUE, "there is no finite value to draw");
    }
    return span;
}

/* Maps the interval onto [0, 1]. Halving first keeps the widest interval from overflowing. */
static double fraction_of(Interval span, double number) {
    double width = span.high / 2 - span.low / 2;
    return width > 0 ? fmin(fmax((number / 2 - span.low / 2) / width, 0), 1) : 0.5;
}

/* Braille gives each character two by four dots. */
typedef struct Canvas {
    int columns;
    unsigned char cells[PLOT_ROWS][MAX_PLOT_COLUMNS];
} Canvas;

static void draw_line(Canvas *canvas, const double from[2], const double to[2]) {
    static const unsigned char dots[4][2] = {{1, 8}, {2, 16}, {4, 32}, {64, 128}};
    int steps =
        1 + (int)(2 * MAX_PLOT_COLUMNS * fmax(fabs(to[0] - from[0]), fabs(to[1] - from[1])));
    for (int step = 0; step <= steps; step++) {
        double along = (double)step / steps;
        long x = lround((from[0] + along * (to[0] - from[0])) * (2 * canvas->columns - 1));
        long y = lround((1 - from[1] - along * (to[1] - from[1])) * (4 * PLOT_ROWS - 1));
        canvas->cells[y / 4][x / 2] |= dots[y % 4][x % 2];
    }
}

static void print_canvas(const Canvas *canvas, Interval across, Interval up) {
    for (int row = 0; row < PLOT_ROWS; row++) {
        double share = 1 - (double)row / (PLOT_ROWS - 1);
        bool has_label = row % (PLOT_ROWS / 2) == 0;
        Value *line = has_label ? new_formatted("%*.4g \u2524", LABEL_WIDTH,
                                                up.low * (1 - share) + up.high * share)
                                : new_formatted("%*s \u2502", LABEL_WIDTH, "");
        for (int column = 0; column < canvas->columns; column++) {
            unsigned dots = canvas->cells[row][column];
            add_character(line, dots != 0 ? 0x2800 + dots : ' ');
        }
        puts(line->bytes);
    }
    Value *axis = new_formatted("%*s \u2514", LABEL_WIDTH, "");
    puts(add_repeated(axis, "\u2500", canvas->columns)->bytes);
    printf("%*s  %-*.4g%*.4g\n", LABEL_WIDTH, "", canvas->columns / 2, across.low,
           canvas->columns - canvas->columns / 2, across.high);
}

static Value *builtin_plot(Value **arguments) {
    bool has_x = is_given(arguments[1]);
    NDArray *y = host_array_of(arguments[has_x]);
    NDShape shape = nd_shape(y);
    if (shape.ndim < 1 || shape.ndim > 2 || nd_size(y) == 0) {
        raise_error(ERROR_VALUE, "plot needs a vector, or a matrix with a column for each curve");
    }
    int64_t points = shape.dims[0];
    int64_t curves = nd_size(y) / points;
    NDArray *x = host_array_of(has_x ? arguments[0] : new_range(0, points, 1));
    if (nd_size(x) != points) {
        raise_error(ERROR_VALUE, "x has %lld values, but y has %lld", (long long)nd_size(x),
                    (long long)points);
    }
    const double *xs = numbers_of(x);
    const double *ys = numbers_of(y);
    Interval across = finite_interval(xs, points);
    Interval up = finite_interval(ys, points * curves);
    Canvas canvas = {(int)fmin(terminal_columns() - LABEL_WIDTH - 3, MAX_PLOT_COLUMNS), {{0}}};
    for (int64_t item = 0; item < points * curves; item++) {
        int64_t before = item - curves;
        bool is_joined = before >= 0 && isfinite(xs[before / curves]) && isfinite(ys[before]);
        before = is_joined ? before : item;
        if (isfinite(xs[item / curves]) && isfinite(ys[item])) {
            draw_line(
                &canvas,
                (double[]){fraction_of(across, xs[before / curves]), fraction_of(up, ys[before])},
                (double[]){fraction_of(across, xs[item / curves]), fraction_of(up, ys[item])});
        }
    }
    print_canvas(&canvas, across, up);
    return NONE;
}

typedef struct Image {
    const double *pixels; /* rows, columns, channels */
    int64_t rows;
    int64_t columns;
    int64_t channels;
    Interval span;
    int64_t step; /* the side of the square of pixels that is drawn as one */
} Image;

static Image image_of(Value *value) {
    NDArray *array = host_array_of(value);
    NDShape shape = nd_shape(array);
    bool has_channels = shape.ndim == 3 && (shape.dims[2] == 1 || shape.dims[2] == 3);
    if (shape.ndim == 3 && !has_channels && (shape.dims[0] == 1 || shape.dims[0] == 3)) {
        array = temporary(nd_transpose(array, .axes = ND_AXES(1, 2, 0), HERE));
        shape = nd_shape(array);
    } else if (shape.ndim != 2 && !has_channels) {
        raise_error(ERROR_VALUE,
                    "imshow needs rows and columns, with 1 or 3 channels first or last");
    }
    const double *pixels = numbers_of(array);
    return (Image){pixels,
                   shape.dims[0],
                   shape.dims[1],
                   shape.ndim == 3 ? shape.dims[2] : 1,
                   finite_interval(pixels, nd_size(array)),
                   1};
}

/* The mean of a block, from 0 to 255. Channel -1 is the mean of all three. */
static int level_at(const Image *image, int64_t row, int64_t column, int channel) {
    double total = 0;
    int64_t count = 0;
    for (int64_t y = row; y < row + image->step && y < image->rows; y++) {
        for (int64_t x = column; x < column + image->step && x < image->columns; x++) {
            for (int64_t part = 0; part < image->channels; part++) {
                double pixel = image->pixels[(y * image->columns + x) * image->channels + part];
                bool counts = channel < 0 || part == channel % image->channels;
                total += counts ? fraction_of(image->span, pixel) : 0;
                count += counts;
            }
        }
    }
    return count > 0 ? (int)lround(255 * total / (double)count) : 0;
}

/* A half block shows two pixels: the upper in the foreground colour, and the lower in the
 * background colour. */
static void print_in_colour(const Image *image) {
    for (int64_t row = 0; row < image->rows; row += 2 * image->step) {
        for (int64_t column = 0; column < image->columns; column += image->step) {
            for (int half = 0; half < 2 && row + half * image->step < image->rows; half++) {
                int64_t y = row + half * image->step;
                printf("\033[%d;2;%d;%d;%dm", half == 0 ? 38 : 48, level_at(image, y, column, 0),
                       level_at(image, y, column, 1), level_at(image, y, column, 2));
            }
            printf("\u2580");
        }
        printf("\033[0m\n");
    }
}

static void print_in_letters(const Image *image) {
    static const char ramp[] = " .:-=+*#%@";
    for (int64_t row = 0; row < image->rows; row += image->step) {
        for (int64_t column = 0; column < image->columns; column += image->step) {
            char letter = ramp[level_at(image, row, column, -1) * (sizeof ramp - 1) / 256];
            printf("%c%c", letter, letter);
        }
        putchar('\n');
    }
}

static Value *builtin_imshow(Value **arguments) {
    Image image = image_of(arguments[0]);
    bool has_colour = isatty(STDOUT_FILENO) && getenv("NO_COLOR") == NULL;
    int64_t widest = terminal_columns() / (has_colour ? 1 : 2);
    while (image.columns > widest * image.step || image.rows > MAX_IMAGE_ROWS * image.step) {
        image.step++;
    }
    if (has_colour) {
        print_in_colour(&image);
    } else {
        print_in_letters(&image);
    }
    return NONE;
}

const Builtin drawing_builtins[] = {
    {"plot", "x, y=None", builtin_plot, "Draws y against x, or x alone. Columns are curves."},
    {"imshow", "image", builtin_imshow, "Draws an image, from its least value to its greatest."},
    {0},
};
