// The entries of the API's table for zones, and the ids of source locations.
#pragma once

#include "runtime/api/entry.h"

struct holdup_zone api_zone_begin(const struct holdup_location *location, unsigned flags);
struct holdup_zone api_zone_begin_sized(const struct holdup_sized_location *location,
                                        unsigned flags);
uint64_t api_locate(const struct holdup_sized_location *location);
struct holdup_zone api_zone_begin_located(uint64_t located, unsigned flags);
void api_zone_end(struct holdup_zone zone);
void api_zone_value(uint64_t value);
void api_zone_color(uint32_t color);

uint32_t api_static_location(struct thread_state *thread, const struct holdup_location *location);
uint32_t api_sized_location(struct thread_state *thread,
                            const struct holdup_sized_location *location);
