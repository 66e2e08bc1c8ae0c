project('fatinspect', 'c',
  version: '1.0.0',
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

subdir('lib')
if build_tools
  subdir('tools')
endif

check_dep = dependency('check', required: get_option('tests').disable_auto_if(meson.is_subproject()))
if check_dep.found()
  subdir('test')
endif
