/* The loop over epochs, and stopping and resuming it. */
#include "demo.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void save(const Training *training) {
    if (training->checkpoint != NULL) {
        nd_save_checkpoint(training->checkpoint, training->model,
                           .optimizers = ND_OPTIMIZERS(training->optimizer),
                           .loaders = ND_LOADERS(training->loader));
    }
}

static int64_t steps_done(NDLoader *loader) {
    return nd_loader_epoch(loader) * nd_loader_size(loader) + nd_loader_position(loader);
}

/* Every rank reads the checkpoint, and rank 0 says whether there is one. */
static void resume_or_begin(const Training *training, const Flags *flags) {
    ND_SCOPE;
    NDLoader *loader = training->loader;
    NDArray *exists = nd_full(ND_SHAPE(1), access(flags->checkpoint, F_OK) == 0, .ctx = nd_cpu(0));
    if (nd_asscalar(nd_broadcast_from(flags->world, exists, 0)) != 0) {
        nd_load_checkpoint(flags->checkpoint, training->model,
                           .optimizers = ND_OPTIMIZERS(training->optimizer),
                           .loaders = ND_LOADERS(loader));
        printf("resuming from %s after step %lld\n", flags->checkpoint,
               (long long)steps_done(loader));
    } else {
        /* At once, so that a path that cannot be written is found before any work is done. */
        save(training);
    }
}

Training training_start(const Flags *flags, NDDict *model, NDOptimizer *optimizer, NDLoader *loader,
                        const char *unit) {
    Training training = {nd_world_rank(flags->world) == 0 ? flags->checkpoint : NULL,
                         model,
                         optimizer,
                         loader,
                         nd_progress(loader, .epochs = flags->epochs, .unit = unit),
                         flags->epochs,
                         .steps = flags->epochs * nd_loader_size(loader)};
    if (flags->checkpoint != NULL) {
        /* Ranks would get the signal at different steps, so they keep the last epoch's. */
        if (nd_world_size(flags->world) == 1) {
            catch_interrupts();
        }
        resume_or_begin(&training, flags);
    }
    return training;
}

static _Noreturn void stop(Training *training) {
    nd_progress_finish(training->progress);
    save(training);
    printf("saved %s after step %lld; run the same command to resume\n", training->checkpoint,
           (long long)steps_done(training->loader));
    exit(128 + SIGINT);
}

bool training_next(Training *training) {
    NDLoader *loader = training->loader;
    while (nd_loader_epoch(loader) < training->epochs) {
        if (was_interrupted()) {
            stop(training);
        }
        training->step = steps_done(loader);
        if (nd_loader_next(loader)) {
            return true;
        }
        save(training);
    }
    if (training->checkpoint != NULL) {
        signal(SIGINT, SIG_DFL);
        signal(SIGTERM, SIG_DFL);
    }
    return false;
}
