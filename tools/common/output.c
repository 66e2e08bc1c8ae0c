#include "common/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

static struct {
    const char *program;
    int width;
    bool colour, progress_allowed, progress_showing, bad_input;
    double next_progress;
} terminal;

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void output_start(const char *program)
{
    static char buffer[128 * 1024];
    const char *no_colour = getenv("NO_COLOR");
    const char *type = getenv("TERM");
    bool capable = !type || strcmp(type, "dumb") != 0;
    terminal.program = program;
    terminal.progress_allowed = capable && isatty(STDERR_FILENO);
    terminal.next_progress = seconds_now() + 0.3;
    if (!isatty(STDOUT_FILENO)) {
        setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
        return;
    }
    struct winsize size;
    terminal.colour = capable && !(no_colour && *no_colour);
    terminal.width =
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col >= 40 ? size.ws_col : 80;
}

int output_finish(int code)
{
    progress_clear();
    errno = 0;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        note("cannot write the output: %s", errno ? strerror(errno) : "the disk may be full");
        return EXIT_BAD_INPUT;
    }
    return terminal.bad_input ? EXIT_BAD_INPUT : code;
}

PRINTF_LIKE(1, 0) static void write_note(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;
    progress_clear();
    fprintf(stderr, "%s: %s\n", terminal.program, text ? plain(text) : "out of memory");
    free(text);
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_note(format, arguments);
    va_end(arguments);
}

void die(enum exit_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_note(format, arguments);
    va_end(arguments);
    fflush(stdout);
    _exit((int)code); /* nothing is released on this path, so leak checkers need not run */
}

void die_on(const fatinspect_error *error)
{
    if (!error)
        return;
    const char *message = fatinspect_error_message(error);
    switch (fatinspect_error_code(error)) {
    case FATINSPECT_INVALID_ARGUMENT:
        die(EXIT_USAGE, "%s", message);
    case FATINSPECT_NO_DRIVER:
    case FATINSPECT_NO_DEVICE:
    case FATINSPECT_CUDA_FAILED:
        die(EXIT_NO_GPU, "%s", message);
    default:
        die(EXIT_BAD_INPUT, "%s", message);
    }
}

void report_input_text(const char *message, fatinspect_status status)
{
    note("%s [%s]", message, fatinspect_status_name(status));
    terminal.bad_input = true;
}

void report_input(const fatinspect_error *error)
{
    report_input_text(fatinspect_error_message(error), fatinspect_error_code(error));
}

bool input_was_bad(void)
{
    return terminal.bad_input;
}

static void *or_die(void *memory)
{
    if (!memory) {
        fprintf(stderr, "%s: out of memory\n", terminal.program);
        _exit(EXIT_BAD_INPUT);
    }
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return or_die(calloc(count ? count : 1, size));
}

char *copy_text(const char *text, size_t length)
{
    return or_die(strndup(text, length));
}

void *grow(void *items, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0; /* room doubles at each power of two */
    return full ? or_die(reallocarray(items, count ? 2 * count : 1, size)) : items;
}

size_t read_character(const char *text, uint32_t *point)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *point = bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return bytes[0] < 0x80;
    size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    *point &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *point = *point << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = *point >= 0xd800 && *point <= 0xdfff;
    return *point >= least[length] && *point <= 0x10ffff && !surrogate ? length : 0;
}

size_t printable_length(const char *text)
{
    uint32_t point;
    size_t length = read_character(text, &point);
    bool control =
        point < 0x20 || (point >= 0x7f && point < 0xa0) || point == 0xfffe || point == 0xffff;
    bool moves_text = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
    return control || moves_text ? 0 : length;
}

size_t skip_simple_text(const char *text, size_t size)
{
    const uint64_t ones = UINT64_MAX / 255;
    size_t length = 0;
    for (uint64_t word; size - length >= sizeof word; length += sizeof word) {
        memcpy(&word, text + length, sizeof word);
        uint64_t high_bits = word | (word + ones) | (word - ones * ' ') |
                             ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
        if (high_bits & ones * 0x80)
            break;
    }
    return length;
}

const char *plain(const char *text)
{
    static char *ring[8];
    static size_t next;
    const char *at = text;
    const char *end = text + strlen(text);
    for (size_t length = 1; length; at += length) {
        at += skip_simple_text(at, (size_t)(end - at));
        length = printable_length(at);
    }
    if (!*at)
        return text;

    char **slot = &ring[next++ % COUNT_OF(ring)];
    free(*slot);
    char *out = *slot = allocate(strlen(text) + 1, 4);
    for (at = text; *at;) {
        size_t length = printable_length(at);
        out = length ? mempcpy(out, at, length) : out + snprintf(out, 5, "\\x%02x", (uint8_t)*at);
        at += length ? length : 1;
    }
    return *slot;
}

const char *style(enum style which)
{
    static const char *const codes[] = {"\033[0m",  "\033[1m",  "\033[2m",
                                        "\033[32m", "\033[33m", "\033[1;31m"};
    return terminal.colour ? codes[which] : "";
}

void print_styled(enum style which, const char *word, int width)
{
    int padding = width - (int)strlen(word);
    printf("%s%s%s%*s", style(which), word, style(STYLE_PLAIN), padding > 0 ? padding : 0, "");
}

void print_verdict(fatinspect_verdict verdict, int width)
{
    enum style which = verdict == FATINSPECT_VERDICT_NONE ? STYLE_BAD : STYLE_CAUTION;
    print_styled(verdict == FATINSPECT_VERDICT_NATIVE ? STYLE_GOOD : which,
                 fatinspect_verdict_name(verdict), width);
}

void print_verdict_counts(const fatinspect_device *device, const size_t *counts)
{
    const char *separator = ": ";
    printf("On %s", device_text(device).s);
    for (int verdict = FATINSPECT_VERDICT_NATIVE; verdict >= 0; verdict--) {
        if (!counts[verdict])
            continue;
        printf("%s%zu ", separator, counts[verdict]);
        print_verdict((fatinspect_verdict)verdict, 0);
        separator = ", ";
    }
    putchar('\n');
}

void print_gap_list(const fatinspect_answer *answer, const char *indent)
{
    enum {
        MOST_GAPS = 8
    };
    size_t rest = 0;
    size_t rest_kernels = 0;
    const fatinspect_gap *gap;
    for (size_t i = 0; (gap = fatinspect_answer_gap(answer, i)); i++) {
        const fatinspect_answer *cause = fatinspect_gap_answer(gap);
        if (i >= MOST_GAPS) {
            rest++;
            rest_kernels += fatinspect_gap_kernel_count(gap);
            continue;
        }
        printf("%s- %s%s%s: %s in %s (%s)\n", indent, style(STYLE_BOLD),
               plain(fatinspect_gap_label(gap)), style(STYLE_PLAIN),
               count_text(fatinspect_gap_kernel_count(gap), "kernel").s,
               count_text(fatinspect_gap_fatbin_count(gap), "fatbin").s,
               fatinspect_answer_is_specialised(cause)
                   ? "specialised"
                   : fatinspect_reason_name(fatinspect_answer_reason(cause)));
    }
    if (rest)
        printf("%s- and %s in %s, which `fatinspect kernels --failing` lists\n", indent,
               count_text(rest_kernels, "kernel").s, count_text(rest, "more group").s);
}

int terminal_width(void)
{
    return terminal.width;
}

void print_wrapped(const char *lead, const char *text)
{
    int indent = printf("%s", lead);
    int room = terminal.width - indent - 1;
    text = plain(text);
    while (room > 20 && strlen(text) > (size_t)room) {
        const char *space = memrchr(text, ' ', (size_t)room + 1);
        space = space ? space : strchr(text, ' ');
        if (!space)
            break;
        printf("%.*s\n%*s", (int)(space - text), text, indent, "");
        text = space + 1;
    }
    puts(text);
}

void print_cut(const char *text, int room)
{
    room = room < 32 ? 32 : room;
    if (strlen(text) < (size_t)room) {
        puts(text);
        return;
    }
    for (room -= 4; room > 0 && (text[room] & 0xc0) == 0x80; room--)
        continue;
    printf("%.*s...\n", room, text);
}

bool save_file(int folder_fd, const char *name, const void *data, size_t size, bool replace)
{
    if (replace)
        unlinkat(folder_fd, name, 0);
    int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    FILE *stream = or_die(fdopen(fd, "w"));
    bool written = fwrite(data, 1, size, stream) == size;
    int number = errno;
    if (fclose(stream) == 0 && written)
        return true;
    number = written ? errno : number;
    unlinkat(folder_fd, name, 0);
    errno = number;
    return false;
}

struct label label_of(const char *format, ...)
{
    struct label label;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label.s, sizeof label.s, format, arguments);
    va_end(arguments);
    return label;
}

struct label size_text(uint64_t bytes)
{
    struct label label;
    fatinspect_size_in_words(bytes, label.s, sizeof label.s);
    return label;
}

struct label count_text(uint64_t count, const char *noun)
{
    return label_of("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

struct label version_text(unsigned version)
{
    return label_of("%u.%u", version / 1000, version % 1000 / 10);
}

struct label driver_text(unsigned cuda_version)
{
    unsigned branch = fatinspect_driver_branch(cuda_version);
    return branch ? label_of("driver %u (CUDA %s)", branch, version_text(cuda_version).s)
                  : label_of("a driver for CUDA %s", version_text(cuda_version).s);
}

struct label device_text(const fatinspect_device *device)
{
    const char *name = fatinspect_device_name(device);
    const char *target = fatinspect_device_target(device);
    int number = fatinspect_device_number(device);
    unsigned driver = fatinspect_device_driver(device);
    return label_of("%s%s%s%s%s", number < 0 ? "" : label_of("device %d, ", number).s, plain(name),
                    strcmp(name, target) != 0 ? label_of(" (%s)", target).s : "",
                    driver ? " with " : "", driver ? driver_text(driver).s : "");
}

struct label cuda_error_text(int cuda_error)
{
    const char *meaning = fatinspect_cuda_error_text(cuda_error);
    return label_of("error %d%s%s", cuda_error, meaning ? ", " : "", meaning ? meaning : "");
}

bool progress_show(const char *task, uint64_t done, uint64_t total, void *data)
{
    (void)data;
    if (!terminal.progress_allowed || seconds_now() < terminal.next_progress)
        return true;
    terminal.next_progress = seconds_now() + 0.1;
    terminal.progress_showing = true;
    if (total)
        fprintf(stderr, "\r%s: %3.0f%%\033[K", task,
                done < total ? 100.0 * (double)done / (double)total : 100.0);
    else
        fprintf(stderr, "\r%s...\033[K", task);
    return true;
}

void progress_clear(void)
{
    if (terminal.progress_showing)
        fputs("\r\033[K", stderr);
    terminal.progress_showing = false;
}
