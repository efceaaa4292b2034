// Runs the real commands, so that a fuzzer reaches the reports as well as the models.
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "tools/cli/framework/arguments.h"

static const char *const command_lines[] = {
    "summary",
    "summary -f json",
    "summary -t 1us-20us",
    "summary --pid 2 -f csv",
    "heap",
    "heap -f json",
    "heap --zone a -t 1us-",
    "heap --thread 1 -f csv",
    "locks",
    "locks -f json",
    "locks --zone a -t 2us-1s",
    "locks --pid 1 -f csv",
    "zones",
    "zones -f json -t 1us-",
    "frames",
    "frames -f json",
    "cycles",
    "histogram --zone a",
    "plots",
    "messages",
    "samples",
    "gpu",
    "fibers",
    "system",
    "system -f json",
    "flame",
    "flame --metric blocked_ns -f folded",
    "flame --metric zone_ns",
    "dump",
    "dump -f json",
    "check --max heap.leaked_bytes=1",
    "diff TRACE",
    "export -f chrome",
    "export -f pprof",
    "export -f heaptrack",
    "report",
    "zones --by tree --slowest 2",
    "zones --zone a -f json",
    "cycles --budget 1us --color always",
    "cycles -f json --resolution 1ns",
    "histogram -f svg",
    "histogram --message a",
    "plots -f json",
    "export -f chrome -t 1us-",
    "export -f heaptrack -t 1us-",
    "export -f pprof --metric blocked_ns",
    "export -f pprof --metric zone_ns",
    "threads",
    "threads -f json -t 1us-",
    "flame --metric cpu_ns",
};

static jmp_buf refused;
static bool is_in_command;

// A command ends with exit when it refuses its input. The linker sends that call here.
_Noreturn void __real_exit(int status);
_Noreturn void __wrap_exit(int status)
{
    if (is_in_command)
        longjmp(refused, 1);
    __real_exit(status);
}

// Commands leave their memory to the end of the process.
const char *__asan_default_options(void)
{
    return "detect_leaks=0";
}

static const char *store(const struct buffer *trace)
{
    static int file = -1;
    static char path[32];
    if (file < 0) {
        file = memfd_create("trace", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    REQUIRE(ftruncate(file, 0) == 0);
    REQUIRE(pwrite(file, trace->bytes, trace->size, 0) == (ssize_t)trace->size);
    return path;
}

void fuzz_report(uint8_t choice, const struct buffer *trace)
{
    // Options keep pointers to their words. The sysroot keeps a module's path from naming a file.
    static char line[256], *words[24];
    snprintf(line, sizeof line, "%s TRACE -o /dev/null --sysroot /proc/self/fdinfo",
             command_lines[choice % COUNT_OF(command_lines)]);
    const char *path = store(trace);
    size_t count = 0;
    for (char *rest = line, *word; (word = strsep(&rest, " "));)
        words[count++] = strcmp(word, "TRACE") == 0 ? (char *)path : word;
    words[count] = NULL;

    const struct command *command = command_find(words[0]);
    REQUIRE(command);
    struct invocation call = arguments_parse(command, words + 1);
    int first_free = dup(STDIN_FILENO);
    is_in_command = true;
    if (setjmp(refused) == 0)
        command->run(&call);
    is_in_command = false;
    close_range(first_free, ~0U, 0);
}
