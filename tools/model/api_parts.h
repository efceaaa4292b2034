// The parts for all events of the API but memory and locks.
#pragma once

#include "tools/model/model.h"

// Attaches every one, as a model that writes checkpoints must.
void model_attach_api_parts(struct model *model);
