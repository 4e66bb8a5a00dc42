/* libndarray: mutable n-dimensional arrays with autograd, on the CPU and on OpenCL devices.
 *
 * Three rules hold for every function, and the topic headers do not repeat them:
 *
 * Keywords.  A function that can fail ends in a pointer to its options (NULL gives the defaults).
 *            In C, a macro of the same name takes `.name = value` arguments in its place.
 * Ownership. A returned handle belongs to the innermost ND_SCOPE, or to the caller if there is
 *            none. Only `.out = z` returns an existing handle.
 * Errors.    A failed call returns NULL, NaN or a status, changes nothing, sets nd_last_error()
 *            and calls the error handler. A NULL input then passes through quietly. */
#ifndef NDARRAY_H
#define NDARRAY_H

#include <ndarray/activations.h>
#include <ndarray/autograd.h>
#include <ndarray/checkpoint.h>
#include <ndarray/context.h>
#include <ndarray/convolution.h>
#include <ndarray/creation.h>
#include <ndarray/dict.h>
#include <ndarray/elementwise.h>
#include <ndarray/error.h>
#include <ndarray/files.h>
#include <ndarray/functions.h>
#include <ndarray/gathering.h>
#include <ndarray/interchange.h>
#include <ndarray/layers.h>
#include <ndarray/linalg.h>
#include <ndarray/loader.h>
#include <ndarray/losses.h>
#include <ndarray/normalization.h>
#include <ndarray/opencl.h>
#include <ndarray/optimizer.h>
#include <ndarray/ordering.h>
#include <ndarray/parameters.h>
#include <ndarray/profiler.h>
#include <ndarray/random.h>
#include <ndarray/reading.h>
#include <ndarray/recurrent.h>
#include <ndarray/reduce.h>
#include <ndarray/registry.h>
#include <ndarray/replicas.h>
#include <ndarray/scope.h>
#include <ndarray/shaping.h>
#include <ndarray/types.h>
#include <ndarray/updates.h>
#include <ndarray/views.h>
#include <ndarray/world.h>

#endif
