// A library that links holdup and starts a recording, for a program that knows nothing of it.
#ifdef IS_LIBRARY
#include <holdup.h>

int begin_recording(const char *path)
{
    return holdup_start(&(struct holdup_options){sizeof(struct holdup_options), .path = path});
}
#else
int begin_recording(const char *path);

int main(int count, char **arguments)
{
    return begin_recording(arguments[count - 1]);
}
#endif
