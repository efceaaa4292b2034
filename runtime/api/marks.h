// The entries of the API's table for texts, frames, plots, pools and fibers.
#pragma once

#include "runtime/api/entry.h"

int api_is_recording(void);
void api_record_text(unsigned use, const char *bytes, size_t length, uint32_t color,
                     unsigned flags);
// Not for a signal handler.
void api_format(unsigned use, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

void api_frame(const char *set, unsigned edge);
void api_plot_real(const char *name, double value);
void api_plot_integer(const char *name, int64_t value);
void api_plot_configure(const char *name, const char *unit, unsigned style, uint32_t color);

void api_pool_alloc(uintptr_t address, size_t size, const char *pool);
void api_pool_free(uintptr_t address, size_t size, const char *pool);
void api_pool_drop(const char *pool);
void api_pool_free_to_resize(uintptr_t address, size_t size, const char *pool);
void api_pool_resize_failed(uintptr_t address, size_t size, const char *pool);

uint64_t api_fiber_create(const char *name);
void api_fiber_name(uint64_t fiber, const char *name);
void api_fiber_hint(uint64_t fiber, int64_t group);
void api_fiber_enter(uint64_t fiber, const char *name);
void api_fiber_leave(void);
void api_fiber_destroy(uint64_t fiber);
