#include "tools/report/output/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/shared/wire/format.h"
#include "tools/text/message.h"

// A report tells what its trace does.
enum { PRIVATE_MODE = 0600 };

// NULL for a device, a pipe or a link, and where the file system or a missing /proc rules it out.
static FILE *open_unnamed_beside(const char *path)
{
    struct stat old;
    bool exists = lstat(path, &old) == 0;
    if (exists && (!S_ISREG(old.st_mode) || access(path, W_OK) != 0))
        return NULL;
    if (access("/proc/self/fd", X_OK) != 0)
        return NULL;
    char *copy = string_format("%s", path);
    int descriptor = open(dirname(copy), O_TMPFILE | O_WRONLY | O_CLOEXEC, PRIVATE_MODE);
    free(copy);
    return descriptor < 0 ? NULL : fdopen(descriptor, "w");
}

static FILE *open_in_place(const char *path)
{
    struct stat status;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, PRIVATE_MODE);
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode))
        fchmod(descriptor, PRIVATE_MODE);
    return descriptor < 0 ? NULL : fdopen(descriptor, "w");
}

struct output_file output_file_open(const char *path)
{
    if (!path || strcmp(path, "-") == 0)
        return (struct output_file){.stream = stdout};
    struct output_file file = {open_unnamed_beside(path), path, true};
    if (!file.stream)
        file = (struct output_file){open_in_place(path), path, false};
    if (!file.stream)
        message_fail("cannot write %s: %s", path, strerror(errno));
    return file;
}

// A link cannot replace a file, so it takes a passing name first.
static bool give_name(const struct output_file *file)
{
    char *source = string_format("/proc/self/fd/%d", fileno(file->stream));
    char *copy = string_format("%s", file->path);
    char *passing = string_format("%s/.holdup-report.%d", dirname(copy), getpid());
    bool linked = linkat(AT_FDCWD, source, AT_FDCWD, passing, AT_SYMLINK_FOLLOW) == 0;
    bool named = linked && rename(passing, file->path) == 0;
    int error = errno;
    if (linked && !named)
        unlink(passing);
    free(passing);
    free(copy);
    free(source);
    errno = error;
    return named;
}

bool output_file_close(struct output_file *file)
{
    // The cause of an earlier failure is gone, but one more byte brings it back.
    if (ferror(file->stream))
        fputc('\n', file->stream);
    errno = 0;
    bool written = fflush(file->stream) == 0 && !ferror(file->stream);
    if (written && file->is_unnamed)
        written = give_name(file);
    int error = errno;
    if (file->path && fclose(file->stream) != 0 && written) {
        written = false;
        error = errno;
    }
    if (!written)
        message_print("cannot write %s: %s", file->path ?: "to stdout", strerror(error ?: EIO));
    return written;
}

static bool is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

int output_file_temporary(void)
{
    char *path = string_format("%s/holdup.XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0)
        message_fail("cannot use a temporary file: %s; set TMPDIR to a folder with room",
                     strerror(errno));
    unlink(path);
    free(path);
    return descriptor;
}

bool output_file_is(const char *path, const char *other_path)
{
    struct stat a, b;
    return path && stat(path, &a) == 0 && stat(other_path, &b) == 0 && is_same(&a, &b);
}

bool output_file_holds_trace(const char *path)
{
    struct stat status;
    if (!path || strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    char start[sizeof FILE_MAGIC - 1];
    bool is_trace = read(descriptor, start, sizeof start) == sizeof start &&
                    memcmp(start, FILE_MAGIC, sizeof start) == 0;
    close(descriptor);
    return is_trace;
}

bool output_file_shares_stderr(FILE *stream)
{
    struct stat a, b;
    return fstat(fileno(stream), &a) == 0 && fstat(STDERR_FILENO, &b) == 0 && is_same(&a, &b);
}
