#include "tools/trace/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/text/message.h"
#include "tools/trace/packer.h"
#include "tools/trace/quitting.h"
#include "tools/trace/reader.h"

enum { PRIVATE_MODE = 0600, LARGE_FILE_BYTES = 16 << 20 };
enum { FIFO_ATTEMPTS = 200, FIFO_PAUSE_US = 10000 };

struct writer {
    char *path;
    int descriptor;
    int error;
    uint64_t size;
    bool regular, has_name;
    bool is_adopted; // Its descriptor has a time limit of its own.
    bool created, committed;
    int old_file;       // Until the commit: the file that is to be replaced, or -1.
    char *sibling_path; // Until the commit: where its replacement is, or NULL.
    struct packer packer;
};

static bool set_lock(int descriptor, short type, off_t first, off_t length)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = first, .l_len = length};
    // A file system without locks only costs readers their wait.
    return fcntl(descriptor, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

static bool claim(int descriptor)
{
    return set_lock(descriptor, F_WRLCK, READER_LOCK_UNFINISHED, 2);
}

// The collector takes its signals between two writes, so a reader must not keep it in one for good.
static bool wait_for_reader(int descriptor)
{
    while (poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, QUIT_CHECK_MS) == 0)
        if (quit_is_pending())
            return false;
    return true;
}

void writer_put_packed(struct writer *writer, struct text packed)
{
    while (packed.length && !writer->error) {
        ssize_t written = write(writer->descriptor, packed.bytes, packed.length);
        if (written > 0) {
            packed = (struct text){packed.bytes + written, packed.length - (size_t)written};
            writer->size += (uint64_t)written;
        } else if (written < 0 && errno == EAGAIN && !writer->is_adopted) {
            writer->error = wait_for_reader(writer->descriptor) ? 0 : EAGAIN;
        } else if (written == 0 || errno != EINTR) {
            writer->error = written ? errno : ENOSPC;
        }
    }
}

static void put_file_header(struct writer *writer)
{
    struct file_header header = format_file_header();
    writer_put_packed(writer, (struct text){(const char *)&header, sizeof header});
}

static struct writer *new_writer(const char *path)
{
    struct writer *writer = memory_zeroed(1, sizeof *writer);
    writer->path = memory_copy_text(path, strlen(path));
    writer->descriptor = writer->old_file = -1;
    return writer;
}

// A FIFO gets a moment to find its reader, but cannot make the caller hang.
static int open_existing(const char *path)
{
    for (int attempt = 1;; attempt++) {
        int descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
        if (descriptor >= 0 || errno != ENXIO || attempt == FIFO_ATTEMPTS)
            return descriptor;
        usleep(FIFO_PAUSE_US);
    }
}

static bool is_symbolic_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static int open_or_create(struct writer *writer, enum overwriting overwriting)
{
    int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY | O_CREAT;
    int descriptor = open(writer->path, flags | O_EXCL, PRIVATE_MODE);
    if (descriptor < 0 && errno == EEXIST) {
        descriptor = open_existing(writer->path);
        if (descriptor >= 0 || errno != ENOENT)
            return descriptor;
        // A symbolic link that leads nowhere yet.
        errno = EEXIST;
        if (overwriting == MAY_OVERWRITE)
            descriptor = open(writer->path, flags, PRIVATE_MODE);
    }
    writer->created = descriptor >= 0;
    return descriptor;
}

// A new file is private whoever has the old one open, and cannot trouble the old one's readers.
static void prepare_replacement(struct writer *writer)
{
    writer->old_file = writer->descriptor;
    writer->descriptor = -1;
    if (is_symbolic_link(writer->path))
        return;
    char *sibling_path = string_format("%s.XXXXXX", writer->path);
    writer->descriptor = mkostemp(sibling_path, O_CLOEXEC);
    if (writer->descriptor < 0) {
        free(sibling_path);
        return;
    }
    writer->sibling_path = sibling_path;
    claim(writer->descriptor);
    put_file_header(writer);
}

// Returns an errno value, or 0.
static int prepare(struct writer *writer, enum overwriting overwriting)
{
    struct stat status;
    writer->descriptor = open_or_create(writer, overwriting);
    if (writer->descriptor < 0 || fstat(writer->descriptor, &status) != 0)
        return errno;
    if (isatty(writer->descriptor))
        return ENOTTY;
    writer->regular = S_ISREG(status.st_mode);
    writer->has_name = writer->regular && status.st_nlink;
    if (writer->regular && status.st_size > 0 && overwriting == NEVER_OVERWRITE)
        return EEXIST;
    if (writer->regular && !claim(writer->descriptor))
        return EBUSY;
    if (writer->regular && !writer->created)
        prepare_replacement(writer);
    else
        put_file_header(writer);
    return writer->error;
}

static const char *explain(int error)
{
    switch (error) {
    case EEXIST:
        return "it exists, and is never overwritten";
    case EBUSY:
        return "another recording is writing it";
    case ENOTTY:
        return "it is a terminal";
    case ENXIO:
        return "nothing reads from it";
    case EIDRM:
        return "it has been removed";
    case EAGAIN:
        return "its reader has stopped reading";
    default:
        return strerror(error);
    }
}

struct writer *writer_open(const char *path, enum overwriting overwriting, struct failure *failure)
{
    struct writer *writer = new_writer(path);
    int error = prepare(writer, overwriting);
    if (!error)
        return writer;
    writer_close(writer, failure);
    failure_set(failure, "cannot write %s: %s; choose another output", path, explain(error));
    errno = error;
    return NULL;
}

void writer_restart(struct writer *writer)
{
    writer->size = 0;
    if (ftruncate(writer->descriptor, 0) != 0 || lseek(writer->descriptor, 0, SEEK_SET) != 0)
        writer->error = errno;
    put_file_header(writer);
}

static void overwrite_in_place(struct writer *writer)
{
    if (writer->sibling_path) {
        unlink(writer->sibling_path);
        close(writer->descriptor);
    }
    writer->descriptor = writer->old_file;
    // This fails for somebody else's file, whose owner then decides who reads it.
    (void)fchmod(writer->descriptor, PRIVATE_MODE);
    writer_restart(writer);
}

static void *close_descriptor(void *descriptor)
{
    close((int)(intptr_t)descriptor);
    return NULL;
}

// Freeing a large file can take seconds, and the program is waiting for its collector.
static void close_replaced(int descriptor)
{
    pthread_t thread;
    if (lseek(descriptor, 0, SEEK_END) >= LARGE_FILE_BYTES &&
        pthread_create(&thread, NULL, close_descriptor, (void *)(intptr_t)descriptor) == 0)
        pthread_detach(thread);
    else
        close(descriptor);
}

void writer_commit(struct writer *writer)
{
    writer->committed = true;
    if (writer->old_file < 0)
        return;
    if (writer->sibling_path && rename(writer->sibling_path, writer->path) == 0)
        close_replaced(writer->old_file);
    else
        overwrite_in_place(writer);
    free(writer->sibling_path);
    writer->sibling_path = NULL;
    writer->old_file = -1;
}

struct descriptor_path {
    char text[sizeof "/proc/self/fd/-2147483648"];
};

static struct descriptor_path path_of(int descriptor)
{
    struct descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

// The new file has no name yet, so a kill leaves nothing behind.
void writer_restart_aside(struct writer *writer)
{
    char path[PATH_MAX];
    int aside = realpath(path_of(writer->descriptor).text, path)
                    ? open(dirname(path), O_TMPFILE | O_RDWR | O_CLOEXEC, PRIVATE_MODE)
                    : -1;
    if (aside >= 0) {
        claim(aside);
        writer->old_file = writer->descriptor;
        writer->descriptor = aside;
    }
    writer_restart(writer);
}

static bool take_name(const struct writer *writer)
{
    char path[PATH_MAX];
    if (!realpath(path_of(writer->old_file).text, path))
        return false;
    char *sibling = string_format("%s.%d", path, (int)getpid());
    bool is_linked = linkat(AT_FDCWD, path_of(writer->descriptor).text, AT_FDCWD, sibling,
                            AT_SYMLINK_FOLLOW) == 0;
    bool is_taken = is_linked && rename(sibling, path) == 0;
    if (is_linked && !is_taken)
        unlink(sibling);
    free(sibling);
    return is_taken;
}

// For a file that is a mount point, say.
static void copy_in_place(struct writer *writer, int source)
{
    off_t size = (off_t)writer->size, offset = sizeof(struct file_header);
    writer_restart(writer);
    while (offset < size && !writer->error)
        if (sendfile(writer->descriptor, source, &offset, (size_t)(size - offset)) <= 0)
            writer->error = errno ?: EIO;
    writer->size = (uint64_t)offset;
}

void writer_replace(struct writer *writer)
{
    int spent = writer->old_file;
    if (spent < 0)
        return;
    if (writer->error || !take_name(writer)) {
        spent = writer->descriptor;
        writer->descriptor = writer->old_file;
        if (!writer->error)
            copy_in_place(writer, spent);
    }
    close(spent);
    writer->old_file = -1;
}

struct writer *writer_adopt(int descriptor, const char *name)
{
    struct writer *writer = new_writer(name);
    writer->descriptor = descriptor;
    writer->committed = writer->is_adopted = true;
    put_file_header(writer);
    return writer;
}

static void remove_uncommitted(const struct writer *writer)
{
    char target[PATH_MAX];
    if (writer->sibling_path)
        unlink(writer->sibling_path);
    if (writer->created && realpath(writer->path, target))
        unlink(target);
    if (writer->old_file >= 0)
        close(writer->old_file);
}

bool writer_close(struct writer *writer, struct failure *failure)
{
    struct stat status;
    if (!writer->committed)
        remove_uncommitted(writer);
    else if (writer->has_name && fstat(writer->descriptor, &status) == 0 && !status.st_nlink)
        writer->error = EIDRM;
    if (writer->descriptor >= 0 && close(writer->descriptor) != 0 && !writer->error)
        writer->error = errno;
    bool whole = !writer->error ||
                 failure_set(failure, "cannot write %s: %s", writer->path, explain(writer->error));
    packer_free(&writer->packer);
    free(writer->sibling_path);
    free(writer->path);
    free(writer);
    return whole;
}

void writer_put(struct writer *writer, const struct block *block)
{
    if (!writer->error)
        writer_put_packed(writer, packer_pack(&writer->packer, block));
}

void writer_sink(void *context, const struct block *block)
{
    writer_put(context, block);
}

void writer_mark_finishing(struct writer *writer)
{
    if (writer->regular)
        set_lock(writer->descriptor, F_UNLCK, READER_LOCK_WATCHING, 1);
}

bool writer_is_file(const struct writer *writer)
{
    return writer->regular;
}

int writer_descriptor(const struct writer *writer)
{
    return writer->descriptor;
}

int writer_error(const struct writer *writer)
{
    return writer->error;
}

uint64_t writer_size(const struct writer *writer)
{
    return writer->size;
}

uint64_t writer_disk_room(const struct writer *writer)
{
    struct statvfs disk;
    if (fstatvfs(writer->descriptor, &disk) != 0 || !disk.f_blocks)
        return UINT64_MAX;
    uint64_t spared = LESSER(disk.f_blocks * disk.f_frsize / 20, UINT64_C(1) << 30);
    return GREATER(disk.f_bavail * disk.f_frsize, spared) - spared;
}

int writer_reopen(const struct writer *writer)
{
    return writer->regular ? open(path_of(writer->descriptor).text, O_RDONLY | O_CLOEXEC) : -1;
}
