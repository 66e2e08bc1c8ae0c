#include "common/args.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ",;\r\n\"' \t"

enum {
    MOST_OPTIONS = 64,
    FIRST_LONG_OPTION = 256,
    HELP_COLUMN = 29
};

static const struct option_spec everywhere[] = {
    {.group = "json"},
    {"help", NULL, "show this help", 'h', HELP_RARE},
    {"version", NULL, "show the version", 'V', HELP_RARE},
    {0},
};

struct parser {
    struct label title; /* such as "fatinspect check" */
    struct option_spec specs[MOST_OPTIONS];
    size_t count;
    bool stops_at_operand;
};

static bool is_key(const char *name)
{
    for (size_t i = 0; fatinspect_key_text(i, FATINSPECT_KEY_NAME); i++)
        if (same_text(fatinspect_key_text(i, FATINSPECT_KEY_NAME), name))
            return fatinspect_key_text(i, FATINSPECT_KEY_GROUP) != NULL;
    return false;
}

static void add_options(struct parser *parser, const struct option_spec *list)
{
    for (const char *name; list && (list->name || list->group); list++) {
        if (list->name)
            parser->specs[parser->count++] = *list;
        for (size_t i = 0; list->group && (name = fatinspect_key_text(i, FATINSPECT_KEY_NAME)); i++)
            if (same_text(fatinspect_key_text(i, FATINSPECT_KEY_GROUP), list->group))
                parser->specs[parser->count++] = (struct option_spec){
                    name, fatinspect_key_text(i, FATINSPECT_KEY_VALUE),
                    fatinspect_key_text(i, FATINSPECT_KEY_HELP),
                    (char)(same_text(name, "gpu") || same_text(name, "jobs") ? *name : 0),
                    list->section};
    }
}

static void print_section(const struct parser *parser, enum help_section section)
{
    static const char *const titles[] = {
        [HELP_USUAL] = "Options",
        [HELP_RULES] = "Further rules",
        [HELP_RARE] = "Other options",
        [HELP_LIMITS] = "Limits that protect against malicious input (defaults in parentheses)",
    };
    bool has_title = false;
    for (size_t i = 0; i < parser->count; i++) {
        const struct option_spec *spec = &parser->specs[i];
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
        const struct option_spec *spec = &parser->specs[i];
        /* A switch that a policy file can turn on is turned off with =false. */
        int takes = spec->argument       ? required_argument
                    : is_key(spec->name) ? optional_argument
                                         : no_argument;
        long_options[i] = (struct option){spec->name, takes, NULL, FIRST_LONG_OPTION + (int)i};
        if (spec->letter)
            letters[used++] = spec->letter;
        if (spec->letter && spec->argument)
            letters[used++] = ':';
    }
    int found = getopt_long(argc, argv, letters + !parser->stops_at_operand, long_options, NULL);
    if (found == -1)
        return NULL;
    for (size_t i = 0; i < parser->count; i++)
        if (found == FIRST_LONG_OPTION + (int)i || found == parser->specs[i].letter)
            return &parser->specs[i];
    struct label option = optopt && optopt < FIRST_LONG_OPTION ? label_of("-%c", optopt)
                                                               : label_of("%s", argv[optind - 1]);
    die(EXIT_USAGE, "%s %s; see '%s --help'", option.s,
        found == ':' ? "needs a value" : "is not an option of this command", parser->title.s);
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

static void append(const char ***list, const char *value)
{
    size_t count = 0;
    while (*list && (*list)[count])
        count++;
    const char **longer = allocate(count + 2, sizeof *longer);
    for (size_t i = 0; i <= count; i++)
        longer[i] = i < count ? (*list)[i] : value;
    free((void *)*list);
    *list = longer;
}

static const struct field {
    const char *name;
    size_t offset;
    bool is_list;
} fields[] = {
#define TEXT_FIELD(name) {#name, offsetof(struct args, name)},
#define LIST_FIELD(name) {#name, offsetof(struct args, name), true},
    TEXT_OPTIONS(TEXT_FIELD) LIST_OPTIONS(LIST_FIELD){"stdout", offsetof(struct args, to_stdout)}};

static struct label option_of(const struct field *field)
{
    struct label name = label_of("%s", field->name);
    for (char *c = name.s; (c = strchr(c, '_'));)
        *c = '-';
    return name;
}

static void store(struct args *args, const struct field *field, const char *value)
{
    void *place = (char *)args + field->offset;
    const char **text = place;
    if (field->is_list)
        append(place, value);
    else if (*text && !same_text(*text, value))
        die(EXIT_USAGE, "--%s takes one value, but was given both '%s' and '%s'",
            option_of(field).s, *text, value);
    else
        *text = value;
}

/* Fills the fields of keys from the settings, which have merged what was typed with the file. */
static void take_settings(struct args *args)
{
    fatinspect_gate gate = args->command->gate;
    const char *value;
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        struct label key = option_of(field);
        if (field->is_list)
            store(args, field, NULL);
        for (size_t i = 0; (value = fatinspect_config_value(args->settings, gate, key.s, i)); i++)
            store(args, field, value);
    }
    bool has_operands = args->operand_count;
    for (size_t i = 0;
         !has_operands && (value = fatinspect_config_value(args->settings, gate, "paths", i));
         i++) {
        args->operands = grow(args->operands, args->operand_count, sizeof *args->operands);
        args->operands[args->operand_count++] = value;
    }
}

/* `values` has one for each option that was typed. */
static void make_settings(struct args *args, const char *const *values)
{
    fatinspect_error *error = NULL;
    args->settings = args->command->open_policy ? args->command->open_policy(args) : NULL;
    args->settings = args->settings ? args->settings : fatinspect_config_new(&error);
    for (size_t i = 0; !error && values && args->typed[i]; i++)
        if (is_key(args->typed[i]))
            fatinspect_config_set(args->settings, label_of("--%s", args->typed[i]).s, values[i],
                                  &error);
    die_on(error);
    take_settings(args);
}

static struct args args_new(const struct command *command)
{
    return (struct args){command, .typed = allocate(1, sizeof(char *))};
}

static void set_operands(struct args *args, const char *const *operands, size_t count)
{
    args->operands =
        count ? memcpy(allocate(count + 1, sizeof *operands), operands, count * sizeof *operands)
              : NULL;
    args->operand_count = count;
}

struct args args_parse(const char *program, const struct command *command, int argc, char **argv,
                       void (*more_help)(void))
{
    struct parser parser = {title_of(program, command),
                            .stops_at_operand = command->options_come_first};
    add_options(&parser, command->options);
    add_options(&parser, everywhere);

    struct args args = args_new(command);
    const char **values = NULL;
    for (int i = 1; command->takes_command && i < argc; i++)
        if (same_text(argv[i], "--")) {
            args.to_run = (const char *const *)argv + i + 1;
            argc = i;
        }
    for (const struct option_spec *spec; (spec = next_option(&parser, argc, argv));) {
        const char *value = optarg ? optarg : "true";
        append(&args.typed, spec->name);
        append(&values, value);
        for (size_t i = 0; !is_key(spec->name) && i < COUNT_OF(fields); i++)
            if (same_text(option_of(&fields[i]).s, spec->name))
                store(&args, &fields[i], value);
    }
    set_operands(&args, (const char *const *)argv + optind, (size_t)(argc - optind));
    if (args.help)
        print_help(&parser, command, more_help);
    else if (args.version)
        printf("%s %s\n", program, fatinspect_version());
    else if (args.operand_count < command->least_operands ||
             args.operand_count > command->most_operands || (args.to_run && !*args.to_run))
        die_of_usage(program, command);
    else
        make_settings(&args, values);
    free((void *)values);
    if (args.settings)
        return args;
    args_release(&args);
    exit(program_finish(EXIT_PASSED));
}

struct args args_of_policy(const struct args *other, const char *path)
{
    struct args args = args_new(other->command);
    args.config = path;
    set_operands(&args, other->operands, other->operand_count);
    make_settings(&args, NULL);
    return args;
}

void args_release(struct args *args)
{
#define FREE_LIST(name) free((void *)args->name);
    LIST_OPTIONS(FREE_LIST)
    free((void *)args->typed);
    free((void *)args->operands);
    fatinspect_config_free(args->settings);
}

uint64_t parse_number(const char *name, const char *text, uint64_t least, uint64_t most)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || number < least || number > most)
        die(EXIT_USAGE, "--%s takes a whole number from %" PRIu64 "%s, not '%s'", name, least,
            most >= INT32_MAX ? " upwards" : label_of(" to %" PRIu64, most).s, text);
    return number;
}

uint64_t parse_size(const char *name, const char *text)
{
    uint64_t size = 0;
    if (!fatinspect_size_from_words(text, &size) || !size)
        die(EXIT_USAGE, "--%s takes a size such as 500MB or 2GiB, not '%s'", name, text);
    return size;
}

size_t top_from(const struct args *args, size_t usual)
{
    return args->top ? (size_t)strtoull(args->top, NULL, 10) : usual;
}

char **split_words(const char *const *texts)
{
    char **words = NULL;
    size_t count = 0;
    for (; *texts; texts++) {
        for (const char *at = *texts; *(at += strspn(at, SEPARATORS));
             at += strcspn(at, SEPARATORS)) {
            words = grow(words, count, sizeof *words);
            words[count++] = copy_text(at, strcspn(at, SEPARATORS));
        }
    }
    words = grow(words, count, sizeof *words);
    words[count] = NULL;
    return words;
}

void free_list(char **list)
{
    for (char **item = list; *item; item++)
        free(*item);
    free(list);
}
