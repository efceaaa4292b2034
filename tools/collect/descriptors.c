#include "tools/collect/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

// Without /proc there is no list, and higher ones are rare.
enum { BLIND_LIMIT = 1024 };

struct selection {
    const int *kept;
    size_t count;
    bool only_inherited;
};

void descriptors_fill_standard(void)
{
    int descriptor;
    do
        descriptor = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    if (descriptor >= 0)
        close(descriptor);
}

void descriptors_silence(int descriptor)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0 || null == descriptor)
        return;
    dup2(null, descriptor);
    close(null);
}

static void close_if_selected(int descriptor, const struct selection *selection)
{
    for (size_t i = 0; i < selection->count; i++)
        if (selection->kept[i] == descriptor)
            return;
    if (descriptor > STDERR_FILENO && !(selection->only_inherited && fcntl(descriptor, F_GETFD)))
        close(descriptor);
}

static void close_selected(const struct selection *selection)
{
    DIR *directory = opendir("/proc/self/fd");
    if (!directory) {
        for (int descriptor = 0; descriptor < BLIND_LIMIT; descriptor++)
            close_if_selected(descriptor, selection);
        return;
    }
    for (const struct dirent *file; (file = readdir(directory));) {
        int descriptor = (int)strtol(file->d_name, NULL, 10);
        if (descriptor != dirfd(directory))
            close_if_selected(descriptor, selection);
    }
    closedir(directory);
}

void descriptors_close_inherited(void)
{
    close_selected(&(struct selection){.only_inherited = true});
}

void descriptors_keep_only(const int *kept, size_t count)
{
    close_selected(&(struct selection){.kept = kept, .count = count});
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        descriptors_silence(descriptor);
}
