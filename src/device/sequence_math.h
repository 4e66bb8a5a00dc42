/* Routines that go along a sequence (see routine_math.h). */

/* y[i] = a[i] * y[i - 1] + b[i], from y[-1] = 0. The sizes are the length and the number of
 * sequences that lie interleaved, of which a part is one. */
static inline void NAMED(recur)(const Job *job) {
    int64_t stride = job->sizes[1];
    T value = FLOATS(1)[job->part];
    FLOATS(2)[job->part] = value;
    for (int64_t step = 1; step < job->sizes[0]; step++) {
        int64_t position = job->part + step * stride;
        value = FLOATS(0)[position] * value + FLOATS(1)[position];
        FLOATS(2)[position] = value;
    }
}

/* log(exp(a) + exp(b) + exp(c)) */
static inline T NAMED(log_of_sum)(T a, T b, T c) {
    T least = a < b ? a : b;
    T other = a < b ? b : a;
    T middle = other < c ? other : c;
    T greatest = other < c ? c : other;
    if (middle == -INFINITY && least == -INFINITY) {
        return greatest;
    }
    T lesser = least == -INFINITY ? 0 : exp(least - greatest);
    return greatest + log(1 + exp(middle - greatest) + lesser);
}

/* In CTC, the odd states are the labels, and the even ones are blanks. A path may jump into a state
 * over a blank, if the labels on either side of that differ. */
static inline bool NAMED(may_jump_into)(const Job *job, int64_t state) {
    return state % 2 == 1 && state > 1 && INTEGERS(1)[state / 2 + 1] != INTEGERS(1)[state / 2];
}

static inline T NAMED(emission)(const Job *job, int64_t time, int64_t state) {
    return FLOATS(0)[time * job->sizes[1] + (state % 2 == 1 ? state / 2 + 1 : 0)];
}

/* Fills a row of the trellis for each step, with the log-probability of each state up to there. A
 * row is relative to the greatest of the row before, so that a long input loses no digits. Returns
 * the sum of those offsets. */
static inline T NAMED(walk_forward)(const Job *job, int64_t steps, int64_t states) {
    T total = 0;
    T offset = 0;
    for (int64_t time = 0; time < steps; time++) {
        GLOBAL T *row = FLOATS(5) + time * states;
        GLOBAL const T *last = time > 0 ? row - states : row;
        T own = -INFINITY;
        EACH(state, 0, states) {
            T arriving = state < 2 ? 0 : -INFINITY;
            if (time > 0) {
                arriving = NAMED(log_of_sum)(last[state], state > 0 ? last[state - 1] : -INFINITY,
                                             NAMED(may_jump_into)(job, state) ? last[state - 2]
                                                                              : -INFINITY);
            }
            row[state] = arriving - offset + NAMED(emission)(job, time, state);
            own = row[state] > own ? row[state] : own;
        }
        total += offset;
        offset = NAMED(team_max)(job, own);
        offset = offset > -INFINITY ? offset : 0;
    }
    return total;
}

/* Turns a row of the trellis into the share of all paths that pass through each state, and leaves
 * the log-probabilities of what follows in `ahead`. Returns the greatest of those. */
static inline T NAMED(step_back)(const Job *job, int64_t time, int64_t states, bool is_last,
                                 T offset) {
    GLOBAL T *row = FLOATS(5) + time * states;
    GLOBAL T *ahead = FLOATS(6) + time % 2 * states;
    GLOBAL const T *next = FLOATS(6) + (1 - time % 2) * states;
    T own = -INFINITY;
    EACH(state, 0, states) {
        T leaving = state >= states - 2 ? 0 : -INFINITY;
        if (!is_last) {
            bool jumps = state + 2 < states && NAMED(may_jump_into)(job, state + 2);
            leaving =
                NAMED(log_of_sum)(next[state], state + 1 < states ? next[state + 1] : -INFINITY,
                                  jumps ? next[state + 2] : -INFINITY);
        }
        ahead[state] = leaving - offset + NAMED(emission)(job, time, state);
        row[state] += leaving - offset;
        own = ahead[state] > own ? ahead[state] : own;
    }
    return NAMED(team_max)(job, own);
}

/* The shares of one step add up to 1, which spares keeping track of the offsets. */
static inline void NAMED(share_out)(const Job *job, int64_t time, int64_t states) {
    GLOBAL T *row = FLOATS(5) + time * states;
    GLOBAL T *slopes = FLOATS(4) + time * job->sizes[1];
    T own = -INFINITY;
    EACH(state, 0, states) {
        own = row[state] > own ? row[state] : own;
    }
    T greatest = NAMED(team_max)(job, own);
    greatest = greatest > -INFINITY ? greatest : 0;
    T sums[2] = {0, 0};
    EACH(state, 0, states) {
        row[state] = row[state] - greatest < -80 ? 0 : exp(row[state] - greatest);
        sums[state % 2] += row[state];
    }
    T blanks = NAMED(team_sum)(job, sums[0]);
    T total = blanks + NAMED(team_sum)(job, sums[1]);
    T factor = total == 0 ? 0 : -1 / total;
    EACH(label, 0, states / 2 + 1) {
        slopes[label] = factor * (label == 0 ? blanks : row[2 * label - 1]);
    }
}

/* Connectionist temporal classification. The inputs are log-probabilities of (steps, symbols),
 * where the symbols are the blank and then each label; those symbols; and how many steps and how
 * many labels count. The third size says whether slopes are wanted. The outputs are the loss, its
 * slopes by the first input, a trellis with 2 * symbols - 1 states for each step, and two more such
 * rows.
 */
static inline void NAMED(align_labels)(const Job *job) {
    int64_t steps = INTEGERS(2)[0];
    int64_t states = 2 * INTEGERS(2)[1] + 1;
    T total = NAMED(walk_forward)(job, steps, states);
    if (MEMBER == 0) {
        GLOBAL const T *end = FLOATS(5) + steps * states;
        T ending = states == 1 ? 0 : -INFINITY;
        if (steps > 0) {
            ending = NAMED(log_of_sum)(end[-1], states > 1 ? end[-2] : -INFINITY, -INFINITY);
        }
        FLOATS(3)[0] = 0 - (total + ending);
    }
    EACH(element, 0, (int64_t)job->sizes[0] * job->sizes[1]) {
        FLOATS(4)[element] = 0;
    }
    BARRIER;
    T offset = 0;
    for (int64_t time = job->sizes[2] ? steps - 1 : -1; time >= 0; time--) {
        offset = NAMED(step_back)(job, time, states, time == steps - 1, offset);
        offset = offset > -INFINITY ? offset : 0;
        NAMED(share_out)(job, time, states);
    }
}
