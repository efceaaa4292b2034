#include "tools/trace/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "tools/trace/reader.h"

enum {
    READ_BYTES = 256 << 10,
    POLL_MS = 5,
    MOST_REOPENINGS = 3,
    NOTICE_EXIT_MS = 1000,   // For the collector to see that its program has ended.
    FINISH_FILE_MS = 120000, // For it to name the frames, which takes long in a large program.
};

static bool is_locked(int descriptor, off_t byte)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool wait_for_unlock(int descriptor, off_t byte, unsigned timeout_ms)
{
    for (unsigned waited = 0; is_locked(descriptor, byte); waited += POLL_MS) {
        if (waited >= timeout_ms)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = POLL_MS * 1000000L}, NULL);
    }
    return true;
}

static bool wait_for_writer(int descriptor)
{
    return !is_locked(descriptor, READER_LOCK_UNFINISHED) ||
           (wait_for_unlock(descriptor, READER_LOCK_WATCHING, NOTICE_EXIT_MS) &&
            wait_for_unlock(descriptor, READER_LOCK_UNFINISHED, FINISH_FILE_MS));
}

static int open_once(struct input *input, const char *path)
{
    struct stat status;
    *input = (struct input){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)};
    if (input->descriptor < 0 || fstat(input->descriptor, &status) != 0)
        return errno;
    if (S_ISDIR(status.st_mode))
        return EISDIR;
    input->is_stream = !S_ISREG(status.st_mode);
    if (input->is_stream)
        return 0;
    input->being_written = !wait_for_writer(input->descriptor);
    if (fstat(input->descriptor, &status) != 0)
        return errno;
    input->size = (uint64_t)status.st_size;
    return 0;
}

static bool was_replaced(const struct input *input, const char *path)
{
    struct stat opened, named;
    return !input->is_stream && fstat(input->descriptor, &opened) == 0 && !opened.st_nlink &&
           stat(path, &named) == 0 && named.st_nlink;
}

// The writer that it waits for may finish the trace in a new file.
int input_open(struct input *input, const char *path)
{
    int error = open_once(input, path);
    for (int tries = 0; !error && tries < MOST_REOPENINGS && was_replaced(input, path); tries++) {
        close(input->descriptor);
        error = open_once(input, path);
    }
    return error;
}

void input_close(struct input *input)
{
    if (input->descriptor >= 0)
        close(input->descriptor);
    buffer_free(&input->storage);
}

static uint64_t left_to_read(const struct input *input)
{
    if (input->error)
        return 0;
    return input->is_stream ? UINT64_MAX : input->size - input->position - input_available(input);
}

// Memory grows with the bytes that arrive, not with those that a header promises.
static bool read_more(struct input *input)
{
    struct buffer *storage = &input->storage;
    size_t wanted = LESSER(left_to_read(input), READ_BYTES);
    if (!wanted)
        return false;
    storage->size = input_available(input);
    if (storage->size && input->unread.next != storage->bytes)
        memmove(storage->bytes, input->unread.next, storage->size);
    ssize_t got;
    do
        got = read(input->descriptor, buffer_reserve(storage, wanted), wanted);
    while (got < 0 && errno == EINTR);
    if (got < 0)
        input->error = errno;
    else
        storage->size += (size_t)got;
    input->unread = cursor_over(storage->bytes, storage->size);
    return got > 0;
}

bool input_fill(struct input *input, size_t wanted)
{
    while (input_available(input) < wanted)
        if (!read_more(input))
            return false;
    return true;
}

void input_skip(struct input *input, size_t size)
{
    if (size)
        input->unread.next += size;
    input->position += size;
}

bool input_rewind(struct input *input)
{
    if (input->is_stream || lseek(input->descriptor, 0, SEEK_SET) != 0)
        return false;
    input->unread = (struct cursor){0};
    input->position = 0;
    input->error = 0;
    return true;
}
