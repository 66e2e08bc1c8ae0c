if build_tools
  foreach name : ['layers', 'formats', 'as_umoci', 'file_systems', 'doctor', 'one_tree']
    test('container-' + name, python, args: [tap_runner, files('test_@0@.py'.format(name))],
         env: python_env + {'FATINSPECT_PACKAGES': libarchive.found().to_string()},
         protocol: 'tap', suite: 'container', timeout: 600, depends: fatinspect_exe)
  endforeach
endif
