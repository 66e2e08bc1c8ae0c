if build_tools
  foreach name : ['asking', 'gpu', 'runtime', 'rewritten', 'trace']
    test('real ' + name, python, args: [tap_runner, files('test_' + name + '.py')], env: python_env,
         protocol: 'tap', suite: 'gpu', timeout: 900, is_parallel: false,
         depends: [fatinspect_exe, smoke_exe, audit_module])
  endforeach
endif
