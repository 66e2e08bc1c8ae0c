#include "common/args.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LIST_SEPARATORS ",;\r\n\"'"
#define WORD_SEPARATORS " \t"

enum {
    MOST_OPTIONS = 64,
    FIRST_LONG_OPTION = 256,
    HELP_COLUMN = 29
};

static const struct option_spec everywhere[] = {
    {"json", NULL, "write the result as JSON"},
    {"help", NULL, "show this help", 'h', HELP_RARE},
    {"version", NULL, "show the version", 'V', HELP_RARE},
    {0},
};

struct parser {
    struct label title; /* such as "fatinspect check" */
    const struct option_spec *specs[MOST_OPTIONS];
    size_t count;
    bool stops_at_operand;
};

static void add_options(struct parser *parser, const struct option_spec *list)
{
    for (; list->name; list++)
        parser->specs[parser->count++] = list;
}

static void print_section(const struct parser *parser, enum help_section section)
{
    static const char *const titles[] = {
        [HELP_USUAL] = "Options",
        [HELP_RULES] = "Further rules",
        [HELP_RARE] = "Other options",
        [HELP_LIMITS] = "Limits, against hostile input (and their defaults)",
    };
    bool has_title = false;
    for (size_t i = 0; i < parser->count; i++) {
        const struct option_spec *spec = parser->specs[i];
        if (spec->section != section)
            continue;
        if (!has_title)
            printf("\n%s:\n", titles[section]);
        has_title = true;
        int used =
            printf("  %s--%s%s%s", spec->letter ? label_of("-%c, ", spec->letter).s : "",
                   spec->name, spec->argument ? " " : "", spec->argument ? spec->argument : "");
        printf("%*s%s\n", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", spec->help);
    }
}

static void print_help(const struct parser *parser, const struct command *command,
                       void (*more_help)(void))
{
    printf("Usage: %s [OPTION]...%s%s\n%s.\n", parser->title.s, *command->operands ? " " : "",
           command->operands, command->summary);
    if (command->details)
        printf("\n%s", command->details);
    if (more_help)
        more_help();
    for (enum help_section section = 0; section < HELP_SECTION_COUNT; section++)
        print_section(parser, section);
}

static const struct option_spec *next_option(const struct parser *parser, int argc, char **argv)
{
    struct option long_options[MOST_OPTIONS + 1] = {{0}};
    char letters[2 * MOST_OPTIONS + 3] = "+:";
    for (size_t i = 0, used = 2; i < parser->count; i++) {
        const struct option_spec *spec = parser->specs[i];
        long_options[i] =
            (struct option){spec->name, spec->argument != NULL, NULL, FIRST_LONG_OPTION + (int)i};
        if (spec->letter)
            letters[used++] = spec->letter;
        if (spec->letter && spec->argument)
            letters[used++] = ':';
    }
    int found = getopt_long(argc, argv, letters + !parser->stops_at_operand, long_options, NULL);
    if (found == -1)
        return NULL;
    for (size_t i = 0; i < parser->count; i++)
        if (found == FIRST_LONG_OPTION + (int)i || found == parser->specs[i]->letter)
            return parser->specs[i];
    struct label option = optopt && optopt < FIRST_LONG_OPTION ? label_of("-%c", optopt)
                                                               : label_of("%s", argv[optind - 1]);
    die(EXIT_USAGE, "%s %s; see '%s --help'", option.s,
        found == ':' ? "needs a value" : "is not an option here", parser->title.s);
}

static struct label title_of(const char *program, const struct command *command)
{
    return label_of("%s%s%s", program, *command->name ? " " : "", command->name);
}

void die_of_usage(const char *program, const struct command *command)
{
    struct label title = title_of(program, command);
    die(EXIT_USAGE, "usage: %s [OPTION]... %s; see '%s --help'", title.s, command->operands,
        title.s);
}

void args_add(struct args *args, const struct option_spec *spec, const char *value)
{
    args->given = grow(args->given, args->given_count, sizeof *args->given);
    args->given[args->given_count++] = (struct given){spec->name, value, spec->section};
}

struct args args_parse(const char *program, const struct command *command, int argc, char **argv,
                       void (*more_help)(void))
{
    struct parser parser = {title_of(program, command),
                            .stops_at_operand = command->options_come_first};
    for (const struct option_spec *const *list = command->options; *list; list++)
        add_options(&parser, *list);
    add_options(&parser, everywhere);

    struct args args = {command};
    for (const struct option_spec *spec; (spec = next_option(&parser, argc, argv));)
        args_add(&args, spec, optarg);
    args.operands = (const char *const *)argv + optind;
    args.operand_count = (size_t)(argc - optind);
    if (args_has(&args, "help") || args_has(&args, "version")) {
        if (args_has(&args, "help"))
            print_help(&parser, command, more_help);
        else
            printf("%s %s\n", program, fatinspect_version());
        args_release(&args);
        exit(program_finish(EXIT_PASSED));
    }
    if (args.operand_count < command->least_operands || args.operand_count > command->most_operands)
        die_of_usage(program, command);
    return args;
}

void args_release(struct args *args)
{
    free(args->given);
}

static const struct given *last_given(const struct args *args, const char *name)
{
    for (size_t i = args->given_count; i-- > 0;)
        if (strcmp(args->given[i].name, name) == 0)
            return &args->given[i];
    return NULL;
}

bool args_has(const struct args *args, const char *name)
{
    return last_given(args, name) != NULL;
}

const char *args_value(const struct args *args, const char *name)
{
    const struct given *last = last_given(args, name);
    for (const struct given *given = args->given; last && given < last; given++)
        if (last->section < HELP_RARE && same_text(given->name, name) &&
            !same_text(given->value, last->value))
            die(EXIT_USAGE, "--%s takes one value, but has both '%s' and '%s'%s", name,
                given->value, last->value,
                same_text(name, "driver") ? "; --gpu A100@535,H100@580 gives each GPU its own"
                                          : "");
    return last ? last->value : NULL;
}

const char **args_values(const struct args *args, const char *name)
{
    const char **values = allocate(args->given_count + 1, sizeof(const char *));
    for (size_t i = 0, count = 0; i < args->given_count; i++)
        if (strcmp(args->given[i].name, name) == 0)
            values[count++] = args->given[i].value;
    return values;
}

uint64_t parse_number(const char *name, const char *text, uint64_t least, uint64_t most)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || number < least || number > most)
        die(EXIT_USAGE, "--%s takes a whole number from %" PRIu64 "%s, not '%s'", name, least,
            most >= INT32_MAX ? " on" : label_of(" to %" PRIu64, most).s, text);
    return number;
}

uint64_t args_number(const struct args *args, const char *name, uint64_t least, uint64_t most,
                     uint64_t fallback)
{
    const char *text = args_value(args, name);
    return text ? parse_number(name, text, least, most) : fallback;
}

uint64_t parse_size(const char *name, const char *text)
{
    uint64_t size = 0;
    if (!fatinspect_size_from_words(text, &size) || !size)
        die(EXIT_USAGE, "--%s takes a size such as 500MB or 2GiB, not '%s'", name, text);
    return size;
}

uint64_t args_size(const struct args *args, const char *name, uint64_t fallback)
{
    const char *text = args_value(args, name);
    return text ? parse_size(name, text) : fallback;
}

static void split(const char *list, const char *separators,
                  void (*receive)(const char *item, void *data), void *data)
{
    char *item = allocate(strlen(list) + 1, 1);
    while (*(list += strspn(list, LIST_SEPARATORS WORD_SEPARATORS))) {
        size_t length = strcspn(list, separators);
        memcpy(item, list, length);
        list += length;
        while (isspace((unsigned char)item[length - 1]) && length > 1)
            length--;
        item[length] = '\0';
        receive(item, data);
    }
    free(item);
}

void split_list(const char *list, void (*receive)(const char *item, void *data), void *data)
{
    split(list, LIST_SEPARATORS, receive, data);
}

struct list {
    char **items;
    size_t count;
};

static void append_item(const char *item, void *data)
{
    struct list *list = data;
    list->items = grow(list->items, list->count, sizeof(char *));
    list->items[list->count++] = item ? copy_text(item, strlen(item)) : NULL;
}

char **split_words(const char *text)
{
    struct list list = {0};
    split(text, LIST_SEPARATORS WORD_SEPARATORS, append_item, &list);
    append_item(NULL, &list);
    return list.items;
}

char **args_list(const struct args *args, const char *name)
{
    struct list list = {0};
    for (size_t i = 0; i < args->given_count; i++)
        if (strcmp(args->given[i].name, name) == 0)
            split(args->given[i].value, LIST_SEPARATORS WORD_SEPARATORS, append_item, &list);
    append_item(NULL, &list);
    return list.items;
}

void free_list(char **list)
{
    for (char **item = list; *item; item++)
        free(*item);
    free(list);
}
