package daemon

import (
	"crypto/x509"
	"net"
	"testing"
)

func TestALinkHasANameOfTheCertificateThatLeadsToTheListener(t *testing.T) {
	for _, c := range []struct {
		ip    string
		names []string
		want  string
	}{
		{"0.0.0.0", []string{"*.invalid", "team.example.com"}, "team.example.com"},
		{"0.0.0.0", []string{"team.example.com", "localhost"}, "localhost"},
		{"192.0.2.7", []string{"team.example.com"}, "team.example.com"},
		{"127.0.0.1", []string{"team.example.com"}, "127.0.0.1"},
		{"::1", nil, "[::1]"},
	} {
		got := publicURL(&net.TCPAddr{IP: net.ParseIP(c.ip), Port: 7420}, &x509.Certificate{DNSNames: c.names})
		if want := "https://" + c.want + ":7420"; got != want {
			t.Errorf("%s with %q: got %s, want %s", c.ip, c.names, got, want)
		}
	}
}
