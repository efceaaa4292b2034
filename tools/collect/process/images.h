// The watched program images: who they are, whether they live, and how each ended.
#pragma once

#include "tools/collect/process/procfs.h"
#include "tools/collect/setting.h"

struct images_tally {
    uint64_t crashes; // Deaths by a signal that is no request to quit.
    size_t alive;
};

struct images;

struct images *images_create(const struct collect_setting *setting);
void images_destroy(struct images *images);

// Names the first program, before it says hello. `path` is NULL if it is running already.
void images_set_first(struct images *images, pid_t pid, const char *path);
// Whether this process is watched, expected, or a descendant of one that is.
bool images_is_family(struct images *images, pid_t pid);
// Numbers the image that has said hello, which ends an earlier one of that pid. 0 if unwanted.
uint32_t images_greet(struct images *images, pid_t pid);
// For an image that was running before the recording. `process` is from drain_reserve_process.
void images_attach(struct images *images, uint32_t process, pid_t pid);
bool images_has(const struct images *images, pid_t pid);
// This process said hello, but was gone or had given up before the answer.
void images_missed(struct images *images, pid_t pid);
// For after the welcome, so that the program does not wait for it.
void images_inspect(struct images *images, uint32_t process);
// The collector has reaped this child. `command` is for one that may never have said hello.
void images_reaped(struct images *images, pid_t pid, int wait_status, char *const *command);

// For the drain's sink.
void images_forked(struct images *images, uint32_t process, uint32_t parent, uint32_t own_pid);
void images_observe(struct images *images, const struct event *event);

// Sweep between two ticks. Samples are taken only while `recording`.
void images_tick(struct images *images, uint64_t now, bool recording);
// The image of PID 1, whose end kills the rest of the namespace; or 0.
uint32_t images_init(const struct images *images);
// The image that is the only one alive or expected; or 0.
uint32_t images_sole(const struct images *images);
// If this image has said that it is exiting, takes it at its word and returns true.
bool images_end_if_exiting(struct images *images, uint32_t process);
// The oldest live image that is a child of the collector's process; or 0.
pid_t images_own_child(const struct images *images);
// Whether an image lives, or a program that has been started may yet call.
bool images_are_left(const struct images *images);
struct images_tally images_tally(const struct images *images);
// 0 once the image has ended.
pid_t images_entry(const struct images *images, uint32_t process);

// Of an image that is alive, or 0.
pid_t images_some_pid(const struct images *images);

// Gives `visit` a PROCESS_START with ORIGIN_LATE for each live image.
void images_describe(struct images *images, void (*visit)(void *context, const struct event *event),
                     void *context);
// At the start of a recording: opens the sources, and notes each image that is alive already.
void images_resume(struct images *images);
// At its end: has the sources take their last samples.
void images_pause(struct images *images);
// Polls the sources that keep their own time, and returns when to do so again.
uint64_t images_sample(struct images *images, uint64_t now);
