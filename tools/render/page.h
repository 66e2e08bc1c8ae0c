/* Prints text for people to any stream. On a terminal, it adds colour and wraps the lines. */
#pragma once

#include "common/program.h"

struct page {
    FILE *out;
    bool colour;
    int width;        /* of the terminal, or 0 if it is none */
    char *escaped[8]; /* the latest results of plain() */
    size_t escape_count;
};

struct page page_open(FILE *out);
/* The stream stays open. */
void page_close(struct page *page);

/* `text` with what is not safe to show written as \xNN. The last eight results stay valid. */
const char *plain(struct page *page, const char *text);
/* Like printf(), so pass names from a file through plain(). Returns the number of bytes. */
PRINTF_LIKE(2, 3) int print(struct page *page, const char *format, ...);
/* Like puts(). */
void print_line(struct page *page, const char *text);

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_CAUTION,
    STYLE_BAD
};

/* The escape sequence for a style, or "" where there is to be no colour. */
const char *style(const struct page *page, enum style which);
/* Prints a word in a style, padded to `width`. */
void print_styled(struct page *page, enum style which, const char *word, int width);
/* Prints `text`, escaped, after `lead`; on a terminal it is wrapped and hangs under itself. */
void print_wrapped(struct page *page, const char *lead, const char *text);
/* The same, where the line already has `indent` columns. */
void print_hanging(struct page *page, int indent, const char *text);
/* Prints escaped `text` as the end of a line, cut to about `room` columns. */
void print_cut(struct page *page, const char *text, int room);
