/* Each thread takes the next row of the earliest batch, so what a row gets depends on no thread. */
#include "loading/readers.h"

#include "base/call.h"
#include "base/memory.h"
#include "device/scalar_math.h"
#include "engine/thread.h"
#include <pthread.h>
#include <string.h>

typedef struct Worker {
    Readers *readers;
    uv_thread_t thread;
    void **fields;
} Worker;

struct Readers {
    NDRowReader reader;
    NDCallbackLoaderOptions options;
    bool has_user_data;
    size_t *sizes;
    size_t field_count;
    int64_t most_rows;
    Tray *trays;
    Worker *workers;
    int started;
    Callback *ending;

    pthread_mutex_t mutex; /* guards the trays' counts, and the flag */
    pthread_cond_t has_orders;
    pthread_cond_t has_finished;
    bool must_stop;
};

static Tray *most_urgent(const Readers *self) {
    Tray *urgent = NULL;
    for (Tray *tray = self->trays; tray < self->trays + self->options.batches_ahead; tray++) {
        if (tray->claimed < tray->count && (urgent == NULL || tray->number < urgent->number)) {
            urgent = tray;
        }
    }
    return urgent;
}

static void read_row(const Worker *worker, const Tray *tray, int64_t place) {
    const Readers *self = worker->readers;
    for (size_t field = 0; field < self->field_count; field++) {
        worker->fields[field] =
            memset(tray->fields[field] + (size_t)place * self->sizes[field], 0, self->sizes[field]);
    }
    char problem[ND_MAX_PROBLEM];
    problem[0] = '\0';
    int64_t index = tray->indices[place];
    NDRow row = {index, nd_random_key(threefry(tray->key, (uint64_t)index)), worker->fields,
                 problem};
    Outcome *outcome = &tray->outcomes[place];
    outcome->status = self->reader(&row, self->options.user_data);
    free(outcome->problem);
    outcome->problem = outcome->status != ND_OK ? strndup(problem, sizeof problem - 1) : NULL;
}

static void work(void *argument) {
    const Worker *worker = argument;
    Readers *self = worker->readers;
    pthread_mutex_lock(&self->mutex);
    while (!self->must_stop) {
        Tray *tray = most_urgent(self);
        if (tray == NULL) {
            pthread_cond_wait(&self->has_orders, &self->mutex);
            continue;
        }
        int64_t place = tray->claimed++;
        pthread_mutex_unlock(&self->mutex);
        read_row(worker, tray, place);
        pthread_mutex_lock(&self->mutex);
        if (++tray->finished == tray->count) {
            pthread_cond_signal(&self->has_finished);
        }
    }
    pthread_mutex_unlock(&self->mutex);
}

static void free_tray(const Readers *self, const Tray *tray) {
    for (size_t field = 0; tray->fields != NULL && field < self->field_count; field++) {
        free(tray->fields[field]);
    }
    for (int64_t place = 0; tray->outcomes != NULL && place < self->most_rows; place++) {
        free(tray->outcomes[place].problem);
    }
    free(tray->fields);
    free(tray->outcomes);
    free(tray->indices);
}

static void stop_and_free(void *argument) {
    Readers *self = argument;
    pthread_mutex_lock(&self->mutex);
    self->must_stop = true;
    pthread_cond_broadcast(&self->has_orders);
    pthread_mutex_unlock(&self->mutex);
    for (int item = 0; item < self->started; item++) {
        uv_thread_join(&self->workers[item].thread);
    }
    for (int item = 0; self->workers != NULL && item < self->options.threads; item++) {
        free(self->workers[item].fields);
    }
    for (int item = 0; self->trays != NULL && item < self->options.batches_ahead; item++) {
        free_tray(self, &self->trays[item]);
    }
    if (self->has_user_data && self->options.release != NULL) {
        self->options.release(self->options.user_data);
    }
    free(self->workers);
    free(self->trays);
    free(self->sizes);
    free(self);
}

/* A forked child has none of the threads, and one of them may have held the mutex. */
void readers_end(Readers *self) {
    if (self != NULL && !call_in_forked_child()) {
        call_afterwards(self->ending);
    }
}

void readers_take_user_data(Readers *self) {
    self->has_user_data = true;
}

static bool make_tray(const Readers *self, Tray *tray) {
    size_t rows = (size_t)self->most_rows;
    tray->number = -1;
    tray->indices = allocate_zeroed(rows, sizeof(int64_t));
    tray->outcomes = tray->indices != NULL ? allocate_zeroed(rows, sizeof(Outcome)) : NULL;
    tray->fields =
        tray->outcomes != NULL ? allocate_zeroed(self->field_count, sizeof(char *)) : NULL;
    bool is_made = tray->fields != NULL;
    for (size_t field = 0; field < self->field_count && is_made; field++) {
        tray->fields[field] = allocate_zeroed(rows, self->sizes[field] + 1);
        is_made = tray->fields[field] != NULL;
    }
    return is_made;
}

static bool start_worker(Readers *self) {
    Worker *worker = &self->workers[self->started];
    *worker = (Worker){self, .fields = allocate_zeroed(self->field_count, sizeof(void *))};
    if (worker->fields == NULL) {
        return false;
    }
    int status = thread_start(&worker->thread, work, worker);
    self->started += status == 0;
    return status == 0 || FAIL(ND_ERROR_MEMORY, "cannot start a thread: %s", uv_strerror(status));
}

static bool equip(Readers *self, const size_t *sizes) {
    self->sizes = allocate_zeroed(self->field_count, sizeof *sizes);
    self->trays = self->sizes != NULL
                      ? allocate_zeroed((size_t)self->options.batches_ahead, sizeof(Tray))
                      : NULL;
    self->workers =
        self->trays != NULL ? allocate_zeroed((size_t)self->options.threads, sizeof(Worker)) : NULL;
    if (self->workers == NULL) {
        return false;
    }
    memcpy(self->sizes, sizes, self->field_count * sizeof *sizes);
    bool is_ready = true;
    for (int item = 0; item < self->options.batches_ahead && is_ready; item++) {
        is_ready = make_tray(self, &self->trays[item]);
    }
    while (is_ready && self->started < self->options.threads) {
        is_ready = start_worker(self);
    }
    return is_ready;
}

Readers *readers_start(NDRowReader reader, const size_t *sizes, size_t field_count,
                       int64_t most_rows, const NDCallbackLoaderOptions *options) {
    Callback *ending = allocate(sizeof *ending);
    Readers *self = ending != NULL ? allocate(sizeof *self) : NULL;
    if (self == NULL) {
        free(ending);
        return NULL;
    }
    *ending = (Callback){stop_and_free, self};
    *self = (Readers){reader,
                      *options,
                      .field_count = field_count,
                      .most_rows = most_rows,
                      .ending = ending,
                      .mutex = PTHREAD_MUTEX_INITIALIZER,
                      .has_orders = PTHREAD_COND_INITIALIZER,
                      .has_finished = PTHREAD_COND_INITIALIZER};
    if (!equip(self, sizes)) {
        readers_end(self);
        return NULL;
    }
    return self;
}

const Tray *readers_await(Readers *self, int64_t number) {
    const Tray *tray = &self->trays[number % self->options.batches_ahead];
    call_unlock();
    pthread_mutex_lock(&self->mutex);
    while (tray->finished < tray->count) {
        pthread_cond_wait(&self->has_finished, &self->mutex);
    }
    pthread_mutex_unlock(&self->mutex);
    call_relock();
    return tray;
}

void readers_order(Readers *self, const Order *order) {
    Tray *tray = &self->trays[order->number % self->options.batches_ahead];
    if (tray->number == order->number) {
        return;
    }
    readers_await(self, order->number);
    memcpy(tray->indices, order->indices, (size_t)order->count * sizeof(int64_t));
    pthread_mutex_lock(&self->mutex);
    *tray = (Tray){order->number, order->key,     order->count, 0, 0,
                   tray->indices, tray->outcomes, tray->fields};
    pthread_cond_broadcast(&self->has_orders);
    pthread_mutex_unlock(&self->mutex);
}

/* The rows that are under way must still finish. */
void readers_cancel(Readers *self) {
    pthread_mutex_lock(&self->mutex);
    for (Tray *tray = self->trays; tray < self->trays + self->options.batches_ahead; tray++) {
        tray->number = -1;
        tray->count = tray->claimed;
    }
    pthread_mutex_unlock(&self->mutex);
}
