#include "trace/audit/places.h"

#include "trace/audit/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_MAPS = 16 << 20,
    LARGEST_FRAME = 1 << 20,
    SAVED_REGISTERS = 64 /* words below a thunk's frame in which the hook saves its caller's */
};

struct range {
    uintptr_t start, end;
    uint64_t offset;
    const char *path; /* NULL for memory that is no file */
    bool is_code;
    entry_id file;
};

static _Atomic pid_t holder; /* of the lock on what follows */
static char *maps;           /* the lines of /proc/self/maps, each with a NUL after it */
static size_t maps_size;
static struct range last_found;
static atomic_bool is_current;

void places_changed(void)
{
    is_current = false;
}

/* After fork(), the lock may be in the hands of a thread that this process does not have. */
static void lock(void)
{
    pid_t self = getpid();
    pid_t before;
    while ((before = atomic_exchange(&holder, self)) == self)
        sched_yield();
    if (before)
        places_changed();
}

static void read_maps(void)
{
    last_found = (struct range){0};
    maps_size = 0;
    maps = maps ? maps : pages_new(LONGEST_MAPS);
    int fd = maps ? open("/proc/self/maps", O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0) {
        places_changed();
        return;
    }
    for (ssize_t got; (got = read(fd, maps + maps_size, LONGEST_MAPS - 1 - maps_size)) > 0;)
        maps_size += (size_t)got;
    close(fd);
    maps[maps_size] = '\0';
    for (char *end = maps; (end = strchr(end, '\n'));)
        *end++ = '\0';
}

static uint64_t take_hex(const char **text)
{
    uint64_t number = 0;
    for (; (**text >= '0' && **text <= '9') || (**text >= 'a' && **text <= 'f'); ++*text)
        number = number << 4 | (uint64_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
    *text += **text != '\0';
    return number;
}

/* A line reads "7f00-7f10 r-xp 00000000 fd:01 1234   /usr/lib/libfoo.so". */
static struct range parse_line(const char *line)
{
    struct range range = {.path = strchr(line, '/')};
    range.start = take_hex(&line);
    range.end = take_hex(&line);
    if (strnlen(line, sizeof "r-xp") == sizeof "r-xp") {
        range.is_code = line[2] == 'x';
        line += sizeof "r-xp";
        range.offset = take_hex(&line);
    }
    return range;
}

/* Only files with code count. Others come and go without the loader, so `maps` may be wrong. */
static struct range search_maps(uintptr_t address)
{
    struct range found = {0};
    const char *file = "";
    bool file_has_code = false;
    for (const char *line = maps; line < maps + maps_size; line += strlen(line) + 1) {
        struct range range = parse_line(line);
        if (!range.path)
            continue;
        if (strcmp(range.path, file) != 0) {
            if (range.start > address)
                break;
            file = range.path;
            file_has_code = false;
        }
        file_has_code |= range.is_code;
        if (address >= range.start && address < range.end)
            found = range;
    }
    return file_has_code ? found : (struct range){0};
}

entry_id file_at_path(const char *path)
{
    char whole[2 * PATH_MAX] = "";
    if (*path != '/' && getcwd(whole, PATH_MAX))
        whole[strlen(whole)] = '/';
    strncat(whole, path, PATH_MAX - 1);
    struct stat status = {0};
    stat(whole, &status);
    uint64_t changed =
        (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    return log_entry_named((struct log_key){LOGGED_FILE, .number = changed}, whole);
}

struct place place_of(const void *address)
{
    uintptr_t at = (uintptr_t)address;
    lock();
    if (!atomic_exchange(&is_current, true))
        read_maps();
    struct range range = last_found;
    if (at < range.start || at >= range.end) {
        range = maps_size ? search_maps(at) : (struct range){0};
        if (range.path) {
            range.file = file_at_path(range.path);
            last_found = range;
        }
    }
    holder = 0;
    return (struct place){range.file, range.offset + (at - range.start), range.start, range.end,
                          range.offset};
}

/* In code without frame pointers, `outer` is just any number. */
static const struct frame *outer_frame(const struct frame *frame)
{
    uintptr_t distance = (uintptr_t)frame->outer - (uintptr_t)frame;
    bool is_plausible = distance && distance < LARGEST_FRAME && distance % sizeof(void *) == 0;
    return is_plausible && is_readable(frame->outer, sizeof *frame) ? frame->outer : NULL;
}

static bool has_offset(const uint64_t *list, size_t size, uint64_t offset)
{
    for (size_t i = 0; i < size && list[i]; i++)
        if (list[i] == offset)
            return true;
    return false;
}

/* The file offset of an address in the mapping around `place`; else 0. */
static uint64_t offset_near(struct place place, uintptr_t address)
{
    return address >= place.start && address < place.end ? place.file_offset + address - place.start
                                                         : 0;
}

struct logged_stack describe_stack(const struct frame *frame, bool with_pointers)
{
    struct place code = place_of(frame->return_address);
    struct logged_stack stack = {code.file};
    const uintptr_t *word = (const uintptr_t *)frame - SAVED_REGISTERS;
    const struct frame *last = frame;
    for (size_t i = 0; frame && i < MOST_CALLERS; frame = outer_frame(frame)) {
        last = frame;
        if (!(stack.callers[i++] = offset_near(code, (uintptr_t)frame->return_address)))
            break;
    }
    with_pointers = with_pointers && is_readable(word, (uintptr_t)last - (uintptr_t)word);
    for (size_t i = 0; with_pointers && word < (const uintptr_t *)last && i < MOST_POINTERS;
         word++) {
        uint64_t offset = offset_near(code, *word);
        if (offset && !has_offset(stack.callers, MOST_CALLERS, offset) &&
            !has_offset(stack.pointers, MOST_POINTERS, offset))
            stack.pointers[i++] = offset;
    }
    return stack;
}

entry_id calling_library(const struct frame *frame)
{
    entry_id file = 0;
    for (; frame; frame = outer_frame(frame)) {
        entry_id next = place_of(frame->return_address).file;
        file = next ? next : file;
        if (!next || !strstr(entry_at(next)->text, "/libcudart"))
            break;
    }
    return file;
}
