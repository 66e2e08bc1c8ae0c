# Only for -Dwheel=true: the module, its library, and a fatinspect_dep that links statically.
wheel_python.install_sources(
  'fatinspect/__init__.py',
  'fatinspect/_answers.py',
  'fatinspect/_ask.py',
  'fatinspect/_devices.py',
  'fatinspect/_doctor.py',
  'fatinspect/_enums.py',
  'fatinspect/_files.py',
  'fatinspect/_gates.py',
  'fatinspect/_handle.py',
  'fatinspect/_layers.py',
  'fatinspect/_native.py',
  'fatinspect/_options.py',
  'fatinspect/_reports.py',
  'fatinspect/_resources.py',
  'fatinspect/_rewrite.py',
  'fatinspect/_streams.py',
  'fatinspect/_summary.py',
  'fatinspect/_trace.py',
  'fatinspect/py.typed',
  pure: false,
  subdir: 'fatinspect')

# The commands link static libraries. A system's are not position-independent, so the module's
# library links shared ones where there are any. build-wheel offers only static ones of its own.
shared_deps = lib_deps
static_deps = system_deps
foreach name : lib_packages
  static_deps += dependency(name, static: true)
endforeach

# Both link libarchive.a, which leaves out the formats that are never called. What only those need,
# such as libxml2, may be absent. If more is, libarchive is loaded at run time, as in other builds.
link_libarchive = false
if libarchive.found()
  archive_static = []
  archive_shared = []
  search = {'dirs': libarchive.get_variable('libdir'), 'required': false}
  flags = run_command('pkg-config', '--static', '--libs-only-l', 'libarchive', check: false)
  foreach flag : flags.stdout().split()
    name = flag.substring(2)
    static = cc.find_library(name, kwargs: search, static: true)
    archive_static += static
    archive_shared += name == 'archive' ? static : cc.find_library(name, kwargs: search)
  endforeach
  link_libarchive = cc.links('''
    #include <archive.h>
    int main(void) { return archive_read_support_format_zip_streamable(archive_read_new()); }''',
    dependencies: [system_deps, archive_static], name: 'static libarchive')
  if link_libarchive
    static_deps += archive_static
    shared_deps += archive_shared
  endif
endif

# Debian has no libisal.a. Without one, ISA-L too is loaded at run time.
link_isal = false
if isal.found()
  isal_static = cc.find_library('isal', dirs: isal.get_variable('libdir'), static: true,
    required: false)
  link_isal = isal_static.found()
  static_deps += isal_static
  shared_deps += link_isal ? [isal] : []
endif

# Compiled once, and linked twice.
header_deps = [declare_dependency(compile_args: [
  '-DLINK_LIBARCHIVE=@0@'.format(link_libarchive.to_int()),
  '-DLINK_ISAL=@0@'.format(link_isal.to_int())])]
foreach dep : lib_deps
  header_deps += dep.partial_dependency(compile_args: true, includes: true)
endforeach
lib_objects = static_library('fatinspect-objects', lib_sources,
  kwargs: lib_compile,
  dependencies: header_deps,
  pic: true)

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
