// Launchers replace themselves with exec, first keeping their environment and
// then clearing it. The last image must find that environment really empty.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/stress/churn.h"

int main(int argc, char **argv)
{
    churn(2000);
    if (argc == 1) {
        CHECK(execl("/proc/self/exe", argv[0], "kept", NULL) != -1);
    } else if (strcmp(argv[1], "kept") == 0) {
        char *empty[] = {NULL};
        CHECK(clearenv() == 0);
        churn(2000);
        CHECK(execle("/proc/self/exe", argv[0], "cleared", NULL, empty) != -1);
    }
    CHECK(environ[0] == NULL);
    puts("ok");
}
