/* libndarray: mutable n-dimensional arrays with autograd, on the CPU and on OpenCL devices.
 *
 * These rules hold for every function, and the topic headers say only where one differs:
 *
 * Names.     Functions start with nd_, types with ND, and constants with ND_. An operator, its
 *            arguments and its keywords have MXNet's names where MXNet has the operator. A function
 *            of an object is nd_OBJECT_WHAT, and nd_OBJECT makes one. A guard ND_X stands over
 *            nd_x_begin and nd_x_end. A name with "detail" in it is not for programs to use.
 * Keywords.  A function that can fail ends in a pointer to its options (NULL gives the defaults).
 *            In C, a macro of the same name takes `.name = value` arguments in its place.
 * Ownership. Arguments are borrowed for the length of the call; an object that needs one later
 *            keeps it alive itself. A returned handle is new, and belongs to the innermost
 *            ND_SCOPE, or to the caller if there is none. With `.out = z`, it is z. A returned
 *            text belongs to the library, and lasts as long as the process.
 * Errors.    A failed call changes nothing, sets nd_last_error() and calls the error handler. It
 *            returns NULL, NaN, -1, false or a status, and any handles that it was to fill in are
 *            NULL. While that error stands, a NULL input passes through quietly. */
#ifndef NDARRAY_H
#define NDARRAY_H

#include <ndarray/autocast.h>
#include <ndarray/autograd.h>
#include <ndarray/checkpoint.h>
#include <ndarray/context.h>
#include <ndarray/dict.h>
#include <ndarray/error.h>
#include <ndarray/extension.h>
#include <ndarray/files.h>
#include <ndarray/functions.h>
#include <ndarray/graph.h>
#include <ndarray/interchange.h>
#include <ndarray/layers.h>
#include <ndarray/loader.h>
#include <ndarray/models.h>
#include <ndarray/opencl.h>
#include <ndarray/ops/activations.h>
#include <ndarray/ops/convolution.h>
#include <ndarray/ops/creation.h>
#include <ndarray/ops/distributions.h>
#include <ndarray/ops/elementwise.h>
#include <ndarray/ops/fourier.h>
#include <ndarray/ops/gathering.h>
#include <ndarray/ops/lapack.h>
#include <ndarray/ops/layers.h>
#include <ndarray/ops/linalg.h>
#include <ndarray/ops/losses.h>
#include <ndarray/ops/matrices.h>
#include <ndarray/ops/normalization.h>
#include <ndarray/ops/ordering.h>
#include <ndarray/ops/outputs.h>
#include <ndarray/ops/quantization.h>
#include <ndarray/ops/recurrent.h>
#include <ndarray/ops/reduce.h>
#include <ndarray/ops/shaping.h>
#include <ndarray/ops/updates.h>
#include <ndarray/ops/vision.h>
#include <ndarray/optimizer.h>
#include <ndarray/parameters.h>
#include <ndarray/profiler.h>
#include <ndarray/progress.h>
#include <ndarray/random.h>
#include <ndarray/reading.h>
#include <ndarray/registry.h>
#include <ndarray/replicas.h>
#include <ndarray/scope.h>
#include <ndarray/transforms.h>
#include <ndarray/types.h>
#include <ndarray/views.h>
#include <ndarray/world.h>

#endif
