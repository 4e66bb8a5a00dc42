/* From a list of gradients to one kernel for each device. */
#include "ndarray/fusion/screen.h"

#include "ndarray/capture.h"
#include "ndarray/devices.h"
#include <float.h>
#include <math.h>
#include <string.h>

double largest_float(NDDType dtype) {
    static const double largest[DTYPE_LIMIT] = {[ND_FLOAT16] = 0x1.ffcp15,
                                                [ND_BFLOAT16] = 0x1.fep127,
                                                [ND_FLOAT32] = FLT_MAX,
                                                [ND_FLOAT64] = DBL_MAX};
    return largest[dtype];
}

static uint64_t bits_of(NDDType dtype, double limit) {
    union {
        uint16_t half;
        uint32_t single;
        uint64_t whole;
    } bits = {.whole = 0};
    element_write(dtype, &bits, 0, scalar_from_double(dtype, fmin(limit, largest_float(dtype))));
    if (nd_dtype_size(dtype) == sizeof bits.half) {
        return bits.half;
    }
    return dtype == ND_FLOAT32 ? bits.single : bits.whole;
}

/* Moves the gradients that are on the device to the front, and counts them. */
static size_t bring_forward(Screened *list, size_t count, const Device *device) {
    size_t found = 0;
    for (size_t item = 0; item < count; item++) {
        if (array_device(list[item].gradient) == device) {
            Screened own = list[item];
            list[item] = list[found];
            list[found++] = own;
        }
    }
    return found;
}

/* The task may outlive the model, so it carries the names. */
static Launch *create_launch(const Screened *list, size_t count) {
    size_t room = count * sizeof(Bound);
    for (size_t item = 0; item < count; item++) {
        room += list[item].name != NULL ? strlen(list[item].name) + 1 : 0;
    }
    Kernel kernel = {.kind = KERNEL_SCREEN, .input_count = (int)count};
    Launch *launch = launch_create(array_device(list->gradient), &kernel, room);
    if (launch == NULL) {
        return NULL;
    }
    Bound *bounds = (Bound *)(launch->operands + count);
    char *names = (char *)(bounds + count);
    launch->kernel.screen.bounds = bounds;
    launch->kernel.input_count = 0;
    for (const Screened *own = list; own < list + count; own++) {
        if (array_size(own->gradient) == 0) {
            continue;
        }
        Buffer *buffer = own->gradient->storage->buffer;
        NDDType dtype = array_dtype(own->gradient);
        int input = launch->kernel.input_count++;
        launch->operands[input] = (Operand){buffer, dtype, own->gradient->layout};
        bounds[input] = (Bound){bits_of(dtype, own->limit), own->name != NULL ? names : NULL};
        names = own->name != NULL ? stpcpy(names, own->name) + 1 : names;
        task_access_another(launch->task, &buffer->variable, ACCESS_READ);
    }
    return launch;
}

bool screen_gradients(Screened *list, size_t count, Variable *verdict, Variable *report,
                      Buffer *loss_scale) {
    lifecycle_watch_thread();
    for (size_t done = 0; done < count;) {
        Screened *rest = list + done;
        size_t own = bring_forward(rest, count - done, array_device(rest->gradient));
        Launch *launch = create_launch(rest, own);
        if (launch == NULL) {
            return false;
        }
        task_access_another(launch->task, verdict, done == 0 ? ACCESS_OVERWRITE : ACCESS_UPDATE);
        task_access_another(launch->task, report, ACCESS_REPORT);
        if (loss_scale != NULL) {
            launch->kernel.screen.loss_scale = loss_scale;
            task_access_another(launch->task, &loss_scale->variable, ACCESS_READ);
        }
        /* Only an update operator's screen is ever captured, and that has one gradient. */
        capture_use(rest->gradient->storage, false);
        capture_launch(launch, (uint8_t[]){COVERS_NOTHING},
                       (Tie[]){{verdict, ACCESS_OVERWRITE}, {report, ACCESS_REPORT}}, 2);
        launch_submit(launch);
        done += own;
    }
    return true;
}
