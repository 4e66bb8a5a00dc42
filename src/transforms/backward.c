/* The public ways to run the tape backward. */
#include "autograd/failure.h"
#include "dispatch/copy.h"
#include "ndarray/interop/transfer.h"
#include "transforms/transforms.h"

static Array *seed_for(const Array *head, NDArray *given) {
    Number number = 1;
    if (given == ND_ABSENT || handle_is_number(given, &number)) {
        return array_constant(array_shape(head), array_dtype(head), array_device(head), number);
    }
    /* A copy, since the seed may be one of the gradients that this backward overwrites. */
    OWNED Array *seed = array_from_handle(given);
    Edge form = {NULL, head->layout, array_dtype(head), array_device(head)};
    return seed != NULL && gradient_check_signature(seed, &form, "the head")
               ? recorded_copy(seed, NULL)
               : NULL;
}

static Array *scaled_seed_for(const Array *head, Array *loss_scale) {
    OWNED Array *seed = array_create(array_shape(head), array_dtype(head), array_device(head));
    return seed != NULL && array_assign(seed, loss_scale) ? array_retain(seed) : NULL;
}

static bool resolve_tracked(NDList list, const char *what, ArrayList *arrays) {
    bool resolved =
        list_check(list) &&
        (list.count > 0 || FAIL(ND_ERROR_ARGUMENT, "the list is empty, where %s is needed", what));
    for (size_t item = 0; item < list.count && resolved; item++) {
        resolved = array_list_add(arrays, array_from_handle(list.arrays[item])) &&
                   tape_check_history(arrays->items[item], what);
    }
    return resolved;
}

static bool seed_heads(Replay *replay, const ArrayList *heads, NDList seeds) {
    bool seeded =
        list_check(seeds) && (seeds.count == 0 || seeds.count == heads->count ||
                              FAIL(ND_ERROR_ARGUMENT, "there are %zu heads but %zu head gradients",
                                   heads->count, seeds.count));
    for (size_t item = 0; item < heads->count && seeded; item++) {
        NDArray *given = seeds.count > 0 ? seeds.arrays[item] : ND_ABSENT;
        OWNED Array *seed = replay->loss_scale != NULL
                                ? scaled_seed_for(heads->items[item], replay->loss_scale->factor)
                                : seed_for(heads->items[item], given);
        seeded = seed != NULL && replay_seed(replay, heads->items[item], seed);
    }
    return seeded;
}

static bool check_targets(const Replay *replay, bool allows_unused) {
    for (size_t item = 0; item < replay->target_count && !allows_unused; item++) {
        if (!replay_reaches(replay, replay->targets[item].node)) {
            return FAIL(ND_ERROR_AUTOGRAD,
                        "no head depends on variable %zu; .allow_unused = true gives zeros for it",
                        item);
        }
    }
    return true;
}

static bool run_replay(Replay *replay, NDList head_list, const NDGradOptions *options) {
    ND_DETAIL_MODE(options->create_graph, options->train_mode);
    OWNED_LIST ArrayList heads = {0};
    bool replayed = resolve_tracked(head_list, "a head", &heads) &&
                    replay_collect(replay, heads.items, heads.count) &&
                    check_targets(replay, options->allow_unused) &&
                    seed_heads(replay, &heads, options->head_grads) &&
                    replay_propagate(replay, options->retain_graph || options->create_graph) &&
                    (replay->target_count > 0 || replay_deliver(replay));
    if (!replayed && replay->target_count == 0 && !call_in_forked_child()) {
        replay_mark_missed_leaves(replay, head_list);
    }
    replay_end(replay);
    return replayed;
}

static void backward_to_leaves(NDList heads, NDList seeds, bool retain_graph, bool train_mode) {
    NDGradOptions options = {
        .head_grads = seeds, .retain_graph = retain_graph, .train_mode = train_mode};
    run_replay(&(Replay){.arithmetic = &tape_arithmetic}, heads, &options);
}

bool backward_with(NDList heads, const Listener *listener, const LossScale *loss_scale) {
    return run_replay(&(Replay){&tape_arithmetic, .listener = listener, .loss_scale = loss_scale},
                      heads, &(NDGradOptions){.train_mode = true});
}

NDStatus(nd_backward)(NDArray *head, const NDBackwardOptions *options) {
    PUBLIC_CALL(options);
    NDBackwardOptions chosen = {ND_DEFAULTS(NDBackwardOptions)};
    if (call_read_options(&chosen, sizeof chosen, options)) {
        backward_to_leaves(ND_LIST(head), ND_LIST(chosen.out_grad), chosen.retain_graph,
                           chosen.train_mode);
    }
    return call_status();
}

NDStatus(nd_autograd_backward)(NDList heads, const NDHeadsOptions *options) {
    PUBLIC_CALL(options);
    NDHeadsOptions chosen = {ND_DEFAULTS(NDHeadsOptions)};
    if (call_read_options(&chosen, sizeof chosen, options)) {
        backward_to_leaves(heads, chosen.head_grads, chosen.retain_graph, chosen.train_mode);
    }
    return call_status();
}

/* A recorded gradient is tied to its variable, so that the next order is 0 where it is constant. */
static Array *answer_for(const GradientTarget *target, Array *variable, bool creates_graph) {
    OWNED Array *gradient = target->gradient != NULL
                                ? array_retain(target->gradient)
                                : array_constant(array_shape(variable), array_dtype(variable),
                                                 array_device(variable), 0);
    ND_DETAIL_MODE(creates_graph, nd_is_training());
    return gradient != NULL && creates_graph ? tie_to_tape(gradient, variable)
                                             : array_retain(gradient);
}

static bool find_gradients(NDList heads, const ArrayList *variables, const NDGradOptions *options,
                           ArrayList *gradients) {
    GradientTarget *targets = allocate_zeroed(variables->count, sizeof *targets);
    if (targets == NULL) {
        return false;
    }
    for (size_t item = 0; item < variables->count; item++) {
        targets[item] = (GradientTarget){node_retain(tape_node_of(variables->items[item])),
                                         variables->items[item]->layout};
    }
    bool found = run_replay(&(Replay){&tape_arithmetic, targets, variables->count}, heads, options);
    for (size_t item = 0; item < variables->count; item++) {
        found =
            found && array_list_add(gradients, answer_for(&targets[item], variables->items[item],
                                                          options->create_graph));
        array_release(targets[item].gradient);
        node_release(targets[item].node);
    }
    free(targets);
    return found;
}

NDStatus(nd_autograd_grad)(NDList heads, NDList variables, NDArray **grads,
                           const NDGradOptions *options) {
    PUBLIC_CALL(options);
    NDGradOptions chosen = {ND_DEFAULTS(NDGradOptions)};
    OWNED_LIST ArrayList resolved = {0};
    OWNED_LIST ArrayList gradients = {0};
    if (call_read_options(&chosen, sizeof chosen, options) && check_room_for_handles(grads) &&
        resolve_tracked(variables, "a variable", &resolved)) {
        find_gradients(heads, &resolved, &chosen, &gradients);
    }
    return array_list_hand_over(&gradients, grads, list_check(variables) ? variables.count : 0);
}

NDArray *(nd_gradient)(NDArray *head, NDArray *variable, const NDGradOptions *options) {
    PUBLIC_CALL(options);
    NDArray *gradient = NULL;
    (nd_autograd_grad)(ND_LIST(head), ND_LIST(variable), &gradient, options);
    return gradient;
}
