/* This must not compile: the jump would end a scope that never began. */
#include <ndarray.h>

int main(void) {
    goto done;
    ND_SCOPE;
done:
    return 0;
}
