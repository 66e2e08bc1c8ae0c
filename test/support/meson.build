support_include = [public_include, lib_include, include_directories('.')]
support_args = '-DFIXTURE_FOLDER="@0@"'.format(meson.project_source_root() / 'cubin')
support_sources = files('blob.c', 'bomb_name.c', 'elf_writer.c', 'exercise.c', 'gpu_code.c',
                        'host_file.c', 'package.c', 'samples.c')

# The library's own objects go in, so that tests can reach and wrap what it does not export.
support_library = static_library('support', support_sources, 'suite.c',
  objects: libfatinspect.extract_all_objects(recursive: true),
  c_args: [lib_args, support_args],
  dependencies: [lib_deps, check_dep],
  include_directories: support_include)

# For a Check suite. It brings main(), which calls the suite's add_tests().
support_dep = declare_dependency(link_with: support_library,
  compile_args: lib_args,
  dependencies: [lib_deps, check_dep],
  include_directories: support_include)

# Left to itself, UBSan prints what it finds and lets the test pass.
check_env += {'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'}
