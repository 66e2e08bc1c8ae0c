if build_tools and yaml.found() and libarchive.found() and can_trace and jansson.found()
  foreach name : ['readme', 'my_program_fails', 'gate_a_release', 'smaller_image', 'link_the_library']
    test(name, python, args: [tap_runner, files('test_' + name + '.py')], env: python_env,
         protocol: 'tap', suite: 'guides', timeout: 600,
         depends: [fatinspect_exe, smoke_exe, fake_drivers, libfatinspect, audit_module, trace_driver])
  endforeach
endif
