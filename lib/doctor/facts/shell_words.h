/* Splits the text of a shell script into commands and words. Only variables are expanded. */
#pragma once

#include "core/base/text.h"

/* Stands in a word for what only a real shell could tell, such as the output of a command. */
#define UNKNOWN_PART "\x1a"

enum {
    MOST_WORDS = 64,         /* the rest of a command is dropped */
    LONGEST_COMMAND = 16384, /* a word that does not fit is unknown */
    MOST_EXPANSIONS = 4096
};

struct shell_text {
    const char *at;
    const char *(*value_of)(const char *name, const void *data); /* NULL if it is unset */
    const void *data;
    size_t expansions, open_brackets;
    char document_end[64]; /* of the here-document that follows this line; else empty */
};

struct shell_command {
    const char *words[MOST_WORDS + 1]; /* NULL after the last; without redirections and "$@" */
    enum {
        THEN_NEXT,
        THEN_IF_IT_WORKS, /* && */
        THEN_IF_IT_FAILS  /* || */
    } ending;
    bool is_in_subshell; /* in brackets, before a pipe or in the background */
    char storage[LONGEST_COMMAND];
};

/* False after the last. A command may have no words. */
bool fatinspect_next_command(struct shell_text *text, struct shell_command *command);
/* Of the variable's name that `text` starts with; 0 if there is none. */
size_t fatinspect_variable_name_length(const char *text);

static inline bool is_known_word(const char *word)
{
    return !strstr(word, UNKNOWN_PART);
}

static inline bool is_assignment(const char *word)
{
    size_t length = fatinspect_variable_name_length(word);
    return length && word[length] == '=';
}
