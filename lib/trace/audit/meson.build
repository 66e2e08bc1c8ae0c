# The audit module is loaded into other people's programs, so it is built without sanitizers.
audit_module = shared_module(audit_name,
  'audit.c', 'direct_binding.c', 'driver.c', 'entry_points.c', 'events.c', 'graphs.c', 'handles.c',
  'launches.c', 'loads.c', 'log.c', 'memory.c', 'places.c', 'programs.c', 'requests.c',
  'runtime.c', 'static_tls.c', 'symbols.c', 'thunks.c', 'waits.c',
  name_prefix: '',
  c_args: [audit_args, '-fno-omit-frame-pointer', '-fno-sanitize=all'],
  link_args: ['-fno-sanitize=all', '-Wl,-z,now', '-Wl,--no-undefined'],
  include_directories: lib_include,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: audit_folder,
  install_tag: for_wheel ? 'python-runtime' : 'runtime')
