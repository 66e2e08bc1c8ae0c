# Python loads it, so it is built without sanitizers.
trace_driver = shared_module('fake_driver', 'fake_driver.c',
  name_prefix: '',
  c_args: '-fno-sanitize=all',
  link_args: ['-fno-sanitize=all', '-Wl,-soname,libcuda.so.1'],
  dependencies: system_deps)

if build_tools and can_trace and jansson.found()
  foreach name : ['blind_spots', 'findings', 'following', 'header', 'used', 'watching']
    test('trace-' + name, python, args: [tap_runner, files('test_' + name + '.py')],
         env: python_env, protocol: 'tap', suite: 'trace', timeout: 600,
         depends: [fatinspect_exe, audit_module, trace_driver])
  endforeach
endif
