/* The table of CUDA releases: the PTX version and the driver that belong to each toolkit. */
#pragma once

#include "core/base/text.h"

#define VERSION(major, minor) ((major)*1000U + (minor)*10U)

/* The first drivers that read zstd payloads and concatenated entries. */
#define ZSTD_DRIVER ((unsigned)FATINSPECT_SLIM_COMPRESS_DRIVER)
#define CONCAT_DRIVER VERSION(13, 2)
/* The first driver that launches a kernel with more than this many bytes of parameters. */
#define LARGE_PARAMETERS_DRIVER VERSION(12, 1)
#define SMALL_PARAMETERS 4096
/* The newest driver seen to pass over concatenated and Tile IR entries. */
#define LAST_PLAIN_DRIVER VERSION(13, 0)

/* A driver, as far as it is known. */
struct driver {
    unsigned cuda;    /* its CUDA version; 0 if none was given */
    unsigned number;  /* 535.104.05 is 535104005; 0 if only the branch is known */
    unsigned at_most; /* if `cuda` is only a lower bound, the upper one; else 0 */
};

#define ANY_LATER_VERSION UINT32_MAX

struct driver fatinspect_driver_of_cuda(unsigned cuda);
/* Of the `count` parts of a number such as 535.104.05. `cuda` is 0 if it is too old to be known. */
struct driver fatinspect_driver_of_number(const unsigned parts[3], size_t count);
/* Windows numbers run a little past their branch, and have two parts: 572.61 belongs to 570. */
bool fatinspect_driver_is_for_windows(struct driver driver);

/* The newest PTX version that a driver of this CUDA version compiles. */
unsigned fatinspect_ptx_of_cuda(unsigned cuda);
/* The first CUDA version that reads a PTX version; past the newest release if none listed does. */
unsigned fatinspect_cuda_of_ptx(unsigned ptx);
/* The CUDA version of the oldest driver that runs the cubins and runtime of a toolkit. */
unsigned fatinspect_toolkit_floor(unsigned toolkit);
/* Whether a driver does. Within the oldest branch, its full number matters too. */
bool fatinspect_driver_runs_toolkit(struct driver driver, unsigned toolkit);

/* Such as "12.4". */
struct label fatinspect_version_text(unsigned version);
/* Such as "driver 550 (CUDA 12.4)". */
struct label fatinspect_driver_text(unsigned cuda);
/* The same as --driver takes it: "550", or else such as "12.4". */
struct label fatinspect_driver_option(unsigned cuda);
