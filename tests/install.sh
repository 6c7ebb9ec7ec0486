#!/usr/bin/env bash
# Installs the build in BUILD into a scratch prefix and as an unpacked package, and uses each.
set -euo pipefail
trap 'echo "$0: line $LINENO failed" >&2' ERR
cd "$(dirname "$0")/.."
scratch=$(mktemp --directory)
trap 'rm --recursive --force -- "$scratch"' EXIT
unset LD_LIBRARY_PATH OCL_ICD_VENDORS DESTDIR
export ICD_DIR=$scratch/vendors
first="$scratch/my prefix" second=$scratch/second
mkdir "$ICD_DIR"
echo libother.so >"$ICD_DIR/other.icd"

PREFIX=$first scripts/install >/dev/null
[[ $(OCL_ICD_VENDORS=$ICD_DIR clinfo --list) == *Clinker*Device* ]]
[[ $("$first/bin/clinker" run -- ldd "$(command -v clinfo)") == *"=> $first/lib/clinker/libOpenCL.so.1"* ]]
[[ $("$first/bin/clinker" doctor) == *"$first/lib/clinker/libOpenCL.so"*"Clinker works"* ]]
diff --recursive docs "$first/share/doc/clinker/docs"

# A second copy neither takes over the first's registration nor removes it.
[[ $(PREFIX=$second scripts/install) == *"belongs to another copy"* ]]
PREFIX=$second scripts/install --remove >/dev/null
[[ $(<"$ICD_DIR/clinker.icd") == "$first/lib/clinker/libOpenCL.so" ]]
PREFIX=$first scripts/install --remove >/dev/null
[[ $(find "$scratch" ! -type d) == "$ICD_DIR/other.icd" ]]

scripts/make-deb "$scratch" >/dev/null
dpkg-deb --extract "$scratch"/clinker_*.deb "$scratch/root"
[[ $(<"$scratch/root/etc/OpenCL/vendors/clinker.icd") == /usr/lib/clinker/libOpenCL.so ]]
[[ $("$scratch/root/usr/bin/clinker" run -- clinfo --list) == *Clinker*Device* ]]
echo "Both ways of installing work."
