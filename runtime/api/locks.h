// The entries of the API's table for locks: names, announced steps, and proxies.
#pragma once

#include "runtime/api/entry.h"

void api_lock_name(uintptr_t lock, const char *name, size_t length);
void api_lock_step(uintptr_t lock, unsigned step, unsigned flags);
void api_lock_mark(uintptr_t lock, const struct holdup_location *location);

// Each of these takes a NULL proxy, which is what creating one gives where memory is short.
struct holdup_lock_proxy *api_proxy_create(void);
void api_proxy_destroy(struct holdup_lock_proxy *proxy);
void api_proxy_name(struct holdup_lock_proxy *proxy, const char *name, size_t length);
void api_proxy_step(struct holdup_lock_proxy *proxy, unsigned step, unsigned flags);
void api_proxy_mark(struct holdup_lock_proxy *proxy, const struct holdup_location *location);
