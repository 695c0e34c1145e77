package otlp

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
)

// The SDK and its exporters read the variables themselves. These are the ones that they leave
// to the program, and the endpoint, for which they would quietly take localhost if it were wrong.

const (
	exporterPrefix = "OTEL_EXPORTER_OTLP_"
	overGRPC       = "grpc"
)

// exporterVariable names a setting of the exporter, in its form for traces if that is set.
func exporterVariable(setting string) string {
	if name := exporterPrefix + "TRACES_" + setting; valueOf(name) != "" {
		return name
	}
	return exporterPrefix + setting
}

func valueOf(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

// oneOf returns a variable's value in lower case, or the first choice if it is not set.
func oneOf(variable string, choices ...string) (string, error) {
	value := cmp.Or(strings.ToLower(valueOf(variable)), choices[0])
	if !slices.Contains(choices, value) {
		return "", fmt.Errorf("%s: %.100q is not supported; want one of %s", variable, value, strings.Join(choices, ", "))
	}
	return value, nil
}

// chosenProtocol returns "" if traces are off. The error names every variable that is wrong.
func chosenProtocol() (string, error) {
	disabled, disabledErr := oneOf("OTEL_SDK_DISABLED", "false", "true")
	exporter, exporterErr := oneOf("OTEL_TRACES_EXPORTER", "otlp", "none")
	endpoint := exporterVariable("ENDPOINT")
	if disabled == "true" || exporter == "none" || valueOf("OTEL_TRACES_EXPORTER")+valueOf(endpoint) == "" {
		return "", nil
	}
	protocol, protocolErr := oneOf(exporterVariable("PROTOCOL"), "http/protobuf", "http/json", overGRPC)
	problems := []error{disabledErr, exporterErr, protocolErr}
	if address, err := url.Parse(cmp.Or(valueOf(endpoint), "http://localhost")); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		problems = append(problems, fmt.Errorf("%s: want a URL that begins with http:// or https://", endpoint)) // its own may hold a key
	}
	if err := errors.Join(problems...); err != nil {
		return "", err
	}
	return protocol, nil
}

// headerValues returns the secrets that a collector's refusal may quote.
func headerValues() (values []string) {
	for pair := range strings.SplitSeq(valueOf(exporterVariable("HEADERS")), ",") {
		_, written, _ := strings.Cut(pair, "=")
		value, _ := url.PathUnescape(written) // the exporter reports a bad one, and leaves it out
		values = append(values, strings.Fields(value)...)
	}
	return values
}

// propagatorWarning is "" unless OTEL_PROPAGATORS asks for more or less than the host does.
func propagatorWarning() string {
	for name := range strings.SplitSeq(strings.ToLower(valueOf("OTEL_PROPAGATORS")), ",") {
		if name = strings.TrimSpace(name); name != "" && name != "tracecontext" && name != "baggage" {
			return fmt.Sprintf("OTEL_PROPAGATORS: %.100q is not supported; the host always uses tracecontext, and no other", name)
		}
	}
	return ""
}
