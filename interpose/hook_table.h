// Every hook. A row gives it `real.NAME`, and says how calls get to it: by export or by rebinding.
#pragma once

// clang-format off
// Exported. The C library's headers declare them, and the hook is the function of the same name.
#define STANDARD_HOOKS(HOOK) \
    HOOK(malloc) HOOK(free) HOOK(calloc) HOOK(realloc) HOOK(reallocarray) HOOK(posix_memalign) \
    HOOK(aligned_alloc) HOOK(memalign) HOOK(valloc) HOOK(pvalloc) HOOK(strdup) HOOK(strndup) \
    HOOK(mmap) HOOK(mmap64) HOOK(munmap) HOOK(mremap) HOOK(mprotect) \
    HOOK(brk) HOOK(sbrk) HOOK(shmat) HOOK(shmdt) \
    HOOK(pthread_mutex_lock) HOOK(pthread_mutex_trylock) HOOK(pthread_mutex_unlock) \
    HOOK(pthread_mutex_timedlock) HOOK(pthread_mutex_clocklock) \
    HOOK(pthread_mutex_init) HOOK(pthread_mutex_destroy) \
    HOOK(pthread_rwlock_rdlock) HOOK(pthread_rwlock_tryrdlock) HOOK(pthread_rwlock_timedrdlock) \
    HOOK(pthread_rwlock_clockrdlock) HOOK(pthread_rwlock_wrlock) HOOK(pthread_rwlock_trywrlock) \
    HOOK(pthread_rwlock_timedwrlock) HOOK(pthread_rwlock_clockwrlock) HOOK(pthread_rwlock_unlock) \
    HOOK(pthread_rwlock_init) HOOK(pthread_rwlock_destroy) \
    HOOK(pthread_cond_wait) HOOK(pthread_cond_timedwait) HOOK(pthread_cond_clockwait) \
    HOOK(mtx_lock) HOOK(mtx_trylock) HOOK(mtx_timedlock) HOOK(mtx_unlock) HOOK(mtx_init) \
    HOOK(mtx_destroy) HOOK(cnd_wait) HOOK(cnd_timedwait) HOOK(cnd_signal) HOOK(cnd_broadcast) \
    HOOK(pthread_cond_signal) HOOK(pthread_cond_broadcast) \
    HOOK(sem_wait) HOOK(sem_timedwait) HOOK(sem_clockwait) HOOK(sem_post) HOOK(sem_init) \
    HOOK(sem_trywait) \
    HOOK(pthread_join) HOOK(pthread_timedjoin_np) HOOK(pthread_clockjoin_np) HOOK(thrd_join) \
    HOOK(pthread_create) HOOK(pthread_detach) HOOK(pthread_tryjoin_np) \
    HOOK(pthread_barrier_wait) HOOK(pthread_spin_lock) HOOK(pthread_spin_unlock) HOOK(syscall) \
    HOOK(execve) HOOK(execv) HOOK(execvpe) HOOK(execvp) HOOK(fexecve) HOOK(execveat) \
    HOOK(execl) HOOK(execle) HOOK(execlp) HOOK(posix_spawn) HOOK(posix_spawnp) HOOK(popen) \
    HOOK(_Fork) HOOK(dlclose) HOOK(pthread_setname_np)

// Exported as the version from before glibc 2.3.2, which changed the condition variable. The hook
// is old_NAME, and calls real.old_NAME.
#define OLD_VERSION_HOOKS(HOOK) HOOK(pthread_cond_wait) HOOK(pthread_cond_timedwait)

// C++'s operators, which are exported: HOOK(name, is_array, is_aligned, is_nothrow).
#define NEW_HOOKS(HOOK) \
    HOOK(_Znwm, false, false, false) \
    HOOK(_Znam, true, false, false) \
    HOOK(_ZnwmRKSt9nothrow_t, false, false, true) \
    HOOK(_ZnamRKSt9nothrow_t, true, false, true) \
    HOOK(_ZnwmSt11align_val_t, false, true, false) \
    HOOK(_ZnamSt11align_val_t, true, true, false) \
    HOOK(_ZnwmSt11align_val_tRKSt9nothrow_t, false, true, true) \
    HOOK(_ZnamSt11align_val_tRKSt9nothrow_t, true, true, true)

#define DELETE_HOOKS(HOOK) \
    HOOK(_ZdlPv) HOOK(_ZdaPv) HOOK(_ZdlPvm) HOOK(_ZdaPvm) \
    HOOK(_ZdlPvRKSt9nothrow_t) HOOK(_ZdaPvRKSt9nothrow_t) \
    HOOK(_ZdlPvSt11align_val_t) HOOK(_ZdaPvSt11align_val_t) \
    HOOK(_ZdlPvmSt11align_val_t) HOOK(_ZdaPvmSt11align_val_t) \
    HOOK(_ZdlPvSt11align_val_tRKSt9nothrow_t) HOOK(_ZdaPvSt11align_val_tRKSt9nothrow_t)

// Rebound, because programs probe for these names, and would find an export where the function is
// not. HOOK(name, its library's kind, result, parameters) declares the hook, hook_NAME.
#define PROBED_HOOKS(HOOK) \
    HOOK(pidfd_spawn, HOOK_OF_SYSTEM, int, SPAWN_PARAMETERS) \
    HOOK(pidfd_spawnp, HOOK_OF_SYSTEM, int, SPAWN_PARAMETERS) \
    HOOK(__deregister_frame, HOOK_OF_SYSTEM, void, void *) \
    HOOK(__register_frame, HOOK_OF_SYSTEM, void, void *) \
    HOOK(xallocx, HOOK_OF_ALLOCATOR, size_t, void *, size_t, size_t, int) \
    HOOK(mallctl, HOOK_OF_ALLOCATOR, int, const char *, void *, size_t *, void *, size_t) \
    HOOK(mallctlbymib, HOOK_OF_ALLOCATOR, int, const size_t *, size_t, void *, size_t *, void *, \
         size_t) \
    HOOK(mi_heap_destroy, HOOK_OF_ALLOCATOR, void, void *)

#define SPAWN_PARAMETERS \
    int *child, const char *path, const posix_spawn_file_actions_t *actions, \
    const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]

// The entry points that jemalloc, tcmalloc and mimalloc have beside the standard ones. They are
// rebound too. Each hook is made from a signature, with a letter for each argument that matters:
//   s  a factor of the size            b  the block to free or resize     -  any other
//   o  where the new block is put      i  where the block is, and is put  j  jemalloc's flags
//   u  a buffer that, if given, makes the allocation needless
// Capitals follow: the size is that of the new Text or Wide text, the call can Raise an exception,
// it Frees the block when it fails, it clears the block like Calloc, or it Aligns it.
#define ALLOCATOR_HOOKS(HOOK) \
    HOOK(free_sized, "b") HOOK(free_aligned_sized, "b") HOOK(cfree, "b") HOOK(vfree, "b") \
    HOOK(reallocf, "bsF") HOOK(reallocarr, "iss") HOOK(_aligned_malloc, "-sA") \
    HOOK(__libc_malloc, "s") HOOK(__libc_calloc, "ssC") HOOK(__libc_realloc, "bs") \
    HOOK(__libc_free, "b") HOOK(__libc_cfree, "b") HOOK(__libc_memalign, "-sA") \
    HOOK(__libc_valloc, "sA") HOOK(__libc_pvalloc, "sA") HOOK(__posix_memalign, "o-sA") \
    \
    HOOK(mallocx, "sj") HOOK(rallocx, "bsj") HOOK(dallocx, "b") HOOK(sdallocx, "b") \
    \
    HOOK(tc_malloc, "s") HOOK(tc_malloc_skip_new_handler, "s") HOOK(tc_calloc, "ssC") \
    HOOK(tc_realloc, "bs") HOOK(tc_memalign, "-sA") HOOK(tc_posix_memalign, "o-sA") \
    HOOK(tc_valloc, "sA") HOOK(tc_pvalloc, "sA") HOOK(tc_free, "b") HOOK(tc_cfree, "b") \
    HOOK(tc_free_sized, "b") HOOK(tc_free_aligned_sized, "b") \
    HOOK(tc_new, "sR") HOOK(tc_new_nothrow, "sR") HOOK(tc_new_aligned, "sR") \
    HOOK(tc_new_aligned_nothrow, "sR") HOOK(tc_newarray, "sR") HOOK(tc_newarray_nothrow, "sR") \
    HOOK(tc_newarray_aligned, "sR") HOOK(tc_newarray_aligned_nothrow, "sR") \
    HOOK(tc_delete, "b") HOOK(tc_delete_nothrow, "b") HOOK(tc_delete_sized, "b") \
    HOOK(tc_delete_aligned, "b") HOOK(tc_delete_aligned_nothrow, "b") \
    HOOK(tc_delete_sized_aligned, "b") HOOK(tc_deletearray, "b") \
    HOOK(tc_deletearray_nothrow, "b") HOOK(tc_deletearray_sized, "b") \
    HOOK(tc_deletearray_aligned, "b") HOOK(tc_deletearray_aligned_nothrow, "b") \
    HOOK(tc_deletearray_sized_aligned, "b") \
    \
    MIMALLOC_HOOKS(HOOK, mi_, "") MIMALLOC_HOOKS(HOOK, mi_heap_, "-") \
    HOOK(mi_theap_malloc, "-s") HOOK(mi_theap_malloc_small, "-s") HOOK(mi_theap_zalloc, "-sC") \
    HOOK(mi_theap_zalloc_small, "-sC") HOOK(mi_theap_calloc, "-ssC") \
    HOOK(mi_theap_malloc_aligned, "-sA") HOOK(mi_theap_realloc, "-bs") \
    HOOK(mi_umalloc, "s") HOOK(mi_umalloc_small, "s") HOOK(mi_umalloc_aligned, "sA") \
    HOOK(mi_uzalloc_small, "sC") HOOK(mi_uzalloc_aligned, "sA") HOOK(mi_ucalloc, "ssC") \
    HOOK(mi_urealloc, "bs") HOOK(mi_expand, "bs") HOOK(mi__expand, "bs") \
    HOOK(mi_reallocarray, "bss") HOOK(mi_reallocarr, "iss") HOOK(mi_aligned_recalloc, "bss") \
    HOOK(mi_aligned_offset_recalloc, "bss") HOOK(mi_memalign, "-sA") HOOK(mi_valloc, "sA") \
    HOOK(mi_pvalloc, "sA") HOOK(mi_aligned_alloc, "-sA") HOOK(mi_posix_memalign, "o-sA") \
    HOOK(mi_mbsdup, "T") HOOK(mi_wcsdup, "W") HOOK(mi_dupenv_s, "oT") HOOK(mi_wdupenv_s, "oW") \
    HOOK(mi_new, "sR") HOOK(mi_new_aligned, "sR") HOOK(mi_new_nothrow, "sR") \
    HOOK(mi_new_aligned_nothrow, "sR") HOOK(mi_new_n, "ssR") HOOK(mi_new_realloc, "bsR") \
    HOOK(mi_new_reallocn, "bssR") HOOK(mi_heap_alloc_new, "-sR") \
    HOOK(mi_heap_alloc_new_n, "-ssR") \
    HOOK(mi_free, "b") HOOK(mi_cfree, "b") HOOK(mi_ufree, "b") HOOK(mi_free_small, "b") \
    HOOK(mi_free_size, "b") HOOK(mi_free_aligned, "b") HOOK(mi_free_size_aligned, "b")

// Each of these also comes with a heap as its first argument.
#define MIMALLOC_HOOKS(HOOK, prefix, heap) \
    HOOK(prefix##malloc, heap "s") HOOK(prefix##malloc_small, heap "s") \
    HOOK(prefix##mallocn, heap "ss") HOOK(prefix##calloc, heap "ssC") \
    HOOK(prefix##zalloc, heap "sC") HOOK(prefix##zalloc_small, heap "sC") \
    HOOK(prefix##strdup, heap "T") HOOK(prefix##strndup, heap "T") \
    HOOK(prefix##realpath, heap "-uT") HOOK(prefix##realloc, heap "bs") \
    HOOK(prefix##reallocn, heap "bss") HOOK(prefix##reallocf, heap "bsF") \
    HOOK(prefix##rezalloc, heap "bs") HOOK(prefix##recalloc, heap "bss") \
    ALIGNED_HOOKS(HOOK, prefix##malloc, heap "s") ALIGNED_HOOKS(HOOK, prefix##zalloc, heap "s") \
    ALIGNED_HOOKS(HOOK, prefix##calloc, heap "ss") \
    ALIGNED_HOOKS(HOOK, prefix##realloc, heap "bs") \
    ALIGNED_HOOKS(HOOK, prefix##rezalloc, heap "bs") \
    ALIGNED_HOOKS(HOOK, prefix##recalloc, heap "bss")
#define ALIGNED_HOOKS(HOOK, name, signature) \
    HOOK(name##_aligned, signature "A") HOOK(name##_aligned_at, signature "A")
// clang-format on
