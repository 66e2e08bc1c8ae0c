# It has a folder of its own, so that only the tests which ask for it find it.
fake_nvml = shared_library('nvidia-ml', '../fake_nvml.c', soversion: '1')
