#include "core/cuda/session.h"

#include "core/base/array.h"

#include <stdlib.h>

CUresult fatinspect_session_enter(const fatinspect_session *session)
{
    return session->api->cuCtxPushCurrent_v2(session->context);
}

void fatinspect_session_leave(const fatinspect_session *session)
{
    CUcontext ours;
    session->api->cuCtxPopCurrent_v2(&ours);
}

fatinspect_session *fatinspect_session_open(int number, fatinspect_error **error)
{
    CUdevice device;
    fatinspect_session *session = fatinspect_driver_device(number, &device, error)
                                      ? allocated(calloc(1, sizeof *session), error)
                                      : NULL;
    if (!session)
        return NULL;
    session->api = fatinspect_driver_api(error);
    for (size_t i = 0; i < COUNT_OF(session->parameters); i++)
        session->parameters[i] = session->zeros;
    if (!fatinspect_driver_check(session->api->cuCtxCreate_v2(&session->context, 0, device),
                                 "create a context on the GPU", error)) {
        free(session);
        return NULL;
    }
    fatinspect_session_leave(session);
    return session;
}

bool fatinspect_session_is_sound(fatinspect_session *session)
{
    if (fatinspect_session_enter(session) != CUDA_OK)
        return false;
    CUresult result = session->api->cuCtxSynchronize();
    fatinspect_session_leave(session);
    return result == CUDA_OK;
}

bool fatinspect_session_can_link(const fatinspect_session *session)
{
    const struct driver_api *api = session->api;
    return api->cuLibraryLoadData && api->cuLibraryGetModule && api->cuLibraryUnload;
}

void fatinspect_session_close(fatinspect_session *session)
{
    if (session)
        session->api->cuCtxDestroy_v2(session->context);
    free(session);
}
