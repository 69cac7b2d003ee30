#!/bin/sh
# Installs FFmpeg with the system's package manager, unless it is already there.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

give_up() {
    echo "FFmpeg is missing, and $1." >&2
    echo "Install it with its shared libraries (without root: conda install -c conda-forge ffmpeg), then try again." >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"
    elif has sudo; then sudo "$@"
    else give_up "installing it needs root"
    fi
}

if has ffmpeg; then exit 0; fi
echo "Installing FFmpeg" >&2
if has apt-get; then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ffmpeg
elif has brew; then brew install ffmpeg
elif has dnf; then as_root dnf install -y ffmpeg-free
elif has pacman; then as_root pacman -S --noconfirm ffmpeg
elif has zypper; then as_root zypper --non-interactive install ffmpeg
else give_up "no known package manager was found"
fi
