#include "runtime/python/interpreter.h"

#include <errno.h>

#include "runtime/linkage.h"
#include "runtime/recorder.h"

struct interpreter interpreter;

static const struct module *_Atomic chosen;
static _Atomic bool is_unknown;
static void (*destroy_code)(void *code);

static void note_death_of_code(void *code)
{
    ++*interpreter_generation((uintptr_t)code);
    destroy_code(code);
}

static const void *view_symbol(void *unused, uintptr_t address, size_t size)
{
    (void)unused, (void)size;
    return (const void *)address;
}

// An executable that refers to a library's variable has the copy that counts.
static uintptr_t variable(const struct link_map *object, const char *name)
{
    const struct link_map *first = linkage_first();
    bool may_copy = !linkage_symbol(first, PYTHON_MARK, false);
    return (uintptr_t)((may_copy ? linkage_address(first, name, false) : NULL)
                           ?: linkage_address(object, name, false));
}

static bool join(const struct link_map *object)
{
    static const char *const names[] = PYTHON_SYMBOL_NAMES;
    struct python_symbols symbols = {variable(object, names[0]), variable(object, names[1]),
                                     variable(object, names[2]), variable(object, names[3])};
    interpreter.thread_state = linkage_address(object, "PyGILState_GetThisThreadState", false);
    interpreter.is_finalizing = linkage_address(object, "Py_IsFinalizing", false)
                                    ?: linkage_address(object, "_Py_IsFinalizing", false);
    if (!interpreter.thread_state || !interpreter.is_finalizing ||
        !python_identify(&(struct python_reader){.view = view_symbol}, symbols,
                         &interpreter.layout))
        return false;
    interpreter.code_type = symbols.code_type;
    void (*_Atomic *deallocator)(void *) = (void *)(symbols.code_type + PYTHON_DEALLOCATOR);
    destroy_code = *deallocator;
    *deallocator = note_death_of_code;
    interpreter.is_known = true;
    hooks_install_in_python(object);
    return true;
}

void interpreter_notice(struct thread_state *thread, const struct module *module)
{
    static _Atomic uint32_t told_control;
    const struct module *none = NULL;
    if (!thread->writer.session->has_collector)
        return;
    if (atomic_compare_exchange_strong(&chosen, &none, module)) {
        int saved_errno = errno;
        struct silence before = thread_silence();
        interpreter.code = (struct code_range){module->start, module->end - module->start};
        is_unknown = !join(module->object);
        thread_unsilence(before);
        errno = saved_errno;
    }
    uint32_t control = session_peek();
    if (!is_unknown || atomic_exchange(&told_control, control) == control)
        return;
    struct text text = text_of(
        "This Python is not a released CPython 3.10 to 3.14 with a GIL, so its stacks have only "
        "native frames, and its small objects are seen only with PYTHONMALLOC=malloc");
    recorder_emit(thread, &(struct event){.type = EVENT_NOTICE, .notice = {&text}});
}

void interpreter_forget(const struct module *module)
{
    if (chosen != module)
        return;
    interpreter.is_known = false;
    chosen = NULL;
}
