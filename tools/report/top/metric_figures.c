// The live view's panel for --metric. Metrics are read from a finished model, so a fork reads them.
#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/model/zones/zones.h"
#include "tools/report/metrics/weights.h"
#include "tools/report/serve/readings.h"
#include "tools/report/top/figures.h"
#include "tools/text/message.h"

static bool save_weights(struct analysis *analysis, int file)
{
    struct readings readings = {0};
    analysis_finish(analysis);
    struct weights weights = weights_collect(analysis, analysis->options.metric, NULL);
    ARRAY_FOR_EACH (weighted, &weights.stacks)
        readings_at(&readings, (uint64_t)weighted->zone_node << 32 | weighted->stack)->values[0] +=
            weighted->weight;
    return readings_save(&readings, file);
}

static bool read_weights(struct analysis *analysis, struct readings *readings)
{
    int file = memfd_create("readings", MFD_CLOEXEC), status = -1;
    if (file < 0)
        return false;
    pid_t pid = fork();
    if (pid == 0)
        _exit(!save_weights(analysis, file));
    if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    bool is_read = status == 0 && readings_load(readings, file);
    close(file);
    return is_read;
}

static char *zone_title(const struct model *model, uint32_t node)
{
    uint32_t name = zones_node(model_part(model, PART_ZONES), node)->name;
    return string_format("%s", zones_name_text(model->catalog, name));
}

void top_add_metric(struct top_figures *figures, struct analysis *analysis,
                    struct top_baseline *next)
{
    struct readings readings = {0};
    bool had_failed = figures->metric_has_failed;
    figures->metric_has_failed = !read_weights(analysis, &readings);
    ARRAY_FOR_EACH (reading, &readings.list) {
        uint64_t weight = reading->values[0], node = reading->key >> 32;
        uint64_t growth =
            top_advance(&figures->previous.weights, &next->weights, reading->key, weight);
        *ARRAY_ADD(&figures->panels[PANEL_GROWTH]) = (struct top_row){
            {had_failed ? 0 : top_rate((double)growth, figures->rate_span_ns), (double)weight},
            .title = node ? zone_title(analysis->model, (uint32_t)node) : NULL,
            .stack = (uint32_t)reading->key,
        };
    }
    KEYED_FREE(&readings.list);
}
