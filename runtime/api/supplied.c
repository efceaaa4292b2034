#include "runtime/api/supplied.h"

#include "runtime/api/facts.h"
#include "runtime/api/zones.h"

uint64_t api_gpu_context(const char *name, double period_ns, uint64_t gpu_time)
{
    static _Atomic uint64_t last_context;
    struct fact fact = {EVENT_GPU_CONTEXT, ++last_context, .name = api_string(name)};
    memcpy(&fact.numbers[FACT_GPU_PERIOD_BITS], &period_ns, sizeof period_ns);
    fact.numbers[FACT_GPU_TIME] = gpu_time;
    fact.numbers[FACT_GPU_CLOCK_NS] = clock_ns(CLOCK_MONOTONIC);
    facts_state(&fact);
    return fact.subject;
}

void api_gpu_calibrate(uint64_t context, uint64_t gpu_time, uint64_t time_ns)
{
    uint64_t known_ns = time_ns ? time_ns : clock_ns(CLOCK_MONOTONIC);
    API_RECORD(.type = EVENT_GPU_CALIBRATION, .gpu_calibration = {context, gpu_time, time_ns});
    facts_calibrate(context, gpu_time, known_ns);
}

void api_gpu_span(uint64_t context, const struct holdup_sized_location *location,
                  uint64_t gpu_begin, uint64_t gpu_end)
{
    API_RECORD(.type = EVENT_GPU_SPAN,
               .gpu_span = {context, api_sized_location(thread, location), gpu_begin, gpu_end});
}

void api_sample(const char *kind, uint64_t weight)
{
    API_RECORD(.type = EVENT_SAMPLE,
               .sample = {recorder_stack(thread, CALLER), api_name(thread, kind), weight,
                          this_thread.tid, 0});
}

void api_sample_stack(const char *kind, uint64_t weight, uint32_t tid, uint64_t time_ns,
                      void *const *frames, size_t depth)
{
    API_RECORD(.type = EVENT_SAMPLE,
               .sample = {recorder_stack_of(thread, frames, frames ? depth : 0),
                          api_name(thread, kind), weight, tid ? tid : this_thread.tid, time_ns});
}

void api_hardware_sample(const char *counter, uint64_t weight, uint32_t tid, uint64_t time_ns,
                         uintptr_t instruction)
{
    void *as_return_address = (void *)(instruction + 1);
    API_RECORD(.type = EVENT_HARDWARE_SAMPLE,
               .hardware_sample = {recorder_stack_of(thread, &as_return_address, instruction != 0),
                                   api_name(thread, counter), weight, tid ? tid : this_thread.tid,
                                   time_ns});
}

void api_context_switch(uint32_t cpu, uint32_t old_tid, uint32_t new_tid, const char *reason,
                        uint64_t time_ns)
{
    API_RECORD(.type = EVENT_CONTEXT_SWITCH,
               .context_switch = {cpu, old_tid, new_tid, api_name(thread, reason), time_ns});
}

void api_thread_wakeup(uint32_t cpu, uint32_t tid, uint32_t waker_tid, uint64_t time_ns)
{
    API_RECORD(.type = EVENT_THREAD_WAKEUP, .thread_wakeup = {cpu, tid, waker_tid, time_ns});
}

// Not kept as a fact: the kernel gives tids out again.
void api_thread_process(uint32_t tid, uint32_t pid, const char *process_name)
{
    API_RECORD(.type = EVENT_THREAD_PROCESS,
               .thread_process = {tid, pid, api_name(thread, process_name)});
}

void api_cpu_topology(uint32_t cpu, uint32_t package, uint32_t die, uint32_t core)
{
    facts_state(&(struct fact){EVENT_CPU_TOPOLOGY, cpu, .numbers = {package, die, core}});
}

void api_system_time(double busy_percent)
{
    API_RECORD(.type = EVENT_SYSTEM_TIME, .system_time = {busy_percent});
}

void api_system_power(const char *domain, uint64_t microjoules)
{
    API_RECORD(.type = EVENT_SYSTEM_POWER, .system_power = {api_name(thread, domain), microjoules});
}
