# shellcheck shell=bash
# Installs what ./dev needs and the machine lacks. Sourced by ./dev, which uses these lists.
# shellcheck disable=SC2034

build_packages=(g++ cmake ninja-build pkg-config scdoc python3 catch2 libfmt-dev
    libboost-program-options-dev libzstd-dev liblz4-dev libarchive-dev libbrotli-dev
    zlib1g-dev liblzma-dev libbz2-dev rapidjson-dev libcctz-dev tzdata libisal-dev
    libcurl4-openssl-dev libssl-dev libpugixml-dev libicu-dev)
deb_packages=(dpkg-dev file)
test_packages=("${deb_packages[@]}" postgresql python3-pytest python3-pytest-xdist
    python3-pytest-timeout openssl parallel jq
    git zstd lz4 brotli bzip2 xz-utils pgbackrest barman rsync chromium zsh
    locales-all postgresql-15-postgis-3 postgresql-15-postgis-3-scripts)
lint_packages=(git clang-format clang-tidy flake8 mypy shellcheck)
# llvm has the symbolizer, without which a report shows only addresses.
fuzz_packages=(clang libclang-rt-dev llvm zstd lz4 brotli)
bench_packages=(postgresql pgbackrest time)

# Debian's interpreter, which sees Debian's packages whatever else is on the PATH.
python=/usr/bin/python3

fail() {
    echo "dev: $*" >&2
    exit 2
}

need_packages() {
    local package missing=()
    for package in "$@"; do
        if [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" != installed ]; then
            missing+=("$package")
        fi
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "dev: installing ${missing[*]}" >&2
    install_packages "${missing[@]}" ||
        fail "could not install them; as root, run: apt-get install ${missing[*]}"
}

install_packages() {
    local as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq >&2 &&
        "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq --no-install-recommends "$@" >&2
}

# An upgrade restarts the machine's own clusters, so only `setup` does this, and CI with it.
upgrade_debian_postgres() {
    local server majors=()
    for server in /usr/lib/postgresql/*/bin/postgres; do
        server=${server#/usr/lib/postgresql/}
        majors+=("postgresql-${server%%/*}" "postgresql-client-${server%%/*}")
    done
    install_packages "${majors[@]}" ||
        fail "could not upgrade PostgreSQL; as root, run: apt-get install ${majors[*]}"
}

# need_releases CHOICE: installs the chosen PostgreSQL releases from conda-forge.
need_releases() {
    local prefixes prefix packages
    prefixes=$($python -m harness "$1") || exit 2
    [ -n "$prefixes" ] || return 0
    command -v micromamba >/dev/null ||
        fail "releases other than Debian's are installed with micromamba, which Debian lacks." \
            "It is one program: take bin/micromamba from conda-forge's package of that name," \
            "or see \"Micromamba Installation\" in Mamba's manual, and put it on the PATH." \
            "Without --release, the tests use Debian's PostgreSQL."
    while read -r prefix; do
        echo "dev: installing PostgreSQL ${prefix##*/} in $prefix" >&2
        packages=("postgresql=${prefix##*/}")
        [[ ${prefix##*/} != 18.* ]] || packages+=(pgvector)
        # Readable by everyone, because under root the servers run as postgres.
        (umask 022 && micromamba create -q -y -p "$prefix" --override-channels -c conda-forge \
            "${packages[@]}" </dev/null >&2)
    done <<<"$prefixes"
}

# Debian has no S3 server. Without one, the tests of buckets are skipped and say so.
need_minio() {
    local prefix=${WALKIT_MINIO:-/var/tmp/walkit-minio}
    [ ! -x "$prefix/bin/minio" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "dev: MinIO is installed with micromamba, which is not on the PATH" >&2
        return 0
    fi
    echo "dev: installing MinIO in $prefix" >&2
    micromamba create -q -y -p "$prefix" --override-channels -c conda-forge minio-server \
        </dev/null >&2
}
