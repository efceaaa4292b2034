// Threads wait in the same way for the other end of a connection. A client that keeps its
// connection open leaves them idle, while a server that is slow to answer holds them up.
// Expect: -- kept tcp => none
// Expect: -- kept unix => none
// Expect: -- asked tcp => stall receive ask_backend
// Expect: -- spawned tcp => stall receive ask_backend started
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static
#define NO_TAIL_CALL __asm__ volatile("")

enum { ROUNDS = 4, SILENCE_MS = 150 };

static sem_t requests;
static int accepted, made;
static bool is_kept;

FRAME void receive(int connection)
{
    poll(&(struct pollfd){connection, POLLIN, 0}, 1, SILENCE_MS);
    NO_TAIL_CALL;
}

FRAME void read_next_request(void)
{
    receive(accepted);
    NO_TAIL_CALL;
}

FRAME void ask_backend(void)
{
    receive(made);
    NO_TAIL_CALL;
}

FRAME void *handle(void *unused)
{
    is_kept ? read_next_request() : ask_backend();
    return unused;
}

static void *serve(void *unused)
{
    while (sem_wait(&requests) == 0)
        handle(NULL);
    return unused;
}

// The kernel chooses the port, or the abstract name.
static void connect_to_self(int family)
{
    struct sockaddr_storage address = {.ss_family = (sa_family_t)family};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t length = sizeof address;
    int listener = socket(family, SOCK_STREAM, 0);
    made = socket(family, SOCK_STREAM, 0);
    if (family == AF_INET)
        ((struct sockaddr_in *)any)->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (bind(listener, any, family == AF_INET ? length : sizeof address.ss_family) != 0 ||
        listen(listener, 1) != 0 || getsockname(listener, any, &length) != 0 ||
        connect(made, any, length) != 0)
        abort();
    accepted = accept(listener, NULL, NULL);
}

int main(int count, char **words)
{
    pthread_t thread;
    bool spawns = strcmp(words[count - 2], "spawned") == 0;
    is_kept = strcmp(words[count - 2], "kept") == 0;
    connect_to_self(strcmp(words[count - 1], "tcp") == 0 ? AF_INET : AF_UNIX);
    sem_init(&requests, 0, 0);
    if (!spawns)
        pthread_create(&thread, NULL, serve, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        usleep(40000);
        if (spawns && pthread_create(&thread, NULL, handle, NULL) == 0)
            pthread_detach(thread);
        sem_post(&requests);
        usleep(SILENCE_MS * 1000);
    }
    return usleep(40000);
}
