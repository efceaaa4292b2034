// Allocations whose every figure is known.
#include <iconv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "holdup.h"
#include "tests/programs/heap/scenario.h"

static void *volatile kept[100];

SITE churn(void)
{
    for (int i = 0; i < 1000; i++)
        free(escape(malloc(100)));
}

SITE hold_for_peak(void)
{
    for (int i = 0; i < 100; i++)
        kept[i] = malloc(100000);
    free(escape(malloc(1)));
    for (int i = 0; i < 100; i++)
        free(kept[i]);
}

SITE leak(void)
{
    for (int i = 0; i < 7; i++)
        escape(calloc(3, 11));
}

SITE resize(void)
{
    void *block = malloc(10);
    for (size_t size = 1000; size <= 5000; size += 1000)
        block = realloc(escape(block), size);
    if (escape(realloc(escape(block), SIZE_MAX / 2)))
        abort();
}

static void exact(void)
{
    churn();
    hold_for_peak();
    leak();
    resize();
    puts("done");
}

enum { WORKERS = 4, ROUNDS = 30000, MAILBOXES = 4 };

static _Atomic(void *) mailboxes[MAILBOXES];

// Every block is resized or freed by whichever thread finds it, so addresses change hands at once.
SITE pass_one(size_t round)
{
    void *block = atomic_exchange(&mailboxes[round % MAILBOXES], NULL);
    block = realloc(block, 2000 + round % 7 * 500);
    free(atomic_exchange(&mailboxes[round / 3 % MAILBOXES], block));
}

static void *pass_blocks(void *unused)
{
    for (size_t round = 0; round < ROUNDS; round++)
        pass_one(round);
    return unused;
}

static void threads(void)
{
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, pass_blocks, NULL);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    for (int i = 0; i < MAILBOXES; i++)
        free(mailboxes[i]);
}

static void forked(void)
{
    for (int i = 0; i < 50; i++)
        kept[i] = malloc(64);
    if (fork() == 0) {
        for (int i = 0; i < 50; i++)
            free(kept[i]);
        leak();
        _exit(0);
    }
    wait(NULL);
}

SITE make_block(void)
{
    kept[0] = malloc(48);
}

SITE free_wrongly(size_t offset)
{
    free((char *)kept[0] + offset);
    escape(NULL);
}

static void double_free(void)
{
    make_block();
    free(kept[0]);
    free_wrongly(0);
}

static void invalid_free(void)
{
    make_block();
    free_wrongly(8);
}

SITE carve(char *slab)
{
    for (size_t i = 0; i < 10; i++)
        holdup_alloc_named(slab + i * 100, 100, "carved");
    holdup_free_named(slab, "carved");
    holdup_alloc_named(NULL, 7, "left");
    holdup_alloc_named(NULL, 9, "right");
    holdup_free_named(NULL, "left");
}

static void pools(void)
{
    carve(escape(malloc(1 << 20)));
}

static void zones(void)
{
    churn();
    HOLDUP_ZONE("request");
    leak();
}

// The two messages give the window.
static void phases(void)
{
    leak();
    make_block();
    usleep(1000);
    holdup_message("open");
    churn();
    holdup_message("close");
    usleep(1000);
    free(kept[0]);
    resize();
}

SITE mix_sizes(void)
{
    for (int i = 0; i < 400020; i++)
        free(escape(malloc(i % 20001 ? 32 : 1 << 20)));
}

SITE many_pairs(void)
{
    static void *ring[16384];
    for (size_t i = 0; i < 3000000; i++) {
        free(ring[i % 16384]);
        ring[i % 16384] = escape(malloc(64));
    }
}

SITE open_converters(void)
{
    for (int i = 0; i < 10; i++)
        escape(iconv_open("UTF-16", "UTF-8"));
}

SITE buffer_streams(void)
{
    static char buffer[1];
    for (int i = 0; i < 300; i++)
        fread(buffer, 1, 1, fopen("/dev/zero", "r"));
}

static void unclosed(void)
{
    open_converters();
    buffer_streams();
}

SITE run_job(void)
{
    free(escape(malloc(1 << 20)));
}

static void jobs_in_turn(void)
{
    for (int i = 0; i < 5; i++) {
        if (fork() == 0) {
            run_job();
            _exit(0);
        }
        wait(NULL);
    }
}

SCENARIOS({"unclosed", unclosed}, {"jobs_in_turn", jobs_in_turn}, {"exact", exact},
          {"threads", threads}, {"forked", forked}, {"double_free", double_free},
          {"invalid_free", invalid_free}, {"pools", pools}, {"zones", zones}, {"phases", phases},
          {"mixed", mix_sizes}, {"many_pairs", many_pairs})
