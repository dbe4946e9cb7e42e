# shellcheck shell=bash
# Sourced by the checks that need the package built by clang with instruments in it.
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

# A roomy heap makes R collect less often, which is slow when every free() is checked.
export R_NSIZE=4M R_VSIZE=128M

need_to_instrument() { need_to_test clang libclang-rt-dev llvm "$@"; }

# Leaves a file's time alone if its text is the same, so that make does the least.
write_if_changed() {
  cat >"$1.new"
  if cmp -s "$1.new" "$1"; then rm "$1.new"; else mv "$1.new" "$1"; fi
}

# Writes one source for each folder of src into $1. Most of a build's time would otherwise go on library headers.
write_units() {
  local folder unit
  for folder in $(find src -name '*.cpp' -printf '%h\n' | sort -u); do
    find "$folder" -maxdepth 1 -name '*.cpp' | LC_ALL=C sort | sed "s|.*|#include \"$PWD/&\"|" |
      write_if_changed "$1/unit-$(tr / - <<<"${folder#src/core/}").cpp"
  done
  # Those of folders that have gone.
  for unit in "$1"/unit-*.cpp; do [ -e "$(head -n 1 "$unit" | cut -d '"' -f 2)" ] || rm "$unit"; done
}

# Usage: install_instrumented NAME FLAGS...
# Builds in .rlib/NAME, which it calls `home`, and puts the result first among R's libraries.
install_instrumented() {
  home=$library/$1
  shift
  local package=$home/histboost
  mkdir -p "$package/src" "$home/library"
  ln -sfn "$PWD"/{DESCRIPTION,NAMESPACE,configure,R,data,inst} "$package"
  ln -sf "$PWD/src/Makevars.in" "$package/src"
  write_units "$package/src"
  # The sanitizers' runtimes come with the process, since they must be there before R is.
  printf '%s\n' 'CXX17 = clang++' "CXX17FLAGS = -O1 -gline-tables-only -I$PWD/src $*" \
    'SHLIB_CXX17LD = clang++' 'SHLIB_CXX17LDFLAGS = -shared -fprofile-instr-generate' >"$home/Makevars"
  if ! R_MAKEVARS_USER=$home/Makevars R CMD INSTALL --library="$home/library" --no-docs --no-byte-compile \
    --no-test-load --configure-args=--without-cuda "$package" >"$home/build.log" 2>&1; then
    grep -iE -A 3 'error[: ]' "$home/build.log" | head -n 60 >&2
    echo "The build failed: see $home/build.log" >&2
    return 1
  fi
  R_LIBS=$home/library:$R_LIBS
  instrument_flags=$*
}

# The C++ tests, on the objects that install_instrumented has made.
test_core() {
  make -sf tests/core/Makefile BUILD="$home/histboost/src" OUT="$home/core-tests" CXX=clang++ FLAGS="$instrument_flags"
}

address_flags=('-fsanitize=address,undefined' -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)

# One build serves tools/sanitize, tools/fuzz and tools/coverage, so it also counts edges and lines.
install_with_address_checks() {
  install_instrumented address "${address_flags[@]}" -fsanitize-coverage=inline-8bit-counters,pc-table \
    -fprofile-instr-generate -fcoverage-mapping
  export LLVM_PROFILE_FILE=/dev/null
}

address_runtime() { clang++ -print-file-name="libclang_rt.asan-$(uname -m).so"; }

# Usage: sanitized COMMAND...
# Reports go to files, since the tests hide what their child processes print.
sanitized() {
  local reports=$home/reports status=0
  rm -rf "$reports"
  mkdir "$reports"
  # R frees nothing as it ends, and tests ask for more memory than there is.
  local options=log_path=$reports/report:allocator_may_return_null=1
  ASAN_OPTIONS=$options:detect_leaks=0:malloc_context_size=8 UBSAN_OPTIONS=$options:print_stacktrace=1 \
    TSAN_OPTIONS=$options "$@" || status=$?
  if grep -rh SUMMARY "$reports" | sort | uniq -c; then
    echo "The sanitizers' reports are in $reports" >&2
    return 1
  fi
  return $status
}
