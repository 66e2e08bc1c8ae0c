/* The command line: one table of options serves the parser and --help. */
#pragma once

#include "common/program.h"

/* The parts of --help, in order. */
enum help_section {
    HELP_USUAL,
    HELP_RULES,
    HELP_RARE,
    HELP_LIMITS,
    HELP_SECTION_COUNT
};

struct option_spec {
    const char *name;
    const char *argument; /* its name in the help, or NULL for a switch */
    const char *help;
    char letter;
    enum help_section section;
};

struct args;
struct page;

struct command {
    const char *name; /* as typed after the program's; "" for none */
    const char *operands, *summary, *details;
    size_t least_operands, most_operands;
    bool options_come_first; /* since the operands are another program's command line */
    /* Lists of options that each end with a zeroed entry; NULL ends the lists. */
    const struct option_spec *options[8];
    int (*run)(const struct args *args, struct page *page); /* `page` is standard output */
};

struct args {
    const struct command *command;
    struct given {
        const char *name, *value;
        enum help_section section;
    } * given; /* in the order typed */
    size_t given_count;
    const char *const *operands;
    size_t operand_count;
};

/* Exits on --help, --version and wrong usage. `more_help` may be NULL. */
struct args args_parse(const char *program, const struct command *command, int argc, char **argv,
                       void (*more_help)(void));
/* Adds an option as if it had been typed last. */
void args_add(struct args *args, const struct option_spec *spec, const char *value);
void args_release(struct args *args);
/* Exits, and says how the command is used. */
_Noreturn void die_of_usage(const char *program, const struct command *command);

bool args_has(const struct args *args, const char *name);
/* The value, or NULL. Of a limit or the like the last one counts; else two that differ are wrong
 * usage, since one would be dropped. */
const char *args_value(const struct args *args, const char *name);
/* All values given, ended by NULL. Free the array. */
const char **args_values(const struct args *args, const char *name);
/* These give `fallback` if the option is absent. A size may end in kB, MiB, G and so on. */
uint64_t args_number(const struct args *args, const char *name, uint64_t least, uint64_t most,
                     uint64_t fallback);
uint64_t args_size(const struct args *args, const char *name, uint64_t fallback);

/* Reads a whole decimal number in a range, or exits and blames the option `name`. */
uint64_t parse_number(const char *name, const char *text, uint64_t least, uint64_t most);
uint64_t parse_size(const char *name, const char *text);
/* Calls `receive` with each item of a list that commas, semicolons or line ends separate. */
void split_list(const char *list, void (*receive)(const char *item, void *data), void *data);
/* The words of such a list, which spaces separate too, ended by NULL. Free them with free_list().
 */
char **split_words(const char *text);
/* The same for all lists given for an option. */
char **args_list(const struct args *args, const char *name);
void free_list(char **list);
