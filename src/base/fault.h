/* How a failure travels up inside the library. A function that fails records a fault on its thread
 * and returns false or NULL; the public call (see call.h) or the engine then collects the fault. */
#ifndef BASE_FAULT_H
#define BASE_FAULT_H

#include <ndarray/types.h>

enum {
    FAULT_MESSAGE_SIZE = 2048
};

/* A public function and the user's line that called it. Both strings last for good. */
typedef struct Site {
    const char *function;
    const char *where;
} Site;

typedef struct Fault {
    NDStatus status;  /* ND_OK when there is none */
    bool quiet;       /* only the echo of an error that the user was already told of */
    bool is_expected; /* of a task: it skips what depends on it, but nobody is told */
    Site site;        /* function is NULL when the fault belongs to the current call */
    char message[FAULT_MESSAGE_SIZE];
} Fault;

/* This thread's fault. The first one recorded is the cause, so later ones are dropped. Control
 * characters are escaped as they enter a message, so any text may be quoted in one. */
Fault *fault_current(void);
void fault_record(NDStatus status, const char *format, ...) __attribute__((format(printf, 2, 3)));
void fault_adopt(const Fault *fault);
void fault_clear(void);

/* Puts context, such as a file's name, in front of the recorded message. */
void fault_prefix(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Puts more after it. */
void fault_append(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same for a text of several lines, such as a compiler's log, which keeps its line ends. */
void fault_append_lines(const char *lines);

/* Records errno's message, as "cannot ACTION: ..." unless the action is NULL. Returns false. */
bool fault_from_errno(const char *action);

static inline bool fault_false(void) {
    return false;
}

/* Records a fault and evaluates to false, in a way that static analysis can see. */
#define FAIL(...) (fault_record(__VA_ARGS__), fault_false())

/* The same, evaluating to NULL. */
#define REFUSE(...) (fault_record(__VA_ARGS__), NULL)

#endif
