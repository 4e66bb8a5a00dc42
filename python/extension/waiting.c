/* Waits that Ctrl-C can end. The library's own cannot be left, so another thread does the waiting,
 * and the work goes on. */
#include "binding.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

enum {
    NANOSECONDS_BETWEEN_LOOKS = 50 * 1000 * 1000,
    NANOSECONDS_IN_A_SECOND = 1000 * 1000 * 1000,
    LONGEST_MESSAGE = 2048
};

/* Whichever of the two threads is the later frees it. */
typedef struct Wait {
    sem_t has_ended;
    atomic_int users;
    NDStatus status;
    char where[LONGEST_MESSAGE];
    char message[LONGEST_MESSAGE];
} Wait;

static Wait *wait_create(void) {
    Wait *wait = malloc(sizeof *wait);
    if (wait == NULL) {
        PyErr_NoMemory();
        return NULL;
    }
    sem_init(&wait->has_ended, 0, 0);
    atomic_init(&wait->users, 2);
    wait->status = ND_OK;
    return wait;
}

static void wait_release(Wait *wait) {
    if (atomic_fetch_sub(&wait->users, 1) == 1) {
        sem_destroy(&wait->has_ended);
        free(wait);
    }
}

static void wait_end(const NDError *error, void *argument) {
    Wait *wait = argument;
    if (error != NULL) {
        wait->status = error->status;
        snprintf(wait->where, sizeof wait->where, "%s", error->where);
        snprintf(wait->message, sizeof wait->message, "%s", error->message);
    }
    sem_post(&wait->has_ended);
    wait_release(wait);
}

/* A signal may go to another thread, so it is not enough to sleep until one comes. */
static bool has_ended_soon(Wait *wait) {
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_nsec += NANOSECONDS_BETWEEN_LOOKS;
    limit.tv_sec += limit.tv_nsec / NANOSECONDS_IN_A_SECOND;
    limit.tv_nsec %= NANOSECONDS_IN_A_SECOND;
    PyThreadState *thread = PyEval_SaveThread();
    bool has_ended = sem_timedwait(&wait->has_ended, &limit) == 0;
    PyEval_RestoreThread(thread);
    return has_ended;
}

static bool wait_out(Wait *wait) {
    bool is_interrupted = false;
    while (!is_interrupted && !has_ended_soon(wait)) {
        is_interrupted = PyErr_CheckSignals() < 0;
    }
    if (!is_interrupted && wait->status != ND_OK) {
        raise_exception(&(NDError){wait->status, wait->message, wait->where});
    }
    wait_release(wait);
    return !PyErr_Occurred();
}

/* In a callback, the read that follows has the better message for what is not allowed there. */
bool await_array(NDArray *array, const char *where) {
    if (callback_depth > 0 || nd_is_ready(array, .where = where)) {
        return true;
    }
    Wait *wait = nd_last_error() == NULL ? wait_create() : NULL;
    if (wait == NULL || nd_on_ready(array, wait_end, wait, .where = where) != ND_OK) {
        free(wait);
        raise_error();
        return false;
    }
    return wait_out(wait);
}

static PyObject *wait_for_array(PyObject *Py_UNUSED(module), PyObject *array) {
    CALLING;
    if (!PyArg_Parse(array, "O!", array_base, &array) ||
        !await_array(handle_of(array), entry.where)) {
        return NULL;
    }
    return none_unless_failed(nd_wait(handle_of(array), HERE));
}

static void *wait_for_all_work(void *wait) {
    NDStatus status = nd_wait_all(.where = NULL);
    wait_end(status != ND_OK ? nd_last_error() : NULL, wait);
    return NULL;
}

static PyObject *wait_for_all(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    Wait *wait = wait_create();
    if (wait == NULL) {
        return NULL;
    }
    pthread_t thread;
    errno = pthread_create(&thread, NULL, wait_for_all_work, wait);
    if (errno != 0) {
        PyErr_SetFromErrno(PyExc_OSError);
        free(wait);
        return NULL;
    }
    pthread_detach(thread);
    return wait_out(wait) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef waiting_functions[] = {
    {"wait", wait_for_array, METH_O, NULL},
    {"wait_all", wait_for_all, METH_NOARGS, NULL},
    {0},
};
