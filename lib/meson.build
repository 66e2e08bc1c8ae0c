lib_include = include_directories('.')
lib_args = ['-DPROJECT_VERSION="@0@"'.format(meson.project_version())]
lib_sources = files(
  'base/arena.c',
  'base/array.c',
  'base/buffer.c',
  'base/error.c',
  'base/map.c',
  'base/options.c',
  'base/path.c',
  'base/pool.c',
  'base/quota.c',
  'base/text.c',
  'io/attributes.c',
  'io/copy.c',
  'io/draft.c',
  'io/gzip.c',
  'io/hash.c',
  'io/inflate.c',
  'io/patchwork.c',
  'io/read_ahead.c',
  'io/save.c',
  'io/source.c',
  'io/spool.c',
  'io/stream.c',
  'io/text_file.c',
  'io/zip_directory.c',
  'io/zip_member.c',
  'target/arch.c',
  'target/arch_list.c',
  'target/arch_names.c',
  'target/cuda_error.c',
  'target/device.c',
  'target/driver_text.c',
  'target/fleet.c',
  'target/gpu_name.c',
  'target/occupancy.c',
  'target/products.c',
  'target/release.c',
  'image/code.c',
  'image/codec.c',
  'image/cubin.c',
  'image/cubin_elf.c',
  'image/cubin_front.c',
  'image/cubin_resources.c',
  'image/cubin_symbols.c',
  'image/entry.c',
  'image/instructions.c',
  'image/name.c',
  'image/ptx.c',
  'image/ptx_body.c',
  'image/ptx_extent.c',
  'image/ptx_lexer.c',
  'image/ptx_symbols.c',
  'image/sass.c',
  'image/shown_name.c',
  'image/source_name.c',
  'image/stack.c',
  'image/symbols.c',
  'image/zstd_frame.c',
  'host/elf.c',
  'host/elf_dynamic.c',
  'host/elf_handle.c',
  'host/elf_interface.c',
  'host/elf_symbols.c',
  'host/layout.c',
  'host/pe.c',
  'host/records.c',
  'index/add.c',
  'index/decode.c',
  'index/device_link.c',
  'index/embedded.c',
  'index/fatbin_kernels.c',
  'index/file.c',
  'index/glance.c',
  'index/image_symbols.c',
  'index/module_ids.c',
  'index/open.c',
  'index/payload.c',
  'index/region.c',
  'index/registration.c',
  'index/removed.c',
  'index/slim_mark.c',
  'index/sniff.c',
  'index/source_names.c',
  'index/target_set.c',
  'index/toolkit.c',
  'index/unlinked.c',
  'container/choice.c',
  'container/container.c',
  'container/file_tree.c',
  'container/layer.c',
  'container/layer_stream.c',
  'container/marker.c',
  'container/open.c',
  'container/root.c',
  'container/sif.c',
  'scan/containers.c',
  'scan/folder.c',
  'scan/inclusion.c',
  'scan/links.c',
  'scan/bundle.c',
  'scan/expected.c',
  'scan/pattern.c',
  'scan/scan.c',
  'scan/static_archive.c',
  'scan/unpack.c',
  'scan/unpacked.c',
  'scan/visit.c',
  'verdict/advice.c',
  'verdict/answer.c',
  'verdict/choice.c',
  'verdict/evidence.c',
  'verdict/explain.c',
  'verdict/file_answer.c',
  'verdict/load_plan.c',
  'verdict/lost_kernels.c',
  'verdict/relink.c',
  'verdict/startup.c',
  'verdict/toolkits.c',
  'kernel/catalog.c',
  'kernel/allow.c',
  'kernel/census.c',
  'kernel/debug_info.c',
  'kernel/signs.c',
  'kernel/traits.c',
  'kernel/gaps.c',
  'kernel/intent.c',
  'kernel/kernel_answer.c',
  'kernel/kernel_list.c',
  'kernel/known_libraries.c',
  'kernel/label.c',
  'kernel/launch.c',
  'kernel/rules.c',
  'kernel/seek.c',
  'kernel/stub.c',
  'kernel/troubles.c',
  'kernel/walk.c',
  'report/acceptance.c',
  'report/baseline.c',
  'report/baseline_file.c',
  'report/diff.c',
  'report/diff_kernels.c',
  'report/figures.c',
  'report/file_pairs.c',
  'report/growth.c',
  'report/kernel_changes.c',
  'report/kernel_fates.c',
  'report/losses.c',
  'report/main_targets.c',
  'report/namesakes.c',
  'report/origins.c',
  'report/pairing.c',
  'report/policy.c',
  'report/policy_budgets.c',
  'report/policy_debug.c',
  'report/policy_devices.c',
  'report/policy_targets.c',
  'report/report.c',
  'report/sizes.c',
  'report/stable_name.c',
  'report/summary.c',
  'report/top_folders.c',
  'report/trace.c',
  'report/unused.c',
  'report/used.c',
  'cuda/driver.c',
  'cuda/launch.c',
  'cuda/module.c',
  'cuda/session.c',
  'cuda/trial.c',
  'doctor/builds.c',
  'doctor/caches.c',
  'doctor/causes.c',
  'doctor/compilers.c',
  'doctor/conclusion.c',
  'doctor/conda_owners.c',
  'doctor/coverage.c',
  'doctor/demands.c',
  'doctor/dependencies.c',
  'doctor/diagnose.c',
  'doctor/diagnosis.c',
  'doctor/driver_library.c',
  'doctor/environment.c',
  'doctor/error_text.c',
  'doctor/extensions.c',
  'doctor/gpus.c',
  'doctor/image.c',
  'doctor/interfaces.c',
  'doctor/inventory.c',
  'doctor/kernels.c',
  'doctor/libraries.c',
  'doctor/library_release.c',
  'doctor/loader.c',
  'doctor/names.c',
  'doctor/nvcc.c',
  'doctor/owners.c',
  'doctor/packages.c',
  'doctor/process.c',
  'doctor/python.c',
  'doctor/python_path.c',
  'doctor/python_text.c',
  'doctor/requirement.c',
  'doctor/runtime_gate.c',
  'doctor/shell.c',
  'doctor/shell_words.c',
  'doctor/startup.c',
  'doctor/stubs.c',
  'doctor/system_libraries.c',
  'doctor/toolkits.c',
  'doctor/unmet_needs.c',
  'doctor/used.c',
  'doctor/variables.c',
  'doctor/walk.c',
  'trace/callers.c',
  'trace/failures.c',
  'trace/judge.c',
  'trace/kernel_group.c',
  'trace/log_reader.c',
  'trace/open.c',
  'trace/recorder.c',
  'trace/silent_troubles.c',
  'config/config.c',
  'config/first_policy.c',
  'config/first_rules.c',
  'config/gate.c',
  'config/keys.c',
  'config/survey.c',
  'config/wildcards.c',
  'slim/archive.c',
  'slim/binary.c',
  'slim/caches.c',
  'slim/compress.c',
  'slim/copy.c',
  'slim/elf_layout.c',
  'slim/elf_rewrite.c',
  'slim/elf_tables.c',
  'slim/evidence.c',
  'slim/headroom.c',
  'slim/hidden_pointers.c',
  'slim/host_proof.c',
  'slim/install.c',
  'slim/item.c',
  'slim/leftovers.c',
  'slim/output.c',
  'slim/pointers.c',
  'slim/proof.c',
  'slim/python_record.c',
  'slim/records.c',
  'slim/result.c',
  'slim/selection.c',
  'slim/slim.c',
  'slim/tree.c',
  'slim/wheel.c',
  'slim/zip_pack.c',
  'slim/zip_writer.c',
)

# `trace` has programs load this module. The library looks for it beside itself, and then here.
can_trace = host_machine.cpu_family() in ['x86_64', 'aarch64']
audit_name = 'fatinspect-audit'
audit_folder = get_option('prefix') / get_option('libdir') / 'fatinspect'
audit_args = ['-DAUDIT_MODULE="@0@.so"'.format(audit_name)]
lib_args += audit_args + ['-DAUDIT_FOLDER="@0@"'.format(for_wheel ? '' : audit_folder)]
if for_wheel
  wheel_python = import('python').find_installation()
  module_dir = wheel_python.get_install_dir(pure: false) / 'fatinspect'
  audit_folder = module_dir
endif
audit_module = []
if can_trace
  subdir('audit')
endif

lib_packages = ['libelf', 'libzstd', 'liblz4', 'nettle', 'zlib']
system_deps = [dependency('threads'), cc.find_library('dl', required: false)]

# Of a library that is loaded when it is first needed, only the headers are used. It must stay out
# of the pkg-config file, which even a partial dependency would not.
header_only = []

# libarchive is loaded when a package is met. A wheel may link it: see tools/python/meson.build.
libarchive = dependency('libarchive', required: get_option('packages'))
if libarchive.found()
  header_only += libarchive
  lib_args += for_wheel ? [] : ['-DLINK_LIBARCHIVE=0']
  lib_sources += files('io/package.c')
else
  lib_sources += files('io/package_none.c')
endif

# Jansson is loaded in the same way, for a container image, a conda environment or a trace.
jansson = dependency('jansson', version: '>= 2.11', required: get_option('conda'))
if jansson.found()
  header_only += jansson
  lib_args += '-DLINK_JANSSON=@0@'.format(for_wheel.to_int())
  lib_packages += for_wheel ? ['jansson'] : []
  lib_sources += files('io/jansson.c', 'doctor/conda_record.c', 'trace/json_reader.c',
                       'trace/json_writer.c', 'slim/conda_update.c', 'container/manifest.c',
                       'container/image_config.c')
else
  lib_sources += files('doctor/conda_record_none.c', 'trace/json_none.c', 'slim/conda_update_none.c',
                       'container/manifest_none.c')
endif

# So is libsquashfs, for a SquashFS or a SIF.
squashfs = dependency('libsquashfs1', required: get_option('squashfs'))
if squashfs.found()
  header_only += squashfs
  lib_args += '-DLINK_SQUASHFS=@0@'.format(for_wheel.to_int())
  lib_packages += for_wheel ? ['libsquashfs1'] : []
  lib_sources += files('container/squashfs.c', 'container/squashfs_blocks.c')
else
  lib_sources += files('container/squashfs_none.c')
endif

# So is libyaml, for a policy file.
yaml = dependency('yaml-0.1', required: get_option('yaml'))
if yaml.found()
  header_only += yaml
  lib_args += '-DLINK_YAML=@0@'.format(for_wheel.to_int())
  lib_packages += for_wheel ? ['yaml-0.1'] : []
  lib_sources += files('config/yaml_tree.c')
else
  lib_sources += files('config/yaml_tree_none.c')
endif

# And so is ISA-L, which inflates several times as fast as zlib. Where it is absent, zlib serves.
isal = dependency('libisal', required: get_option('isal'))
lib_args += '-DHAVE_ISAL=@0@'.format(isal.found().to_int())
lib_args += for_wheel ? [] : ['-DLINK_ISAL=0']
header_only += isal.found() ? [isal] : []

foreach dep : header_only
  system_deps += declare_dependency(
    include_directories: include_directories(dep.get_variable('includedir'), is_system: true))
endforeach

# libiberty comes only as a static library, so nothing is loaded at start-up. Before the release
# that has this component, its demangler can loop for ever on a damaged name.
libiberty = cc.find_library('iberty', required: false)
have_demangler = get_option('demangle').require(
  libiberty.found() and cc.has_header_symbol('libiberty/demangle.h',
    'DEMANGLE_COMPONENT_TEMPLATE_HEAD', args: '-DHAVE_DECL_BASENAME=1'),
  error_message: 'libiberty from GCC 13 or binutils 2.40, or a later one, was not found').allowed()
lib_args += '-DHAVE_DEMANGLER=@0@'.format(have_demangler.to_int())
if have_demangler
  system_deps += declare_dependency(link_args: '-liberty')
  lib_sources += files('image/demangle.c', 'image/name_guard.c')
else
  lib_sources += files('image/demangle_none.c')
endif

lib_deps = system_deps
foreach name : lib_packages
  lib_deps += dependency(name)
endforeach

version_script = files('fatinspect.map')
lib_compile = {
  'c_args': lib_args,
  'include_directories': [public_include, lib_include],
  'gnu_symbol_visibility': 'hidden',
}
lib_link_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'fatinspect.map']

# A wheel links the same sources in its own way: see tools/python/meson.build.
if for_wheel
  subdir_done()
endif

libfatinspect = library('fatinspect', lib_sources,
  kwargs: lib_compile,
  dependencies: lib_deps,
  link_args: lib_link_args,
  link_depends: version_script,
  version: meson.project_version(),
  install: true)
install_headers('../include/fatinspect.h')
install_subdir('../include/fatinspect', install_dir: get_option('includedir'), install_tag: 'devel')

fatinspect_dep = declare_dependency(link_with: libfatinspect, include_directories: public_include)
meson.override_dependency('fatinspect', fatinspect_dep)

import('pkgconfig').generate(libfatinspect,
  description: 'Reads the GPU code in CUDA binaries, and says which GPUs it runs on')
