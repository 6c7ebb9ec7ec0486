#!/usr/bin/env bash
# Runs the MPI example with two ranks on this machine, on the build in BUILD.
set -euo pipefail
trap 'echo "$0: line $LINENO failed, after:" >&2; echo "${output:-}" >&2' ERR
scratch=$(mktemp --directory)
trap 'rm --recursive --force -- "$scratch"' EXIT
mpicc.mpich -Wall -Wextra -Werror -o "$scratch/pi" "$(dirname "$0")/../examples/mpi/pi.c" -lOpenCL

# The first device, opened twice, stands in for two. The ranks talk through shared memory alone.
export CLINKER_DEVICES=0,0 CLINKER_CACHE_DIR=$scratch/cache CLINKER_LOG=debug UCX_TLS=self,sm
two_ranks() { timeout 120 mpiexec.mpich -launcher fork -hosts localhost -n 2 "$BUILD/clinker" run -- "$scratch/pi" 2>&1; }

output=$(two_ranks)
[[ $output == *"rank 0 uses device 0 of 2"* && $output == *"rank 1 uses device 1 of 2"* ]]
[[ $output == *"pi is about 3.14159"* ]]

# Both ranks find what the first run built.
output=$(two_ranks)
[[ $output == *"pi is about 3.14159"* ]]
[[ $(grep --count "the cache has the Kernel SPIR-V" <<<"$output") == 2 ]]
[[ $(grep --count "the cache has the Vulkan SPIR-V" <<<"$output") == 2 ]]
echo "Two ranks chose a device each, and shared a cache."
