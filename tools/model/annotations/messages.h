// What programs say about themselves, and how many messages they sent. The messages themselves are
// not kept: whoever wants them subscribes to EVENT_MESSAGE.
#pragma once

#include <stdint.h>

#include "tools/model/keyed.h"
#include "tools/model/model.h"

enum { APP_INFO_MAX_LINES = 1024, APP_INFO_MAX_BYTES = 16384 };

struct app_info {
    const struct model_process *process;
    struct text text;
};

struct messages {
    struct model *model;
    uint64_t count;
    uint64_t overwritten;            // Those of `count` that a checkpoint stands for.
    KEYED(struct app_info) app_info; // Distinct lines of the selected processes, from any time.
    uint64_t app_info_left_out;
};

// model_attach returns a struct messages.
extern const struct model_part messages_part;
