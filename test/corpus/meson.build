if build_tools
  test('real libraries', python, args: [tap_runner, files('test_real.py')], env: python_env,
       protocol: 'tap', suite: 'corpus', timeout: 600, depends: fatinspect_exe)
endif
