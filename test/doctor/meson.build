test('doctor-api',
  executable('test-doctor-api', 'test_api.c', dependencies: [fatinspect_dep, check_dep]),
  env: check_env, protocol: 'tap', suite: 'doctor')

if build_tools
  foreach name : ['reports', 'kernels', 'libraries', 'environments', 'processes', 'all_clear',
                  'as_glibc', 'as_python', 'causes', 'run_time', 'versions']
    test('doctor-' + name, python, args: [tap_runner, files('test_@0@.py'.format(name))],
      env: python_env, protocol: 'tap', suite: 'doctor', depends: fatinspect_exe, timeout: 120)
  endforeach
endif
