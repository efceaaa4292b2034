// The HTTP side of --serve: checks requests, and parks the good ones until they are answered.
// It never waits for a client.
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "tools/report/serve/pages.h"

enum http_status { HTTP_OK = 200, HTTP_TOO_MANY = 429, HTTP_FAILED = 500, HTTP_UNAVAILABLE = 503 };

struct request {
    const struct served_page *page;
    uint64_t span_ns; // From ?seconds=N, or 0.

    // For whoever answers it:
    uint64_t due_ns; // The figures should reach this time.
    int baseline;    // The readings at the span's start, or -1.
    bool is_taken;   // A worker is at it.
    TAILQ_ENTRY(request) link;

    struct MHD_Connection *connection;
    struct MHD_Response *response;
    unsigned status;
};

struct http;

// `arrived` gets each good request, which lasts until it is answered. NULL on failure.
struct http *http_start(int listener, void (*arrived)(void *context, struct request *request),
                        void *context);
int http_descriptor(const struct http *http);
// Does what can be done without waiting, and returns how many milliseconds may pass, up to `most`,
// until the next call.
int http_run(struct http *http, int most);

// Sends the whole file, which stays the caller's.
void request_answer(struct request *request, int file);
void request_answer_text(struct request *request, enum http_status status, const char *text);
bool request_is_abandoned(const struct request *request);
