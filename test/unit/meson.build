if not libarchive.found()
  warning('The unit suite reads packages, so it is left out of a build without libarchive.')
  subdir_done()
endif

foreach name : ['archive', 'best_image', 'device', 'device_link', 'driver', 'driver_truth', 'elf',
                'embedded', 'fatbin', 'file_verdict', 'front', 'intent', 'jobs', 'kernel',
                'kernel_verdict', 'limits', 'new_kinds', 'options', 'pe', 'ptx', 'quota', 'report',
                'runtime_truth', 'save', 'scan', 'sizes', 'source', 'symbols']
  test(name, executable('unit-' + name, name + '.c', dependencies: support_dep),
    env: check_env, protocol: 'tap', suite: 'unit', timeout: 300)
endforeach
