# Packs the finished tree that packaging/build names in `tree`, and leaves its files as they are.
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio

Name: cedarscope
Version: %{cedarscope_version}
Release: 1
Summary: Reads HTCondor's network traffic and says what went wrong
License: GPL-2.0-or-later
# The bundled libraries are private, so they must not be offered to other packages.
AutoReqProv: no
Requires: libc.so.6(GLIBC_2.28)(64bit)
Requires: libpcap.so.1()(64bit)
Requires: /bin/sh coreutils
Requires(post): /usr/sbin/useradd

%description
Includes its own Python and libraries, whose licences are in /usr/lib/cedarscope/licenses.

%install
cp -a %{tree}/usr %{buildroot}/

%post -f %{packaging}/after-install

%preun -f %{packaging}/before-removal

%files
/usr/bin/cedarscope
/usr/lib/cedarscope
/usr/lib/systemd/system/cedarscope.service
/usr/share/doc/cedarscope
