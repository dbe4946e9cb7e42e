# shellcheck shell=bash
# Sourced by the tools: moves to the repository's root and points R at a library inside it.
set -euo pipefail
# Where standard input is closed, the next file to be opened takes its place, which breaks nvcc among others.
[[ -e /dev/stdin ]] || exec </dev/null
cd "$(dirname "${BASH_SOURCE[0]}")/.."

library=$PWD/.rlib
mkdir -p "$library"
export R_LIBS=$library${R_LIBS:+:$R_LIBS}
export MAKEFLAGS=${MAKEFLAGS:--j$(nproc)}

# Installs those of the named Debian packages that are missing.
need() {
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get, so its equivalents of these must be installed already: $*" >&2
    return
  fi
  local package missing=() sudo=()
  for package; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
}

need_to_build() { need r-base-dev r-cran-{rcpp,rcppeigen,matrix,data.table,jsonlite,cli,rlang} "$@"; }
need_to_test() { need_to_build r-cran-{testthat,callr,withr,tibble,bit64,dbi,rsqlite,ggplot2} "$@"; }
need_to_lint() { need_to_test r-cran-{lintr,pkgload} clang-format clang-tidy shellcheck "$@"; }

install_package() { R CMD INSTALL --library="$library" "$@" .; }
