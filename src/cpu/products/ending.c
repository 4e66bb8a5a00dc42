/* An epilogue, applied in place to some of the features. */
#include "cpu/products/convolution.h"

#include "cpu/runtime/walk.h"

Ending ending_of(const Kernel *kernel) {
    const Epilogue *epilogue = &kernel->convolution.epilogue;
    const Operand *features = kernel_output(kernel);
    const Operand *bias = features - epilogue->input_count;
    return (Ending){epilogue,
                    operand_elements(features),
                    operand_elements(bias),
                    epilogue->input_count > 1 ? operand_elements(bias + 1) : NULL,
                    features->layout.shape.dims[1],
                    shape_product(&features->layout.shape, 2, 4)};
}

void ending_apply(const Ending *ending, Range planes, Range pixels) {
    const Epilogue *epilogue = ending->epilogue;
    BiasedSum sum = {
        {NULL}, {0, -0.0F}, epilogue->least, epilogue->greatest, epilogue->is_rectified != 0};
    int64_t filter = planes.first % ending->filters;
    for (int64_t plane = planes.first; plane < planes.end; plane++) {
        int64_t start = plane * ending->pixels + pixels.first;
        sum.terms[0] = ending->features + start;
        sum.terms[1] = ending->shortcut != NULL ? ending->shortcut + start : NULL;
        sum.biases[0] = ending->biases[filter];
        loops.biased_sum(ending->features + start, &sum, pixels.end - pixels.first);
        filter = filter + 1 < ending->filters ? filter + 1 : 0;
    }
}
