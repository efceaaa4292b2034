// What `holdup attach` makes a thread call; see runtime/shared/wire/handshake.h. The thread may
// have been stopped inside malloc or a hook, so nothing here allocates or locks.
#include <errno.h>
#include <sys/socket.h>

#include "interpose/real.h"
#include "runtime/session/berth.h"
#include "runtime/session/connect.h"
#include "runtime/thread.h"

EXPORT void holdup_attach_entry(int socket);

// The hooks come first: while only some are bound, a block could be seen, and its free be missed.
static long attach(const struct welcome *welcome, int region)
{
    if (berth_is_taken())
        return -EBUSY;
    long result = region < 0 ? -EMFILE : !hooks_bind() ? -EACCES : berth_occupy(welcome, region);
    if (result < 0)
        hooks_unbind();
    else
        thread_announce_program();
    return result;
}

static long detach(const struct welcome *welcome)
{
    // A later attachment may have taken over.
    if (berth_holds(welcome->session)) {
        berth_vacate();
        hooks_unbind();
    }
    return 0;
}

void holdup_attach_entry(int socket)
{
    int saved_errno = errno, region = -1;
    struct welcome welcome;
    session_control();
    connect_limit_waits(socket);
    long result = connect_receive(socket, &welcome, &region);
    if (result == 0)
        result = welcome.process ? attach(&welcome, region) : detach(&welcome);
    if (region >= 0)
        SYSTEM_CALL(SYS_close, region);
    errno = saved_errno;
    int32_t answer = (int32_t)result;
    SYSTEM_CALL(SYS_sendto, socket, &answer, sizeof answer, MSG_NOSIGNAL);
    SYSTEM_CALL(SYS_recvfrom, socket, &answer, sizeof answer);
}
