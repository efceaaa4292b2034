// What is newer than glibc 2.28 and Linux 4.18, declared so that a build against those still uses
// it where it finds it.
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// Since Linux 5.1, a system call has one number on all architectures.
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

// Only for hooks, which are withdrawn where the C library lacks their function.
// NOLINTBEGIN(bugprone-reserved-identifier)
#if !__GLIBC_PREREQ(2, 30)
int pthread_mutex_clocklock(pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockrdlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockwrlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);
int sem_clockwait(sem_t *, clockid_t, const struct timespec *);
#endif
#if !__GLIBC_PREREQ(2, 31)
int pthread_clockjoin_np(pthread_t, void **, clockid_t, const struct timespec *);
#endif
#if !__GLIBC_PREREQ(2, 34)
int execveat(int, const char *, char *const[], char *const[], int);
pid_t _Fork(void);
#endif

extern char __libc_single_threaded __attribute__((weak));

// False where the C library does not tell.
static inline bool is_single_threaded(void)
{
    return &__libc_single_threaded && __libc_single_threaded;
}
// NOLINTEND(bugprone-reserved-identifier)
