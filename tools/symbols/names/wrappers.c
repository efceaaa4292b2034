#include "tools/symbols/names/wrappers.h"

#include <fnmatch.h>
#include <string.h>

#include "runtime/shared/base/compiler.h"

// clang-format off
static const char *const functions[] = {
    // C, and the names that programs commonly give their own wrappers
    "_start", "malloc", "calloc", "realloc", "reallocarray", "strdup", "strndup", "xmalloc*",
    "xcalloc", "xrealloc*", "xstrdup", "xstrndup", "xmemdup*", "xzalloc", "xnmalloc", "x2nrealloc",
    "xasprintf", "xvasprintf", "emalloc", "ecalloc", "erealloc", "estrdup", "safe_malloc",
    "safe_calloc", "safe_realloc", "safe_strdup", "checked_malloc", "malloc_or_die", "*aligned_alloc", "_obstack_*",
    "mutex_lock", "mutex_unlock", "mutex_trylock",
    // C++
    "operator new*", "operator delete*", "std::*", "__gnu_cxx::*", "__gthread_*",
    "__glibcxx_rwlock_*", "__cxa_*", "boost::container::*", "boost::alignment::*",
    "boost::mutex::*", "boost::*_mutex::*", "boost::*_lock<*", "boost::lock_guard<*",
    "boost::condition_variable*", "boost::posix::*", "absl::*container_internal::*",
    "absl::*inlined_vector_internal::*", "folly::checked?alloc", "google::protobuf::Arena::*",
    "QArrayData::*llocate*",
    // C++ lock classes
    "Mutex::*", "*::Mutex::*", "RWMutex::*", "*::RWMutex::*", "CondVar::*", "*::CondVar::*",
    "MutexLock::*", "*::MutexLock::*", "*::ReadLock::*", "*::WriteLock::*", "LockGuard::*",
    "*::LockGuard::*", "ScopedLock::*", "*::ScopedLock::*", "tracy::*Lockable*", "holdup::*",
    // Rust
    "__rust_*", "__rdl_*", "__rg_*", "__rustc::*", "alloc::*", "core::*", "hashbrown::*",
    "<alloc::*", "<core::*", "<std::*", "<hashbrown::*", "<? as alloc::*", "<? as core::*",
    // Go
    "_cgo_*", "*._cgo_*", "*._Cfunc_*", "*._C2func_*", "runtime.asmcgocall*", "runtime.cgocall",
    // Other ways to wait
    "parking_lot*::*", "lock_api::*", "absl::*synchronization_internal::*", "g_cond_*", "uv_sem_*",
    // redis
    "zmalloc*", "zcalloc*", "zrealloc*", "ztrymalloc*", "ztrycalloc*", "ztryrealloc*", "zstrdup",
    "zfree*", "valkey_malloc", "valkey_calloc", "valkey_realloc", "sdsnew*", "_sdsnewlen",
    "sdstrynewlen", "sdsempty", "sdsdup", "sdsMakeRoomFor*", "_sdsMakeRoomFor", "sdscat*",
    "sdsgrowzero", "sdsResize", "sdsRemoveFreeSpace", "sdsfromlonglong", "createObject",
    "create*StringObject", "hi_malloc", "hi_calloc", "hi_realloc",
    // SQLite
    "sqlite3Malloc*", "sqlite3Realloc", "sqlite3MemMalloc", "sqlite3MemRealloc", "sqlite3_malloc*",
    "sqlite3_realloc*", "sqlite3_free", "sqlite3DbMalloc*", "sqlite3DbRealloc*", "sqlite3DbStrDup",
    "sqlite3DbStrNDup", "sqlite3DbFree*", "sqlite3DbNNFreeNN", "sqlite3PageMalloc",
    "dbMallocRawFinish", "dbReallocFinish", "mallocWithAlarm", "sqlite3_mutex_*", "pthreadMutex*",
    // Python
    "PyMem_*", "_PyMem_*", "PyObject_?alloc", "PyObject_Realloc", "_PyObject_?alloc",
    "_PyObject_Realloc", "_PyObject_New*", "_PyObject_GC_New*", "_PyObject_GC_?alloc",
    "_PyObject_GC_Resize", "gc_alloc", "PyType_GenericAlloc", "_PyType_AllocNoTrack",
    "PyThread_acquire_lock*", "PyThread_allocate_lock",
    // nginx and Apache
    "ngx_alloc", "ngx_calloc", "ngx_memalign", "ngx_palloc*", "ngx_pnalloc", "ngx_pcalloc",
    "ngx_pmemalign", "ngx_create_pool", "ngx_thread_mutex_*", "apr_palloc", "apr_pcalloc",
    "apr_thread_mutex_*",
    // memcached
    "item_lock", "item_trylock", "item_unlock",
    // RocksDB and LevelDB
    "rocksdb::InstrumentedMutex*", "rocksdb::InstrumentedCondVar::*", "rocksdb::Arena::Allocate*",
    "rocksdb::ConcurrentArena::Allocate*", "rocksdb::AllocateBlock", "rocksdb::autovector<*",
    "leveldb::Arena::Allocate*",
    // GLib
    "g_malloc*", "g_realloc*", "g_try_malloc*", "g_try_realloc*", "g_slice_alloc*", "g_strdup*",
    "g_strndup", "g_memdup*", "g_mutex_*", "g_rec_mutex_*", "g_rw_lock_*",
    // OpenSSL, libuv, libevent, FFmpeg and zlib
    "CRYPTO_?alloc", "CRYPTO_realloc", "CRYPTO_clear_realloc", "CRYPTO_strdup",
    "CRYPTO_THREAD_*lock", "uv__?alloc", "uv__realloc*", "uv_mutex_*", "uv_rwlock_*", "uv_cond_*",
    "event_mm_*", "evthread_posix_*", "av_malloc*", "av_calloc", "av_realloc*",
    // PostgreSQL, MySQL, Perl, Ruby, PHP and Lua
    "palloc*", "repalloc*", "MemoryContextAlloc*", "AllocSet*lloc*", "pg_malloc*", "my_malloc",
    "my_realloc", "Perl_safesys*", "ruby_x*alloc*", "objspace_x*alloc*", "_emalloc*", "_erealloc*",
    "__zend_?alloc", "__zend_realloc", "l_alloc", "luaM_*", "PGSemaphore*", "LWLock*",
};
// clang-format on

static const char *const files[] = {"*/include/c++/*", "/rustc/*"};

static const char *const c_library_modules[] = {
    "libc.so*", "libc-2.*", "ld-linux*", "ld-2.*", "libpthread[.-]*",
};

static const char *const runtime_modules[] = {
    "libstdc++.so*", "libc++.so*",   "libc++abi.so*", "libgcc_s.so*",
    "libjemalloc*",  "libtcmalloc*", "libmimalloc*",
};

static const char *const holdup_headers[] = {
    "*/holdup.h",
    "*/include/holdup/*",
    "*/holdup/compat/tracy/*",
};

bool matches_any_pattern(const char *name, const char *const *patterns, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        char first = patterns[index][0];
        bool may_match = first == name[0] || strchr("*?[\\", first);
        if (may_match && fnmatch(patterns[index], name, 0) == 0)
            return true;
    }
    return false;
}

bool wrapper_function(const char *label)
{
    return matches_any_pattern(label, functions, COUNT_OF(functions));
}

bool wrapper_file(const char *path)
{
    return matches_any_pattern(path, files, COUNT_OF(files));
}

bool wrapper_module(const char *path)
{
    return module_is_c_library(path) ||
           matches_any_pattern(basename(path), runtime_modules, COUNT_OF(runtime_modules));
}

bool module_is_c_library(const char *path)
{
    return matches_any_pattern(basename(path), c_library_modules, COUNT_OF(c_library_modules));
}

bool module_is_holdup(const char *path)
{
    return fnmatch("libholdup*.so*", basename(path), 0) == 0;
}

bool file_is_holdup_header(const char *path)
{
    return matches_any_pattern(path, holdup_headers, COUNT_OF(holdup_headers));
}
