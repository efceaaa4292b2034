// A small service with four planted faults, for holdup to find. It ends after about a second.
//
//   churn        parse_headers copies every header only to measure it
//   a leak       audit_request forgets one record for each request
//   contention   compact_sessions does slow work under the lock that every request needs
//   a stall      export_orders keeps the only connection to the database, and requests queue
//
//   cc -O2 -g -pthread -I PREFIX/include service.c -o service
//   holdup record -o service.holdup -- ./service
#include <holdup.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WORKERS = 3, REQUESTS = 3000, HEADERS = 40, SESSIONS = 64, SESSION_BYTES = 256 };
enum { REQUEST_GAP_US = 800, MAINTENANCE_GAP_US = 100000, COMPACTION_US = 40000 };
enum { CONNECTIONS = 1, EXPORT_US = 25000 };

// Keeps each step in a stack frame of its own, as it would be in a larger program.
#define STEP static __attribute__((noinline))

static pthread_mutex_t sessions_lock = PTHREAD_MUTEX_INITIALIZER;
static char *sessions[SESSIONS];
static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t connection_free = PTHREAD_COND_INITIALIZER;
static int free_connections = CONNECTIONS;
static _Atomic(char *) latest_audit;
static atomic_int next_request;
static atomic_size_t bytes_sent;

static void sleep_us(long microseconds)
{
    nanosleep(&(struct timespec){0, microseconds * 1000}, NULL);
}

// The empty statement keeps the compiler from removing an allocation that it can see through.
static inline __attribute__((always_inline)) char *checked(char *block)
{
    if (!block) {
        perror("service");
        exit(1);
    }
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

STEP size_t parse_headers(int request)
{
    HOLDUP_ZONE("parse");
    size_t length = 0;
    for (int header = 0; header < HEADERS; header++) {
        char *copy = checked(malloc(64));
        snprintf(copy, 64, "X-Field-%d: %d", header, request);
        length += strlen(copy);
        free(copy);
    }
    return length;
}

STEP void touch_session(int request)
{
    HOLDUP_ZONE("session");
    pthread_mutex_lock(&sessions_lock);
    snprintf(sessions[request % SESSIONS], SESSION_BYTES, "last request %d", request);
    pthread_mutex_unlock(&sessions_lock);
}

STEP void borrow_connection(void)
{
    pthread_mutex_lock(&pool_lock);
    while (!free_connections)
        pthread_cond_wait(&connection_free, &pool_lock);
    free_connections--;
    pthread_mutex_unlock(&pool_lock);
}

STEP void return_connection(void)
{
    pthread_mutex_lock(&pool_lock);
    free_connections++;
    pthread_cond_signal(&connection_free);
    pthread_mutex_unlock(&pool_lock);
}

STEP void load_order(void)
{
    HOLDUP_ZONE("load");
    borrow_connection();
    return_connection();
}

STEP void audit_request(int request)
{
    HOLDUP_ZONE("audit");
    char *record = checked(malloc(200));
    snprintf(record, 200, "served request %d", request);
    latest_audit = record;
}

STEP void handle_request(int request)
{
    HOLDUP_ZONE("request");
    holdup_zone_textf("GET /orders/%d", request);
    bytes_sent += parse_headers(request);
    touch_session(request);
    load_order();
    audit_request(request);
}

static void *serve(void *name)
{
    holdup_thread_name(name);
    for (int request; (request = next_request++) < REQUESTS;) {
        handle_request(request);
        sleep_us(REQUEST_GAP_US);
    }
    return NULL;
}

STEP void compact_sessions(void)
{
    HOLDUP_ZONE("compact");
    pthread_mutex_lock(&sessions_lock);
    for (int index = 0; index < SESSIONS; index++) {
        char *moved = checked(malloc(SESSION_BYTES));
        memcpy(moved, sessions[index], SESSION_BYTES);
        free(sessions[index]);
        sessions[index] = moved;
    }
    sleep_us(COMPACTION_US); // Stands for writing them to disk.
    pthread_mutex_unlock(&sessions_lock);
}

STEP void export_orders(void)
{
    HOLDUP_ZONE("export");
    borrow_connection();
    sleep_us(EXPORT_US); // Stands for a slow query.
    return_connection();
}

static void maintain(void)
{
    holdup_thread_name("maintenance");
    for (sleep_us(MAINTENANCE_GAP_US); next_request < REQUESTS; sleep_us(MAINTENANCE_GAP_US)) {
        holdup_plot_integer("requests served", next_request);
        holdup_message("compacting the sessions");
        compact_sessions();
        sleep_us(MAINTENANCE_GAP_US);
        export_orders();
    }
}

int main(void)
{
    static char names[WORKERS][16];
    pthread_t workers[WORKERS];
    holdup_app_info("holdup's example service");
    for (int index = 0; index < SESSIONS; index++)
        sessions[index] = checked(calloc(1, SESSION_BYTES));
    for (int index = 0; index < WORKERS; index++) {
        snprintf(names[index], sizeof names[index], "worker %d", index + 1);
        int error = pthread_create(&workers[index], NULL, serve, names[index]);
        if (error) {
            fprintf(stderr, "service: cannot start a worker: %s\n", strerror(error));
            return 1;
        }
    }
    maintain();
    for (int index = 0; index < WORKERS; index++)
        pthread_join(workers[index], NULL);
    for (int index = 0; index < SESSIONS; index++)
        free(sessions[index]);
    printf("served %d requests, %zu bytes\n", REQUESTS, bytes_sent);
    return 0;
}
