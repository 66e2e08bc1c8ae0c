if build_tools
  test('real GPU', python, args: [tap_runner, files('test_gpu.py')], env: python_env,
       protocol: 'tap', suite: 'gpu', timeout: 900, is_parallel: false,
       depends: [fatinspect_exe, smoke_exe])
endif
