/* The printed tape, and the search for anomalies. */
#include "support.h"

static char *tape_text(NDArray *head, bool graphviz) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    nd_print_tape(head, .stream = stream, .graphviz = graphviz);
    fclose(stream);
    return text;
}

TEST(the_tape_prints_as_text_and_as_a_graph, ON_HOST) {
    NDArray *x = VECTOR(1, 2);
    nd_attach_grad(x, .where = "a.c:1");
    ND_RECORD;
    NDArray *y = nd_multiply(x, nd_scalar(2), .where = "a.c:2");
    nd_sum(x, .out = nd_index(y, ND_AT(0)), .where = "\"b\".c:3");
    char *text = tape_text(y, false);
    ck_assert_str_eq(
        text, "%0 = leaf: float32 (2,) @cpu(0), from nd_attach_grad at a.c:1\n"
              "%1 = multiply(%0, constant): float32 (2,) @cpu(0), from nd_multiply at a.c:2\n"
              "%2 = sum(%0) into %1: float32 (1,) @cpu(0), from nd_sum at \"b\".c:3\n");
    free(text);
    text = tape_text(y, true);
    ck_assert_str_eq(text,
                     "digraph tape {\n"
                     "  n0 [shape=ellipse, label=\"leaf\\nfloat32 (2,) @cpu(0)\\na.c:1\"];\n"
                     "  n1 [shape=box, label=\"multiply\\nfloat32 (2,) @cpu(0)\\na.c:2\"];\n"
                     "  n0 -> n1;\n"
                     "  n2 [shape=box, label=\"sum\\nfloat32 (1,) @cpu(0)\\n\\\"b\\\".c:3\"];\n"
                     "  n0 -> n2;\n"
                     "  n1 -> n2 [style=dashed];\n"
                     "}\n");
    free(text);
    nd_backward(y);
    text = tape_text(y, false);
    ck_assert_ptr_nonnull(strstr(text, "released"));
    free(text);
}

static void check_anomaly(bool failed, const char *where, const char *words) {
    ck_assert_str_eq(nd_last_error() != NULL ? nd_last_error()->where : "no error", where);
    CHECK_ERROR(failed, ND_ERROR_NUMERIC, words);
}

TEST(the_first_bad_value_forward_names_its_operator_and_line, EVERYWHERE) {
    ND_DETECT_ANOMALIES;
    NDArray *zero = VECTOR(0, 1);
    check_anomaly(nd_sum(nd_log(zero, .where = "a.c:7")) == NULL, "a.c:7",
                  "nd_log: the first infinity");
    check_anomaly(nd_divide(zero, zero, .where = "a.c:8") == NULL, "a.c:8",
                  "nd_divide: the first NaN");
    check_anomaly(nd_array(ND_VALUES(NAN), ND_SHAPE(1), .where = "a.c:9") == NULL, "a.c:9",
                  "nd_array");
}

TEST(a_mask_of_infinities_is_no_anomaly_until_it_makes_a_nan, EACH_DEVICE) {
    ND_DETECT_ANOMALIES;
    NDArray *masked = nd_add(VECTOR(1, 2), VECTOR(-INFINITY, 0));
    CHECK_VALUES(nd_softmax(masked), 0, 1);
    CHECK_VALUES(nd_logsumexp(masked), 2);
    check_anomaly(nd_softmax(nd_index(masked, ND_AT(0)), .where = "a.c:1") == NULL, "a.c:1",
                  "first NaN");
}

TEST(the_first_bad_gradient_names_the_line_that_recorded_it, EVERYWHERE) {
    NDArray *x = LEAF(0, 4);
    ND_RECORD;
    NDArray *y = nd_sum(nd_sqrt(nd_multiply(x, nd_scalar(2)), .where = "model.c:12"));
    {
        ND_DETECT_ANOMALIES;
        check_anomaly(nd_backward(y, .retain_graph = true) != ND_OK, "model.c:12",
                      "nd_sqrt: in backward, the first infinity");
        CHECK_VALUES(nd_grad(x), 0, 0);
    }
    ck_assert_int_eq(nd_backward(y), ND_OK);
}

TEST(the_environment_turns_the_search_on, ON_HOST) {
    setenv("NDARRAY_ANOMALIES", "1", 1);
    CHECK_ERROR(nd_sqrt(VECTOR(-1)) == NULL, ND_ERROR_NUMERIC, "first NaN");
    nd_anomalies_begin(false);
    CHECK_VALUES(nd_sqrt(VECTOR(-1)), NAN);
}
