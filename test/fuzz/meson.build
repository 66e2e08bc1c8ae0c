fuzz_targets = ['api', 'arch_list', 'baseline', 'conda_record', 'config', 'cubin', 'doctor_text',
                'fatbin', 'fleet', 'front', 'interface', 'layers', 'manifest', 'module_ids', 'name',
                'pe', 'ptx', 'ptxas_text', 'slim', 'sources', 'squashfs', 'symbols', 'trace', 'zip']

foreach name : fuzz_targets
  test('replay-' + name,
    executable('replay-' + name, name + '.c', 'replay.c', dependencies: support_dep),
    env: check_env, protocol: 'tap', suite: 'fuzz')
endforeach

# Every build compiles this, so that it stays sound.
seed_writer = static_library('seed-writer', 'seeds.c', include_directories: support_include)

if get_option('fuzzers')
  sanitizers = ['-fsanitize=fuzzer-no-link,address,undefined', '-fno-sanitize-recover=all']
  fuzzed_library = static_library('fuzzed', lib_sources, support_sources,
    c_args: [lib_args, support_args, sanitizers],
    dependencies: lib_deps,
    include_directories: support_include)
  fuzzed_dep = declare_dependency(link_with: fuzzed_library,
    compile_args: sanitizers,
    link_args: sanitizers,
    dependencies: lib_deps,
    include_directories: support_include)

  fuzzers = [executable('write-seeds', link_whole: seed_writer, dependencies: fuzzed_dep)]
  foreach name : fuzz_targets
    fuzzers += executable('fuzz-' + name, name + '.c', dependencies: fuzzed_dep,
                          link_args: '-fsanitize=fuzzer')
  endforeach
  alias_target('fuzzers', fuzzers)
endif
