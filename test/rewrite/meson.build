if build_tools
  foreach name : ['compilers', 'cubins', 'evidence', 'growing', 'installing', 'linked', 'packages',
                  'reach', 'selection', 'together', 'toolkit']
    test('rewrite-' + name, python, args: [tap_runner, files('test_' + name + '.py')],
         env: python_env + {'FATINSPECT_PACKAGES': libarchive.found().to_string()},
         protocol: 'tap', suite: 'rewrite', timeout: 600, depends: fatinspect_exe)
  endforeach
endif
