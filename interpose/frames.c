// The hooks by which a program registers unwind data for generated code. They are rebound and not
// exported, since programs probe for these names.
#include "interpose/real.h"
#include "interpose/rebind.h"
#include "runtime/linkage.h"
#include "runtime/unwind/generated.h"

static void (*real_register)(void *entries), (*real_deregister)(void *entries);

static void hook_register(void *entries)
{
    real_register(entries);
    generated_register(entries);
}

static void hook_deregister(void *entries)
{
    generated_deregister(entries);
    real_deregister(entries);
}

void frame_hooks_install(void)
{
    // Without the second, the first would leave pointers to freed data.
    static const struct rebinding rebindings[] = {
        {"__deregister_frame", hook_deregister, (void **)&real_deregister},
        {"__register_frame", hook_register, (void **)&real_register},
    };
    struct link_map *definer = linkage_definer(linkage_self(), rebindings[0].name);
    if (definer && !linkage_is_overridden(rebindings[0].name))
        rebind(definer, rebindings, COUNT_OF(rebindings));
}
