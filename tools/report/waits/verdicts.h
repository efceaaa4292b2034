// Tells what each site's waits are for. A wait is idle unless a sign says otherwise, because a
// false alarm costs more than a miss: `holdup waits` lists every wait either way.
#pragma once

#include "tools/model/locks/locks.h"
#include "tools/report/analysis.h"

// Why a wait is no idle one.
enum wait_sign {
    SIGN_NONE,
    SIGN_LOCK,    // It is for a lock, or for what serves as one.
    SIGN_RUNTIME, // By the names of its functions.
    SIGN_POOL,    // Its waiters take something, and give it back as their waker does.
    SIGN_REPLY,   // Several threads wait for work that they handed over.
    SIGN_ZONE,
    SIGN_PEER,          // Its waker was deep in the same work.
    SIGN_NESTED,        // It lies between two waits for the next piece of work.
    SIGN_UNHOOKED_LOCK, // Only samples saw it, so its holder is unknown.
    SIGN_PAUSE,         // It is a sleep far from any thread's loop, as for a rate limit or a retry.
    SIGN_BEHIND_PAUSE,  // It lies deep, and its waker spent the time in such sleeps or in writing.
    SIGN_OUTPUT,        // Writes or syncs take most of the run.
    SIGN_BACKEND,       // Threads that live for one piece of work wait for a server.
    SIGN_HOLDING,       // Others wanted a lock that the waiter held.
};

// One for each site, by its id. Also makes those with SIGN_LOCK count among the locks. The caller
// frees the result.
enum wait_sign *wait_signs_create(struct analysis *analysis, struct locks *locks);
// As a clause: "the waits lie in a zone". NULL for SIGN_NONE.
const char *wait_sign_text(enum wait_sign sign);
