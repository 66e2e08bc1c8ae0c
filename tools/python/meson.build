# Only for -Dwheel=true: the module, its library, and a fatinspect_dep that links statically.
wheel_python = import('python').find_installation()
module_dir = wheel_python.get_install_dir(pure: false) / 'fatinspect'
wheel_python.install_sources(
  'fatinspect/__init__.py',
  'fatinspect/_answers.py',
  'fatinspect/_devices.py',
  'fatinspect/_enums.py',
  'fatinspect/_files.py',
  'fatinspect/_handle.py',
  'fatinspect/_native.py',
  'fatinspect/_options.py',
  'fatinspect/_reports.py',
  'fatinspect/py.typed',
  pure: false,
  subdir: 'fatinspect')

# Compiled once, and linked twice with different forms of the same libraries.
header_deps = []
foreach dep : lib_deps
  header_deps += dep.partial_dependency(compile_args: true, includes: true)
endforeach
lib_objects = static_library('fatinspect-objects', lib_sources,
  kwargs: lib_compile,
  dependencies: header_deps,
  pic: true)

# libarchive.a leaves out the formats that are never called, and with them libxml2 and ICU.
archive_link_args = []
if link_libarchive
  archive_link_args = run_command(find_program('pkg-config'), '--static', '--libs', 'libarchive',
                                  check: true).stdout().split()
  if cc.find_library('archive', static: true, required: false).found()
    archive_link_args = ['-l:libarchive.a'] + archive_link_args
  endif
endif

# The other static libraries are not position-independent, so auditwheel grafts shared ones.
shared_library('fatinspect',
  link_whole: lib_objects,
  dependencies: [declare_dependency(link_args: archive_link_args), lib_deps],
  link_args: lib_link_args,
  link_depends: version_script,
  install: true,
  install_dir: module_dir,
  install_tag: 'python-runtime')

# auditwheel would replace a command that needs a grafted library with a Python script.
static_deps = system_deps
foreach name : lib_packages + (link_libarchive ? ['libarchive'] : [])
  static_deps += dependency(name, static: true)
endforeach
fatinspect_dep = declare_dependency(
  link_with: lib_objects,
  dependencies: static_deps,
  include_directories: public_include)
