# Each folder is one suite. Every test speaks TAP, so that single cases are counted.
check_env = {'CK_TAP_LOG_FILE_NAME': '-', 'CK_VERBOSITY': 'silent'}

python = find_program('python3')
tap_runner = files('support/tap.py')
python_env = {'FATINSPECT_BUILD': meson.project_build_root(), 'PYTHONDONTWRITEBYTECODE': '1',
              'UBSAN_OPTIONS': 'halt_on_error=1:abort_on_error=1'}
python_env += {'FATINSPECT_CONTAINERS': (libarchive.found() and jansson.found() ? 'images' : '') +
                                        (squashfs.found() ? ' squashfs' : '')}

subdir('support')
subdir('unit')
subdir('robust')
subdir('fuzz')
subdir('cuda')
subdir('cli')
subdir('container')
subdir('trace')
subdir('rewrite')
subdir('gpu')
subdir('doctor')
subdir('corpus')
subdir('bench')
subdir('package')
subdir('python')
subdir('guides')
