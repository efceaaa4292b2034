// The hooks by which a program registers unwind data for generated code.
#include "interpose/real.h"
#include "runtime/unwind/generated.h"

void hook___register_frame(void *entries)
{
    real.__register_frame(entries);
    generated_register(entries);
}

void hook___deregister_frame(void *entries)
{
    generated_deregister(entries);
    real.__deregister_frame(entries);
}
