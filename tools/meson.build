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
tools_rpath = ''
if not for_wheel and get_option('prefix') != '/usr'
  tools_rpath = '$ORIGIN'
  foreach folder : get_option('bindir').split('/')
    tools_rpath = tools_rpath / '..'
  endforeach
  tools_rpath = tools_rpath / get_option('libdir')
endif

subdir('completion')

fatinspect_sources = files(
  'cli/check.c',
  'cli/cuobjdump.c',
  'cli/cuobjdump_args.c',
  'cli/devices.c',
  'cli/diff.c',
  'cli/doctor.c',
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
  'cli/smoke.c',
  'cli/summary.c',
)
fatinspect_exe = executable('fatinspect', fatinspect_sources,
  dependencies: fatinspect_dep,
  link_with: tools_common,
  include_directories: tools_include,
  install: true,
  install_rpath: tools_rpath)

smoke_sources = files(
  'smoke/crew.c',
  'smoke/main.c',
  'smoke/message.c',
  'smoke/plan.c',
  'smoke/prepare.c',
  'smoke/probe.c',
  'smoke/report_data.c',
  'smoke/report_text.c',
  'smoke/results.c',
  'smoke/worker.c',
)
smoke_exe = executable('fatinspect-smoke', smoke_sources,
  c_args: '-DPROBE_FOLDER="@0@"'.format(meson.project_source_root() / 'cubin/probe'),
  dependencies: fatinspect_dep,
  link_with: tools_common,
  include_directories: tools_include,
  install: true,
  install_rpath: tools_rpath)

install_man('fatinspect.1', 'fatinspect-smoke.1')
