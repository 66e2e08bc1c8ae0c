project('fatinspect', 'c',
  version: '1.2.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=3',
                    'default_library=both'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', language: 'c')
add_project_arguments(
  cc.get_supported_arguments('-Wconversion', '-Wformat=2', '-Wmissing-prototypes', '-Wshadow',
                             '-Wstrict-prototypes', '-Wvla', '-Wno-missing-field-initializers'),
  language: 'c')

public_include = include_directories('include')
build_tools = get_option('tools').disable_auto_if(meson.is_subproject()).allowed()
for_wheel = get_option('wheel')
if for_wheel and (not build_tools or get_option('tests').enabled())
  error('-Dwheel=true needs the tools, and builds no tests')
endif

subdir('lib')
if for_wheel
  subdir('tools/python')
endif
if build_tools
  subdir('tools')
endif

want_tests = get_option('tests').disable_auto_if(meson.is_subproject() or for_wheel)
check_dep = dependency('check', required: want_tests)
if check_dep.found()
  subdir('test')
endif
