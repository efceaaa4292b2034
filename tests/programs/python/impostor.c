// Exports what a CPython 3.99 would, with nothing behind it.
#include <stdlib.h>

const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[1024], PyCode_Type[1024]; // NOLINT(bugprone-reserved-identifier)

void PyEval_EvalCode(void)
{
    abort();
}

void PyGILState_GetThisThreadState(void) __attribute__((alias("PyEval_EvalCode")));
void Py_IsFinalizing(void) __attribute__((alias("PyEval_EvalCode")));

int main(void)
{
    void *volatile block = malloc(7002);
    free(block);
}
