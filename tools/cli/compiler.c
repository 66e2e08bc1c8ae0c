#include "cli/compiler.h"

#include "common/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* In a group of its own, so that a wrapper script can be killed together with what it starts. */
static _Noreturn void become(const char *const *command, const char *folder, int output)
{
    sigset_t none;
    sigemptyset(&none);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    program_restore_signals();
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0 && chdir(folder) == 0)
        execv(*command, (char *const *)command);
    raise(SIGKILL);
    _exit(EXIT_BAD_INPUT);
}

/* Reads to the end, and keeps what fits. */
static void collect(int fd, pid_t child, char *output, size_t size, const atomic_int *stop)
{
    char spare[4096];
    size_t length = 0;
    for (ssize_t got = 1; got;) {
        if (*stop)
            kill(-child, SIGKILL);
        if (poll(&(struct pollfd){fd, POLLIN}, 1, 100) <= 0)
            continue;
        size_t room = size - 1 - length;
        got = room ? read(fd, output + length, room) : read(fd, spare, sizeof spare);
        length += room && got > 0 ? (size_t)got : 0;
    }
    output[length] = '\0';
}

int run_compiler(const char *const *command, const char *folder, char *output, size_t size,
                 void *stop)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    pid_t child = fork();
    if (child == 0)
        become(command, folder, ends[1]);
    close(ends[1]);
    if (child > 0)
        collect(ends[0], child, output, size, stop);
    close(ends[0]);
    int status = 0;
    pid_t ended = child;
    while (child > 0 && (ended = waitpid(child, &status, 0)) < 0 && errno == EINTR)
        continue;
    return ended > 0 && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
