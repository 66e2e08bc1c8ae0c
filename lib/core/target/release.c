#include "core/target/release.h"

#include "core/base/array.h"

#include <stdio.h>

#define NUMBER(major, minor, patch) ((major)*1000000U + (minor)*1000U + (patch))

/* A new toolkit needs one row here. PTX versions cannot be computed: see 12.6 to 12.9. */
static const struct release {
    unsigned cuda, ptx;
    unsigned branch; /* of the driver that came with it */
    unsigned first;  /* the lowest driver of that CUDA version, if it is lower than the branch */
} releases[] = {
    /* clang-format off */
    {8000,  5000, 367, 361}, {9000,  6000, 384, 0}, {9010,  6010, 390, 387}, {9020,  6020, 396, 0},
    {10000, 6030, 410, 400}, {10010, 6040, 418, 0}, {10020, 6050, 440, 0},
    {11000, 7000, 450, 445}, {11010, 7010, 455, 0}, {11020, 7020, 460, 0},   {11030, 7030, 465, 0},
    {11040, 7040, 470, 0},   {11050, 7050, 495, 0}, {11060, 7060, 510, 0},   {11070, 7070, 515, 0},
    {11080, 7080, 520, 0},
    {12000, 8000, 525, 0},   {12010, 8010, 530, 0}, {12020, 8020, 535, 0},   {12030, 8030, 545, 0},
    {12040, 8040, 550, 0},   {12050, 8050, 555, 0}, {12060, 8050, 560, 0},   {12070, 8060, 565, 0},
    {12080, 8070, 570, 0},   {12090, 8080, 575, 0},
    {13000, 9000, 580, 0},   {13010, 9010, 590, 0}, {13020, 9020, 595, 0},   {13030, 9030, 610, 0},
    {13040, 9040, 615, 0},   {13050, 9050, 620, 0},
    /* clang-format on */
};

#define NEWEST (releases[COUNT_OF(releases) - 1])

/*
 * From CUDA 11 on, the first driver of a major runs the later minors too, from these numbers on.
 * They are from the toolkits' release notes.
 */
static const struct {
    unsigned first_toolkit, linux_number, windows_number;
} minor_compatible[] = {
    {11010, NUMBER(450, 80, 2), NUMBER(452, 39, 0)},
    {12010, NUMBER(525, 60, 13), NUMBER(527, 41, 0)},
    {12040, NUMBER(525, 60, 13), NUMBER(528, 33, 0)},
};

enum {
    BRANCH_WIDTH = 5,
    NO_PATCH = 999 /* the third part of a number that has only two */
};

static const struct release *release_at_most(unsigned cuda)
{
    for (size_t i = COUNT_OF(releases); i-- > 0;)
        if (releases[i].cuda <= cuda)
            return &releases[i];
    return NULL;
}

unsigned fatinspect_driver_branch(unsigned cuda_version)
{
    const struct release *release = release_at_most(cuda_version);
    return release && release->cuda == cuda_version ? release->branch : 0;
}

unsigned fatinspect_ptx_of_cuda(unsigned cuda)
{
    const struct release *release = release_at_most(cuda);
    return release ? release->ptx : 0;
}

unsigned fatinspect_cuda_of_ptx(unsigned ptx)
{
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (releases[i].ptx >= ptx)
            return releases[i].cuda;
    return NEWEST.cuda + VERSION(0, 1);
}

unsigned fatinspect_toolkit_floor(unsigned toolkit)
{
    return toolkit < VERSION(11, 0) ? toolkit : toolkit / 1000 * 1000;
}

bool fatinspect_driver_is_for_windows(struct driver driver)
{
    return driver.number % 1000 == NO_PATCH &&
           driver.number / 1000000 > fatinspect_driver_branch(driver.cuda);
}

bool fatinspect_driver_runs_toolkit(struct driver driver, unsigned toolkit)
{
    if (driver.cuda < fatinspect_toolkit_floor(toolkit))
        return false;
    if (!driver.number || driver.cuda != fatinspect_toolkit_floor(toolkit))
        return true;
    unsigned needed = 0;
    for (size_t i = 0; i < COUNT_OF(minor_compatible); i++)
        if (toolkit / 1000 == minor_compatible[i].first_toolkit / 1000 &&
            toolkit >= minor_compatible[i].first_toolkit)
            needed = fatinspect_driver_is_for_windows(driver) ? minor_compatible[i].windows_number
                                                              : minor_compatible[i].linux_number;
    return driver.number >= needed;
}

struct driver fatinspect_driver_of_cuda(unsigned cuda)
{
    return (struct driver){.cuda = cuda, .at_most = cuda > NEWEST.cuda ? ANY_LATER_VERSION : 0};
}

struct driver fatinspect_driver_of_number(const unsigned parts[3], size_t count)
{
    enum {
        ORIN_BRANCH = 540
    };
    /* Its nvidia-smi has printed CUDA 12.3, 12.4 and 12.6 beside the same 540.4.0. */
    if (parts[0] == ORIN_BRANCH)
        return (struct driver){count > 1 && parts[1] >= 4 ? VERSION(12, 3) : VERSION(12, 2),
                               .at_most = VERSION(12, 6)};
    struct driver driver = {.at_most =
                                parts[0] >= NEWEST.branch + BRANCH_WIDTH ? ANY_LATER_VERSION : 0};
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (parts[0] >= (releases[i].first ? releases[i].first : releases[i].branch))
            driver.cuda = releases[i].cuda;
    if (count > 1)
        driver.number = NUMBER(parts[0], parts[1] % 1000, count > 2 ? parts[2] % 1000 : NO_PATCH);
    return driver;
}

struct label fatinspect_version_text(unsigned version)
{
    struct label label;
    snprintf(label.s, sizeof label.s, "%u.%u", version / 1000, version % 1000 / 10);
    return label;
}

struct label fatinspect_driver_text(unsigned cuda)
{
    struct label label;
    unsigned branch = fatinspect_driver_branch(cuda);
    if (branch)
        snprintf(label.s, sizeof label.s, "driver %u (CUDA %.16s)", branch,
                 fatinspect_version_text(cuda).s);
    else
        snprintf(label.s, sizeof label.s, "a driver for CUDA %.16s",
                 fatinspect_version_text(cuda).s);
    return label;
}

struct label fatinspect_driver_option(unsigned cuda)
{
    struct label label = fatinspect_version_text(cuda);
    if (fatinspect_driver_branch(cuda))
        snprintf(label.s, sizeof label.s, "%u", fatinspect_driver_branch(cuda));
    return label;
}
