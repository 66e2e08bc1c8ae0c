#include "cli/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum {
    STEP_MS = 5,
    MOST_STEPS = 40 /* to wait while a process that was left running keeps writing */
};

/* Shared with the relay's process. */
struct kept_output {
    _Atomic size_t total; /* bytes so far; the last of them are in the ring */
    char ring[FATINSPECT_KEPT_OUTPUT];
};

/* Programs draw colours and progress only on a terminal. Ours already translates line ends. */
static bool open_terminal(int ends[2])
{
    struct termios modes;
    struct winsize size;
    if (tcgetattr(STDERR_FILENO, &modes) != 0 ||
        (ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
        return false;
    const char *name = unlockpt(ends[0]) == 0 ? ptsname(ends[0]) : NULL;
    if (!name || (ends[1] = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0) {
        close(ends[0]);
        return false;
    }
    modes.c_oflag &= ~(tcflag_t)OPOST;
    tcsetattr(ends[1], TCSANOW, &modes);
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(ends[1], TIOCSWINSZ, &size);
    return true;
}

static bool write_out(const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = write(STDERR_FILENO, bytes, size);
        if (written < 0 && errno == EAGAIN)
            poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, -1);
        else if (written < 0)
            return false;
        bytes += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
    return true;
}

/* If our reader has left, the program finds that its reader has too. */
static _Noreturn void copy_output(int from, struct kept_output *kept)
{
    char bytes[sizeof kept->ring];
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    for (ssize_t size; (size = read(from, bytes, sizeof bytes)) > 0;) {
        size_t total = kept->total;
        for (ssize_t i = 0; i < size; i++)
            kept->ring[total++ % sizeof kept->ring] = bytes[i];
        kept->total = total;
        if (!write_out(bytes, (size_t)size) && errno == EPIPE)
            break;
    }
    _exit(0);
}

struct relay relay_start(void)
{
    struct relay none = {.in = STDERR_FILENO};
    int ends[2];
    if (fcntl(STDERR_FILENO, F_GETFD) < 0 || (!open_terminal(ends) && pipe2(ends, O_CLOEXEC) != 0))
        return none;
    struct kept_output *kept =
        mmap(NULL, sizeof *kept, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t process = kept == MAP_FAILED ? -1 : fork();
    if (process <= 0)
        close(ends[1]);
    if (process == 0)
        copy_output(ends[0], kept);
    close(ends[0]);
    return process < 0 ? none : (struct relay){ends[1], process, kept};
}

void relay_finish(struct relay *relay, fatinspect_recorder *recorder)
{
    struct kept_output *kept = relay->kept;
    if (!kept)
        return;
    close(relay->in);
    for (int step = 0; step < MOST_STEPS && waitpid(relay->process, NULL, WNOHANG) == 0; step++) {
        poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, -1); /* our reader may be slow */
        poll(NULL, 0, STEP_MS);
    }
    char last[sizeof kept->ring];
    size_t total = kept->total;
    size_t size = total < sizeof last ? total : sizeof last;
    for (size_t i = 0; i < size; i++)
        last[i] = kept->ring[(total - size + i) % sizeof last];
    fatinspect_recorder_set_error_output(recorder, last, size);
    munmap(kept, sizeof *kept);
}
