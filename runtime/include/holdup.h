// The opt-in API of holdup, for C99, C++11 and later.
//
// It needs no library at link time. Each executable or shared object looks for libholdup.so once,
// when it is loaded, and where that is absent a call costs one branch. With -DHOLDUP_DISABLE a call
// compiles to nothing and its arguments are not evaluated.
//
// Unless its comment says otherwise, a call may come from any thread or signal handler, leaves
// errno and dlerror alone, and has copied its strings when it returns. Names are kept for the whole
// recording, so put what differs between requests into a text. Colours are 0xRRGGBB, or 0 for none.
// Identifiers that end with an underscore are private.
#ifndef HOLDUP_H
#define HOLDUP_H

#define HOLDUP_VERSION_MAJOR 1
#define HOLDUP_VERSION_MINOR 0

#include "holdup/locks.h"
#include "holdup/marks.h"
#include "holdup/memory.h"
#include "holdup/recording.h"
#include "holdup/supplied.h"
#include "holdup/zones.h"

#ifdef HOLDUP_DISABLE
#include "holdup/disabled.h"
#endif

#endif
