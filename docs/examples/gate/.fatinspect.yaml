version: 1
paths: build/libkernels.so
gpu: [T4, A100, H100]
no-jit: true    # each GPU needs machine code, not only PTX
no-stubs: true  # no kernel may be an empty placeholder
no-debug: true  # no nvcc -G
max-stack: 0    # no register spills
deny: [kernel-missing, specialised]
rules:
  - source: wgmma.cu
    runs-on: [sm_90a]
