test('doctor-api',
  executable('test-doctor-api', 'test_api.c', dependencies: [fatinspect_dep, check_dep]),
  env: check_env, protocol: 'tap', suite: 'doctor')

test('doctor-requirements', python, args: [tap_runner, files('test_requirements.py')],
  env: python_env, protocol: 'tap', suite: 'doctor', timeout: 120,
  depends: executable('requirement_probe', 'requirement_probe.c', c_args: lib_args,
    objects: libfatinspect.extract_all_objects(recursive: true), dependencies: lib_deps,
    include_directories: support_include))

if build_tools
  foreach name : ['reports', 'kernels', 'libraries', 'environments', 'processes', 'all_clear',
                  'as_glibc', 'as_python', 'causes', 'run_time', 'versions',
                  'needs', 'remedies']
    test('doctor-' + name, python, args: [tap_runner, files('test_@0@.py'.format(name))],
      env: python_env, protocol: 'tap', suite: 'doctor', depends: fatinspect_exe, timeout: 120)
  endforeach
endif
