/* Each kernel proves itself before its first use. A route that fails gives way to the next. */
#include "opencl/products/routes.h"

#include "base/memory.h"
#include "base/settings.h"
#include "opencl/products/gemm.h"
#include "opencl/products/generated.h"
#include "opencl/products/proof.h"
#include "opencl/runtime/disk_cache.h"
#include "opencl/runtime/notice.h"
#include <stdio.h>
#include <string.h>

enum {
    LONGEST_SUBJECT = 64,
    /* With the trials' numbers, so many terms add up to more than 2048. */
    LEAST_TRIAL_DEPTH = 64,
};

const char *route_name(Route route) {
    static const char *const names[ROUTE_LIMIT] = {"rows", "matrix", "tiles", "clblast", "simple"};
    return names[route];
}

void routes_prepare(Driver *driver) {
    Routes *routes = &driver->routes;
    if (routes->is_prepared) {
        return;
    }
    routes->is_prepared = true;
    size_t size = 0;
    char *choice =
        settings()->tunes_gemm ? disk_cache_load(ROUTE_SUBFOLDER, driver->identity, &size) : NULL;
    if (choice != NULL) {
        char *route = NULL;
        routes->largest_tile = (int)strtol(choice, &route, 10);
        routes->prefers_clblast = strstr(route, route_name(ROUTE_CLBLAST)) != NULL;
        routes->is_tuned = true;
    }
    free(choice);
    if (settings()->products != PRODUCTS_BY_DEFAULT) {
        routes->prefers_clblast = settings()->products == PRODUCTS_BY_CLBLAST;
    }
}

bool routes_store_choice(const Driver *driver, Route route, int largest_tile) {
    char choice[LONGEST_SUBJECT];
    snprintf(choice, sizeof choice, "%d %s", largest_tile, route_name(route));
    return disk_cache_store(ROUTE_SUBFOLDER, driver->identity, choice, strlen(choice));
}

bool routes_remove_choice(const Driver *driver) {
    return disk_cache_remove(ROUTE_SUBFOLDER, driver->identity);
}

static bool run_trial(void *generated, const Plan *plan, const Trial *trial) {
    return generated_run(generated, plan, trial->parts);
}

/* One trial has a ragged edge on every side, and the other has whole tiles and two parts. */
static RouteVerdict judge(Generated *generated, const Plan *plan) {
    const ProductKey *key = &generated->key;
    int64_t rows = generated_rows(key);
    int64_t ragged_rows = key->method == METHOD_ROWS ? max_int64(rows - 1, 1) : rows + 1;
    int64_t step = generated_depth(key);
    bool is_exact = key->tiles.unit == UNIT_NONE;
    const Trial trials[] = {
        {1, ragged_rows, key->tiles.side + 3, max_int64(step, LEAST_TRIAL_DEPTH) + 5, true,
         is_exact, 1},
        {2, rows, key->tiles.side, 2 * step, false, is_exact, 2},
    };
    RouteVerdict verdict = PROVED_RIGHT;
    for (size_t item = 0; item < COUNT_OF(trials) && verdict == PROVED_RIGHT; item++) {
        verdict =
            trial_judge(generated->invocation.driver, plan, &trials[item], run_trial, generated);
    }
    return verdict;
}

static RouteVerdict prove_generated(Generated *generated, const Plan *plan) {
    const Driver *driver = generated->invocation.driver;
    BuiltKernel *built = generated->invocation.built;
    if (built->verdict == UNPROVED) {
        char subject[LONGEST_SUBJECT];
        snprintf(subject, sizeof subject, "source %016llx", (unsigned long long)built->checksum);
        built->verdict = verdict_load(driver, subject);
        if (built->verdict == UNPROVED) {
            built->verdict = judge(generated, plan);
            verdict_store(driver, subject, built->verdict);
        }
    }
    return built->verdict;
}

/* `ndinfo` checks the answers of a route that it forces. */
static bool make_ready(Driver *driver, Route route, const Plan *plan, Generated *generated) {
    if (route != ROUTE_CLBLAST && !generated_build(generated, driver, route, plan)) {
        return false;
    }
    if (driver->routes.is_forced) {
        return true;
    }
    RouteVerdict verdict =
        route == ROUTE_CLBLAST ? gemm_prove(driver, plan) : prove_generated(generated, plan);
    return verdict == PROVED_WRONG ? FAIL(ND_ERROR_DEVICE, "a trial gave wrong answers on %s",
                                          driver->device.description)
                                   : verdict == PROVED_RIGHT;
}

bool route_give_way(Driver *driver, Route route) {
    const Fault *fault = fault_current();
    if (fault->status == ND_ERROR_MEMORY || driver->lacked_memory) {
        return false;
    }
    fprintf(stderr, "libndarray: products will not take the route '%s', since %.*s\n",
            route_name(route), (int)strcspn(fault->message, "\n"), fault->message);
    fault_clear();
    driver->routes.failed |= 1U << route;
    return true;
}

static bool suits(const Driver *driver, Route route, const Plan *plan) {
    const FactorKey *left = &plan->left.key;
    const FactorKey *right = &plan->right.key;
    bool unfolds = left->is_unfolded || right->is_unfolded;
    switch (route) {
    case ROUTE_ROWS:
        return plan->results.rows <= MOST_FEW_ROWS && left->along_depth && right->along_depth &&
               !unfolds && !dtype_is_quantised(left->dtype);
    case ROUTE_MATRIX:
        return left->dtype == right->dtype && unit_takes(driver, left->dtype);
    case ROUTE_CLBLAST:
        return !unfolds && left->dtype == plan->dtype && right->dtype == plan->dtype;
    default:
        return true;
    }
}

/* On a GPU our largest tile does not fit doubles, for which CLBlast has tuned parameters. */
static int list_routes(const Driver *driver, const Plan *plan, Route *list) {
    const Routes *routes = &driver->routes;
    if (routes->is_forced && suits(driver, routes->forced, plan)) {
        list[0] = routes->forced;
        return 1;
    }
    bool by_default = settings()->products == PRODUCTS_BY_DEFAULT;
    bool prefers_clblast = plan->dtype == ND_FLOAT64 && by_default ? driver->device.is_real_gpu
                                                                   : routes->prefers_clblast;
    const Route order[] = {ROUTE_ROWS, ROUTE_MATRIX, prefers_clblast ? ROUTE_CLBLAST : ROUTE_TILES,
                           prefers_clblast ? ROUTE_TILES : ROUTE_CLBLAST, ROUTE_SIMPLE};
    int count = 0;
    for (size_t item = 0; item < COUNT_OF(order); item++) {
        if ((routes->failed >> order[item] & 1) == 0 && suits(driver, order[item], plan)) {
            list[count++] = order[item];
        }
    }
    return count;
}

static bool run_by(Driver *driver, Route route, const Plan *plan, Generated *generated) {
    uint64_t commands = driver->progress.enqueued;
    driver->routes.last = route;
    bool queued = route == ROUTE_CLBLAST
                      ? gemm_run(driver, plan)
                      : generated_run(generated, plan, generated_parts(generated, plan));
    if (plan->addend.source == ADDS_RESULTS && driver->progress.enqueued > commands) {
        driver->lacked_memory = false; /* another attempt would add some parts twice */
    }
    return queued;
}

bool plan_run(Driver *driver, const Plan *plan) {
    routes_prepare(driver);
    Route list[ROUTE_LIMIT];
    int count = list_routes(driver, plan, list);
    for (int item = 0; item < count; item++) {
        Generated generated;
        if (make_ready(driver, list[item], plan, &generated)) {
            return run_by(driver, list[item], plan, &generated);
        }
        if (item == count - 1 || !route_give_way(driver, list[item])) {
            break;
        }
    }
    return false;
}

bool route_offers_tiles(Driver *driver, Route route, NDDType dtype, bool *is_offered) {
    routes_prepare(driver);
    const FactorKey key = {(uint8_t)dtype, false, true};
    Plan plan = {{.key = key}, {.key = key}, .dtype = ND_FLOAT32};
    Generated generated;
    *is_offered = false;
    if ((driver->routes.failed >> route & 1) != 0 || !suits(driver, route, &plan)) {
        return true;
    }
    *is_offered = make_ready(driver, route, &plan, &generated);
    return *is_offered || route_give_way(driver, route);
}
