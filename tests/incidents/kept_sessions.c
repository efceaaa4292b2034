// Each request adds a session to a table that is never pruned, or with an argument drops its only
// pointer. Only a leak check tells the two apart.
// Expect: --leak-check -- => steady_growth open_session global session_table
// Expect: --leak-check -- => not leak
// Expect: --leak-check -- lost => leak open_session
#include <stdlib.h>
#include <unistd.h>

struct session {
    struct session *next;
    char state[1000];
};

static struct session *volatile session_table[16];

__attribute__((noinline)) static void open_session(int number, int is_kept)
{
    struct session *session = calloc(1, sizeof *session);
    session->next = is_kept ? session_table[number % 16] : NULL;
    session_table[number % 16] = session;
}

int main(int count, char **arguments)
{
    (void)arguments;
    for (int i = 0; i < 400; i++) {
        open_session(i, count == 1);
        usleep(1500);
    }
    return 0;
}
