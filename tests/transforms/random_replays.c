/* Random training steps, with views, writes in place, dropout, optimizers and schedules. Twin
 * models take the same steps, one plainly and one through nd_jit, and must keep the same bits
 * whatever the program does to them between steps. */
#include "support.h"

enum {
    SIDE = 4,
    WEIGHTS = 3,
    STATES = 2,
    VALUES = 6,
    OPERATIONS = 24,
    STEPS = 40
};

typedef struct Model {
    uint64_t seed;
    int64_t depth; /* few elements make scripts, and many make merged programs */
    int operations;
    NDDict *weights;
    NDArray *states[STATES];
    NDArray *snapshot;
    NDOptimizer *optimizer;
    int runs;
} Model;

static NDArray *weight_of(const Model *model, int number) {
    return nd_dict_get(model->weights, ND_NAME("%d", number));
}

static NDArray *random_view(Random *random, NDArray *array) {
    switch (random_below(random, 4)) {
    case 0:
        return nd_index(array, ND_SLICE(ND_NONE, ND_NONE, -1));
    case 1:
        return nd_permute(array, ND_AXES(1, 0, 2));
    default:
        return array;
    }
}

static NDArray *random_row(Random *random, NDArray *array) {
    return nd_index(array, ND_AT(random_below(random, SIDE)));
}

static NDArray *mix_rows(const Model *model, NDArray *a, NDArray *b) {
    NDArray *matrix = nd_index(b, ND_ALL, ND_ALL, ND_AT(0));
    NDArray *product = nd_dot(matrix, nd_reshape(a, ND_SHAPE(SIDE, -1)));
    return nd_cast(nd_reshape(product, ND_SHAPE(SIDE, SIDE, model->depth)), ND_FLOAT32);
}

static NDArray *random_operation(const Model *model, Random *random, NDArray *a, NDArray *b) {
    NDArray *copy = NULL;
    switch (random_below(random, 10)) {
    case 0:
        return nd_tanh(nd_add(a, b));
    case 1:
        return nd_multiply(nd_sigmoid(a), b);
    case 2:
        return nd_dropout(a, 0.25);
    case 3:
        return nd_tanh(mix_rows(model, a, b));
    case 4:
        return nd_subtract(a, nd_mean(b, .axis = random_below(random, 3), .keepdims = true));
    case 5:
        copy = nd_identity(a);
        nd_multiply(random_row(random, copy), nd_scalar(0.5), .out = random_row(random, copy));
        return copy;
    case 6:
        return nd_take(a, nd_random_randint(0, SIDE, ND_SHAPE(SIDE)), .mode = ND_MODE_RAISE);
    case 7:
        return nd_add(a, nd_random_normal(0, 0.1, ND_SHAPE(SIDE, 1, 1)));
    case 8:
        return nd_multiply(a, nd_array(ND_VALUES(1, -1, 0.5, 0.25), ND_SHAPE(SIDE, 1)));
    default:
        return nd_softmax(a, .axis = random_below(random, 2));
    }
}

static void write_state(const Model *model, Random *random, NDArray *value) {
    ND_PAUSE;
    NDArray *state = model->states[random_below(random, STATES)];
    switch (random_below(random, 3)) {
    case 0:
        nd_assign(random_row(random, state), random_row(random, value));
        break;
    case 1:
        nd_tanh(nd_add(random_view(random, state), value), .out = state);
        break;
    default:
        nd_transpose(value, .axes = ND_AXES(1, 0, 2), .out = state);
    }
}

static NDArray *random_step(NDArray *const *inputs, void *argument) {
    Model *model = argument;
    model->runs++;
    Random random = {model->seed};
    ND_RECORD;
    ND_AUTOCAST(model->seed % 5 == 4 ? ND_BFLOAT16 : ND_DTYPE_DEFAULT);
    NDArray *values[VALUES] = {inputs[0],           model->states[0],    model->states[1],
                               weight_of(model, 0), weight_of(model, 1), weight_of(model, 2)};
    NDArray *loss = nd_sum(nd_square(values[3]));
    for (int turn = 0; turn < model->operations; turn++) {
        NDArray *a = random_view(&random, values[random_below(&random, VALUES)]);
        NDArray *b = random_view(&random, values[random_below(&random, VALUES)]);
        NDArray *result = random_operation(model, &random, a, b);
        values[random_below(&random, VALUES)] = result;
        if (random_below(&random, 4) == 0) {
            write_state(model, &random, result);
        } else if (random_below(&random, 3) == 0) {
            loss = nd_add(loss, nd_mean(nd_multiply(nd_sin(result), inputs[1])));
        }
    }
    NDArray *deferred = nd_multiply(weight_of(model, 0), values[1]);
    nd_backward(loss);
    if (model->seed % 2 == 0) {
        nd_clip_global_norm(model->weights, 0.5);
    }
    nd_optimizer_step(model->optimizer);
    ND_PAUSE;
    return nd_tuple(ND_LIST(loss, nd_add(nd_detach(deferred), weight_of(model, 0)),
                            nd_index(model->states[0], ND_AT(1))));
}

static NDArray *random_array(const Model *model) {
    return nd_random_uniform(-1, 1, ND_SHAPE(SIDE, SIDE, model->depth));
}

static NDOptimizer *create_optimizer(const Model *model) {
    switch (model->seed % 3) {
    case 0:
        return nd_sgd(model->weights, 0.1, .momentum = 0.9, .weight_decay = 0.01);
    case 1:
        return nd_adamw(model->weights, 0.1);
    default:
        return nd_rmsprop(model->weights, 0.1);
    }
}

static void create_model(Model *model) {
    nd_random_seed(model->seed);
    model->weights = nd_dict();
    for (int number = 0; number < WEIGHTS; number++) {
        NDArray *weight = nd_parameter(model->weights, ND_NAME("%d", number), random_array(model));
        nd_attach_grad(weight, .grad_req = model->seed % 4 == 1 ? ND_GRAD_ADD : ND_GRAD_WRITE);
    }
    model->states[0] = random_array(model);
    model->states[1] = nd_zeros_like(model->states[0]);
    model->snapshot = nd_identity(model->states[0]);
    model->optimizer = create_optimizer(model);
}

static void meddle(Model *model, int step) {
    Random random = {model->seed * STEPS + (uint64_t)step};
    nd_optimizer_set_learning_rate(model->optimizer, 0.05 / (1 + step));
    NDArray *weight = weight_of(model, random_below(&random, WEIGHTS));
    int choice = random_below(&random, 8);
    if (choice == 0) {
        nd_assign(random_row(&random, weight), nd_scalar(0.25));
    } else if (choice == 1) {
        model->snapshot = nd_identity(weight);
    } else if (choice == 2) {
        model->snapshot = nd_exp(model->states[random_below(&random, STATES)]);
    } else if (choice == 3) {
        nd_assign(model->states[1], random_array(model));
    }
    if (step == 20 && model->seed % 2 == 0) {
        nd_dict_set(model->weights, "1", with_grad(random_array(model)));
    } else if (step == 20) {
        nd_free(model->states[0]);
        model->states[0] = random_array(model);
    }
}

static void require_same_bits(NDArray *left, NDArray *right, const Model *model, int step) {
    double *lefts = read_doubles(left);
    double *rights = read_doubles(right);
    REQUIRE(nd_size(left) == nd_size(right) &&
                memcmp(lefts, rights, (size_t)nd_size(left) * sizeof(double)) == 0,
            "seed %lu differs at step %d", model->seed, step);
    REQUIRE(!isnan(lefts[0]), "seed %lu has NaN at step %d", model->seed, step);
    free(lefts);
    free(rights);
}

static void compare_models(const Model *plain, const Model *replayed, int step) {
    for (int number = 0; number < WEIGHTS; number++) {
        require_same_bits(weight_of(plain, number), weight_of(replayed, number), plain, step);
        require_same_bits(nd_grad(weight_of(plain, number)), nd_grad(weight_of(replayed, number)),
                          plain, step);
    }
    for (int number = 0; number < STATES; number++) {
        require_same_bits(plain->states[number], replayed->states[number], plain, step);
    }
    require_same_bits(plain->snapshot, replayed->snapshot, plain, step);
}

static void check_seed(uint64_t seed, int operations) {
    ND_SCOPE;
    Model twins[2] = {{seed, seed % 7 < 4 ? 2 : 300, operations}};
    twins[1] = twins[0];
    create_model(&twins[0]);
    create_model(&twins[1]);
    NDGraph *graph = nd_jit(random_step, .user_data = &twins[1]);
    NDArray *data = nd_random_uniform(-1, 1, ND_SHAPE(STEPS + 1, SIDE, SIDE, twins->depth));
    for (int step = 0; step < STEPS; step++) {
        NDList inputs =
            ND_LIST(nd_index(data, ND_AT(step + 1)), nd_full(ND_SHAPE_0D, 1 + step % 3));
        NDArray *results[2];
        for (int twin = 0; twin < 2; twin++) {
            nd_random_seed(seed + (uint64_t)step);
            meddle(&twins[twin], step);
            results[twin] = twin == 0 ? random_step(inputs.arrays, twins) : nd_call(graph, inputs);
        }
        for (int item = 0; item < 3; item++) {
            require_same_bits(nd_tuple_get(results[0], item), nd_tuple_get(results[1], item), twins,
                              step);
        }
        if (step % 3 == 0) {
            compare_models(&twins[0], &twins[1], step);
        }
    }
    REQUIRE(twins[1].runs <= STEPS * 3 / 4, "seed %lu ran its function %d times", seed,
            twins[1].runs);
}

REPEATED_TEST(random_steps_replay_with_the_same_bits_on_the_cpu, ON_HOST | UNDER_EACH_ENGINE, 3) {
    for (int item = 0; item < (is_thorough() ? 200 : 10); item++) {
        check_seed((uint64_t)item * 3 + (uint64_t)test_repeat(), OPERATIONS);
    }
}

/* Each new expression costs a compile. */
TEST(random_steps_replay_with_the_same_bits_on_opencl, ON_OPENCL) {
    for (uint64_t seed = 0; seed < (is_full() ? 6 : 1); seed++) {
        check_seed(seed, is_full() ? OPERATIONS / 2 : OPERATIONS / 8);
    }
}
