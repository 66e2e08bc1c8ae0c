# shellcheck shell=bash
# What tools/try, test/run and the scripts of CI share: Debian's packages, a quiet build, a test run.
# Progress goes to stderr, and nothing here reads stdin or changes the working folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/build-venv

build_packages=(gcc g++ libc6-dev meson ninja-build pkg-config
    libarchive-dev libelf-dev libiberty-dev libisal-dev libjansson-dev liblz4-dev libsquashfs-dev
    libyaml-dev libzstd-dev nettle-dev zlib1g-dev)
# shellcheck disable=SC2034 # for those who source this
test_packages=("${build_packages[@]}" acl check cpio python3 python3-jsonschema python3-packaging
    rpm siftool skopeo squashfs-tools strace umoci zsh zstd)

say()
{
    printf '%s: %s\n' "$0" "$*" >&2
}

die()
{
    say "$@"
    exit 1
}

# Runs a command, and shows its output only if it fails.
quietly()
{
    local output
    output=$("$@" 2>&1 </dev/null) && return
    printf '%s\n' "$output" >&2
    return 1
}

is_installed()
{
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

# Installs those of the named packages that are missing. Without apt, meson says what it lacks.
install_packages()
{
    command -v apt-get >/dev/null || return 0
    local name missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300)
    for name; do
        is_installed "$name" || missing+=("$name")
    done
    ((${#missing[@]})) || return 0

    say "installing with apt-get: ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "that needs root, and there is no sudo; as root, run:" \
            "apt-get install ${missing[*]}"
        apt=(sudo "${apt[@]}")
    fi
    # One broken source must not stop an install that the others can serve.
    quietly "${apt[@]}" update || say "apt-get update failed; trying with the lists that are here"
    quietly "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" ||
        die "could not install: ${missing[*]}"
}

# Installs the pinned Python tools in $venv.
install_python_tools()
{
    local wanted=$root/.ci/requirements.txt
    cmp --silent "$wanted" "$venv/requirements.txt" && return
    install_packages python3-venv
    say "installing the tools of .ci/requirements.txt in $venv"
    PATH=/usr/bin:$PATH quietly python3 -m venv --clear "$venv" || die "could not make $venv"
    quietly "$venv/bin/pip" install --requirement "$wanted" || die "pip failed"
    cp "$wanted" "$venv/requirements.txt"
}

# Where apt provides meson and the Python modules, a pyenv, conda or virtualenv must not hide them.
system_meson()
{
    if command -v apt-get >/dev/null; then
        PATH=/usr/bin:$PATH meson "$@"
    else
        meson "$@"
    fi
}

# usage: build FOLDER [OPTION OF meson setup]...
build()
{
    local folder=$1
    shift
    if [[ ! -f $folder/build.ninja ]]; then
        say "building in $folder"
        quietly system_meson setup "$folder" "$root" "$@" || die "meson setup failed"
    fi
    quietly system_meson compile -C "$folder" || die "the build in $folder failed"
}

# usage: run_tests FOLDER [OPTION OF meson test]...
# Ends with the count of single cases, and fails unless some ran and none failed.
run_tests()
{
    local folder=$1 log=$1/meson-logs/testlog.json status=0
    shift
    rm -f "$log"
    system_meson test -C "$folder" --no-rebuild --print-errorlogs "$@" </dev/null || status=$?
    python3 "$root/test/support/count.py" "$log" "$status"
}
