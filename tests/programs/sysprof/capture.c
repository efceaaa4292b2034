// Writes a capture with known contents through Sysprof's own libraries.
//
// Usage: capture FILE [symbols]. With `symbols`, Sysprof's code appends its table of names.
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sysprof-4/sysprof-capture.h>
#include <unistd.h>

// From libsysprof, whose headers need all of GLib's.
void *sysprof_symbols_source_new(void);
void sysprof_symbols_source_set_user_only(void *source, int user_only);
void sysprof_source_set_writer(void *source, SysprofCaptureWriter *writer);
void sysprof_source_supplement(void *source, SysprofCaptureReader *reader);

enum { PID = 4100, WORKER = 4101, MS = 1000000, FRAMES = 10, LOG_LEVEL_WARNING = 1 << 4 };
static const SysprofCaptureAddress in_kernel = -128, in_user = -512;

static SysprofCaptureWriter *writer;
static int64_t start;
static volatile int sink;

__attribute__((noinline)) void shade(void)
{
    sink = 1;
}

__attribute__((noinline)) void draw(void)
{
    sink = 2;
}

static void mark(int64_t at_ms, int64_t length_ms, const char *name, const char *message)
{
    sysprof_capture_writer_add_mark(writer, start + at_ms * MS, -1, PID, length_ms * MS, "toolkit",
                                    name, message);
}

// As in a real program, a mark is written when it ends. The frame at 100 ms takes 30 ms.
static void add_marks(void)
{
    for (int64_t frame = 0, at = 0; frame < FRAMES; frame++) {
        int64_t paint = frame == 5 ? 26 : 6;
        mark(at + 1, 2, "layout", "");
        mark(at + 3, paint, "paint", "damage <b>&");
        mark(at, paint + 4, "cycle", "");
        at += paint + 4;
    }
    mark(5, 10, "fetch", "overlaps two cycles");
}

static void add_counters(void)
{
    unsigned first = sysprof_capture_writer_request_counter(writer, 3);
    unsigned ids[] = {first, first + 1, first + 2};
    SysprofCaptureCounter counters[] = {
        {"toolkit", "fps", .id = ids[0], .type = SYSPROF_CAPTURE_COUNTER_DOUBLE},
        {"disk", "reads", .id = ids[1], .type = SYSPROF_CAPTURE_COUNTER_INT64},
        {"network", "reads", .id = ids[2], .type = SYSPROF_CAPTURE_COUNTER_INT64},
    };
    sysprof_capture_writer_define_counters(writer, start, -1, -1, counters, 3);
    for (int64_t step = 1; step <= 4; step++) {
        SysprofCaptureCounterValue values[] = {{.vdbl = 59.5 + (double)step}, {step}, {-step}};
        sysprof_capture_writer_set_counters(writer, start + step * MS, -1, -1, ids, values, 3);
    }
}

static int add_maps(struct dl_phdr_info *object, size_t size, void *path)
{
    struct stat status;
    stat(path, &status);
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && part->p_flags & PF_X)
            sysprof_capture_writer_add_map(writer, start, -1, PID,
                                           object->dlpi_addr + part->p_vaddr,
                                           object->dlpi_addr + part->p_vaddr + part->p_memsz,
                                           part->p_offset, status.st_ino, path);
    return size > 0;
}

static void add_samples(void)
{
    static const char kallsyms[] = "ffffffff81000000 T do_read\nffffffff81000100 t other\t[ext4]\n";
    SysprofCaptureAddress script = sysprof_capture_writer_add_jitmap(writer, "script.js:update");
    SysprofCaptureAddress shading[] = {in_user, (uintptr_t)shade, (uintptr_t)draw + 1, script};
    SysprofCaptureAddress reading[] = {in_kernel, 0xffffffff81000010, in_user, (uintptr_t)draw};
    for (int64_t count = 0; count < 7; count++)
        sysprof_capture_writer_add_sample(writer, start + count * MS, 0, PID, PID, shading, 4);
    for (int64_t count = 0; count < 3; count++)
        sysprof_capture_writer_add_sample(writer, start + count * MS, 1, PID, WORKER, reading, 4);
    sysprof_capture_writer_add_file(writer, start, -1, -1, "/proc/kallsyms", true,
                                    (const uint8_t *)kallsyms, strlen(kallsyms));
}

int main(int argc, char **argv)
{
    writer = sysprof_capture_writer_new(argv[1], 0);
    start = SYSPROF_CAPTURE_CURRENT_TIME;
    sysprof_capture_writer_add_process(writer, start, -1, PID, "viewer --password secret");
    dl_iterate_phdr(add_maps, argv[0]);
    add_marks();
    add_counters();
    add_samples();
    sysprof_capture_writer_add_log(writer, start + MS, -1, PID, LOG_LEVEL_WARNING, "toolkit",
                                   "slow start");
    if (argc > 2) {
        void *source = sysprof_symbols_source_new();
        sysprof_symbols_source_set_user_only(source, true);
        sysprof_source_set_writer(source, writer);
        sysprof_source_supplement(source, sysprof_capture_writer_create_reader(writer));
    }
    return !sysprof_capture_writer_flush(writer);
}
