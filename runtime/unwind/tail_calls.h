// Names a function that has left the stack by a tail call, as one that ends in an unlock or a
// signal does. Safe in a hook.
#pragma once

#include <stdint.h>

// Where the call before `return_address` is direct, and leads to another function than the one that
// holds `inner`: what stands for that function in a stack. Else 0.
uintptr_t tail_caller_between(uintptr_t return_address, uintptr_t inner);
