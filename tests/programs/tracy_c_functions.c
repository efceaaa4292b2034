// Calls the functions behind Tracy's C macros, as bindings do, in their older and newer forms.
#include <tracy/TracyC.h>

static const struct ___tracy_source_location_data place = {"direct", "main", __FILE__, __LINE__, 0};
static char blocks[4];

int main(void)
{
    ___tracy_set_thread_name("binding");
    TracyCZoneCtx zone = ___tracy_emit_zone_begin(&place, 1);
    ___tracy_emit_zone_text_fmt(zone, "%d plums", 4);
    ___tracy_emit_logStringL(TracyMessageSeverityWarning, 0, 0, "newer");
    ___tracy_emit_message("older", 5, 0);
    ___tracy_emit_memory_alloc(blocks, 1);
    ___tracy_emit_memory_alloc_callstack(blocks + 1, 2, 8, 0);
    ___tracy_emit_memory_alloc_named(blocks + 2, 3, "newer pool");
    ___tracy_emit_memory_alloc_callstack_named(blocks + 3, 4, 8, 0, "older pool");
    ___tracy_emit_memory_free(blocks, 0);
    ___tracy_emit_memory_free_named(blocks + 2, "newer pool");
    ___tracy_emit_plot_int("depth", 7);
    ___tracy_emit_frame_mark("ticks");
    ___tracy_emit_zone_end(zone);
    return !zone.id != !___tracy_connected();
}
