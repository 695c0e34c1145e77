package dashboard_test

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"

	"github.com/plughost/plughost/e2e/internal/rig"
)

// proxyName is not this machine's own name, but Chromium is told to find it on loopback.
const proxyName = "plughost.test"

// The headers are those of Debian's proxy_params. Below the prefix, Host is left to nginx, which sends the upstream's.
const nginxConfig = `
daemon off;
pid nginx.pid;
error_log stderr;
events {}
http {
    access_log off;
    proxy_max_temp_file_size 0;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    gzip on; gzip_types application/json text/javascript; gzip_min_length 1;
    server {
        listen %[1]s ssl http2;
        ssl_certificate cert.pem;
        ssl_certificate_key cert.pem;
        location / {
            proxy_pass %[2]s;
            proxy_set_header Host $host;
            proxy_set_header X-Real-IP $remote_addr;
            proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
            proxy_set_header X-Forwarded-Proto $scheme;
        }
        location /ops/plughost/ {
            proxy_pass %[2]s/;
            proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
        }
        location /bare/ {
            proxy_pass %[2]s/;
        }
    }
}
`

// startNginx puts nginx with TLS in front of a host, and returns its URL.
func startNginx(b tab, h *rig.Host) string {
	program := rig.Need(b, cmp.Or(found("/usr/sbin/nginx"), "nginx"))
	borrowed := httptest.NewTLSServer(nil) // for its certificate
	borrowed.Close()
	key, err := x509.MarshalPKCS8PrivateKey(borrowed.TLS.Certificates[0].PrivateKey)
	b.must(err)
	h.Write("nginx/cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: borrowed.Certificate().Raw}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	// nginx cannot choose a free port, but it takes over the sockets that $NGINX lists.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	b.must(err)
	defer listener.Close()
	socket, err := listener.File()
	b.must(err)
	defer socket.Close()
	h.Write("nginx/nginx.conf", fmt.Sprintf(nginxConfig, listener.Addr(), h.URL))
	cmd := exec.Command(program, "-p", h.Path("nginx"), "-c", "nginx.conf", "-e", "stderr")
	cmd.Env, cmd.ExtraFiles, cmd.Stderr = []string{"NGINX=3;"}, []*os.File{socket}, b.Output()
	startGroup(b.T, cmd)
	return fmt.Sprintf("https://%s:%d", proxyName, listener.Addr().(*net.TCPAddr).Port)
}

func worksBehindNginx(b tab) {
	h := rig.Start(b.T, bank())
	site := startNginx(b, h)
	for i, address := range []string{site + "/", site + "/ops/plughost"} {
		b.open(address)
		b.shows("#view", "Sign in to see this host") // although the proxy is on loopback
		b.open(strings.Replace(strings.TrimSpace(h.CLI("ui")), h.URL, strings.TrimSuffix(address, "/"), 1))
		b.shows("tbody", "bank")

		b.visit("#/plugins/bank/config")
		b.fill("[name=ttl]", fmt.Sprint(700+i, "\r"))
		b.shows("#toast", "saved and in force")
		h.Configured("bank", "ttl", float64(700+i))
		b.visit("#/tools/bank/pay")
		b.fill("[name=account]", "9007199254740993\r")
		b.shows("dialog", "9007199254740993")
		b.press("Confirm")
		b.shows("[data-key=Result]", `"paid": 9007199254740993`)
		b.visit("#/calls")
		b.count(".calls tbody tr:has(.tag)", i+1)
		b.requestsOnlyBelow(address)
	}

	b.open(strings.Replace(strings.TrimSpace(h.CLI("ui")), h.URL, site+"/bare", 1))
	b.shows("dialog", "X-Forwarded-For")
}
