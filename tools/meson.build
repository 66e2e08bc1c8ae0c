tools_include = include_directories('.')
tools_common = static_library('tools-common',
  'common/answer_json.c',
  'common/args.c',
  'common/inputs.c',
  'common/json.c',
  'common/junit.c',
  'common/output.c',
  include_directories: [public_include, tools_include])

# So that the installed tools find the library under any prefix.
tools_rpath = get_option('prefix') == '/usr' ? '' : '$ORIGIN/..' / get_option('libdir')

fatinspect_sources = files(
  'cli/check.c',
  'cli/devices.c',
  'cli/diff.c',
  'cli/extract.c',
  'cli/file_json.c',
  'cli/file_table.c',
  'cli/findings.c',
  'cli/judged.c',
  'cli/kernels.c',
  'cli/list.c',
  'cli/main.c',
  'cli/portrait.c',
  'cli/size.c',
  'cli/summary.c',
)
fatinspect_exe = executable('fatinspect', fatinspect_sources,
  dependencies: fatinspect_dep,
  link_with: tools_common,
  include_directories: tools_include,
  install: true,
  install_rpath: tools_rpath)
