if build_tools
  names = ['baselines', 'check', 'cuobjdump', 'diff', 'docs', 'every_kernel', 'gaps', 'identity', 'inputs',
           'kernels', 'nothing_lost', 'nothing_skipped', 'output', 'reports', 'resources', 'summary',
           'works']
  foreach name : names + (yaml.found() ? ['example_gate', 'policy', 'strict_policy'] : [])
    test(name, python, args: [tap_runner, files('test_' + name + '.py')],
         env: python_env + {'FATINSPECT_PACKAGES': libarchive.found().to_string(),
                            'FATINSPECT_DEMANGLE': have_demangler.to_string()},
         protocol: 'tap', suite: 'cli', timeout: 600,
         depends: [fatinspect_exe, smoke_exe, fake_drivers])
  endforeach
endif
