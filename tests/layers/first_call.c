/* What is made before a model's layers have run, and what their first call runs inside. */
#include "support.h"

typedef struct Trainer {
    NDDict *model;
    NDOptimizer *optimizer;
    NDDict *average;
} Trainer;

static Trainer new_trainer(NDDict *model) {
    return (Trainer){model, nd_adam(model, 0.1), nd_dict()};
}

static NDArray *rows(void) {
    return nd_random_randn(ND_SHAPE(4, 3), .key = nd_random_key(1));
}

static NDArray *network(NDArray *const *inputs, void *model) {
    NDArray *x = nd_tanh(nd_dense_layer(model, "hidden", inputs[0], 5));
    return nd_dense_layer(model, "head", nd_layer_norm_layer(model, "norm", x), 2);
}

static NDArray *step_with(const Trainer *trainer, NDArray *scores) {
    NDArray *loss = nd_sum(nd_square(scores));
    nd_backward(loss);
    nd_optimizer_step(trainer->optimizer);
    nd_moving_average(trainer->average, trainer->model, 0.5);
    return loss;
}

static NDArray *step(NDArray *const *inputs, void *trainer) {
    ND_RECORD;
    return step_with(trainer, network(inputs, ((Trainer *)trainer)->model));
}

static void take_steps(Trainer *trainer, int count) {
    for (int item = 0; item < count; item++) {
        step(&(NDArray *){rows()}, trainer);
    }
}

static void check_alike(const Trainer *left, const Trainer *right, double tolerance) {
    ck_assert_int_eq(nd_dict_size(left->model), 6);
    for (int64_t item = 0; item < 6; item++) {
        const char *name = nd_dict_name(left->model, item);
        ck_assert(nd_allclose(nd_dict_get(left->model, name), nd_dict_get(right->model, name),
                              .rtol = 0, .atol = tolerance));
        ck_assert(nd_allclose(nd_dict_get(left->average, name), nd_dict_get(right->average, name),
                              .rtol = 0, .atol = tolerance));
    }
}

REPEATED_TEST(the_first_call_may_be_inside_a_transform, EACH_DEVICE, 3) {
    Trainer plain = new_trainer(nd_dict());
    Trainer other = new_trainer(nd_dict());
    take_steps(&plain, 7);
    NDGraph *graph = nd_jit(step, .user_data = &other);
    for (int call = 0; call < 7 && test_repeat() == 0; call++) {
        nd_call(graph, ND_LIST(rows()));
    }
    for (int call = 0; call < 7 && test_repeat() > 0; call++) {
        ND_RECORD;
        step_with(&other,
                  test_repeat() == 1
                      ? nd_vmap(network, ND_LIST(rows()), .user_data = other.model)
                      : nd_autograd_checkpoint(network, ND_LIST(rows()), .user_data = other.model));
    }
    check_alike(&plain, &other, test_repeat() == 0 ? 0 : 1e-4);
}

static NDStatus transfer(bool loads, const Trainer *trainer) {
    NDTrainingStateOptions state = {ND_DEFAULTS(NDTrainingStateOptions)};
    state.optimizers = ND_OPTIMIZERS(trainer->optimizer);
    state.average = trainer->average;
    return (loads ? nd_load_checkpoint : nd_save_checkpoint)(scratch_path("run"), trainer->model,
                                                             &state);
}

/* The second is a pretrained model, whose new head has not run yet. */
static NDDict *starting_model(void) {
    NDDict *model = nd_dict();
    if (test_repeat() >= 2) {
        nd_layer_norm_layer(model, "norm", nd_dense_layer(model, "hidden", rows(), 5));
        nd_save(scratch_path("pretrained"), model);
        model = nd_load(scratch_path("pretrained"));
        nd_declare_new(model, "head");
    }
    return model;
}

REPEATED_TEST(a_checkpoint_resumes_before_the_first_call, EACH_DEVICE, 4) {
    Trainer straight = new_trainer(starting_model());
    Trainer resumed = new_trainer(starting_model());
    take_steps(&straight, 3 * (test_repeat() % 2));
    transfer(false, &straight);
    transfer(true, &resumed);
    take_steps(&straight, 2);
    take_steps(&resumed, 2);
    check_alike(&straight, &resumed, 0);
}

TEST(an_empty_model_gets_its_ties_and_gradients_back, EACH_DEVICE) {
    NDDict *saved = nd_dict();
    nd_dict_set(saved, "tied", nd_parameter(saved, "weight", VECTOR(1)));
    nd_attach_grad(nd_parameter(saved, "a.weight", nd_ones(ND_SHAPE(1, 1))),
                   .grad_req = ND_GRAD_NULL);
    nd_dict_set(saved, "count", VECTOR(7));
    nd_save_checkpoint(scratch_path("run.safetensors"), saved);
    NDDict *model = nd_dict();
    nd_load_checkpoint(scratch_path("run.safetensors"), model);
    {
        ND_RECORD;
        NDArray *x = nd_multiply(nd_dict_get(model, "tied"), nd_dict_get(model, "count"));
        nd_backward(nd_dense_layer(model, "a", x, 1, .no_bias = true));
    }
    nd_optimizer_step(nd_sgd(model, 1));
    CHECK_VALUES(nd_dict_get(model, "weight"), -6);
    CHECK_VALUES(nd_dict_get(model, "a.weight"), 1);
    CHECK_VALUES(nd_dict_get(model, "count"), 7);
}

TEST(an_average_that_was_evaluated_early_still_starts_from_the_model, ON_HOST) {
    Trainer plain = new_trainer(nd_dict());
    Trainer early = new_trainer(nd_dict());
    network(&(NDArray *){rows()}, early.average);
    take_steps(&plain, 2);
    take_steps(&early, 2);
    check_alike(&plain, &early, 0);
}

TEST(a_checkpoint_that_does_not_fit_adds_nothing, ON_HOST) {
    Trainer trainer = new_trainer(nd_dict());
    take_steps(&trainer, 1);
    transfer(false, &trainer);
    Trainer other = {nd_dict(), NULL, nd_dict()};
    other.optimizer = nd_sgd(other.model, 1);
    CHECK_ERROR(transfer(true, &other) != ND_OK, ND_ERROR_ARGUMENT, "Adam");
    ck_assert(nd_dict_size(other.model) == 0 && nd_dict_size(other.average) == 0);
    nd_save_checkpoint(scratch_path("run"), trainer.model,
                       .optimizers = ND_OPTIMIZERS(trainer.optimizer));
    CHECK_ERROR(transfer(true, &trainer) != ND_OK, ND_ERROR_KEY, "the average: ");
}

TEST(what_cannot_work_before_the_first_call_says_so, ON_HOST) {
    NDDict *model = nd_dict();
    NDArray *x = rows();
    NDContexts contexts = ND_CONTEXTS(nd_cpu(0), nd_cpu(0));
    CHECK_ERROR(nd_dense_layer(nd_replica(nd_replicate(model, contexts), 0), "a", x, 2) == NULL,
                ND_ERROR_STATE, "before nd_replicate");
    CHECK_ERROR(nd_export(scratch_path("a.onnx"), network, ND_LIST(x), .user_data = model) != ND_OK,
                ND_ERROR_STATE, "before nd_export");
    CHECK_ERROR(nd_optimizer_scale_learning_rate(nd_sgd(model, 1), "head.*", 2) != ND_OK,
                ND_ERROR_KEY, "first call");
    network(&x, model);
    CHECK_ERROR(nd_dict_assign(nd_dict(), model) != ND_OK, ND_ERROR_KEY, "first call");
    nd_save(scratch_path("model"), model);
    NDDict *loaded = nd_load(scratch_path("model"));
    CHECK_ERROR(nd_dense_layer(nd_replica(nd_replicate(loaded, contexts), 1), "hidden", x, 5) ==
                    NULL,
                ND_ERROR_STATE, "before nd_replicate");
    nd_export(scratch_path("a.onnx"), network, ND_LIST(x), .user_data = loaded,
              .parameters = loaded);
    NDArray *expected = nd_call(nd_import(scratch_path("a.onnx")), ND_LIST(x));
    ck_assert(nd_allclose(network(&x, nd_replica(nd_replicate(loaded, contexts), 1)), expected,
                          .atol = 1e-5));
}
