cuda_headers = []
nvcc = find_program('nvcc', required: false)
if nvcc.found()
  cuda_headers = ['-isystem', import('fs').parent(nvcc.full_path()) / '../include']
endif
test('driver declarations',
  executable('driver_api_check', 'driver_api_check.c', c_args: cuda_headers,
             include_directories: lib_include),
  protocol: 'tap', suite: 'cuda')
test('occupancy',
  executable('occupancy_check', 'occupancy_check.c', c_args: cuda_headers, dependencies: support_dep),
  protocol: 'tap', suite: 'cuda', timeout: 300)

# The tests link these as libcuda.so.1 in a folder of their own.
fake_drivers = [
  shared_module('fake_libcuda', 'fake_libcuda.c', name_prefix: ''),
  shared_module('fake_old_libcuda', 'fake_libcuda.c', name_prefix: '', c_args: '-DOLD_DRIVER'),
]

subdir('nvml')

if build_tools
  ask_steps = executable('ask_steps', 'ask_steps.c', dependencies: [fatinspect_dep, system_deps])
  test('nvml', python, args: [tap_runner, files('test_nvml.py')], env: python_env,
       protocol: 'tap', suite: 'cuda', timeout: 600,
       depends: [fatinspect_exe, ask_steps, fake_drivers, fake_nvml])
  foreach name : ['devices', 'smoke']
    test(name, python, args: [tap_runner, files('test_' + name + '.py')], env: python_env,
         protocol: 'tap', suite: 'cuda', timeout: 600,
         depends: [fatinspect_exe, smoke_exe, fake_drivers])
  endforeach
endif
