// The hooks that keep names and addresses true: of threads, and of unloaded code.
#include "interpose/real.h"
#include "runtime/heap/allocator.h"
#include "runtime/linkage.h"
#include "runtime/recorder.h"

// The hook of free notices an unloading sooner, unless the program has a free of its own, or the
// loader took its free before this library came.
int dlclose(void *handle)
{
    session_control();
    int result = real.dlclose(handle);
    if (allocator.kind == ALLOCATOR_UNHOOKED || linkage_stands_first)
        for (const struct module *module = modules_next(NULL); module;
             module = modules_next(module))
            if (!module_is_loaded(module))
                recorder_forget_module(module);
    return result;
}

int pthread_setname_np(pthread_t thread, const char *name)
{
    uint32_t control = session_control();
    uint32_t tid = thread_tid(thread);
    int error = real.pthread_setname_np(thread, name);
    struct text text = text_of(name);
    if (!error && tid)
        RECORD_EVENT(control, .type = EVENT_THREAD_NAME, .detail = NAME_FROM_SYSTEM,
                     .thread_name = {tid, &text});
    return error;
}
