/* The work of a trial, and the child that does it. */
#include "trial.h"

#include "base/memory.h"
#include "base/settings.h"
#include "opencl/products/gemm_parameters.h"
#include "opencl/products/routes.h"
#include "opencl/runtime/disk_cache.h"
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static Verdict verify(NDContext ctx, const ProductSize *sizes, size_t count) {
    for (const ProductSize *size = sizes; size < sizes + count; size++) {
        int64_t wrong = count_wrong_products(ctx, *size, ND_FLOAT32);
        if (wrong != 0) {
            return wrong < 0 ? VERDICT_FAILED : VERDICT_WRONG;
        }
    }
    return VERDICT_RIGHT;
}

static void time_products(const Driver *driver, Outcome *outcome) {
    static const ProductSize checked[] = {{1, 33, 47, 29}, {1, 257, 131, 517}};
    int64_t side = driver->device.is_real_gpu ? 2048 : 1024;
    const ProductSize timed[] = {{1, 256, 256, 784}, {1, 1000, 500, 700}, {1, side, side, side}};
    NDContext ctx = driver->device.context;
    outcome->verdict = verify(ctx, checked, COUNT_OF(checked));
    double product = 1;
    for (size_t item = 0; item < COUNT_OF(timed) && outcome->verdict == VERDICT_RIGHT; item++) {
        product *= product_speed(ctx, timed[item], ND_FLOAT32, false);
    }
    /* The small sizes may not have reached the kernel that is being tuned. */
    if (outcome->verdict == VERDICT_RIGHT && !driver->is_serial) {
        outcome->verdict = verify(ctx, &(ProductSize){1, 913, 901, 899}, 1);
    }
    outcome->verdict = nd_last_error() != NULL ? VERDICT_FAILED : outcome->verdict;
    outcome->speed = outcome->verdict == VERDICT_RIGHT ? cbrt(product) : 0;
}

static Verdict complain_of_cache(void) {
    const char *folder = settings()->cache_folder;
    fprintf(
        stderr,
        "ndinfo: cannot write to the cache folder '%s': %s. NDARRAY_CACHE_DIR chooses another.\n",
        folder, folder[0] != '\0' ? strerror(errno) : "there is none");
    return VERDICT_FAILED;
}

static Verdict verify_and_store(const Driver *driver, const char *set) {
    static const ProductSize sizes[] = {
        {2, 913, 901, 912}, {1, 1152, 1152, 1152}, {1, 1250, 1151, 1153}, {1, 1, 300, 700}};
    Verdict verdict = verify(driver->device.context, sizes, COUNT_OF(sizes));
    if (verdict != VERDICT_RIGHT) {
        return verdict;
    }
    bool is_stored =
        (set == NULL || gemm_store_tuning(driver, set)) &&
        routes_store_choice(driver, driver->routes.forced, driver->routes.largest_tile);
    return is_stored ? verdict : complain_of_cache();
}

static void apply_choice(Driver *driver, const Choice *choice) {
    Routes *routes = &driver->routes;
    routes_prepare(driver);
    force_route(driver, choice != NULL            ? choice->route
                        : routes->prefers_clblast ? ROUTE_CLBLAST
                                                  : ROUTE_TILES);
    if (choice != NULL) {
        routes->largest_tile =
            choice->largest_tile > 0 ? choice->largest_tile : routes->largest_tile;
        driver->trial_gemm_parameters = choice->set;
    }
}

static Outcome work(NDContext ctx, Purpose purpose, const Choice *choice) {
    Driver *driver = find_driver(ctx);
    if (driver == NULL) {
        return (Outcome){VERDICT_FAILED};
    }
    Outcome outcome = {
        .limits = driver->limits, .is_serial = driver->is_serial, .products = settings()->products};
    apply_choice(driver, choice);
    ND_CONTEXT(nd_cpu(0));
    if (purpose == TRIAL_DESCRIBE) {
        printf("%s\n", driver->device.description);
        outcome.verdict =
            disk_cache_is_writable(TUNING_SUBFOLDER) ? VERDICT_RIGHT : complain_of_cache();
    } else if (purpose == TRIAL_TIME) {
        /* Compilers print their warnings there. */
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        time_products(driver, &outcome);
    } else {
        outcome.verdict = verify_and_store(driver, driver->trial_gemm_parameters);
    }
    return outcome;
}

Outcome run_trial(NDContext ctx, Purpose purpose, const Choice *choice, unsigned seconds) {
    int channel[2];
    pid_t child = pipe2(channel, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) {
        perror("ndinfo: cannot start a trial");
        exit(1);
    }
    if (child == 0) {
        alarm(seconds);
        Outcome own = work(ctx, purpose, choice);
        _exit(write(channel[1], &own, sizeof own) != sizeof own);
    }
    close(channel[1]);
    Outcome outcome;
    bool has_answered = read(channel[0], &outcome, sizeof outcome) == sizeof outcome;
    close(channel[0]);
    int status = 0;
    waitpid(child, &status, 0);
    bool timed_out = WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM;
    return has_answered ? outcome : (Outcome){timed_out ? VERDICT_TIMED_OUT : VERDICT_CRASHED};
}
