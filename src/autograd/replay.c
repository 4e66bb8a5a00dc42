/* Nodes are replayed in reverse order of creation, which is always a valid order. */
#include "autograd/replay.h"

#include "autograd/failure.h"
#include "base/call.h"
#include "base/memory.h"
#include "ndarray/capture.h"

/* Nodes leave a heap of those found so far, newest first, which is the order of the replay. That is
 * quicker than a sort, since the heap holds only the graph's frontier. */
typedef struct Search {
    uint64_t mark;
    uint64_t oldest; /* the sequence below which no node can lead to a target */
    TapeNode **heap;
    size_t count;
    size_t capacity;
} Search;

static bool visit(Search *search, TapeNode *node) {
    if (node == NULL || node->visit == search->mark) {
        return true;
    }
    /* Even an old node is checked, since it also stands for newer results computed from it. */
    if (!node_check_not_released(node) ||
        (search->count == search->capacity &&
         !reserve_items(&search->heap, &search->capacity, search->count + 1, sizeof(TapeNode *)))) {
        return false;
    }
    node->visit = search->mark;
    size_t hole = search->count++;
    for (; hole > 0 && search->heap[(hole - 1) / 2]->sequence < node->sequence;
         hole = (hole - 1) / 2) {
        search->heap[hole] = search->heap[(hole - 1) / 2];
    }
    search->heap[hole] = node;
    return true;
}

static TapeNode *take_newest(Search *search) {
    TapeNode **heap = search->heap;
    TapeNode *newest = heap[0];
    TapeNode *last = heap[--search->count];
    size_t hole = 0;
    for (size_t child = 1; child < search->count; hole = child, child = 2 * hole + 1) {
        child += child + 1 < search->count && heap[child + 1]->sequence > heap[child]->sequence;
        if (heap[child]->sequence < last->sequence) {
            break;
        }
        heap[hole] = heap[child];
    }
    heap[hole] = last;
    return newest;
}

static bool visit_sources(Search *search, const TapeNode *node) {
    if (node->sequence <= search->oldest) {
        return true;
    }
    for (int item = 0; item < node->edge_count; item++) {
        TapeNode *source = node->edges[item].node;
        bool is_unneeded = source != NULL && source->released && node_is_flat(node);
        if (!is_unneeded && !visit(search, source)) {
            return false;
        }
    }
    return visit(search, node->previous);
}

static bool add_sum(Replay *replay, TapeNode *node) {
    if (replay->count == replay->capacity &&
        !reserve_items(&replay->sums, &replay->capacity, replay->count + 1, sizeof(Accumulator))) {
        return false;
    }
    node->place = replay->count;
    replay->has_narrow_nodes |= node->device != NULL && dtype_is_narrow_float(node->dtype);
    accumulator_begin(&replay->sums[replay->count++], node_retain(node), replay->arithmetic);
    return true;
}

static int newest_first(const void *left, const void *right) {
    uint64_t left_sequence = ((const Accumulator *)left)->node->sequence;
    uint64_t right_sequence = ((const Accumulator *)right)->node->sequence;
    return (left_sequence < right_sequence) - (left_sequence > right_sequence);
}

static inline Accumulator *sum_of(const Replay *replay, TapeNode *node) {
    if (node == NULL) {
        return NULL;
    }
    /* A replay that ran inside this one, or on another thread, may have changed the place. */
    if (node->place < replay->count && replay->sums[node->place].node == node) {
        return &replay->sums[node->place];
    }
    const Accumulator key = {.node = node};
    return bsearch(&key, replay->sums, replay->count, sizeof(Accumulator), newest_first);
}

static Accumulator *wanted_sum_of(const Replay *replay, TapeNode *node) {
    Accumulator *sum = sum_of(replay, node);
    return sum != NULL && sum->is_wanted ? sum : NULL;
}

static bool feeds_a_wanted_node(const Replay *replay, const TapeNode *node) {
    for (int item = 0; item < node->edge_count; item++) {
        if (wanted_sum_of(replay, node->edges[item].node) != NULL) {
            return true;
        }
    }
    return wanted_sum_of(replay, node->previous) != NULL;
}

static void mark_wanted(Replay *replay) {
    for (size_t item = 0; item < replay->target_count; item++) {
        Accumulator *sum = sum_of(replay, replay->targets[item].node);
        if (sum != NULL) {
            replay->targets[item].next = sum->targets;
            sum->targets = &replay->targets[item];
        }
    }
    for (size_t item = replay->count; item-- > 0;) {
        Accumulator *sum = &replay->sums[item];
        sum->is_wanted = replay->target_count == 0 || sum->targets != NULL ||
                         feeds_a_wanted_node(replay, sum->node);
    }
}

static void expect_terms(const Replay *replay, TapeNode *node, int terms) {
    bool is_narrow = node != NULL && dtype_is_narrow_float(node->dtype);
    Accumulator *sum = is_narrow ? sum_of(replay, node) : NULL;
    if (sum != NULL) {
        accumulator_expect(sum, terms);
    }
}

/* A write to a part of a storage hands the sum of the rest on to the node before it. */
static void count_narrow_terms(const Replay *replay, Array *const *heads, size_t head_count) {
    for (size_t item = 0; item < head_count; item++) {
        expect_terms(replay, tape_node_of(heads[item]), 1);
    }
    for (size_t item = 0; item < replay->count; item++) {
        const Accumulator *sum = &replay->sums[item];
        for (int edge = 0; edge < sum->node->edge_count; edge++) {
            expect_terms(replay, sum->node->edges[edge].node, 1);
        }
        expect_terms(replay, sum->node->previous, sum->narrow_terms);
    }
}

static uint64_t oldest_target(const Replay *replay) {
    uint64_t oldest = replay->target_count > 0 ? UINT64_MAX : 0;
    for (size_t item = 0; item < replay->target_count; item++) {
        uint64_t sequence = replay->targets[item].node->sequence;
        oldest = sequence < oldest ? sequence : oldest;
    }
    return oldest;
}

static bool check_gradients_are_writable(const Replay *replay) {
    for (size_t item = 0; item < replay->count && replay->target_count == 0; item++) {
        const TapeNode *node = replay->sums[item].node;
        if (node->kind == NODE_LEAF && !array_check_writable(node->gradient)) {
            fault_prefix("a leaf's gradient: ");
            return false;
        }
    }
    return true;
}

bool replay_collect(Replay *replay, Array *const *heads, size_t head_count) {
    replay->number = node_new_mark();
    replay->levels = caller->levels;
    Search search = {replay->number, oldest_target(replay)};
    bool found = true;
    for (size_t item = 0; item < head_count && found; item++) {
        found = visit(&search, tape_node_of(heads[item]));
    }
    while (found && search.count > 0) {
        TapeNode *node = take_newest(&search);
        found = add_sum(replay, node) && visit_sources(&search, node);
    }
    free(search.heap);
    if (!found) {
        return false;
    }
    mark_wanted(replay);
    if (replay->has_narrow_nodes) {
        count_narrow_terms(replay, heads, head_count);
    }
    return check_gradients_are_writable(replay);
}

bool replay_reaches(const Replay *replay, TapeNode *node) {
    return replay->count > 0 && sum_of(replay, node) != NULL;
}

/* What is computed for a node belongs to its levels, as well as to the replay's own. */
static bool add_at_levels(const Replay *replay, Accumulator *sum, const Layout *layout,
                          Array *gradient) {
    const TapeNode *node = sum->node;
    AT_LEVELS(node->levels);
    return (node->exit == NULL || levels_remove(&caller->levels, *node->exit)) &&
           levels_add_all(&caller->levels, replay->levels) &&
           accumulator_add(sum, layout, gradient);
}

bool replay_seed(Replay *replay, const Array *head, Array *gradient) {
    Accumulator *sum = wanted_sum_of(replay, tape_node_of(head));
    return sum == NULL || accumulator_add(sum, &head->layout, gradient);
}

bool flow_wants(const Flow *flow, int input) {
    return input < flow->node->edge_count &&
           wanted_sum_of(flow->replay, flow->node->edges[input].node) != NULL;
}

bool flow_is_scaled(const Flow *flow) {
    return flow->replay->loss_scale != NULL;
}

static bool is_summed(const Flow *flow, int input, Level level) {
    return !levels_have(flow->replay->levels, level) &&
           !levels_have(flow->node->edges[input].node->levels, level);
}

const Level *flow_summed_level(const Flow *flow, int input) {
    const Levels *levels = flow->node->levels;
    while (levels != NULL && !is_summed(flow, input, levels->newest)) {
        levels = levels->rest;
    }
    return levels != NULL ? &levels->newest : NULL;
}

static bool check_not_escaped(const TapeNode *source) {
    const Levels *levels = source->levels;
    while (levels != NULL &&
           (levels_have(caller->levels, levels->newest) ||
            (source->exit != NULL && source->exit->serial == levels->newest.serial))) {
        levels = levels->rest;
    }
    return levels == NULL ||
           FAIL(ND_ERROR_AUTOGRAD, "this depends on an array that was made in the function of an "
                                   "nd_vmap, and was kept there instead of being returned");
}

static bool give_across_levels(const Flow *flow, int input, Array *share) {
    const Edge *edge = &flow->node->edges[input];
    AT_LEVELS(caller->levels);
    OWNED Array *total = check_not_escaped(edge->node) ? array_retain(share) : NULL;
    for (const Levels *own = flow->node->levels; own != NULL && total != NULL; own = own->rest) {
        if (is_summed(flow, input, own->newest)) {
            OWNED Array *terms = total;
            total = flow->replay->arithmetic->sum_examples(terms, own->newest);
            if (!levels_remove(&caller->levels, own->newest)) {
                return false;
            }
        }
    }
    return total != NULL &&
           add_at_levels(flow->replay, sum_of(flow->replay, edge->node), &edge->layout, total);
}

bool flow_give(const Flow *flow, int input, Array *share) {
    if (!node_check_not_released(flow->node)) {
        return false;
    }
    const Edge *edge = &flow->node->edges[input];
    return edge->node->levels != flow->node->levels
               ? give_across_levels(flow, input, share)
               : accumulator_add(sum_of(flow->replay, edge->node), &edge->layout, share);
}

Array *flow_take_total(const Flow *flow, int input) {
    const Edge *edge = &flow->node->edges[input];
    return flow_summed_level(flow, input) == NULL
               ? accumulator_lend(sum_of(flow->replay, edge->node), &edge->layout)
               : NULL;
}

static bool answer_targets(Accumulator *sum) {
    for (GradientTarget *target = sum->targets; target != NULL; target = target->next) {
        target->gradient = accumulator_copy(sum, &target->layout);
        if (target->gradient == NULL) {
            return false;
        }
    }
    return true;
}

static bool propagate_node(const Replay *replay, Accumulator *sum) {
    TapeNode *node = sum->node;
    /* Another thread may have run backward over this node while we waited for something. */
    if (!node_check_not_released(node)) {
        return false;
    }
    if (node->result_count > 1) {
        bool propagated = sum->results == NULL ||
                          replay->arithmetic->differentiate(&(Flow){replay, node, sum->results});
        accumulator_clear(sum);
        return propagated;
    }
    OWNED Array *gradient = NULL;
    if (!accumulator_take(sum, &gradient, wanted_sum_of(replay, node->previous))) {
        return false;
    }
    if (gradient != NULL && node->kind == NODE_RESULT) {
        Accumulator *operation = wanted_sum_of(replay, node->edges[0].node);
        return operation == NULL || accumulator_add_result(operation, node->slot, gradient);
    }
    Flow flow = {replay, node, &gradient};
    if (gradient != NULL && node->kind == NODE_SAVED) {
        return !flow_wants(&flow, 0) || flow_give(&flow, 0, gradient);
    }
    return gradient == NULL || node->rule == NULL || replay->arithmetic->differentiate(&flow);
}

static bool propagate_profiled(const Replay *replay, Accumulator *sum) {
    Period period;
    period_begin(&period, (Origin){sum->node->site, true});
    profile_note_work();
    bool propagated = propagate_node(replay, sum);
    period_end_call(&period);
    return propagated;
}

static bool propagate(const Replay *replay, Accumulator *sum) {
    if (is_from_outside(sum->node->maker)) {
        capture_spoil(); /* a replay would not have this part of the tape */
    }
    if (sum->node->levels == NULL) {
        return (profile_is_on() ? propagate_profiled : propagate_node)(replay, sum);
    }
    AT_LEVELS(replay->levels);
    return levels_add_all(&caller->levels, sum->node->levels) &&
           (profile_is_on() ? propagate_profiled : propagate_node)(replay, sum);
}

static bool deliver(const Replay *replay, Accumulator *sum) {
    TapeNode *leaf = sum->node;
    OWNED Array *value = NULL;
    if (!accumulator_take(sum, &value, NULL)) {
        return false;
    }
    if (value == NULL) {
        value = array_constant(&leaf->region.shape, leaf->dtype, leaf->device, 0);
    }
    if (value != NULL && replay->loss_scale != NULL) {
        OWNED Array *scaled = value;
        value = replay->arithmetic->unscale(scaled, replay->loss_scale->factor);
    }
    sum->is_delivered = true;
    leaf_note_delivery(leaf, replay);
    return value != NULL && leaf_receive_gradient(leaf, value);
}

/* The node's edges come first, and then its `previous`. NULL for all but a leaf. */
static Accumulator *leaf_behind(const Replay *replay, const TapeNode *node, int source) {
    TapeNode *behind = source < node->edge_count ? node->edges[source].node : node->previous;
    return behind != NULL && behind->kind == NODE_LEAF ? sum_of(replay, behind) : NULL;
}

static void find_last_givers(const Replay *replay) {
    for (size_t item = 0; item < replay->count; item++) {
        const TapeNode *node = replay->sums[item].node;
        for (int source = 0; source <= node->edge_count; source++) {
            Accumulator *leaf = leaf_behind(replay, node, source);
            if (leaf != NULL) {
                leaf->last_giver = item;
            }
        }
    }
}

static bool deliver_after(const Replay *replay, size_t giver) {
    const TapeNode *node = replay->sums[giver].node;
    bool has_delivered = false;
    for (int source = 0; source <= node->edge_count; source++) {
        Accumulator *leaf = leaf_behind(replay, node, source);
        if (leaf != NULL && leaf->last_giver == giver && !leaf->is_delivered) {
            has_delivered = true;
            if (!deliver(replay, leaf)) {
                return false;
            }
        }
    }
    return !has_delivered || replay->listener->after_delivery(replay->listener->owner);
}

bool replay_propagate(Replay *replay, bool retain) {
    if (replay->listener != NULL) {
        find_last_givers(replay);
    }
    for (size_t item = 0; item < replay->count; item++) {
        call_catch_up();
        Accumulator *sum = &replay->sums[item];
        if (!answer_targets(sum)) {
            return false;
        }
        bool is_end = sum->targets != NULL && !feeds_a_wanted_node(replay, sum->node);
        if (sum->node->kind == NODE_LEAF || !sum->is_wanted || is_end) {
            continue;
        }
        if (!propagate(replay, sum)) {
            return false;
        }
        if (replay->listener != NULL && !deliver_after(replay, item)) {
            return false;
        }
        if (!retain) {
            sum->node->replay = replay->number;
            node_empty(sum->node);
        }
    }
    return true;
}

bool replay_deliver(Replay *replay) {
    for (size_t item = 0; item < replay->count; item++) {
        Accumulator *sum = &replay->sums[item];
        if (sum->node->kind == NODE_LEAF && !sum->is_delivered && !deliver(replay, sum)) {
            return false;
        }
    }
    return true;
}

void replay_end(Replay *replay) {
    for (size_t item = 0; item < replay->count; item++) {
        accumulator_clear(&replay->sums[item]);
        node_release(replay->sums[item].node);
    }
    free(replay->sums);
}
