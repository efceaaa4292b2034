// The `messages` report. The messages are streamed, and never kept.
#pragma once

#include "tools/report/report.h"

// Runs the report's analysis, and prints `messages` as they come and then `app_info`.
void message_list_print(struct report *report);
