// Numeric code tests the floating-point flags after a computation that allocates and locks.
// Neither raises one, nor changes the rounding.
#include <fenv.h>
#include <stdio.h>

#include "tests/stress/churn.h"

static void *work(void *arg)
{
    CHECK(fesetround(FE_UPWARD) == 0 && feclearexcept(FE_ALL_EXCEPT) == 0);
    churn(10000);
    CHECK(fetestexcept(FE_ALL_EXCEPT) == 0 && fegetround() == FE_UPWARD);
    return arg;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    work(NULL);
    CHECK(pthread_join(thread, NULL) == 0);
    puts("ok");
}
