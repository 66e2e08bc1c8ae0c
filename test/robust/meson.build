if not libarchive.found()
  warning('The robust suite reads packages, so it is left out of a build without libarchive.')
  subdir_done()
endif

allocators = ['malloc', 'calloc', 'realloc', 'reallocarray']
wrapped = {
  'faults': allocators + ['tsearch', 'pthread_create', 'ZSTD_createDCtx'],
  'rewrite_faults': allocators + ['write', 'fsync', 'mkdir', 'linkat'],
}

foreach name : ['bombs', 'changing', 'corrupted', 'faults', 'names', 'read_only', 'round_trip',
                'rewrite_faults', 'threads']
  wrap_args = []
  foreach function : wrapped.get(name, [])
    wrap_args += '-Wl,--wrap=' + function
  endforeach
  test(name,
    executable('robust-' + name, name + '.c', dependencies: support_dep, link_args: wrap_args),
    env: check_env, protocol: 'tap', suite: name == 'threads' ? 'threads' : 'robust', timeout: 600)
endforeach
