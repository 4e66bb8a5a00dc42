/* The progress bar, and plots. */
#include "support.h"

#include <fnmatch.h>
#include <math.h>
#include <pty.h>
#include <string.h>
#include <unistd.h>

static void run_steps(NDLoader *loader, NDProgress *progress, int steps) {
    while (steps > 0) {
        if (nd_loader_next(loader)) {
            nd_progress_update(progress, nd_loader_batch(loader, 0));
            steps--;
        }
    }
}

static void check_matches(const char *text, const char *pattern) {
    REQUIRE(fnmatch(pattern, text, 0) == 0, "%s", text);
}

TEST(each_epoch_has_one_line_with_the_mean_over_its_rows, EACH_DEVICE) {
    char text[512];
    FILE *stream = fmemopen(text, sizeof text, "w");
    NDLoader *loader = nd_loader(ND_LIST(VECTOR(1, 2, 3, 4, 10)), 2);
    NDProgress *progress = nd_progress(loader, .epochs = 10, .unit = "cats", .stream = stream);
    CHECK_ERROR(nd_progress_update(progress, VECTOR(1)) != ND_OK, ND_ERROR_ARGUMENT,
                "no current batch");
    run_steps(loader, progress, 4);
    nd_loader_reset(loader);
    run_steps(loader, progress, 2);
    nd_progress_finish(progress);
    nd_progress_finish(progress);
    fclose(stream);
    check_matches(text, "epoch  1/10  loss 4.0000  * cats/s  *.??? s\nepoch  2/10  loss 1.5000 * "
                        "s\nepoch  3/10  loss 2.5000 * s\n");
}

TEST(a_terminal_gets_a_bar, ON_HOST) {
    setenv("TERM", "xterm", 1);
    int outer = 0;
    int inner = 0;
    ck_assert(openpty(&outer, &inner, NULL, NULL, &(struct winsize){.ws_col = 64}) == 0);
    FILE *stream = fdopen(inner, "w");
    NDLoader *loader = nd_loader(ND_LIST(VECTOR(1, 2)), 1);
    NDProgress *progress = nd_progress(loader, .stream = stream);
    run_steps(loader, progress, 1);
    nd_progress_finish(progress);
    char text[256] = "";
    ck_assert(read(outer, text, sizeof text - 1) > 0);
    check_matches(text, "\repoch 1 [[]#####.....] loss 1.0000 *");
    fclose(stream);
    close(outer);
}

static const char *plotted(void) {
    static char text[8192];
    FILE *file = fopen(scratch_path("a.svg"), "r");
    ck_assert_ptr_nonnull(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return text;
}

TEST(a_plot_has_its_lines_with_gaps_and_its_texts_stay_text, EACH_DEVICE) {
    nd_save_plot(scratch_path("a.svg"), VECTOR(0, 1, 2, 4, 5), VECTOR(0, 5, NAN, 10, 5),
                 .title = "<b> & \xFF", .names = ND_NAMES("loss"),
                 .points = nd_reshape(VECTOR(5, 0), ND_SHAPE(1, 2)));
    check_matches(plotted(), "<svg *>&#60;b&#62; &#38; \\\\xff</text>*d='M0 3000h0L1120 1500M4480 "
                             "0h0L5600 1500'*>loss</text>*cx='5600' cy='3000'/>\n</svg>\n");
    CHECK_ERROR(nd_save_plot(scratch_path("a.svg"), VECTOR(0, 1), VECTOR(1)) != ND_OK,
                ND_ERROR_SHAPE, "a row for each x");
    CHECK_ERROR(nd_save_plot(scratch_path("no/a.svg"), VECTOR(0), VECTOR(1)) != ND_OK,
                ND_ERROR_FILE, "no/a.svg: ");
}

TEST(any_range_gets_a_few_ticks, ON_HOST) {
    const double ranges[][2] = {{0, 0},           {1e300, 1e300}, {-1e306, 1e306},
                                {1e-320, 2e-320}, {1, 1 + 1e-15}, {NAN, INFINITY}};
    for (int item = 0; item < 6; item++) {
        NDArray *values = nd_array(((NDValues){2, ranges[item]}), ND_SHAPE(2), .dtype = ND_FLOAT64);
        nd_save_plot(scratch_path("a.svg"), values, values);
        check_matches(plotted(), "<svg *</svg>\n");
    }
}
