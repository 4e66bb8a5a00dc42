/* Callbacks run on a thread outside the engine. As tasks they would count as work in flight, so one
 * that called the library and waited for all work would wait for itself. */
#include "base/call.h"
#include "base/error.h"
#include "base/memory.h"
#include "engine/thread.h"
#include "ndarray/array_handle.h"
#include "ndarray/devices.h"
#include "ndarray/fusion/launch.h"
#include "ndarray/fusion/recipe.h"
#include <ndarray/reading.h>

typedef struct Notice {
    struct Notice *next;
    NDReadyCallback callback;
    void *user_data;
    Site site;
    NDError error;
    char message[ERROR_MESSAGE_SIZE];
} Notice;

/* `started` is guarded by the library lock, and the rest by the notifier's own. */
static struct {
    bool started;
    uv_thread_t thread;
    uv_mutex_t lock;
    uv_cond_t changed;
    Notice *first;
    Notice *last;
    uint64_t posted;
    uint64_t delivered;
} notifier;

static _Thread_local bool is_notifier;

static void post_notice(void *argument, const Fault *failure) {
    Notice *notice = argument;
    if (failure != NULL) {
        notice->error = error_from_fault(failure, notice->site, notice->message);
    }
    uv_mutex_lock(&notifier.lock);
    *(notifier.first != NULL ? &notifier.last->next : &notifier.first) = notice;
    notifier.last = notice;
    notifier.posted++;
    uv_cond_broadcast(&notifier.changed);
    uv_mutex_unlock(&notifier.lock);
}

static void deliver_notices(void *unused) {
    (void)unused;
    is_notifier = true;
    uv_mutex_lock(&notifier.lock);
    for (;;) {
        while (notifier.first == NULL) {
            uv_cond_wait(&notifier.changed, &notifier.lock);
        }
        Notice *notice = notifier.first;
        notifier.first = notice->next;
        uv_mutex_unlock(&notifier.lock);
        notice->callback(notice->error.status != ND_OK ? &notice->error : NULL, notice->user_data);
        free(notice);
        uv_mutex_lock(&notifier.lock);
        notifier.delivered++;
        uv_cond_broadcast(&notifier.changed);
    }
}

static bool start_notifier(void) {
    if (notifier.started) {
        return true;
    }
    uv_mutex_init(&notifier.lock);
    uv_cond_init(&notifier.changed);
    int status = thread_start(&notifier.thread, deliver_notices, NULL);
    notifier.started = status == 0;
    return notifier.started ||
           FAIL(ND_ERROR_MEMORY, "cannot start a thread for callbacks: %s", uv_strerror(status));
}

/* Waits, with the library lock released, for the callbacks whose arrays are ready by now. Inside a
 * callback it returns at once. */
static void await_callbacks(void) {
    if (!notifier.started || is_notifier) {
        return;
    }
    call_unlock();
    uv_mutex_lock(&notifier.lock);
    for (uint64_t due = notifier.posted; notifier.delivered < due;) {
        uv_cond_wait(&notifier.changed, &notifier.lock);
    }
    uv_mutex_unlock(&notifier.lock);
    call_relock();
}

static bool ask_device(Array *array, Notice *notice) {
    Launch *launch = launch_observer(&(Kernel){.kind = KERNEL_FINISH, .finish = {true}}, array);
    if (launch == NULL) {
        return false;
    }
    if (notice != NULL) {
        task_on_end(launch->task, post_notice, notice);
    }
    launch_submit(launch);
    return true;
}

NDStatus(nd_on_ready)(NDArray *array, NDReadyCallback callback, void *user_data,
                      const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = any_array_from_handle(array);
    bool valid =
        self != NULL && (callback != NULL || FAIL(ND_ERROR_ARGUMENT, "the callback is NULL"));
    Notice *notice = valid && start_notifier() ? allocate(sizeof *notice) : NULL;
    if (notice != NULL) {
        *notice = (Notice){.callback = callback, .user_data = user_data, .site = call_site()};
        if (!ask_device(self, notice)) {
            free(notice);
        }
    }
    return call_status();
}

/* On an OpenCL device a task ends once it is enqueued, so the engine's word is not enough. */
bool(nd_is_ready)(NDArray *array, const NDCallOptions *options) {
    PUBLIC_CALL(options);
    OWNED Array *self = any_array_from_handle(array);
    if (self == NULL || !call_check_not_in_jit("asking whether an array is ready") ||
        !storage_compute_single(array_source(self)->storage)) {
        return false;
    }
    Buffer *buffer = array_source(self)->storage->buffer;
    if (buffer->fresh) {
        return true;
    }
    bool is_host = buffer->device->is_host;
    if (!is_host && buffer->writes_finished != buffer->writes &&
        buffer->writes_asked_about != buffer->writes) {
        buffer->writes_asked_about = ask_device(self, NULL) ? buffer->writes : 0;
    }
    VariableState state = engine_state_of(&buffer->variable);
    return state == VARIABLE_POISONED ||
           (is_host ? state == VARIABLE_WRITTEN : buffer->writes_finished == buffer->writes);
}

NDStatus(nd_wait_all)(const NDCallOptions *options) {
    PUBLIC_CALL(options);
    finish_all_work();
    if (!call_in_forked_child()) {
        await_callbacks();
        engine_take_unreported();
    }
    return call_status();
}
