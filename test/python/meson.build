module_env = python_env + {
  'PYTHONPATH': meson.project_source_root() / 'tools/python',
  'LD_LIBRARY_PATH': meson.project_build_root() / 'lib',
}

# ASan must be loaded before the interpreter starts, and must then see the interpreter's memory.
# Leaks are not looked for, since Python frees little at exit.
sanitizers = '@0@'.format(get_option('b_sanitize'))
can_load = get_option('default_library') != 'static' and not sanitizers.contains('thread')
if sanitizers.contains('address') and cc.get_id() == 'gcc'
  runtime = run_command(cc.cmd_array(), '-print-file-name=libasan.so', check: true).stdout().strip()
  module_env += {'LD_PRELOAD': runtime, 'ASAN_OPTIONS': 'detect_leaks=0', 'PYTHONMALLOC': 'malloc'}
elif sanitizers.contains('address') or sanitizers.contains('undefined')
  can_load = can_load and cc.get_id() == 'gcc'
endif

if can_load
  names = ['ask', 'declarations', 'images', 'lifetimes', 'module', 'reports', 'rewrite']
  names += yaml.found() ? ['gates'] : []
  names += yaml.found() and build_tools ? ['settings'] : []
  check_by_keys = executable('check_by_keys', 'check_by_keys.c', dependencies: fatinspect_dep)
  foreach name : names + (can_trace and jansson.found() ? ['trace'] : [])
    test('python-' + name, python, args: [tap_runner, files('test_' + name + '.py')],
      env: module_env, protocol: 'tap', suite: 'python', timeout: 120,
      depends: [libfatinspect, fake_drivers, trace_driver, audit_module, check_by_keys])
  endforeach
endif
