package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The protocols of OTLP.
const (
	overProtobuf = "http/protobuf"
	overJSON     = "http/json"
	overGRPC     = "grpc"
)

const (
	exporterPrefix = "OTEL_EXPORTER_OTLP_"
	grpcPath       = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	wantPairs      = "want KEY=VALUE pairs with commas between them, and %2C for a comma or %25 for a percent sign in a value"
)

// A collector is where spans go, and how.
type collector struct {
	url      *url.URL
	protocol string
	header   http.Header
	gzip     bool
	timeout  time.Duration
	tls      *tls.Config
}

// String leaves out the login and the query, which may hold a key.
func (c *collector) String() string {
	return c.url.Scheme + "://" + c.url.Host + strings.TrimSuffix(c.url.Path, grpcPath)
}

// environment gives the value of a variable.
type environment func(name string) string

type variable struct{ name, value string }

func (e environment) get(name string) variable { return variable{name, strings.TrimSpace(e(name))} }

// exporter returns a setting of the exporter, in its form for traces if that is set.
func (e environment) exporter(setting string) variable {
	if v := e.get(exporterPrefix + "TRACES_" + setting); v.value != "" {
		return v
	}
	return e.get(exporterPrefix + setting)
}

// oneOf returns the value in lower case, or the first choice if it is not set.
func (v variable) oneOf(choices ...string) (string, error) {
	value := cmp.Or(strings.ToLower(v.value), choices[0])
	if !slices.Contains(choices, value) {
		return "", fmt.Errorf("%s: %.100q is not supported; want one of %s", v.name, v.value, strings.Join(choices, ", "))
	}
	return value, nil
}

// count returns a whole number from least on, or 0 if it is not set.
func (v variable) count(least uint64) (int, error) {
	n, err := strconv.ParseUint(v.value, 10, 31)
	if v.value != "" && (err != nil || n < least) {
		return 0, fmt.Errorf("%s: found %.100q, want a whole number from %d on, with no unit; times are in milliseconds", v.name, v.value, least)
	}
	return int(n), nil
}

// collector returns nil if traces are off. The error names every variable that is wrong.
func (e environment) collector() (*collector, error) {
	disabled, disabledErr := e.get("OTEL_SDK_DISABLED").oneOf("false", "true")
	chosen := e.get("OTEL_TRACES_EXPORTER")
	exporter, exporterErr := chosen.oneOf("otlp", "none")
	if disabled == "true" || exporter == "none" || chosen.value == "" && e.exporter("ENDPOINT").value == "" {
		return nil, nil
	}
	c, errs := &collector{}, []error{disabledErr, exporterErr, e.checkSDK()}
	var err error
	c.protocol, err = e.exporter("PROTOCOL").oneOf(overProtobuf, overJSON, overGRPC)
	errs = append(errs, err)
	c.url, err = e.endpoint(c.protocol)
	errs = append(errs, err)
	c.header, err = e.exporter("HEADERS").pairs()
	errs = append(errs, err)
	c.tls, err = e.tls()
	compression, compressionErr := e.exporter("COMPRESSION").oneOf("none", "gzip")
	milliseconds, timeoutErr := e.exporter("TIMEOUT").count(0)
	if err := errors.Join(append(errs, err, compressionErr, timeoutErr)...); err != nil {
		return nil, err
	}
	c.gzip, c.timeout = compression == "gzip", time.Duration(cmp.Or(milliseconds, 10_000))*time.Millisecond
	return c, nil
}

func (e environment) endpoint(protocol string) (*url.URL, error) {
	v, usual := e.exporter("ENDPOINT"), "http://localhost:4318"
	if protocol == overGRPC {
		usual = "http://localhost:4317"
	}
	text := cmp.Or(v.value, usual)
	if protocol == overGRPC && !strings.Contains(text, "://") { // gRPC's own way to write an address
		if strings.EqualFold(e.exporter("INSECURE").value, "true") {
			text = "http://" + text
		} else {
			text = "https://" + text
		}
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("%s: want a URL that begins with http:// or https://, such as %s", v.name, usual) // its own may hold a key
	}
	if protocol == overGRPC {
		address.Path = grpcPath
	} else if v.name == exporterPrefix+"ENDPOINT" {
		address.Path = strings.TrimRight(address.Path, "/") + "/v1/traces"
	}
	return address, nil
}

// pairs reads a list of headers. Its error quotes nothing, since any part may be a secret.
func (v variable) pairs() (http.Header, error) {
	header, isName := http.Header{}, regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$").MatchString
	for i, pair := range strings.Split(v.value, ",") {
		name, value, found := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); name == "" && !found {
			continue
		}
		value, err := url.PathUnescape(strings.TrimSpace(value))
		if !found || err != nil || !isName(name) || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' }) {
			return nil, fmt.Errorf("%s: item %d cannot be read; %s", v.name, i+1, wantPairs)
		}
		header.Set(name, value)
	}
	return header, nil
}

func (e environment) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if v := e.exporter("CERTIFICATE"); v.value != "" {
		text, err := os.ReadFile(v.value)
		if err != nil {
			return nil, fmt.Errorf("%s: want the path of a PEM file: %w", v.name, withoutPath(err))
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s: %s has no certificate in PEM form", v.name, v.value)
		}
	}
	if certificate, key := e.exporter("CLIENT_CERTIFICATE"), e.exporter("CLIENT_KEY"); certificate.value+key.value != "" {
		pair, err := tls.LoadX509KeyPair(certificate.value, key.value)
		if err != nil {
			return nil, fmt.Errorf("%s and %s: want the paths of two PEM files: %w", certificate.name, key.name, withoutPath(err))
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// withoutPath keeps a key that was given in place of its path out of the log.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return failure.Err
	}
	return err
}

// checkSDK checks the variables that the SDK reads itself, and would pass over if they were wrong.
func (e environment) checkSDK() error {
	sampler, err := e.get("OTEL_TRACES_SAMPLER").oneOf(
		"parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio", "always_on", "always_off", "traceidratio")
	errs := []error{err}
	if v := e.get("OTEL_TRACES_SAMPLER_ARG"); v.value != "" && strings.HasSuffix(sampler, "ratio") {
		if share, err := strconv.ParseFloat(v.value, 64); err != nil || !(0 <= share && share <= 1) {
			errs = append(errs, fmt.Errorf("%s: found %.100q, want a number from 0 to 1, such as 0.25", v.name, v.value))
		}
	}
	for name, least := range map[string]uint64{"SCHEDULE_DELAY": 1, "EXPORT_TIMEOUT": 0, "MAX_QUEUE_SIZE": 1, "MAX_EXPORT_BATCH_SIZE": 1} {
		_, err := e.get("OTEL_BSP_" + name).count(least)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// propagatorWarning is "" unless OTEL_PROPAGATORS asks for more or less than the host does.
func (e environment) propagatorWarning() string {
	v := e.get("OTEL_PROPAGATORS")
	for name := range strings.SplitSeq(strings.ToLower(v.value), ",") {
		if name = strings.TrimSpace(name); name != "" && name != "tracecontext" && name != "baggage" {
			return fmt.Sprintf("%s: %.100q is not supported; the host always uses tracecontext, and no other", v.name, name)
		}
	}
	return ""
}
