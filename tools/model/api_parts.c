#include "tools/model/api_parts.h"

#include "tools/model/annotations/fibers.h"
#include "tools/model/annotations/gpu.h"
#include "tools/model/annotations/messages.h"
#include "tools/model/annotations/plots.h"
#include "tools/model/annotations/samples.h"
#include "tools/model/annotations/system.h"
#include "tools/model/zones/frames.h"
#include "tools/model/zones/zones.h"

void model_attach_api_parts(struct model *model)
{
    const struct model_part *parts[] = {&zones_part,   &frames_part, &plots_part,  &messages_part,
                                        &samples_part, &gpu_part,    &fibers_part, &system_part};
    for (size_t index = 0; index < COUNT_OF(parts); index++)
        model_attach(model, parts[index]);
}
