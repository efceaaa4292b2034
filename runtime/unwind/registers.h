// For the rare frame whose base is in a register that the walk does not follow, as in the loader's
// trampolines. Safe in a hook.
#pragma once

#include "runtime/unwind/walk.h"

// Turns the rule of the walk's last frame from RULE_FROM_OTHER into one by its stack pointer, or
// else into RULE_UNKNOWN.
void registers_resolve_rule(struct walker *walker, struct walked_frame *frame);
