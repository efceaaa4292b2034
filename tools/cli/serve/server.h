// The process behind --serve. It follows the recording as the live view does, and only reads.
#pragma once

// A `run` for serve_options.
void server_run(int listener, int lifeline, const char *session);
