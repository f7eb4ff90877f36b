# Sourced by the other scripts: the Debian 12 packages that Millrace needs, and how to get and build it.

packages=(
  ccache cmake g++ ninja-build pkg-config python3
  libcli11-dev libfarmhash-dev libfast-float-dev libfmt-dev libgif-dev libhwy-dev libisal-dev libjpeg-dev libkissfft-dev
  libpng-dev libprotobuf-dev librandom123-dev libre2-dev libutf8proc-dev nlohmann-json3-dev protobuf-compiler zlib1g-dev
  fonts-inter fonts-jetbrains-mono libgl-dev libqcustomplot-dev qt6-base-dev qt6-qpa-plugins qt6-svg-dev
  dpkg-dev file patchelf
)

install_missing() {
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | head -n 1) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing${as_root[*]:+, through sudo}: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Builds the named targets, or all, in the checkout given first.
build() {
  install_missing "${packages[@]}"
  [[ -f $1/build/build.ninja ]] || cmake -S "$1" --preset release
  cmake --build "$1/build" --parallel "$(nproc)" --target "${@:2}"
}
