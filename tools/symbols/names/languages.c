#include "tools/symbols/names/languages.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PATTERNS = 5 };

typedef const char *const patterns[MOST_PATTERNS];

static bool read_python(struct name_pool *pool, struct symbol_frame *frame);
static bool read_v8(struct name_pool *pool, struct symbol_frame *frame);
static bool read_jvm(struct name_pool *pool, struct symbol_frame *frame);

static const struct runtime {
    // Whether a frame that is not native is a function of its language.
    bool (*read)(struct name_pool *pool, struct symbol_frame *frame);
    patterns modules, functions;            // Its own native code, which text leaves out.
    patterns library_files, library_labels; // Its standard library.
} runtimes[] = {
    {read_python,
     {"*/python", "*/python3*([0-9.])", "*/libpython3*([0-9.d]).so*", "*/lib-dynload/*"},
     {"Py[A-Z_]*", "_Py[A-Z_]*"},
     .library_files = {"*/lib?(64)/python3.+([0-9])/!(*-packages/*)", "<frozen *>"}},
    {read_v8, {"*/node?(js)", "*/libnode.so*"}, .library_files = {"node:*"}},
    {read_jvm,
     {"*/libjvm.so", "*/libjava.so", "*/libjli.so"},
     .library_labels = {"java.*", "jdk.*", "sun.*"}},
};

static bool matches(patterns list, const char *name)
{
    for (size_t index = 0; name && index < MOST_PATTERNS && list[index]; index++)
        if (fnmatch(list[index], name, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

static bool read_python(struct name_pool *pool, struct symbol_frame *frame)
{
    (void)pool;
    return frame->kind == FRAME_INTERPRETED;
}

static const char *part_of(struct name_pool *pool, const char *start, const char *end)
{
    return name_pool_add(pool, (struct text){start, (size_t)(end - start)});
}

// "JS:*render /srv/app.js:3:16", with a sign for the compiler, and the place where it begins.
static bool read_v8(struct name_pool *pool, struct symbol_frame *frame)
{
    static patterns tags = {"@(JS|LazyCompile|Function|InterpretedFunction|Script|Eval):* *"};
    if (!matches(tags, frame->function))
        return false;
    const char *name = strchr(frame->function, ':') + 1;
    name += strspn(name, "~^+*'");
    // Both may have spaces: "get length node:buffer".
    const char *file = strstr(name, " /") ?: strstr(name, " file:") ?: strrchr(name, ' ');
    frame->label = file > name ? part_of(pool, name, file) : "(anonymous)";
    file++;
    const char *end = file + strlen(file);
    for (int numbers = 0; numbers < 2; numbers++) {
        const char *colon = memrchr(file, ':', (size_t)(end - file));
        if (!colon || colon + 1 + strspn(colon + 1, "0123456789") != end)
            break;
        frame->line = (uint32_t)strtoul(colon + 1, NULL, 10);
        end = colon;
    }
    frame->file = part_of(pool, file, end);
    return true;
}

// "void com.example.Cache.put(java.lang.String)"
static bool read_jvm(struct name_pool *pool, struct symbol_frame *frame)
{
    const char *name = frame->function ? strchr(frame->function, ' ') : NULL;
    const char *end = name ? name + 1 + strcspn(name + 1, " (") : NULL;
    if (!end || *end != '(' || !memchr(name, '.', (size_t)(end - name)))
        return false;
    frame->label = part_of(pool, name + 1, end);
    return true;
}

void languages_classify(struct name_pool *pool, struct symbol_frame *frame)
{
    // What else is generated is a runtime's stubs and its interpreter.
    frame->folded = frame->kind == FRAME_GENERATED && frame->function;
    for (const struct runtime *runtime = runtimes; runtime < runtimes + COUNT_OF(runtimes);
         runtime++) {
        if (frame->kind == FRAME_NATIVE) {
            frame->folded |= matches(runtime->modules, frame->module) ||
                             matches(runtime->functions, frame->function);
        } else if (runtime->read(pool, frame)) {
            frame->hosted = true;
            frame->folded = false;
            frame->wrapper = matches(runtime->library_files, frame->file) ||
                             matches(runtime->library_labels, frame->label);
            return;
        }
    }
}
