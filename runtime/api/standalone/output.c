#include "runtime/api/standalone/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

// A program with a closed stdout must not come to print into the trace.
static int open_above_standard_streams(const char *path)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return -errno;
    if (descriptor > STDERR_FILENO)
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    moved = moved < 0 ? -errno : moved;
    close(descriptor);
    return moved;
}

int output_open(struct output *output, const struct holdup_output *target)
{
    *output = (struct output){target->write, target->context, .descriptor = -1};
    if ((target->path != NULL) + (target->write != NULL) + (target->descriptor != 0) != 1)
        return -EINVAL;
    if (target->write)
        return 0;
    int descriptor = target->path ? open_above_standard_streams(target->path) : target->descriptor;
    if (target->path && descriptor < 0)
        return descriptor;
    struct stat status;
    if (fstat(descriptor, &status) < 0 || (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return -EBADF;
    output->descriptor = descriptor;
    output->owns_descriptor = target->path != NULL;
    output->device = status.st_dev;
    output->inode = status.st_ino;
    return 0;
}

// A daemon closes every descriptor, and its next file gets the same number.
static bool descriptor_is_still_ours(const struct output *output)
{
    struct stat status;
    return fstat(output->descriptor, &status) == 0 && status.st_dev == output->device &&
           status.st_ino == output->inode;
}

static int write_to_descriptor(const struct output *output, const char *bytes, size_t size)
{
    while (size) {
        if (!descriptor_is_still_ours(output))
            return -EBADF;
        ssize_t written = write(output->descriptor, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){output->descriptor, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            return -errno;
        }
    }
    return 0;
}

static void put(struct output *output, const void *bytes, size_t size)
{
    if (output->error || !size)
        return;
    int result = output->write ? output->write(output->context, bytes, size)
                               : write_to_descriptor(output, bytes, size);
    output->error = result > 0 ? -EIO : result;
}

static int replace_contents(int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    fchmod(descriptor, S_IRUSR | S_IWUSR);
    return ftruncate(descriptor, 0) < 0 ? -errno : 0;
}

void output_begin(struct output *output, const struct recording_info *info)
{
    struct file_header header = format_file_header();
    struct buffer body = {0};
    format_put_info(&body, info);
    if (output->owns_descriptor)
        output->error = replace_contents(output->descriptor);
    put(output, &header, sizeof header);
    output_block(output, &(struct block){BLOCK_INFO, body.bytes, .size = body.size});
    buffer_free(&body);
}

void output_block(struct output *output, const struct block *block)
{
    struct block_header header =
        format_block_header(block->kind, CODEC_NONE, block->bytes, block->size, block->size);
    put(output, &header, sizeof header);
    put(output, block->bytes, block->size);
}

int output_close(struct output *output)
{
    if (output->owns_descriptor && descriptor_is_still_ours(output) &&
        close(output->descriptor) < 0 && !output->error)
        output->error = -errno;
    output->owns_descriptor = false;
    return output->error;
}
