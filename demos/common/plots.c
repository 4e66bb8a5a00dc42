/* Writes SVG by hand, since three fixed pictures need only plain shapes and text. */
#include "plots.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum {
    MOST_POINTS = 200,
    PLOT_WIDTH = 560,
    PLOT_HEIGHT = 300,
    MARGIN = 56,
    TICKS = 5,

    SIDE = 28,
    ZOOM = 3,
    SHADES = 16,
    COLUMNS = 8,
    PICTURES = 4 * COLUMNS,
    CELL_WIDTH = 104,
    CELL_HEIGHT = 130,
};

typedef struct Picture {
    char path[4096];
    FILE *file;
} Picture;

static Picture open_picture(const char *folder, const char *name, int width, int height) {
    Picture picture;
    snprintf(picture.path, sizeof picture.path, "%s/%s", folder, name);
    picture.file = fopen(picture.path, "w");
    if (picture.file == NULL) {
        demo_fail("Cannot write %s: %s.", picture.path, strerror(errno));
    }
    fprintf(picture.file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-size='13' "
            "font-family='sans-serif' text-anchor='middle'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            width, height);
    return picture;
}

static void close_picture(const Picture *picture) {
    fputs("</svg>\n", picture->file);
    bool has_failed = ferror(picture->file) != 0;
    if (fclose(picture->file) != 0 || has_failed) {
        demo_fail("Cannot write %s: %s.", picture->path, strerror(errno));
    }
    printf("wrote %s\n", picture->path);
}

void curve_add(Curve *curve, const Training *training, NDArray *loss) {
    ND_PAUSE;
    if (curve->sums == NULL) {
        int64_t steps = training->steps - training->step;
        *curve = (Curve){training->step, steps, (steps + MOST_POINTS - 1) / MOST_POINTS,
                         nd_keep(nd_zeros(ND_SHAPE(MOST_POINTS, 1)))};
    }
    NDArray *sum = nd_index(curve->sums, ND_AT((training->step - curve->first_step) / curve->span));
    nd_add(sum, loss, .out = sum);
}

/* The least of 1, 2 and 5 times a power of ten that covers the range in TICKS steps. */
static double tick_step(double range) {
    double power = pow(10, floor(log10(range / TICKS)));
    static const double factors[] = {1, 2, 5, 10};
    const double *factor = factors;
    while (*factor < 10 && *factor * power * TICKS < range) {
        factor++;
    }
    return *factor * power;
}

static void draw_axes(FILE *file, double step_tick, double loss_tick) {
    for (int tick = 0; tick <= TICKS; tick++) {
        int x = MARGIN + tick * PLOT_WIDTH / TICKS;
        int y = MARGIN + PLOT_HEIGHT - tick * PLOT_HEIGHT / TICKS;
        fprintf(file, "<path d='M%d %dh%d' stroke='#ddd'/>\n", MARGIN, y, PLOT_WIDTH);
        fprintf(file, "<text x='%d' y='%d' text-anchor='end'>%g</text>\n", MARGIN - 8, y + 4,
                tick * loss_tick);
        fprintf(file, "<text x='%d' y='%d'>%g</text>\n", x, MARGIN + PLOT_HEIGHT + 20,
                tick * step_tick);
    }
    int middle = MARGIN + PLOT_WIDTH / 2;
    fprintf(file, "<text x='%d' y='%d'>step</text>\n", middle, MARGIN + PLOT_HEIGHT + 42);
    fprintf(file, "<text x='%d' y='%d' font-size='16'>Training loss</text>\n", middle, MARGIN - 20);
}

void plot_curve(const char *folder, const char *name, Curve *curve) {
    if (curve->sums == NULL) {
        return;
    }
    float losses[MOST_POINTS];
    nd_to_host(curve->sums, losses, sizeof losses);
    nd_free(curve->sums);
    double highest = 1e-6;
    int points = 0;
    for (int64_t left = curve->steps; left > 0; left -= curve->span, points++) {
        losses[points] /= (float)(left < curve->span ? left : curve->span);
        highest = isfinite(losses[points]) ? fmax(highest, losses[points]) : highest;
    }
    double step_tick = tick_step(fmax((double)(curve->first_step + curve->steps), TICKS));
    double loss_tick = tick_step(highest);
    Picture picture = open_picture(folder, name, PLOT_WIDTH + 2 * MARGIN, PLOT_HEIGHT + 2 * MARGIN);
    draw_axes(picture.file, step_tick, loss_tick);
    fputs("<polyline fill='none' stroke='#1f62b4' stroke-width='2' points='", picture.file);
    for (int point = 0; point < points; point++) {
        double step = (double)curve->first_step + (point + 0.5) * (double)curve->span;
        double height = fmin(losses[point] / (TICKS * loss_tick), 1);
        fprintf(picture.file, "%.1f,%.1f ", MARGIN + PLOT_WIDTH * step / (TICKS * step_tick),
                MARGIN + PLOT_HEIGHT * (1 - height));
    }
    fputs("'/>\n", picture.file);
    close_picture(&picture);
}

/* One path for each shade keeps the file small. */
static void draw_image(FILE *file, const float *pixels) {
    fprintf(file, "<g transform='scale(%d)' shape-rendering='crispEdges'>\n", ZOOM);
    for (int shade = 1; shade < SHADES; shade++) {
        int grey = SHADES - 1 - shade;
        fprintf(file, "<path fill='#%x%x%x' d='M0 0", grey, grey, grey);
        for (int pixel = 0; pixel < SIDE * SIDE; pixel++) {
            if (lroundf(pixels[pixel] * (SHADES - 1)) == shade) {
                fprintf(file, "M%d %dh1v1h-1z", pixel % SIDE, pixel / SIDE);
            }
        }
        fputs("'/>\n", file);
    }
    fputs("</g>\n", file);
}

static void draw_caption(FILE *file, int guess, int truth) {
    static const char *const names[] = {"T-shirt", "trouser", "pullover", "dress", "coat",
                                        "sandal",  "shirt",   "sneaker",  "bag",   "ankle boot"};
    int middle = SIDE * ZOOM / 2;
    fprintf(file, "<text x='%d' y='%d' fill='%s'>%s</text>\n", middle, SIDE * ZOOM + 16,
            guess == truth ? "black" : "#c22", names[guess]);
    if (guess != truth && truth >= 0 && truth < (int)(sizeof names / sizeof *names)) {
        fprintf(file, "<text x='%d' y='%d'>(is %s)</text>\n", middle, SIDE * ZOOM + 32,
                names[truth]);
    }
}

void plot_predictions(const char *folder, const char *name, Network network, NDDict *model,
                      Dataset data) {
    ND_SCOPE;
    static float pixels[PICTURES][SIDE * SIDE];
    int32_t guesses[PICTURES];
    int32_t truths[PICTURES];
    NDArray *images = nd_index(data.images, ND_RANGE(0, PICTURES));
    NDArray *labels = nd_index(data.labels, ND_RANGE(0, PICTURES));
    nd_to_host(images, pixels, sizeof pixels);
    nd_to_host(nd_cast(labels, ND_INT32), truths, sizeof truths);
    nd_to_host(nd_argmax(network(model, images), .axis = 1, .dtype = ND_INT32), guesses,
               sizeof guesses);
    Picture picture =
        open_picture(folder, name, COLUMNS * CELL_WIDTH, PICTURES / COLUMNS * CELL_HEIGHT + 10);
    for (int item = 0; item < nd_size(labels); item++) {
        fprintf(picture.file, "<g transform='translate(%d %d)'>\n",
                item % COLUMNS * CELL_WIDTH + 10, item / COLUMNS * CELL_HEIGHT + 10);
        draw_image(picture.file, pixels[item]);
        draw_caption(picture.file, guesses[item], truths[item]);
        fputs("</g>\n", picture.file);
    }
    close_picture(&picture);
}

/* From columns of x and y to the picture's pixels. The corners are those of what it shows. */
static void write_places(FILE *file, const char *before, const char *between, const char *after,
                         NDArray *places, NDArray *corners) {
    NDArray *least = nd_index(corners, ND_AT(0));
    NDArray *shares =
        nd_divide(nd_subtract(places, least), nd_subtract(nd_index(corners, ND_AT(1)), least));
    for (int64_t row = 0; row < nd_shape(shares).dims[0]; row++) {
        float place[2];
        nd_to_host(nd_index(shares, ND_AT(row)), place, sizeof place);
        fprintf(file, "%s%.1f%s%.1f%s", before, MARGIN + place[0] * PLOT_WIDTH, between,
                MARGIN + (1 - place[1]) * PLOT_HEIGHT, after);
    }
}

void plot_fit(const char *folder, const char *name, NDArray *points, NDArray *curve) {
    ND_SCOPE;
    ND_CONTEXT(nd_cpu(0));
    points = nd_as_in_context(points, nd_cpu(0));
    curve = nd_as_in_context(curve, nd_cpu(0));
    NDArray *middle = nd_index(curve, ND_ALL, ND_RANGE(0, 2));
    NDArray *reach =
        nd_outer(nd_index(curve, ND_ALL, ND_AT(2)), nd_array(ND_VALUES(0, 2), ND_SHAPE(2)));
    NDArray *band = nd_concat(
        ND_LIST(nd_add(middle, reach), nd_reverse(nd_subtract(middle, reach), ND_AXES(0))), 0);
    NDArray *corners = nd_quantile(nd_concat(ND_LIST(band, points), 0), ND_VALUES(0, 1), .axis = 0);
    Picture picture = open_picture(folder, name, PLOT_WIDTH + 2 * MARGIN, PLOT_HEIGHT + 2 * MARGIN);
    fprintf(picture.file,
            "<text x='%d' y='%d' font-size='16'>The mean, and two deviations</text>\n",
            MARGIN + PLOT_WIDTH / 2, MARGIN - 20);
    fputs("<polygon fill='#cfe0f5' points='", picture.file);
    write_places(picture.file, "", ",", " ", band, corners);
    fputs("'/>\n<polyline fill='none' stroke='#1f62b4' stroke-width='2' points='", picture.file);
    write_places(picture.file, "", ",", " ", middle, corners);
    fputs("'/>\n", picture.file);
    write_places(picture.file, "<circle r='2.5' cx='", "' cy='", "'/>\n", points, corners);
    close_picture(&picture);
}
