package sandbox

// SystemFiles returns what every confined program may read.
//
// It names parts of /usr and /etc, since applications are kept in /usr/src and
// keys in /etc/ssl/private, and of /proc, which shows every command line.
func SystemFiles() []string {
	files := []string{"/nix/store", "/dev/random", "/dev/urandom"}
	for _, prefix := range []string{"/", "/usr/", "/usr/local/"} {
		for _, name := range []string{"bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include"} {
			files = append(files, prefix+name)
		}
	}
	for _, name := range []string{
		"ld.so.cache", "ld.so.conf", "ld.so.conf.d", "alternatives", "os-release", "mime.types",
		"localtime", "timezone", "locale.alias", "passwd", "group",
		"hosts", "host.conf", "resolv.conf", "nsswitch.conf", "gai.conf", "services", "protocols",
		"ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies",
		"pki/ca-trust", "pki/tls/certs", "pki/tls/openssl.cnf",
	} {
		files = append(files, "/etc/"+name)
	}
	return append(files, "/proc/cpuinfo", "/proc/meminfo", "/proc/loadavg", "/proc/stat", "/proc/uptime",
		"/sys/devices/system/cpu", "/sys/kernel/mm/transparent_hugepage")
}
