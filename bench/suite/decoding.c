/* One token of a model with SmolLM2-135M's shapes and random weights. The size is the number of
 * tokens in its cache, with the new one. */
#include "suite.h"

enum {
    VOCABULARY = 49152,
    WIDTH = 576,
    HIDDEN = 1536,
    BLOCKS = 30,
    KEY_HEADS = 3,
    FEATURES = 64,
};

static void add_weight(const Problem *problem, const char *name, int block, int64_t rows,
                       int64_t columns) {
    nd_dict_set(problem->arrays, ND_NAME("%d.%s", block, name),
                nd_random_xavier(ND_SHAPE(rows, columns)));
}

static void create(const Problem *problem) {
    add_integers(problem, "x", VOCABULARY, ND_SHAPE(1, 1));
    add_weight(problem, "tokens", 0, VOCABULARY, WIDTH);
    add_input(problem, "gamma", ND_SHAPE(WIDTH));
    add_input(problem, "angles", ND_SHAPE(FEATURES / 2));
    for (int block = 0; block < BLOCKS; block++) {
        add_weight(problem, "query", block, WIDTH, WIDTH);
        add_weight(problem, "key", block, (int64_t)KEY_HEADS * FEATURES, WIDTH);
        add_weight(problem, "value", block, (int64_t)KEY_HEADS * FEATURES, WIDTH);
        add_weight(problem, "merge", block, WIDTH, WIDTH);
        add_weight(problem, "gate", block, HIDDEN, WIDTH);
        add_weight(problem, "widen", block, HIDDEN, WIDTH);
        add_weight(problem, "narrow", block, WIDTH, HIDDEN);
        add_input(problem, ND_NAME("%d.cache", block),
                  ND_SHAPE(2, 1, KEY_HEADS, problem->size, FEATURES));
    }
}

static NDArray *project(const Problem *problem, const char *name, int block, NDArray *x) {
    return nd_fully_connected(x, input(problem, ND_NAME("%d.%s", block, name)), .flatten = false);
}

static NDArray *heads(const Problem *problem, const char *name, int block, NDArray *x) {
    return nd_reshape(project(problem, name, block, x), ND_SHAPE(1, -1, 1, FEATURES));
}

static NDArray *norm(const Problem *problem, NDArray *x) {
    return nd_rms_norm(x, input(problem, "gamma"), .eps = 1e-5);
}

static NDArray *run_block(const Problem *problem, int block, NDArray *x, NDArray *cosines,
                          NDArray *sines) {
    ND_SCOPE;
    NDArray *y = norm(problem, x);
    NDArray *cache = input(problem, ND_NAME("%d.cache", block));
    NDArray *newest = nd_index(cache, ND_ALL, ND_ALL, ND_ALL, ND_RANGE(-1, ND_NONE));
    nd_assign(nd_index(newest, ND_AT(0)),
              nd_rotary_embedding(heads(problem, "key", block, y), cosines, sines));
    nd_assign(nd_index(newest, ND_AT(1)), heads(problem, "value", block, y));
    y = nd_attention(nd_rotary_embedding(heads(problem, "query", block, y), cosines, sines),
                     nd_index(cache, ND_AT(0)), nd_index(cache, ND_AT(1)));
    x = nd_add(x, project(problem, "merge", block, nd_reshape(y, ND_SHAPE(1, 1, WIDTH))));
    y = norm(problem, x);
    y = nd_multiply(nd_silu(project(problem, "gate", block, y)),
                    project(problem, "widen", block, y));
    return nd_escape(nd_add(x, project(problem, "narrow", block, y)));
}

static NDArray *decode(const Problem *problem) {
    NDArray *cosines = nd_cos(input(problem, "angles"));
    NDArray *sines = nd_sin(input(problem, "angles"));
    NDArray *x = nd_embedding(input(problem, "x"), input(problem, "0.tokens"));
    for (int block = 0; block < BLOCKS; block++) {
        x = run_block(problem, block, x, cosines, sines);
    }
    return project(problem, "tokens", 0, norm(problem, x));
}

const Workload decoding_workload = {"decode", create, decode};
