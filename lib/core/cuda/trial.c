/*
 * Loads a kernel, and has the driver validate a launch of it without running it. The driver does
 * that when it instantiates a CUDA graph, so this is safe for any kernel.
 */
#include "core/base/array.h"
#include "core/cuda/session.h"

#include <stdlib.h>

enum {
    PORTABLE_CLUSTER_SIZE = 8
};

static CUresult load_kernel(const fatinspect_module *module, const char *name,
                            fatinspect_trial *trial)
{
    static const CUfunction_attribute attributes[ATTRIBUTE_COUNT] = {
        FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
        FUNC_ATTRIBUTE_CONST_SIZE_BYTES,
        FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
        FUNC_ATTRIBUTE_NUM_REGS,
        FUNC_ATTRIBUTE_PTX_VERSION,
        FUNC_ATTRIBUTE_BINARY_VERSION};
    const struct driver_api *api = module->session->api;
    CUresult result = api->cuModuleGetFunction(&trial->function, module->handle, name);
    if (result == CUDA_OK && api->cuFuncLoad)
        result = api->cuFuncLoad(trial->function);
    for (size_t i = 0; result == CUDA_OK && i < ATTRIBUTE_COUNT; i++)
        result = api->cuFuncGetAttribute(&trial->attributes[i], attributes[i], trial->function);
    return result;
}

static bool can_rehearse(const struct driver_api *api)
{
    return api->cuGraphCreate && api->cuGraphDestroy && api->cuGraphAddKernelNode &&
           api->cuFuncSetAttribute && api->cuGraphKernelNodeSetAttribute &&
           api->cuGraphInstantiateWithFlags && api->cuGraphExecDestroy;
}

static CUresult add_node(fatinspect_session *session, CUgraph graph, CUfunction function,
                         const fatinspect_kernel *kernel)
{
    const struct driver_api *api = session->api;
    CUDA_KERNEL_NODE_PARAMS_v1 launch = {
        .func = function,
        .gridDimX = required_side(kernel, FATINSPECT_KERNEL_CLUSTER_X, 0),
        .gridDimY = required_side(kernel, FATINSPECT_KERNEL_CLUSTER_X, 1),
        .gridDimZ = required_side(kernel, FATINSPECT_KERNEL_CLUSTER_X, 2),
        .blockDimX = required_side(kernel, FATINSPECT_KERNEL_BLOCK_X, 0),
        .blockDimY = required_side(kernel, FATINSPECT_KERNEL_BLOCK_X, 1),
        .blockDimZ = required_side(kernel, FATINSPECT_KERNEL_BLOCK_X, 2),
        .kernelParams = session->parameters,
    };
    /* Host code for a larger cluster would ask for this too. */
    if ((uint64_t)launch.gridDimX * launch.gridDimY * launch.gridDimZ > PORTABLE_CLUSTER_SIZE)
        api->cuFuncSetAttribute(function, FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    CUgraphNode node;
    CUresult result = api->cuGraphAddKernelNode(&node, graph, NULL, 0, &launch);
    bool size_is_open = kernel &&
                        fatinspect_kernel_property(kernel, FATINSPECT_KERNEL_NEEDS_CLUSTER) > 0 &&
                        fatinspect_kernel_property(kernel, FATINSPECT_KERNEL_CLUSTER_X) < 0;
    if (result != CUDA_OK || !size_is_open)
        return result;
    CUkernelNodeAttrValue smallest = {.clusterDim = {1, 1, 1}};
    return api->cuGraphKernelNodeSetAttribute(node, LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &smallest);
}

static CUresult rehearse(fatinspect_session *session, CUfunction function,
                         const fatinspect_kernel *kernel)
{
    const struct driver_api *api = session->api;
    CUgraph graph;
    CUgraphExec instance;
    CUresult result = api->cuGraphCreate(&graph, 0);
    if (result != CUDA_OK)
        return result;
    result = add_node(session, graph, function, kernel);
    if (result == CUDA_OK &&
        (result = api->cuGraphInstantiateWithFlags(&instance, graph, 0)) == CUDA_OK)
        api->cuGraphExecDestroy(instance);
    api->cuGraphDestroy(graph);
    return result;
}

fatinspect_trial *fatinspect_module_rehearse(fatinspect_module *module, const char *name,
                                             const fatinspect_kernel *kernel,
                                             fatinspect_error **error)
{
    fatinspect_trial *trial =
        given(module && name, error) ? allocated(calloc(1, sizeof *trial), error) : NULL;
    if (!trial)
        return NULL;
    fatinspect_session *session = module->session;
    if ((trial->result = module->result) != CUDA_OK ||
        (trial->result = fatinspect_session_enter(session)) != CUDA_OK)
        return trial;
    if ((trial->result = load_kernel(module, name, trial)) == CUDA_OK) {
        trial->stage = FATINSPECT_STAGE_LOADED;
        if (can_rehearse(session->api) &&
            (trial->result = rehearse(session, trial->function, kernel)) == CUDA_OK)
            trial->stage = FATINSPECT_STAGE_REHEARSED;
    }
    fatinspect_session_leave(session);
    return trial;
}

void fatinspect_trial_free(fatinspect_trial *trial)
{
    free(trial);
}

const char *fatinspect_stage_name(fatinspect_stage stage)
{
    static const char *const names[] = {"none", "loaded", "rehearsed", "launched"};
    return NAME_IN(names, stage);
}

int64_t fatinspect_trial_attribute(const fatinspect_trial *trial, fatinspect_attribute attribute)
{
    bool known = trial->stage != FATINSPECT_STAGE_NONE && (size_t)attribute < ATTRIBUTE_COUNT;
    return known ? trial->attributes[attribute] : -1;
}

fatinspect_stage fatinspect_trial_stage(const fatinspect_trial *trial)
{
    return trial->stage;
}

int fatinspect_trial_cuda_error(const fatinspect_trial *trial)
{
    return (int)trial->result;
}
