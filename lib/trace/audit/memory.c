#include "trace/audit/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SMALLEST_PAGE = 4096,
    SIGNAL_SET_SIZE = 8
};

void *pages_new(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void pages_free(void *pages, size_t size)
{
    munmap(pages, size);
}

/* The kernel reads the set of signals before it refuses the request, which thus changes nothing. */
bool is_readable(const void *start, size_t size)
{
    uintptr_t first = (uintptr_t)start;
    if (first < SMALLEST_PAGE || first + size < first)
        return false;
    for (uintptr_t page = first - first % SMALLEST_PAGE; page < first + size; page += SMALLEST_PAGE)
        if (syscall(SYS_rt_sigprocmask, -1, page, NULL, SIGNAL_SET_SIZE) != 0 && errno == EFAULT)
            return false;
    return true;
}

bool overwrite_word(const void *place, uintptr_t value)
{
    int fd = open("/proc/self/mem", O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool ok = pwrite(fd, &value, sizeof value, (off_t)(uintptr_t)place) == sizeof value;
    close(fd);
    return ok;
}
