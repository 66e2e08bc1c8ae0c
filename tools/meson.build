tools_include = include_directories('.', '../lib')
subdir('render/page')
tools_common = static_library('tools-common',
  'common/args.c',
  'common/file_result.c',
  'common/finding_groups.c',
  'common/headlines.c',
  'common/inputs.c',
  'common/kernel_filter.c',
  'common/label.c',
  'common/matrix.c',
  'common/program.c',
  'common/report_file.c',
  'render/answer_json.c',
  'render/answer_text.c',
  'render/bug_report.c',
  'render/changes.c',
  'render/cuobjdump.c',
  'render/devices.c',
  'render/diagnosis.c',
  'render/extraction.c',
  'render/file_json.c',
  'render/file_summary.c',
  'render/file_table.c',
  'render/findings.c',
  'render/gates.c',
  'render/html.c',
  'render/image_list.c',
  'render/junit.c',
  'render/kernels.c',
  'render/markdown.c',
  'render/matrix_text.c',
  'render/page.c',
  'render/short_names.c',
  'render/sizes.c',
  'render/rewrite.c',
  'render/trace.c',
  'render/works_json.c',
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
  'cli/child.c',
  'cli/compiler.c',
  'cli/cuobjdump.c',
  'cli/devices.c',
  'cli/doctor.c',
  'cli/extract.c',
  'cli/gate.c',
  'cli/kernels.c',
  'cli/list.c',
  'cli/main.c',
  'cli/page_file.c',
  'cli/relay.c',
  'cli/size.c',
  'cli/rewrite.c',
  'cli/summary.c',
  'cli/trace.c',
)
fatinspect_exe = executable('fatinspect', fatinspect_sources,
  dependencies: fatinspect_dep,
  link_with: tools_common,
  include_directories: tools_include,
  install: true,
  install_rpath: tools_rpath)

smoke_sources = files(
  'render/smoke.c',
  'smoke/main.c',
  'smoke/message.c',
  'smoke/plan.c',
  'smoke/prepare.c',
  'smoke/results.c',
  'smoke/supervisor.c',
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
