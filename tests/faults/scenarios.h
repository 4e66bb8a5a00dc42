/* Small programs to inject faults into. Each runs on the default context, goes on after an error as
 * a careless script would, and returns a digest of all that it computed. */
#ifndef TESTS_FAULTS_SCENARIOS_H
#define TESTS_FAULTS_SCENARIOS_H

#include "support.h"

typedef uint64_t (*Scenario)(void);

/* Creates a network, trains it from a loader, saves a checkpoint, loads that, and trains on. */
uint64_t train_and_resume(void);

/* Replays a training step, and takes gradients for each example, in a direction, and twice. */
uint64_t transform_functions(void);

/* Saves and loads each format. */
uint64_t exchange_files(void);

/* Imports a model in each format, which the first function has saved, and exports one. */
void save_models(void);
uint64_t exchange_models(void);

/* Large copies both ways, a kernel of the user's, and shared memory. */
uint64_t use_the_device(void);

/* The least that makes a process find its device, build a kernel and start its threads. */
uint64_t start_up(void);

/* Requires that whatever files those two have saved still load, and that there are no others. */
void check_saved_files(void);

#endif
