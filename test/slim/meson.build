if build_tools
  foreach name : ['evidence', 'installing', 'linked', 'packages', 'reach', 'selection', 'together']
    test('slim-' + name, python, args: [tap_runner, files('test_' + name + '.py')],
         env: python_env, protocol: 'tap', suite: 'slim', timeout: 600, depends: fatinspect_exe)
  endforeach
endif
