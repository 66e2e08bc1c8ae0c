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

# auditwheel would replace a command that needs a grafted library with a Python script, so the
# commands link static libraries. Those are not position-independent, so the module's library links
# shared ones, which auditwheel grafts.
shared_deps = lib_deps
static_deps = system_deps
foreach name : lib_packages
  static_deps += dependency(name, static: true)
endforeach

# Both link libarchive.a, which leaves out the formats that are never called. What only those need,
# such as libxml2, is then not linked, and may be absent.
if link_libarchive
  flags = run_command('pkg-config', '--static', '--libs-only-l', 'libarchive', check: true)
  foreach flag : flags.stdout().split()
    name = flag.substring(2)
    search = {'dirs': libarchive.get_variable('libdir'), 'required': false}
    shared = cc.find_library(name, kwargs: search)
    static = cc.find_library(name, kwargs: search, static: true)
    static_deps += static.found() ? static : shared
    shared_deps += static.found() and name == 'archive' ? static : shared
  endforeach
endif

shared_library('fatinspect',
  link_whole: lib_objects,
  dependencies: shared_deps,
  link_args: lib_link_args,
  link_depends: version_script,
  install: true,
  install_dir: module_dir,
  install_tag: 'python-runtime')

fatinspect_dep = declare_dependency(
  link_with: lib_objects,
  dependencies: static_deps,
  include_directories: public_include)
