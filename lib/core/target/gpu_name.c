#include "core/target/gpu_name.h"

#include "core/base/array.h"
#include "core/base/text.h"
#include "core/target/arch.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"

/* Words that change no capability. A # stands for a number, and a _ for the start of a word. */
static const char words_before[] =
    "nvidia,tesla,geforce,quadro,jetson,tegra,drive,grid,rtx,gtx,gt,agx,dgx,hgx,grace,gpu,#x,asus,"
    "msi,evga,gigabyte,zotac,pny";
static const char words_after[] =
    "ti,super,_m,_d,_v2,nx,laptop,notebook,mobile,embedded,gpu,oem,with,maxq,design,generation,"
    "server,workstation,collectors,special,founders,mac,edition,fe,lhr,litehashrate,boost,sff,"
    "active,lc,_dc,_ac,_h,pcie,sxm,sxm#,nvl,nvl#,cnx,dgxs,fhhl,_ls,pg506,pg509,hbm#,hbm#e,gddr#,"
    "gddr#x,"
    "_#gb,_#g,_#gib,_#mib,_#mb,_x#,tensorcore,gracehopper,superchip,mig,mega,shared,nvgpu,agx,"
    "developerkit,devkit,rev#,reva,refresh,engineeringsample,_#q,_#c,_#a,_#b,_#b4,_#cme";
/* What may touch the name of a data-centre GPU, as in the virtual GPU "H100XM-2-20C". */
static const char server_variants[] = "a,b,c,d,dx,g,l,x,xl,xm,xs";
/* The same for GeForce from the 10 series on, as in "2070S" and "3070m". */
static const char desktop_variants[] = "s,m";
/* These share their capabilities with cards that fit any host. */
static const char arm_systems[] = "gh200,gb200,gb300,grace,t4g";

enum {
    MOST_CANDIDATES = 8
};

/* A name in lower case without its separators, and what stood before each character. */
struct typed {
    char text[LONGEST_GPU_NAME + 1];
    char separators[LONGEST_GPU_NAME + 1]; /* '\0' within a word */
    size_t length;
};

/* A place where a product's name occurs. */
struct match {
    const struct product_line *line;
    const char *name;
    size_t start, end;
    size_t score;
};

struct candidates {
    size_t count;
    struct match items[MOST_CANDIDATES];
};

#define FOR_EACH_WORD(word, list)                                                                  \
    for (const char *(word) = (list); *(word);                                                     \
         (word) += strcspn(word, ","), (word) += *(word) == ',')

/* False if it has a sign that no product's name has, such as the : of "H100:535". */
static bool squeeze(const char *name, struct typed *typed)
{
    *typed = (struct typed){.separators = {' '}};
    for (; *name; name++) {
        if (is_letter(*name) || is_digit(*name))
            typed->text[typed->length++] = lower(*name);
        else if (is_space(*name) || strchr("-_()./", *name))
            typed->separators[typed->length] = *name;
        else
            return false;
    }
    typed->separators[typed->length] = ' ';
    return true;
}

/* Where a word of one of the lists ends if it stands at `at`; else 0. */
static size_t end_of_word(const struct typed *typed, size_t at, const char *word)
{
    for (; *word && *word != ','; word++) {
        if (*word == '_' && typed->separators[at])
            continue;
        if (*word == '#' ? !is_digit(typed->text[at]) : typed->text[at] != *word)
            return 0;
        at++;
        while (*word == '#' && is_digit(typed->text[at]) && !typed->separators[at])
            at++;
    }
    return at;
}

/* Where a word of a product's name ends if it stands at `at`; else 0. */
static size_t end_of_name_word(const struct typed *typed, size_t at, const char *word)
{
    for (; *word && !strchr(" ],", *word); word++)
        if (*word != '-' && typed->text[at++] != lower(*word))
            return 0;
    return at;
}

static const char *next_name_word(const char *word)
{
    word += strcspn(word, " ,");
    return word + (*word == ' ');
}

static bool mentions(const struct typed *typed, const char *word)
{
    for (size_t at = 0; at < typed->length; at++)
        if (end_of_name_word(typed, at, word))
            return true;
    return false;
}

/* Fills in `end` and `score`: the longer the part that must be there, the higher. */
static bool match_name(const struct typed *typed, struct match *match)
{
    match->end = match->start;
    for (const char *word = match->name; *word && *word != ','; word = next_name_word(word)) {
        bool is_optional = *word == '[';
        size_t end = end_of_name_word(typed, match->end, word + is_optional);
        if (!end && !is_optional)
            return false;
        match->score += is_optional ? mentions(typed, word + 1) : 8 * (end - match->end);
        match->end = end ? end : match->end;
    }
    return typed->separators[match->end] || !is_digit(typed->text[match->end]);
}

/* A bare number after a hyphen is a board's, as in "PG506-232", or a virtual GPU's memory. */
static size_t end_of_part_number(const struct typed *typed, size_t at, const struct match *match)
{
    enum {
        BELOW_ANY_DRIVER = 300
    };
    size_t end = end_of_word(typed, at, "#");
    bool is_for_servers = match->line->compat != COMPAT_REFUSED || starts_with(match->name, "CMP");
    if (!end || !is_for_servers || typed->separators[at] != '-' || !typed->separators[end])
        return 0;
    unsigned number = 0;
    for (; at < end && number < BELOW_ANY_DRIVER; at++)
        number = 10 * number + (unsigned)(typed->text[at] - '0');
    return number < BELOW_ANY_DRIVER ? end : 0;
}

/* Marks the end of each word that may stand at `at`, beside the product's name. */
static void reach_from(const struct typed *typed, size_t at, const struct match *match,
                       bool *reached)
{
    bool is_after = at >= match->end;
    FOR_EACH_WORD (word, is_after ? words_after : words_before)
        reached[end_of_word(typed, at, word)] = true;
    for (const char *word = match->name; *word && *word != ','; word = next_name_word(word))
        if (*word == '[')
            reached[end_of_name_word(typed, at, word + 1)] = true;
    enum generation generation = fatinspect_arch_facts(match->line->arch)->generation;
    reached[end_of_name_word(typed, at, fatinspect_generation_name(generation))] = true;
    if (is_after)
        reached[end_of_part_number(typed, at, match)] = true;

    bool is_server = match->line->compat == COMPAT_SUPPORTED;
    if (at == match->end && !typed->separators[at] && (is_server || generation >= PASCAL))
        FOR_EACH_WORD (word, is_server ? server_variants : desktop_variants)
            reached[end_of_word(typed, at, word)] = true;
}

static bool has_only_known_words(const struct typed *typed, size_t start, size_t end,
                                 const struct match *match)
{
    bool reached[LONGEST_GPU_NAME + 1] = {false};
    reached[start] = true;
    for (size_t at = start; at < end; at++)
        if (reached[at])
            reach_from(typed, at, match, reached);
    return reached[end];
}

static void consider(struct candidates *best, struct match match)
{
    if (best->count && match.score < best->items[0].score)
        return;
    if (best->count && match.score > best->items[0].score)
        best->count = 0;
    bool is_known = best->count && best->items[best->count - 1].line->arch == match.line->arch;
    if (!is_known && best->count < MOST_CANDIDATES)
        best->items[best->count++] = match;
}

static struct candidates match_products(const struct typed *typed)
{
    struct candidates best = {0};
    const struct product_line *line;
    for (size_t i = 0; (line = fatinspect_product_line(i)); i++) {
        FOR_EACH_WORD (name, line->names) {
            for (size_t start = 0; start < typed->length; start++) {
                struct match match = {line, name, start};
                if (match_name(typed, &match) && has_only_known_words(typed, 0, start, &match) &&
                    has_only_known_words(typed, match.end, typed->length, &match))
                    consider(&best, match);
            }
        }
    }
    return best;
}

static void list_candidate(struct text *list, unsigned arch, const char *name)
{
    fatinspect_text_join(list, ", ", "sm_%u (", arch);
    for (; *name && *name != ','; name++)
        if (*name != '[' && *name != ']')
            fatinspect_text_add(list, "%c", *name);
    fatinspect_text_add(list, ")");
}

/* Sets what it finds, lists each candidate, and returns how many there are. */
static size_t find_gpu(const struct typed *typed, struct named_gpu *gpu, struct text *list)
{
    struct candidates best = match_products(typed);
    for (size_t i = 0; i < best.count; i++) {
        gpu->arch = best.items[i].line->arch;
        gpu->compat = best.items[i].line->compat;
        list_candidate(list, gpu->arch, best.items[i].name);
    }
    /* A generation such as "Hopper" names a GPU if it has only one capability outside Jetson. */
    size_t count = best.count;
    const struct arch_facts *facts;
    for (size_t i = 0; !best.count && (facts = fatinspect_arch_of_product(i)); i++) {
        const char *group =
            facts->jetson ? "Jetson" : fatinspect_generation_name(facts->generation);
        if (strcasecmp(typed->text, group) != 0)
            continue;
        gpu->arch = facts->arch;
        list_candidate(list, facts->arch, facts->examples);
        count++;
    }
    return count;
}

static const char *after_number(const char *text)
{
    text += strspn(text, " ");
    text += strspn(text, DIGITS);
    return text + strspn(text, ": ");
}

/* nvidia-smi cuts a long name off with "...". What is left of the last word counts only if it can
 * be nothing but the start of "Ada" or "Blackwell". */
static void complete_last_word(char *name)
{
    char *word = name + strlen(name);
    while (word > name && word[-1] != ' ' && word[-1] != '-')
        word--;
    size_t length = strlen(word);
    const char *whole = length < 2                                    ? ""
                        : strncasecmp(word, "Ada", length) == 0       ? "Ada"
                        : strncasecmp(word, "Blackwell", length) == 0 ? "Blackwell"
                                                                      : "";
    snprintf(word, (size_t)(name + LONGEST_GPU_NAME + 1 - word), "%s", whole);
}

/* Copies the name out of a row of nvidia-smi's table, or a line of `nvidia-smi -L`. */
static bool copy_name(const char *text, char name[LONGEST_GPU_NAME + 1])
{
    bool is_row = *text == '|';
    const char *end = text + strlen(text);
    if (is_row) {
        text = after_number(text + 1);
        const char *gap = strstr(text, "  ");
        end = gap ? gap : strchrnul(text, '|');
    } else if (starts_with(text, "GPU ") && is_digit(text[4]) && strchr(text, ':')) {
        text = after_number(text + strlen("GPU"));
    }
    const char *uuid = strstr(text, "(UUID:");
    const char *cut = strstr(text, "...");
    if (uuid && !strchr(uuid + strlen("(UUID:"), ':')) /* or else another GPU follows */
        end = MIN(end, uuid);
    bool is_cut = cut && cut < end && (is_row || cut + strlen("...") == end);
    end = is_cut ? cut : end;
    if (end - text > LONGEST_GPU_NAME)
        return false;
    snprintf(name, LONGEST_GPU_NAME + 1, "%.*s", (int)(end - text), text);
    if (is_cut)
        complete_last_word(name);
    for (size_t length = strlen(name);
         length && (is_space(name[length - 1]) || (is_cut && name[length - 1] == '-'));)
        name[--length] = '\0';
    return true;
}

/* lspci prints the chip, which settles more than the name in brackets after it. */
static bool read_lspci_line(const char *text, struct named_gpu *gpu)
{
    static const char maker[] = "NVIDIA Corporation ";
    const char *found = strstr(text, maker);
    const char *chip = found ? found + strlen(maker) : text;
    const char *bracket = strchr(chip, '[');
    if ((!found && !bracket) || strstr(chip, maker) || strstr(chip, "Audio") ||
        !(gpu->arch = fatinspect_arch_of_chip(chip)))
        return false;
    const char *name = bracket ? bracket + 1 : chip;
    snprintf(gpu->name, sizeof gpu->name, "%.*s", (int)strcspn(name, "]"), name);
    return true;
}

bool fatinspect_gpu_name_lookup(const char *text, struct named_gpu *gpu, fatinspect_error **error)
{
    char buffer[512];
    struct text list = text_in(buffer, sizeof buffer);
    struct typed typed;
    *gpu = (struct named_gpu){0};
    if (read_lspci_line(text, gpu))
        return true;
    size_t count =
        copy_name(text, gpu->name) && squeeze(gpu->name, &typed) ? find_gpu(&typed, gpu, &list) : 0;
    if (count > 1)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT, "'%s' is ambiguous: it may be %s", text,
                    buffer);
    return count ||
           FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                "unknown GPU '%s'; give the name of one NVIDIA GPU, or its compute capability, "
                "such as sm_86 or 8.6 (nvidia-smi --query-gpu=compute_cap --format=csv prints it)",
                text);
}

bool fatinspect_names_arm_system(const char *name)
{
    struct typed typed;
    if (strlen(name) > LONGEST_GPU_NAME || !squeeze(name, &typed))
        return false;
    FOR_EACH_WORD (word, arm_systems)
        for (size_t at = 0; at < typed.length; at++) {
            size_t end = end_of_word(&typed, at, word);
            bool is_split = end && typed.separators[end - 1]; /* as in "T4 GPU" */
            if (end && !is_split && !typed.separators[at + 1])
                return true;
        }
    return false;
}
