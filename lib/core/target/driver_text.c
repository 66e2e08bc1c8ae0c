#include "core/target/driver_text.h"

#include "core/base/array.h"

#include <stdlib.h>
#include <strings.h>

/* The readers here give a driver whose `cuda` is 0 for a text that is not theirs. */
#define NOT_READ ((struct driver){0})
#define SPACES " \t\r\n"

enum {
    FIRST_BRANCH = 300,  /* lower numbers are CUDA's, or those of a Jetson's software */
    LAST_BRANCH = 799,   /* years ahead; higher numbers are more likely a GPU's */
    LAST_BARE_CUDA = 14, /* a later one needs the word CUDA in front */
    FIRST_L4T = 32,
    PAST_L4T = 50
};

/* The CUDA that a Jetson's driver serves, from each release of Jetson Linux (L4T) on. */
static const struct {
    unsigned l4t, jetpack, cuda;
} jetson_releases[] = {
    {VERSION(32, 1), VERSION(4, 2), VERSION(10, 0)},
    {VERSION(32, 4), VERSION(4, 4), VERSION(10, 2)},
    {VERSION(34, 0), VERSION(5, 0), VERSION(11, 4)},
    {VERSION(36, 0), VERSION(6, 0), VERSION(12, 2)},
    {VERSION(36, 4), VERSION(6, 1), VERSION(12, 6)},
    {VERSION(38, 0), VERSION(7, 0), VERSION(13, 0)},
    {VERSION(39, 0), VERSION(7, 2), VERSION(13, 2)},
};

/* Releases after these may bring a newer CUDA. */
#define NEWEST_L4T VERSION(39, 2)
#define NEWEST_JETPACK VERSION(7, 2)

struct number {
    unsigned parts[4];
    size_t count;
    const char *rest;
};

static struct number number_at(const char *text)
{
    struct number number = {.rest = text};
    number.count = fatinspect_read_dotted(&number.rest, number.parts, COUNT_OF(number.parts));
    return number;
}

static bool is_at_end(const char *text)
{
    return !text[strspn(text, SPACES)];
}

/* Moves past `word`, in any case, and the separators after it. */
static bool take(const char **text, const char *word)
{
    if (strncasecmp(*text, word, strlen(word)) != 0)
        return false;
    *text += strlen(word);
    *text += strspn(*text, SPACES "-_:=");
    return true;
}

static struct driver of_cuda_version(struct number number)
{
    bool fits = number.count && number.count < 4 && number.parts[0] >= 8 && number.parts[0] < 30 &&
                number.parts[1] < 10;
    return fits ? fatinspect_driver_of_cuda(VERSION(number.parts[0], number.parts[1])) : NOT_READ;
}

static struct driver of_driver_number(struct number number)
{
    bool fits =
        number.count < 4 && number.parts[0] >= FIRST_BRANCH && number.parts[0] <= LAST_BRANCH;
    return fits ? fatinspect_driver_of_number(number.parts, number.count) : NOT_READ;
}

static unsigned cuda_of_jetson(unsigned version, bool is_jetpack)
{
    unsigned cuda = 0;
    for (size_t i = 0; i < COUNT_OF(jetson_releases); i++)
        if (version >= (is_jetpack ? jetson_releases[i].jetpack : jetson_releases[i].l4t))
            cuda = jetson_releases[i].cuda;
    return cuda;
}

/* A major alone, such as JetPack 6, stands for any of its releases. */
static struct driver of_jetson_release(struct number number, bool is_jetpack)
{
    if (!number.count || number.parts[0] >= (is_jetpack ? FIRST_L4T : PAST_L4T) ||
        number.parts[1] > 9)
        return NOT_READ;
    unsigned first = VERSION(number.parts[0], number.parts[1]);
    unsigned last = number.count > 1 ? first : VERSION(number.parts[0], 9);
    struct driver driver = {cuda_of_jetson(first, is_jetpack),
                            .at_most = cuda_of_jetson(last, is_jetpack)};
    driver.cuda = driver.cuda || !driver.at_most ? driver.cuda : jetson_releases[0].cuda;
    if (last > (is_jetpack ? NEWEST_JETPACK : NEWEST_L4T))
        driver.at_most = ANY_LATER_VERSION;
    driver.at_most = driver.at_most == driver.cuda ? 0 : driver.at_most;
    return driver;
}

/* Windows shows driver 536.23 as 31.0.15.3623. */
static struct driver of_windows_number(struct number number)
{
    if (number.count != 4 || number.parts[2] / 10 != 1 || number.parts[3] > 9999)
        return NOT_READ;
    unsigned digits = number.parts[2] % 10 * 10000 + number.parts[3];
    return of_driver_number((struct number){{digits / 100, digits % 100}, 2});
}

/* What a Linux package adds: "-server", "-open", or a revision such as "-0ubuntu0.22.04.1". */
static bool is_package_ending(const char *text, bool may_have_revision)
{
    text += *text == '-' && is_letter(text[1]);
    while (take(&text, "server") || take(&text, "open") || take(&text, "dkms"))
        continue;
    if (may_have_revision && *text == '-' && is_digit(text[1]) &&
        strspn(text + 1, "0123456789") < 3)
        text += strcspn(text, SPACES ",;");
    return is_at_end(text);
}

static struct driver read_bare_number(const char *text)
{
    if (is_digit(text[0]) && text[1] == ':') /* the epoch of an RPM */
        text += 2;
    struct number number = number_at(text);
    unsigned first = number.parts[0];
    if (first >= FIRST_BRANCH && first <= LAST_BRANCH)
        return is_package_ending(number.rest, number.count > 1) ? of_driver_number(number)
                                                                : NOT_READ;
    if (!is_at_end(number.rest))
        return NOT_READ;
    if (number.count == 4)
        return of_windows_number(number);
    if (number.count == 1 && first >= VERSION(8, 0) && first % 10 == 0) /* cuDriverGetVersion() */
        return of_cuda_version((struct number){{first / 1000, first % 1000 / 10}, 2});
    if (first >= FIRST_L4T)
        return of_jetson_release(number, false);
    /* 16.2 is a release of vGPU, and 22.04 one of Ubuntu or of NVIDIA's containers. */
    return first <= LAST_BARE_CUDA ? of_cuda_version(number) : NOT_READ;
}

/* One version, perhaps after a word that says of what. */
static struct driver read_version(const char *text)
{
    text += strspn(text, SPACES);
    take(&text, "nvidia");
    bool is_jetpack = take(&text, "jetpack") || take(&text, "jp");
    bool is_l4t = !is_jetpack && (take(&text, "l4t") || take(&text, "jetson linux"));
    bool is_cuda = !is_jetpack && !is_l4t && take(&text, "cuda");
    take(&text, "driver");
    text += lower(*text) == 'r' || lower(*text) == 'v';
    struct number number = number_at(text);
    if (!is_jetpack && !is_l4t && !is_cuda)
        return read_bare_number(text);
    if (!is_at_end(number.rest))
        return NOT_READ;
    return is_cuda ? of_cuda_version(number) : of_jetson_release(number, is_jetpack);
}

/* The number after a label. Sets `*conflicts` if the label stands again, with another. */
static struct number labelled(const char *text, const char *label, bool *conflicts)
{
    struct number first = {.count = 0};
    while ((text = strcasestr(text, label))) {
        take(&text, label);
        text += lower(*text) == 'r';
        struct number number = number_at(text);
        *conflicts |= first.count && number.count &&
                      memcmp(first.parts, number.parts, sizeof number.parts) != 0;
        first = first.count ? first : number;
    }
    return first;
}

/* The first line of /etc/nv_tegra_release: "# R36 (release), REVISION: 4.3, ...". */
static struct driver read_tegra_release(const char *text, bool *conflicts)
{
    text += strspn(text, SPACES "#");
    struct number major = number_at(text + (lower(*text) == 'r'));
    struct number revision = labelled(text, "(release), REVISION", conflicts);
    return major.count && revision.count
               ? of_jetson_release((struct number){{major.parts[0], revision.parts[0]}, 2}, false)
               : NOT_READ;
}

/* What nvidia-smi prints, or /proc/driver/nvidia/version holds. */
static struct driver read_banner(const char *text)
{
    static const char *const driver_labels[] = {"Driver Version",
                                                "KMD Version",
                                                "Kernel Module",
                                                "Kernel Module for x86_64",
                                                "Kernel Module for aarch64",
                                                "NVIDIA-SMI"};
    bool conflicts = false;
    struct driver driver = read_tegra_release(text, &conflicts);
    for (size_t i = 0; !driver.cuda && i < COUNT_OF(driver_labels); i++) {
        struct number number = labelled(text, driver_labels[i], &conflicts);
        driver = number.count == 4 ? of_windows_number(number) : of_driver_number(number);
    }
    /* This is what programs get, also where cuda-compat stands in for the driver's own libcuda. */
    struct driver cuda = of_cuda_version(labelled(text, "CUDA Version", &conflicts));
    if (!cuda.cuda)
        cuda = of_cuda_version(labelled(text, "CUDA UMD Version", &conflicts));
    if (conflicts)
        return NOT_READ;
    return cuda.cuda && (cuda.cuda != driver.cuda || driver.at_most) ? cuda : driver;
}

bool fatinspect_driver_parse(const char *text, struct driver *driver, fatinspect_error **error)
{
    struct driver found = read_version(text);
    if (!found.cuda)
        found = read_banner(text);
    if (!found.cuda)
        return FAIL(error, FATINSPECT_INVALID_ARGUMENT,
                    "'%.200s' is not a driver version; give a version such as 535.104.05 or 570 "
                    "(361 or later), a CUDA version such as 12.4 (8.0 or later), a JetPack or L4T "
                    "release, or the header that nvidia-smi prints on one machine",
                    text);
    *driver = found;
    return true;
}
