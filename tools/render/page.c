#include "render/page.h"

#include "common/program.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct page page_open(FILE *out)
{
    struct page page = {out};
    if (!isatty(fileno(out)))
        return page;
    const char *no_colour = getenv("NO_COLOR");
    struct winsize size;
    page.colour = is_capable_terminal(out) && !(no_colour && *no_colour);
    page.width = ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col >= 40 ? size.ws_col : 80;
    return page;
}

void page_close(struct page *page)
{
    for (size_t i = 0; i < COUNT_OF(page->escaped); i++)
        free(page->escaped[i]);
}

const char *plain(struct page *page, const char *text)
{
    if (is_plain(text))
        return text;
    char **oldest = &page->escaped[page->escape_count++ % COUNT_OF(page->escaped)];
    free(*oldest);
    return *oldest = plain_copy(text);
}

int print(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vfprintf(page->out, format, arguments);
    va_end(arguments);
    return length;
}

void print_line(struct page *page, const char *text)
{
    fputs(text, page->out);
    fputc('\n', page->out);
}

const char *style(const struct page *page, enum style which)
{
    static const char *const codes[] = {"\033[0m",  "\033[1m",  "\033[2m",
                                        "\033[32m", "\033[33m", "\033[1;31m"};
    return page->colour ? codes[which] : "";
}

void print_styled(struct page *page, enum style which, const char *word, int width)
{
    int padding = width - (int)strlen(word);
    print(page, "%s%s%s%*s", style(page, which), word, style(page, STYLE_PLAIN),
          padding > 0 ? padding : 0, "");
}

void print_wrapped(struct page *page, const char *lead, const char *text)
{
    print_hanging(page, print(page, "%s", lead), text);
}

/* The last space within `room`, or else the first. A command in backticks must stay one line. */
static const char *place_to_break(const char *text, int room)
{
    const char *space = NULL;
    for (const char *at = text; *at && (!space || at - text <= room); at++) {
        if (*at == '`' && strchr(at + 1, '`'))
            at = strchr(at + 1, '`');
        else if (*at == ' ')
            space = at;
    }
    return space;
}

void print_hanging(struct page *page, int indent, const char *text)
{
    int room = page->width - indent - 1;
    text = plain(page, text);
    while (room > 20 && strlen(text) > (size_t)room) {
        const char *space = place_to_break(text, room);
        if (!space)
            break;
        print(page, "%.*s\n%*s", (int)(space - text), text, indent, "");
        text = space + 1;
    }
    print_line(page, text);
}

void print_cut(struct page *page, const char *text, int room)
{
    room = room < 32 ? 32 : room;
    if (strlen(text) < (size_t)room) {
        print_line(page, text);
        return;
    }
    for (room -= 4; room > 0 && (text[room] & 0xc0) == 0x80; room--)
        continue;
    print(page, "%.*s...\n", room, text);
}
