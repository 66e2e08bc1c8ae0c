lib_include = include_directories('.')
lib_args = ['-DPROJECT_VERSION="@0@"'.format(meson.project_version())]
lib_sources = files(
  'core/base/arena.c',
  'core/base/array.c',
  'core/base/buffer.c',
  'core/base/error.c',
  'core/base/map.c',
  'core/base/options.c',
  'core/base/path.c',
  'core/base/pool.c',
  'core/base/quota.c',
  'core/base/text.c',
  'core/io/attributes.c',
  'tree/archive/copy.c',
  'core/io/draft.c',
  'tree/archive/gzip.c',
  'tree/archive/hash.c',
  'tree/archive/inflate.c',
  'rewrite/patchwork.c',
  'tree/archive/read_ahead.c',
  'core/io/save.c',
  'core/io/source.c',
  'core/io/spool.c',
  'core/io/stream.c',
  'core/io/text_file.c',
  'tree/archive/zip_directory.c',
  'tree/archive/zip_member.c',
  'core/target/arch.c',
  'core/target/arch_list.c',
  'core/target/arch_names.c',
  'core/target/cuda_error.c',
  'core/target/cuda_tag.c',
  'core/target/device.c',
  'core/target/driver_text.c',
  'core/target/fleet.c',
  'core/target/gpu_name.c',
  'core/target/occupancy.c',
  'core/target/products.c',
  'core/target/release.c',
  'core/image/code.c',
  'core/image/codec.c',
  'core/image/cubin.c',
  'core/image/cubin_elf.c',
  'core/image/cubin_front.c',
  'core/image/cubin_resources.c',
  'core/image/cubin_symbols.c',
  'core/image/entry.c',
  'core/image/instructions.c',
  'core/image/name.c',
  'core/image/ptx.c',
  'core/image/ptx_body.c',
  'core/image/ptx_extent.c',
  'core/image/ptx_lexer.c',
  'core/image/ptx_symbols.c',
  'core/image/sass.c',
  'core/image/shown_name.c',
  'core/image/source_name.c',
  'core/image/stack.c',
  'core/image/symbols.c',
  'core/image/zstd_frame.c',
  'core/host/elf.c',
  'core/host/elf_dynamic.c',
  'core/host/elf_handle.c',
  'core/host/elf_interface.c',
  'core/host/elf_symbols.c',
  'core/host/layout.c',
  'core/host/pe.c',
  'core/host/records.c',
  'core/index/add.c',
  'core/index/decode.c',
  'core/index/device_link.c',
  'core/index/embedded.c',
  'core/index/fatbin_kernels.c',
  'core/index/file.c',
  'core/index/glance.c',
  'core/index/host_names.c',
  'core/index/known_libraries.c',
  'core/index/own_code.c',
  'core/index/image_symbols.c',
  'core/index/lone_images.c',
  'core/index/module_ids.c',
  'core/index/open.c',
  'core/index/payload.c',
  'core/index/region.c',
  'core/index/registration.c',
  'core/index/removed.c',
  'core/index/slim_mark.c',
  'core/index/sniff.c',
  'core/index/source_names.c',
  'core/index/target_set.c',
  'core/index/toolkit.c',
  'tree/container/choice.c',
  'tree/container/container.c',
  'tree/file_tree.c',
  'tree/container/layer.c',
  'tree/container/marker.c',
  'tree/container/open.c',
  'tree/root.c',
  'tree/container/wrappers.c',
  'package/containers.c',
  'tree/folder.c',
  'tree/inclusion.c',
  'package/archive_tree.c',
  'core/kernel/best_image.c',
  'core/kernel/bundle.c',
  'core/kernel/bundle_answer.c',
  'tree/expected.c',
  'tree/pattern.c',
  'package/index.c',
  'package/names.c',
  'package/python_record.c',
  'package/requirement.c',
  'package/scan.c',
  'package/version.c',
  'package/static_archive.c',
  'package/unpack.c',
  'package/unpacked.c',
  'package/visit.c',
  'core/verdict/advice.c',
  'core/verdict/answer.c',
  'core/verdict/choice.c',
  'core/verdict/evidence.c',
  'core/verdict/explain.c',
  'core/verdict/file_answer.c',
  'core/verdict/load_plan.c',
  'core/verdict/lost_kernels.c',
  'core/verdict/relink.c',
  'core/verdict/startup.c',
  'core/verdict/toolkits.c',
  'core/kernel/catalog.c',
  'core/kernel/allow.c',
  'core/kernel/census.c',
  'core/kernel/debug_info.c',
  'core/kernel/signs.c',
  'core/kernel/traits.c',
  'core/kernel/gaps.c',
  'core/kernel/intent.c',
  'core/kernel/kernel_answer.c',
  'core/kernel/kernel_list.c',
  'core/kernel/label.c',
  'core/kernel/launch.c',
  'report/rules.c',
  'core/kernel/seek.c',
  'core/kernel/stub.c',
  'report/troubles.c',
  'core/kernel/walk.c',
  'core/kernel/works.c',
  'gate/gap_words.c',
  'gate/gate.c',
  'gate/baseline.c',
  'gate/baseline_file.c',
  'gate/diff.c',
  'gate/diff_kernels.c',
  'report/figures.c',
  'gate/file_pairs.c',
  'gate/kernel_changes.c',
  'gate/kernel_fates.c',
  'report/losses.c',
  'report/main_targets.c',
  'gate/namesakes.c',
  'gate/origins.c',
  'gate/pairing.c',
  'gate/policy.c',
  'gate/policy_budgets.c',
  'gate/policy_debug.c',
  'gate/policy_devices.c',
  'gate/policy_targets.c',
  'report/outcome.c',
  'report/report.c',
  'report/sizes.c',
  'report/stable_name.c',
  'report/summary.c',
  'gate/top_folders.c',
  'report/trace.c',
  'gate/unused.c',
  'report/used.c',
  'core/cuda/ask.c',
  'core/cuda/driver.c',
  'core/cuda/local.c',
  'core/cuda/nvml.c',
  'core/cuda/launch.c',
  'core/cuda/module.c',
  'core/cuda/session.c',
  'core/cuda/trial.c',
  'doctor/diagnose.c',
  'doctor/diagnosis.c',
  'doctor/explain/causes.c',
  'doctor/explain/conclusion.c',
  'doctor/explain/error_text.c',
  'doctor/explain/findings.c',
  'doctor/explain/origin.c',
  'doctor/explain/other_builds.c',
  'doctor/explain/paths.c',
  'doctor/explain/remedies.c',
  'doctor/facts/builds.c',
  'doctor/facts/environment.c',
  'doctor/facts/gpus.c',
  'doctor/facts/image.c',
  'doctor/facts/inventory.c',
  'doctor/facts/loader.c',
  'doctor/facts/owners.c',
  'doctor/facts/process.c',
  'doctor/facts/python.c',
  'doctor/facts/python_path.c',
  'doctor/facts/run.c',
  'doctor/facts/shell.c',
  'doctor/facts/shell_words.c',
  'doctor/facts/startup.c',
  'doctor/facts/variables.c',
  'doctor/facts/walk.c',
  'doctor/known_packages.c',
  'doctor/needs/caches.c',
  'doctor/needs/compilers.c',
  'doctor/needs/coverage.c',
  'doctor/needs/driver_library.c',
  'doctor/needs/frameworks.c',
  'doctor/needs/gpu_builds.c',
  'doctor/needs/interfaces.c',
  'doctor/needs/judge.c',
  'doctor/needs/kernels.c',
  'doctor/needs/libraries.c',
  'doctor/needs/links.c',
  'doctor/needs/missing.c',
  'doctor/needs/need.c',
  'doctor/needs/nvcc.c',
  'doctor/needs/reach.c',
  'doctor/needs/records.c',
  'doctor/needs/requirement.c',
  'doctor/needs/runtime_gate.c',
  'doctor/needs/stubs.c',
  'doctor/needs/toolkit_parts.c',
  'doctor/needs/toolkits.c',
  'doctor/needs/used.c',
  'trace/callers.c',
  'trace/failures.c',
  'trace/json_writer.c',
  'trace/loading.c',
  'trace/judge.c',
  'core/base/optional_library.c',
  'package/grouping.c',
  'trace/kernel_group.c',
  'trace/log_reader.c',
  'trace/open.c',
  'trace/recorder.c',
  'trace/silent_troubles.c',
  'gate/settings/policy_file.c',
  'gate/settings/first_policy.c',
  'gate/settings/first_rules.c',
  'gate/settings/derived.c',
  'gate/settings/keys.c',
  'gate/settings/survey.c',
  'gate/settings/config.c',
  'gate/settings/values.c',
  'report/kinds.c',
  'tree/wildcards.c',
  'rewrite/archive.c',
  'rewrite/binary.c',
  'rewrite/caches.c',
  'rewrite/compress.c',
  'rewrite/copy.c',
  'rewrite/elf_layout.c',
  'rewrite/elf_rewrite.c',
  'rewrite/elf_tables.c',
  'rewrite/evidence.c',
  'rewrite/hidden_pointers.c',
  'rewrite/host_proof.c',
  'rewrite/install.c',
  'rewrite/item.c',
  'rewrite/leftovers.c',
  'rewrite/output.c',
  'rewrite/pointers.c',
  'rewrite/precompile/compilers.c',
  'rewrite/precompile/forecast.c',
  'rewrite/precompile/plan.c',
  'rewrite/precompile/precompile.c',
  'rewrite/precompile/ptxas_options.c',
  'rewrite/precompile/schedule.c',
  'rewrite/precompile/store.c',
  'rewrite/precompile/task.c',
  'rewrite/proof.c',
  'rewrite/python_record.c',
  'rewrite/records.c',
  'rewrite/result.c',
  'rewrite/run.c',
  'rewrite/selection.c',
  'rewrite/slim.c',
  'rewrite/tree.c',
  'rewrite/wheel.c',
  'rewrite/zip_pack.c',
  'rewrite/zip_writer.c',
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
  subdir('trace/audit')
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
  lib_sources += files('tree/archive/libarchive.c')
else
  lib_sources += files('tree/archive/libarchive_none.c')
endif

# Jansson is loaded in the same way, for a container image, a conda environment or a trace.
jansson = dependency('jansson', version: '>= 2.11', required: get_option('json'))
if jansson.found()
  header_only += jansson
  lib_args += '-DLINK_JANSSON=@0@'.format(for_wheel.to_int())
  lib_packages += for_wheel ? ['jansson'] : []
  lib_sources += files('tree/jansson.c', 'package/conda_record.c', 'trace/json_reader.c',
                       'rewrite/conda_update.c', 'tree/container/manifest.c')
else
  lib_sources += files('package/conda_record_none.c', 'trace/json_none.c', 'rewrite/conda_update_none.c',
                       'tree/container/manifest_none.c')
endif

# So is libsquashfs, for a SquashFS or a SIF.
squashfs = dependency('libsquashfs1', required: get_option('squashfs'))
if squashfs.found()
  header_only += squashfs
  lib_args += '-DLINK_SQUASHFS=@0@'.format(for_wheel.to_int())
  lib_packages += for_wheel ? ['libsquashfs1'] : []
  lib_sources += files('tree/container/squashfs.c', 'tree/container/squashfs_blocks.c')
else
  lib_sources += files('tree/container/squashfs_none.c')
endif

# So is libyaml, for a policy file.
yaml = dependency('yaml-0.1', required: get_option('yaml'))
if yaml.found()
  header_only += yaml
  lib_args += '-DLINK_YAML=@0@'.format(for_wheel.to_int())
  lib_packages += for_wheel ? ['yaml-0.1'] : []
  lib_sources += files('gate/settings/yaml_tree.c')
else
  lib_sources += files('gate/settings/yaml_tree_none.c')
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
  lib_sources += files('core/image/demangle.c', 'core/image/name_guard.c')
else
  lib_sources += files('core/image/demangle_none.c')
endif

lib_deps = system_deps
foreach name : lib_packages
  lib_deps += dependency(name)
endforeach

version_script = files('fatinspect.map')
lib_compile = {
  # With a section for each function, a static link can drop those that are not used.
  'c_args': lib_args + ['-ffunction-sections', '-fdata-sections'],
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

libdir = get_option('prefix') / get_option('libdir')
foreach name : ['fatinspect-config.cmake', 'fatinspect-config-version.cmake']
  configure_file(input: name + '.in', output: name, install_dir: libdir / 'cmake/fatinspect',
    install_tag: 'devel',
    configuration: {
      'version': meson.project_version(),
      'major': meson.project_version().split('.')[0],
      'libdir': libdir,
      'includedir': get_option('prefix') / get_option('includedir'),
      'libraries': 'elf zstd lz4 nettle z' + (have_demangler ? ' iberty' : ''),
    })
endforeach
