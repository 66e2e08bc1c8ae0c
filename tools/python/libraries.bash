# shellcheck shell=bash disable=SC2034 # build-wheel reads the lists
# The libraries that the wheel bundles, and how each is built. To add one, give it a line in
# `libraries` and a function build_NAME, and add its pkg-config name to `lib_packages` in
# lib/meson.build. build-wheel fetches its sources and copies its notice. When a security update
# replaces a version, Debian withdraws it. The build then stops, and names the version to raise.
#
# A function runs among the unpacked sources, with $CC, $AR and $CFLAGS set for the processor $arch.
# It installs the headers, a static library and a pkg-config file under $prefix.

# Each is NAME=VERSION of a Debian source package. Those of one list are built at the same time, so
# they cannot need each other. The codecs are built first.
codecs=(
    xz-utils=5.4.1-1+deb12u2
    libzstd=1.5.7+dfsg-1
    zlib=1:1.3.dfsg+really1.3.1-1+deb13u1
    lz4=1.9.4-1
    libisal=2.30.0-5
    bzip2=1.0.8-5
)
libraries=(
    libarchive=3.6.2-1+deb12u5
    elfutils=0.188-2.1
    squashfs-tools-ng=1.3.2-1
    libiberty=20230104-1
    nettle=3.8.1-2
    jansson=2.14-2
    libyaml=0.2.5-1
)
# Where those versions are looked for.
debian_releases=(bookworm trixie)

# What ISA-L's assembly needs.
declare -A assembler=([x86_64]=nasm [aarch64]=gcc-aarch64-linux-gnu)

: "${arch:?}" "${prefix:?}"

# usage: configure [OPTION]...
configure()
{
    [[ -f configure ]] || autoreconf --install
    ./configure --host="$arch-linux-gnu" --prefix="$prefix" --disable-shared --enable-static \
        --disable-dependency-tracking "$@"
}

build_zlib()
{
    ./configure --prefix="$prefix" --static
    make install
}

build_bzip2()
{
    make libbz2.a CC="$CC" AR="$AR" RANLIB="$RANLIB" CFLAGS="$CFLAGS"
    cp libbz2.a "$prefix/lib"
    cp bzlib.h "$prefix/include"
}

build_xz-utils()
{
    configure --disable-nls --disable-threads
    make -C src/liblzma install
}

build_lz4()
{
    make -C lib install PREFIX="$prefix" BUILD_SHARED=no
}

build_libzstd()
{
    make -C lib install-static install-includes install-pc PREFIX="$prefix" \
        ZSTD_LIB_DICTBUILDER=0 ZSTD_LEGACY_SUPPORT=5
}

build_libisal()
{
    local tools=(CC="$CC $CFLAGS")
    # Only GNU's assembler takes its code for Arm.
    [[ $arch == x86_64 ]] || tools+=(AS="aarch64-linux-gnu-gcc -D__ASSEMBLY__")
    make -f Makefile.unx lib units="crc igzip" host_cpu="$arch" "${tools[@]}"
    cp bin/isa-l.a "$prefix/lib/libisal.a"
    cp -r include "$prefix/include/isa-l"
    sed -E "s#@(exec_)?prefix@#$prefix#; s#@(lib|include)dir@#$prefix/\1#; s#@VERSION@#2#" \
        libisal.pc.in >"$prefix/lib/pkgconfig/libisal.pc"
}

build_nettle()
{
    configure --libdir="$prefix/lib" --disable-public-key --disable-openssl --disable-documentation
    make install-static install-headers install-pkgconfig
}

build_jansson()
{
    configure
    make install
}

build_libyaml()
{
    configure
    make install SUBDIRS="include src"
}

build_libiberty()
{
    cd libiberty || return
    configure --enable-install-libiberty
    make install
}

build_elfutils()
{
    configure --disable-nls --disable-debuginfod --disable-libdebuginfod
    make -C libelf install-libLIBRARIES install-includeHEADERS
    cp config/libelf.pc "$prefix/lib/pkgconfig"
}

build_libarchive()
{
    autoreconf --install --force # Debian's patches change the inputs of `configure`
    configure --disable-acl --disable-xattr --without-libb2 --without-lzo2 --without-expat \
        --without-xml2 --without-openssl --without-nettle
    make install-libLTLIBRARIES install-includeHEADERS install-pkgconfigDATA
}

# liblzo2 is under the GPL. Without it, libsquashfs says that it does not support LZO.
build_squashfs-tools-ng()
{
    configure --without-tools --without-lzo --without-pthread
    make install
}
