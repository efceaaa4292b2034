// A preload that wraps execv and execvp, but not the functions that glibc builds them on.
#include <string.h>
#include <unistd.h>

static int say(const char *text)
{
    _exit(write(STDOUT_FILENO, text, strlen(text)) < 0);
}

int execv(const char *path, char *const arguments[])
{
    (void)path, (void)arguments;
    return say("execv\n");
}

int execvp(const char *file, char *const arguments[])
{
    (void)file, (void)arguments;
    return say("execvp\n");
}
