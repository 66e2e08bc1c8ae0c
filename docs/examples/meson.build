project('examples', 'c', 'cpp', default_options: ['cpp_std=c++17'])

# The installed library or, failing that, subprojects/fatinspect.wrap.
fatinspect = dependency('fatinspect', version: '>= 1.2')

executable('can_run', 'can_run.c', dependencies: fatinspect)
executable('explain', 'explain.cpp', dependencies: fatinspect)
