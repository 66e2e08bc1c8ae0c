# test_abi, test_gated_wheel, test_install, test_minimal and test_wheel* make builds of their own:
# .ci/run runs them.
test('exports', python, args: [tap_runner, files('test_exports.py')], env: python_env,
  protocol: 'tap', suite: 'package', depends: libfatinspect)
test('layers', python, args: [tap_runner, files('test_layers.py')], env: python_env,
  protocol: 'tap', suite: 'package', depends: libfatinspect)
test('count', python, args: [tap_runner, files('test_count.py')], env: python_env,
  protocol: 'tap', suite: 'package')
if build_tools
  test('completion', python, args: [tap_runner, files('test_completion.py')], env: python_env,
    protocol: 'tap', suite: 'package', depends: fatinspect_exe, timeout: 120)
endif
