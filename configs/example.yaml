# Every key is optional. docs/settings.md explains them.
run: nightly
labels:
  - compiler=clang-23
date: "2026-03-14"
jobs: 8
atol: 0
rtol: 1e-6
min_efficiency: 0.5
require_replay: true
argument_limit: 2048
worst_elements: 10
stale_after: 1m

# For compare and history.
min_effect: 0.05
threshold: 0
fail_within: 1
thresholds:
  total_cycles: 0.02

rules:
  # Results near zero need an absolute tolerance.
  - kernel: "smooth:*"
    buffer: out
    atol: 1e-15

  # A buffer passed as void *, or in a build without -g, has no type of its own.
  - kernel: "sim::scale<float>"
    buffer: f
    type: f32

  # A buffer that neither a log nor an argument reveals.
  - folder: "solver/*"
    kernel: relax
    buffer: residual
    byte_offset: 4096
    elements: 512
    type: f64

  # The main loop must keep nine in ten of its lanes at work.
  - kernel: "gemm*"
    min_efficiency: 0.9

  # It stays in the report, and out of the exit code.
  - folder: histogram
    kernel: "main:14"
    known_failure: true
