version: 1
gpu: [A100, H100]
rules:
  - source: wgmma.cu
    runs-on: sm_90a
  - runs-on: all
