# Sourced by the other scripts. Installs what is missing, enters the repository, and puts the tools on the PATH.
#
#   PYTHON             the interpreter to use (default: python3)
#   STOKER_TEST_CACHE  where the test dependencies are kept, about 10 GB (default: ~/.cache/stoker)

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
repository=$PWD

fail() {
  echo "error: $*" >&2
  exit 1
}

apt_install() {
  local as_root=()
  command -v apt-get >/dev/null || fail "install your system's equivalent of these Debian packages: $*"
  if [ "$(id -u)" != 0 ]; then
    command -v sudo >/dev/null || fail "ask an administrator to run: apt-get install $*"
    as_root=(sudo)
  fi
  echo "Installing system packages: $*"
  { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"; } ||
    fail "that did not work. Run as root: apt-get install $*"
}

# Installs a Debian package unless the command that follows succeeds.
require_package() {
  "${@:2}" >/dev/null 2>&1 || apt_install "$1"
}

has_header() {
  echo | "${CXX:-c++}" -E -x c++ -include stdio.h -include "$1" -
}

python=${PYTHON:-python3}
[ -n "${PYTHON:-}" ] || require_package python3 command -v python3
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
  fail "stoker needs Python 3.11 or later. Name one in the variable PYTHON, which is now $python."
python_version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
require_package g++ command -v "${CXX:-c++}"
require_package libjpeg-dev has_header jpeglib.h
require_package libisal-dev has_header isa-l/igzip_lib.h
require_package libwebp-dev has_header webp/decode.h
require_package "python$python_version-venv" "$python" -c 'import ensurepip'
require_package "python$python_version-dev" test -f "$("$python" -c \
  'import sysconfig; print(sysconfig.get_path("include"))')/Python.h"

# All checkouts share the dependencies, so stoker itself is never installed among them.
dependencies=$(realpath -m "${STOKER_TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/stoker}/python$python_version")
minio=${dependencies%/*}/minio
export STOKER_ALBUMENTATIONS_1=$dependencies/albumentations-1
mkdir -p "$dependencies"
unset PYTHONPATH
# The checks compile the same sources several times, and from fresh clones.
require_package ccache command -v ccache
export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache
export TRITON_CACHE_DIR=${dependencies%/*}/triton
export CCACHE_DIR=${dependencies%/*}/ccache CCACHE_MAXSIZE=1G CCACHE_BASEDIR=$repository CCACHE_NOHASHDIR=1
(
  flock 9
  wanted=$("$python" -c '
import tomllib
project = tomllib.load(open("pyproject.toml", "rb"))
del project["dependency-groups"]["albumentations-1"]
groups = project["build-system"]["requires"], project["project"]["dependencies"], *project["dependency-groups"].values()
print(*sum(groups, []), sep="\n")')
  "$dependencies/bin/python" -c 'import pip' 2>/dev/null || "$python" -m venv --clear "$dependencies"
  if [ "$wanted" != "$(cat "$dependencies/installed.txt" 2>/dev/null)" ]; then
    echo "Installing the test dependencies in $dependencies. The first time, that takes several GB and some minutes."
    echo "$wanted" >"$dependencies/wanted.txt"
    "$dependencies/bin/python" -m pip install --quiet --requirement "$dependencies/wanted.txt"
    mv "$dependencies/wanted.txt" "$dependencies/installed.txt"
  fi
  wanted=$("$python" -c '
import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["dependency-groups"]["albumentations-1"], sep="\n")')
  if [ "$wanted" != "$(cat "$STOKER_ALBUMENTATIONS_1/installed.txt" 2>/dev/null)" ]; then
    rm -rf "$STOKER_ALBUMENTATIONS_1"
    "$dependencies/bin/python" -m pip install --quiet --no-deps --target "$STOKER_ALBUMENTATIONS_1" \
      --requirement <(echo "$wanted")
    echo "$wanted" >"$STOKER_ALBUMENTATIONS_1/installed.txt"
  fi
  # The S3 server that the readers are tested against. Debian has none that runs without a cluster.
  if ! command -v minio >/dev/null && [ ! -x "$minio/bin/minio" ]; then
    installer=$(command -v micromamba mamba conda | head -n 1) || true
    rm -rf "$minio"
    { [ -n "$installer" ] &&
      "$installer" create --yes --quiet --prefix "$minio" --override-channels --channel conda-forge minio-server; } ||
      echo "warning: the S3 tests need minio on the PATH, or micromamba to install it from conda-forge" >&2
  fi
) 9>"$dependencies.lock"
export PATH=$dependencies/bin:$PATH:$minio/bin

# Builds this checkout into build/NAME/venv, a small environment that borrows the dependencies, and activates that.
# The other arguments go to pip. The compiler's output is kept, so only what has changed is compiled again.
install_checkout() {
  local folder=$repository/build/$1 packages=lib/python$python_version/site-packages
  echo "Building stoker in $folder"
  "$python" -m venv --clear --without-pip "$folder/venv"
  echo "import site; site.addsitedir('''$dependencies/$packages''')" >"$folder/venv/$packages/dependencies.pth"
  export PATH=$folder/venv/bin:$PATH
  "$folder/venv/bin/python" -m pip install --quiet --no-deps --no-build-isolation \
    --config-settings "build-dir=$folder/$python_version" "${@:2}" "$repository"
}
