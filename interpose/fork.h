// Follows forks. A child made by a raw clone needs none of this: its first hook finds the gate
// wiped.
#pragma once

// From the constructor. It may allocate.
void fork_handlers_install(void);
