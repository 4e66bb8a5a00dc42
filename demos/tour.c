/* A tour of arrays and gradients. Run it with NDARRAY_CONTEXT=gpu:0 to take it on a device. */
#include <ndarray.h>

static void show(const char *title, NDArray *array) {
    printf("\n%s\n", title);
    nd_print(array);
}

static void tour_arrays(void) {
    ND_SCOPE;
    NDArray *x = nd_reshape(nd_arange(0, 10), ND_SHAPE(2, 5));
    show("x = arange(10).reshape(2, 5)", x);
    show("x / x.sum(axis=1, keepdims=True)", nd_divide(x, nd_sum(x, .axis = 1, .keepdims = true)));
    show("dot(x, x.T)", nd_dot(x, nd_transpose(x)));

    nd_assign(nd_index(x, ND_ALL, ND_AT(-1)), nd_scalar(99));
    show("x[:, -1] = 99 writes through a view", x);

    nd_multiply(x, nd_scalar(2), .out = x);
    show("x *= 2, in place", x);
    show("a large array is summarised",
         nd_reshape(nd_arange(0, 1e6, .dtype = ND_INT32), ND_SHAPE(1000, -1)));
}

static void tour_gradients(void) {
    ND_SCOPE;
    NDArray *x = nd_array(ND_VALUES(1, 2, 3), ND_SHAPE(3));
    nd_attach_grad(x);
    ND_RECORD;
    nd_backward(nd_sum(nd_square(x)));
    show("the gradient of sum(x * x) at (1, 2, 3)", nd_grad(x));

    /* The tape follows whatever C does. */
    NDArray *y = x;
    while (nd_asscalar(nd_norm(y)) < 100) {
        y = nd_multiply(y, nd_scalar(2));
    }
    nd_backward(y);
    show("the gradient of doubling x until its norm reaches 100", nd_grad(x));
}

static void tour_errors(void) {
    ND_SCOPE;
    nd_set_error_handler(NULL, NULL);
    if (nd_exp(nd_add(nd_ones(ND_SHAPE(2, 3)), nd_ones(ND_SHAPE(4)))) == NULL) {
        printf("\na mistake names its line and its cause\n%s: %s\n", nd_last_error()->where,
               nd_last_error()->message);
    }
}

int main(void) {
    nd_set_error_handler(nd_exit_on_error, NULL);
    printf("%s\n", nd_describe_context(nd_default_context()));
    tour_arrays();
    tour_gradients();
    tour_errors();
    return 0;
}
