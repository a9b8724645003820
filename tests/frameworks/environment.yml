# What `./dev test-frameworks` installs. Its Python must be the toolchain's version.
name: cutec-frameworks
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch-cpu=2.13.0
  - libblas=*=*openblas
  - numpy=2
  - pip
  - pip:
      - apache-tvm-ffi==0.1.16
      - jax==0.12.2
      - jaxlib==0.12.2
