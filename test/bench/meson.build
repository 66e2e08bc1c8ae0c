executable('zstd_alone', 'zstd_alone.c',
           dependencies: [fatinspect_dep, dependency('libzstd'), dependency('threads')])
