// The entries of the API's table for values that the caller has measured.
#pragma once

#include "runtime/api/entry.h"

uint64_t api_gpu_context(const char *name, double period_ns, uint64_t gpu_time);
void api_gpu_calibrate(uint64_t context, uint64_t gpu_time, uint64_t time_ns);
void api_gpu_span(uint64_t context, const struct holdup_sized_location *location,
                  uint64_t gpu_begin, uint64_t gpu_end);
void api_sample(const char *kind, uint64_t weight);
void api_sample_stack(const char *kind, uint64_t weight, uint32_t tid, uint64_t time_ns,
                      void *const *frames, size_t depth);
void api_hardware_sample(const char *counter, uint64_t weight, uint32_t tid, uint64_t time_ns,
                         uintptr_t instruction);
void api_context_switch(uint32_t cpu, uint32_t old_tid, uint32_t new_tid, const char *reason,
                        uint64_t time_ns);
void api_thread_wakeup(uint32_t cpu, uint32_t tid, uint32_t waker_tid, uint64_t time_ns);
void api_thread_process(uint32_t tid, uint32_t pid, const char *process_name);
void api_cpu_topology(uint32_t cpu, uint32_t package, uint32_t die, uint32_t core);
void api_system_time(double busy_percent);
void api_system_power(const char *domain, uint64_t microjoules);
