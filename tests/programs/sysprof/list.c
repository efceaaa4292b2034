// Prints a capture's marks, counters and samples as Sysprof's own libraries read and name them.
#include <stdio.h>
#include <stdlib.h>
#include <sysprof-4/sysprof-capture.h>

// From libsysprof, whose headers need all of GLib's.
void *sysprof_jitmap_symbol_resolver_new(void);
void sysprof_symbol_resolver_load(void *resolver, SysprofCaptureReader *reader);
char *sysprof_symbol_resolver_resolve(void *resolver, uint64_t time, int pid,
                                      SysprofCaptureAddress address, uint32_t *tag);

static void *resolver;

static void print_sample(const SysprofCaptureSample *sample)
{
    printf("sample");
    for (unsigned index = 0; index < sample->n_addrs; index++) {
        char *name = sysprof_symbol_resolver_resolve(
            resolver, sample->frame.time, sample->frame.pid, sample->addrs[index], &(uint32_t){0});
        printf("\t%s", name ?: "?");
        free(name);
    }
    puts("");
}

int main(int argc, char **argv)
{
    SysprofCaptureReader *reader = sysprof_capture_reader_new(argv[argc - 1]);
    resolver = sysprof_jitmap_symbol_resolver_new();
    sysprof_symbol_resolver_load(resolver, reader);
    sysprof_capture_reader_reset(reader);
    int64_t start = sysprof_capture_reader_get_start_time(reader);
    printf("length\t%" PRId64 "\n", sysprof_capture_reader_get_end_time(reader) - start);
    for (SysprofCaptureFrameType type; sysprof_capture_reader_peek_type(reader, &type);) {
        if (type == SYSPROF_CAPTURE_FRAME_MARK) {
            const SysprofCaptureMark *mark = sysprof_capture_reader_read_mark(reader);
            printf("mark\t%s\t%" PRId64 "\t%" PRId64 "\t%s\n", mark->name, mark->frame.time - start,
                   mark->duration, mark->message);
        } else if (type == SYSPROF_CAPTURE_FRAME_CTRDEF) {
            printf("counter\t%s\n",
                   sysprof_capture_reader_read_counter_define(reader)->counters->name);
        } else if (type == SYSPROF_CAPTURE_FRAME_SAMPLE) {
            print_sample(sysprof_capture_reader_read_sample(reader));
        } else if (!sysprof_capture_reader_skip(reader)) {
            return 1;
        }
    }
    return 0;
}
