// What all parts of a collector work with. It outlives them.
#pragma once

#include "tools/collect/notices.h"
#include "tools/collect/options.h"
#include "tools/collect/poller.h"
#include "tools/collect/session.h"
#include "tools/symbols/embedder.h"

struct collect_setting {
    const struct collect_options *options;
    const struct session *session;
    struct drain *drain;
    struct poller *poller;
    struct notices *notices;
    struct embedder *embedder;
};
