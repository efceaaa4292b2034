// Exits with 0 if the API's first call leaves errno and a pending dlerror alone. Built as a program
// and as a shared object, whose function the program also calls if it is given its path.
#include <holdup.h>

#include <dlfcn.h>
#include <stddef.h>

int use_the_api(void);

int use_the_api(void)
{
    if (dlsym(RTLD_DEFAULT, "no_such_symbol"))
        return 1;
    errno = EDOM;
    {
        HOLDUP_ZONE("quiet");
        holdup_zone_textf("%d", 1);
    }
    return errno == EDOM && dlerror() ? 0 : 1;
}

// Runs before the header's own constructor.
__attribute__((constructor(101))) static void use_it_early(void)
{
    HOLDUP_ZONE("early");
}

int main(int count, char **arguments)
{
    if (count == 1)
        return use_the_api();
    int (*in_library)(void) = (int (*)(void))dlsym(dlopen(arguments[1], RTLD_NOW), "use_the_api");
    return use_the_api() || in_library();
}
