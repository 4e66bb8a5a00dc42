/* Each rule replaces the registers of the weight and its states, in one element-wise program. */
#include "ops/updates/update_rules.h"

#include <math.h>

typedef struct Builder {
    const Update *update;
    const Hyperparameters *values;
    Program *program;
    NDDType dtype; /* at least float32, whatever the weight's */
    Register weight;
    Register gradient;
    Register states[MOST_STATES];
    Schedule schedule; /* a rule that depends on the step's number sets it */
} Builder;

static Register number(const Builder *self, double value) {
    return program_number(self->program, value, self->dtype);
}

static Register times(const Builder *self, double factor, Register value) {
    return APPLY(self->program, OP_MULTIPLY, number(self, factor), value);
}

static Register plus(const Builder *self, Register left, Register right) {
    return APPLY(self->program, OP_ADD, left, right);
}

/* Negating the bound saves one of the program's few constants. */
static Register clipped(const Builder *self, Register value, double bound) {
    if (!(bound >= 0)) {
        return value;
    }
    Program *program = self->program;
    Register greatest = number(self, bound);
    Register raised = APPLY(program, OP_MAXIMUM, value, APPLY(program, OP_NEGATIVE, greatest));
    return APPLY(program, OP_MINIMUM, raised, greatest);
}

static Register clipped_gradient(const Builder *self, Register gradient) {
    const NDUpdateOptions *mxnet = self->update->mxnet;
    return mxnet != NULL ? clipped(self, gradient, mxnet->clip_gradient) : gradient;
}

static Register decayed(const Builder *self, Register gradient) {
    double decay = self->values->weight_decay;
    return decay != 0 ? plus(self, gradient, times(self, decay, self->weight)) : gradient;
}

static Register descent(const Builder *self, Register direction) {
    return times(self, -self->values->learning_rate, direction);
}

static Register move_state(Builder *self, int state, double kept, Register addend) {
    self->states[state] = plus(self, times(self, kept, self->states[state]), addend);
    return self->states[state];
}

static Register move_average(Builder *self, int state, double kept, Register value) {
    return move_state(self, state, kept, times(self, 1 - kept, value));
}

static void build_sgd(Builder *self) {
    bool is_mxnet = self->update->mxnet != NULL;
    double momentum = self->values->beta1;
    Register direction = decayed(self, clipped_gradient(self, self->gradient));
    direction = is_mxnet ? descent(self, direction) : direction;
    if (self->update->state_count > 0) {
        Register velocity = move_state(self, 0, momentum, direction);
        direction = self->values->is_variant
                        ? plus(self, direction, times(self, momentum, velocity))
                        : velocity;
    }
    self->weight = plus(self, self->weight, is_mxnet ? direction : descent(self, direction));
}

/* Sets the first two constants of Adam's program. */
static void correct_bias(const Schedule *schedule, int64_t step, Program *program) {
    double learning_rate = schedule->settings[0];
    double first_correction = 1 - pow(schedule->settings[1], (double)step);
    double second_correction = 1 - pow(schedule->settings[2], (double)step);
    NDDType dtype = dtype_widened(program->instructions[0].dtype);
    program->constants[0] = scalar_from_double(dtype, -learning_rate / first_correction);
    program->constants[1] = scalar_from_double(dtype, 1 / sqrt(second_correction));
}

/* Returns the root of the new mean square. */
static Register move_moments(Builder *self) {
    const Hyperparameters *values = self->values;
    Register gradient = self->gradient;
    if (values->is_variant) {
        self->weight = times(self, 1 - values->learning_rate * values->weight_decay, self->weight);
    } else {
        gradient = clipped_gradient(self, decayed(self, gradient));
    }
    move_average(self, 0, values->beta1, gradient);
    move_average(self, 1, values->beta2, APPLY(self->program, OP_SQUARE, gradient));
    return APPLY(self->program, OP_SQRT, self->states[1]);
}

static Register over_root(const Builder *self, Register value, Register root) {
    return APPLY(self->program, OP_DIVIDE, value,
                 plus(self, root, number(self, self->values->epsilon)));
}

static void build_adam(Builder *self) {
    const Hyperparameters *values = self->values;
    Program *program = self->program;
    if (self->update->mxnet != NULL) {
        Register root = move_moments(self);
        self->weight =
            plus(self, self->weight, over_root(self, descent(self, self->states[0]), root));
        return;
    }
    Register step_size = number(self, 0);
    Register root_scale = number(self, 0);
    self->schedule = (Schedule){self->update->step_counter,
                                correct_bias,
                                {values->learning_rate, values->beta1, values->beta2}};
    Register root = APPLY(program, OP_MULTIPLY, move_moments(self), root_scale);
    Register direction = over_root(self, self->states[0], root);
    self->weight = plus(self, self->weight, APPLY(program, OP_MULTIPLY, step_size, direction));
}

static void build_rmsprop(Builder *self) {
    const Hyperparameters *values = self->values;
    const NDUpdateOptions *mxnet = self->update->mxnet;
    Program *program = self->program;
    bool has_momentum = values->beta1 != 0;
    Register gradient = clipped_gradient(self, decayed(self, self->gradient));
    Register variance = move_average(self, 0, values->beta2, APPLY(program, OP_SQUARE, gradient));
    if (values->is_variant) {
        Register mean = move_average(self, 1 + has_momentum, values->beta2, gradient);
        /* Rounding can take the difference below 0 when the gradient is steady. */
        variance = APPLY(program, OP_SUBTRACT, variance, APPLY(program, OP_SQUARE, mean));
        variance = APPLY(program, OP_MAXIMUM, variance, number(self, 0));
    }
    variance = mxnet != NULL ? plus(self, variance, number(self, values->epsilon)) : variance;
    Register root = APPLY(program, OP_SQRT, variance);
    Register direction =
        mxnet != NULL ? APPLY(program, OP_DIVIDE, gradient, root) : over_root(self, gradient, root);
    direction = has_momentum ? move_state(self, 1, values->beta1, direction) : direction;
    self->weight = plus(self, self->weight, descent(self, direction));
    self->weight = mxnet != NULL ? clipped(self, self->weight, mxnet->clip_weights) : self->weight;
}

static Register minus(const Builder *self, Register left, Register right) {
    return APPLY(self->program, OP_SUBTRACT, left, right);
}

static void build_graves(Builder *self) {
    const Hyperparameters *values = self->values;
    Program *program = self->program;
    Register gradient = clipped_gradient(self, decayed(self, self->gradient));
    Register kept = number(self, values->beta2);
    Register fresh = number(self, 1 - values->beta2);
    Register terms[] = {APPLY(program, OP_SQUARE, gradient), gradient};
    for (int state = 0; state < 2; state++) {
        self->states[state] = plus(self, APPLY(program, OP_MULTIPLY, kept, self->states[state]),
                                   APPLY(program, OP_MULTIPLY, fresh, terms[state]));
    }
    Register variance = minus(self, self->states[0], APPLY(program, OP_SQUARE, self->states[1]));
    variance = plus(self, APPLY(program, OP_RELU, variance), number(self, values->epsilon));
    Register direction = APPLY(program, OP_DIVIDE, gradient, APPLY(program, OP_SQRT, variance));
    Register change = move_state(self, 2, self->update->mxnet->gamma2, descent(self, direction));
    self->weight =
        clipped(self, plus(self, self->weight, change), self->update->mxnet->clip_weights);
}

static void build_ftrl(Builder *self) {
    const NDUpdateOptions *mxnet = self->update->mxnet;
    Program *program = self->program;
    double inverse_rate = 1 / self->values->learning_rate;
    Register gradient = clipped_gradient(self, self->gradient);
    Register former_root = APPLY(program, OP_SQRT, self->states[1]);
    self->states[1] = plus(self, self->states[1], APPLY(program, OP_SQUARE, gradient));
    Register root = APPLY(program, OP_SQRT, self->states[1]);
    Register growth = times(self, inverse_rate, minus(self, root, former_root));
    Register z = plus(self, self->states[0],
                      minus(self, gradient, APPLY(program, OP_MULTIPLY, growth, self->weight)));
    self->states[0] = z;
    Register excess = APPLY(program, OP_RELU,
                            minus(self, APPLY(program, OP_ABS, z), number(self, mxnet->lamda1)));
    Register shrunk = APPLY(program, OP_MULTIPLY,
                            APPLY(program, OP_SIGN, APPLY(program, OP_NEGATIVE, z)), excess);
    Register divisor = plus(self, times(self, inverse_rate, root),
                            number(self, mxnet->beta * inverse_rate + mxnet->wd));
    self->weight = APPLY(program, OP_CHAIN_OVER, shrunk, divisor);
}

static double bias_after(const Builder *self, double kept) {
    return 1 - pow(kept, (double)self->values->step);
}

static void build_ftml(Builder *self) {
    const Hyperparameters *values = self->values;
    Program *program = self->program;
    double scale = bias_after(self, values->beta1) / values->learning_rate;
    Register gradient = clipped_gradient(self, decayed(self, self->gradient));
    Register squares = move_average(self, 1, values->beta2, APPLY(program, OP_SQUARE, gradient));
    Register d = plus(self,
                      times(self, scale / sqrt(bias_after(self, values->beta2)),
                            APPLY(program, OP_SQRT, squares)),
                      number(self, scale * values->epsilon));
    Register growth = minus(self, d, times(self, values->beta1, self->states[0]));
    self->states[0] = d;
    self->states[2] = minus(self, move_average(self, 2, values->beta1, gradient),
                            APPLY(program, OP_MULTIPLY, growth, self->weight));
    self->weight = APPLY(program, OP_DIVIDE, APPLY(program, OP_NEGATIVE, self->states[2]), d);
}

static void build_sign(Builder *self) {
    const Hyperparameters *values = self->values;
    Program *program = self->program;
    bool has_momentum = self->update->state_count > 0;
    Register gradient =
        has_momentum ? decayed(self, clipped_gradient(self, self->gradient)) : self->gradient;
    Register way = APPLY(program, OP_NEGATIVE, gradient);
    way = has_momentum ? move_average(self, 0, values->beta1, way) : way;
    double decay = has_momentum ? self->update->mxnet->wd_lh : values->weight_decay;
    self->weight = plus(self, times(self, 1 - values->learning_rate * decay, self->weight),
                        times(self, values->learning_rate, APPLY(program, OP_SIGN, way)));
}

static void build_lamb(Builder *self) {
    const Hyperparameters *values = self->values;
    Register gradient = clipped_gradient(self, self->gradient);
    Register mean = move_average(self, 0, values->beta1, gradient);
    Register squares =
        move_average(self, 1, values->beta2, APPLY(self->program, OP_SQUARE, gradient));
    if (values->is_variant) {
        mean = times(self, 1 / bias_after(self, values->beta1), mean);
        squares = times(self, 1 / bias_after(self, values->beta2), squares);
    }
    self->weight = decayed(self, over_root(self, mean, APPLY(self->program, OP_SQRT, squares)));
}

static void store(Fusion *fusion, const Updated *target, Register former, Register value) {
    NDDType wide = dtype_widened(array_dtype(target->array));
    master_store(fusion, target->array, target->master, former,
                 program_convert(fusion_program(fusion), value, wide));
}

static Schedule build(Fusion *fusion, const Update *update) {
    static void (*const rules[])(Builder *) = {build_sgd,  build_adam, build_rmsprop, build_graves,
                                               build_ftrl, build_ftml, build_sign,    build_lamb};
    Program *program = fusion_program(fusion);
    Builder self = {update, &update->values, program,
                    dtype_widened(array_dtype(update->weight.array))};
    Register former_weight = master_load(fusion, update->weight.array, update->weight.master);
    self.weight = former_weight;
    self.gradient = program_convert(program, fusion_load(fusion, update->gradient), self.dtype);
    if (update->mxnet != NULL) {
        self.gradient = times(&self, update->mxnet->rescale_grad, self.gradient);
    }
    Register former_states[MOST_STATES] = {0};
    for (int item = 0; item < update->state_count; item++) {
        const Updated *state = &update->states[item];
        former_states[item] = master_load(fusion, state->array, state->master);
        self.states[item] = program_convert(program, former_states[item], self.dtype);
    }
    rules[update->method](&self);
    store(fusion, &update->weight, former_weight, self.weight);
    for (int item = 0; item < update->state_count; item++) {
        store(fusion, &update->states[item], former_states[item], self.states[item]);
    }
    return self.schedule;
}

bool update_launch(const Update *update) {
    Fusion fusion;
    fusion_begin(&fusion, array_shape(update->weight.array));
    Schedule schedule = build(&fusion, update);
    return fusion_run(&fusion, update->verdict, schedule.apply != NULL ? &schedule : NULL);
}

void update_add_to_batch(Batch *batch, const Update *update) {
    Schedule *schedule = &batch->schedules[batch->count];
    Fusion *fusion = batch_add(batch, array_shape(update->weight.array));
    *schedule = build(fusion, update);
}
