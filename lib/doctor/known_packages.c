#include "doctor/known_packages.h"

#include "core/base/array.h"
#include "core/base/path.h"
#include "core/target/release.h"

#include <fnmatch.h>

#define TORCH_INDEX "https://download.pytorch.org/whl/"

/*
 * For Linux on x86-64. From the two matrices in PyTorch's RELEASE.md, as of 21 August 2026, which
 * is release 2.14. The row for later releases is from PyPI, as of 1 January 2027.
 */
static const struct published_build torch_builds[] = {
    {VERSION(13, 2), 2015, 2016, 75, 121},
    {VERSION(13, 2), 2012, 2014, 75, 121, TORCH_INDEX "cu132"},
    {VERSION(13, 0), 2009, 2014, 75, 121, TORCH_INDEX "cu130"},
    {VERSION(12, 9), 2008, 2008, 70, 121, TORCH_INDEX "cu129"},
    {VERSION(12, 8), 2011, 2011, 75, 120, TORCH_INDEX "cu128"},
    {VERSION(12, 8), 2008, 2010, 70, 120, TORCH_INDEX "cu128"},
    {VERSION(12, 8), 2007, 2007, 75, 120, TORCH_INDEX "cu128"},
    {VERSION(12, 6), 2006, 2014, 50, 90, TORCH_INDEX "cu126"},
    {VERSION(12, 4), 2004, 2006, 50, 90, TORCH_INDEX "cu124"},
    {VERSION(12, 1), 2001, 2005, 50, 90, TORCH_INDEX "cu121"},
    {VERSION(11, 8), 2000, 2007, 50, 90, TORCH_INDEX "cu118"},
    {0},
};

/* The names are those on PyPI and conda-forge, and the variables those in each project's manual. */
static const struct known_package packages[] = {
    {"torch pytorch libtorch", "libtorch libc10", "3c10 2at 5torch 6caffe2 aoti_torch_",
     .is_for_gpus = true, .gpu_conda = "pytorch-gpu", .builds = torch_builds,
     .companions = "torchvision torchaudio", .preloads = true},
    {"tensorflow tensorflow-gpu tensorflow-base", "libtensorflow", "10tensorflow 3tsl",
     .is_for_gpus = true, .gpu_conda = "tensorflow-gpu"},
    {"tensorflow-cpu", "libtensorflow", "10tensorflow 3tsl", .is_for_gpus = true,
     .gpu_wheel = "tensorflow[and-cuda]"},
    {"paddlepaddle paddlepaddle-gpu", "libpaddle libphi", "6paddle 3phi", .is_for_gpus = true,
     .gpu_wheel = "paddlepaddle-gpu", .preloads = true},
    {"jax jaxlib jax-cuda*", .is_for_gpus = true, .gpu_conda = "jaxlib=*=*cuda*"},
    {"onnxruntime onnxruntime-gpu", .is_for_gpus = true, .gpu_wheel = "onnxruntime-gpu",
     .gpu_conda = "onnxruntime=*=*cuda*"},
    {"xgboost-cpu", .is_for_gpus = true, .gpu_wheel = "xgboost"},
    {"llama-cpp-python", .is_for_gpus = true, .gpu_variable = "CMAKE_ARGS=-DGGML_CUDA=on"},
    {"cuda-pathfinder", .finds_wheels = true},
    {"cuda-bindings", .has_cuda_numbers = true},
    {"triton pytorch-triton", .ptxas_variable = "TRITON_PTXAS_PATH"},
};

const struct known_package *fatinspect_known_package(const char *name)
{
    static const struct known_package none;
    struct path pattern;
    for (size_t i = 0; i < COUNT_OF(packages); i++)
        for (const char *list = packages[i].names; fatinspect_path_next(&list, " ", &pattern);)
            if (fnmatch(pattern.s, name, 0) == 0)
                return &packages[i];
    return &none;
}

bool fatinspect_starts_with_word(const char *text, const char *list)
{
    while (list && *list) {
        size_t length = strcspn(list, " ");
        if (strncmp(text, list, length) == 0)
            return true;
        list += length + (list[length] == ' ');
    }
    return false;
}
