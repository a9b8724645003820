# With cutec on PATH: meson setup out && meson compile -C out && out/saxpy_simulated
project('saxpy', 'cpp', default_options: ['cpp_std=c++17'])

cutec = find_program('cutec')
cutec_include = run_command(cutec, '--include-dir', check: true).stdout().strip()
cuda_include = run_command(cutec, '--cuda-include-dir', check: true).stdout().strip()

# It changes with the compiler, and when a new file would be read.
stamp = custom_target(
  output: 'saxpy.stamp',
  build_always_stale: true,
  command: [cutec, 'stamp', '@OUTPUT@', '@OUTDIR@/saxpy.lookups'],
)
header = custom_target(
  input: ['saxpy.cute', stamp],
  output: 'saxpy.h',
  depfile: 'saxpy.d',
  command: [
    cutec, '@INPUT0@', '--arch', 'sm_80,sm_90a', '-o', '@OUTDIR@',
    '--depfile', '@DEPFILE@', '--lookups', '@OUTDIR@/saxpy.lookups',
  ],
)
kernels = declare_dependency(
  sources: header,
  compile_args: ['-I' + cutec_include, '-I' + cuda_include],
  dependencies: [dependency('dl'), dependency('threads')],
)
simulator = declare_dependency(
  link_args: [cutec_include / '../lib/cutec_simulator.o', cutec_include / '../lib/libcutec_sim.a'],
)

executable('saxpy', 'saxpy.cpp', dependencies: kernels)
executable('saxpy_simulated', 'saxpy.cpp', dependencies: [kernels, simulator])
