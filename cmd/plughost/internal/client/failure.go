package client

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/plughost/plughost/host"
	"github.com/plughost/plughost/internal/wire"
)

// Refusal is an error that the host answered with.
type Refusal struct {
	Cause        host.Error        `json:"error"`
	Trace        []host.TraceEntry `json:"trace,omitzero"`
	Confirmation *Confirmation     `json:"confirmation,omitempty"`
	Approval     *Approval         `json:"approval,omitempty"`
	// Output is the answer of a run that went on without a call that waits for approval.
	Output json.RawMessage `json:"output,omitempty"`
	// RetryAfter is in seconds.
	RetryAfter int `json:"retry_after,omitempty"`

	advice string
}

// Confirmation is a call that needs approval. With an ID it waits for the answer.
type Confirmation struct {
	ID           string          `json:"id,omitempty"`
	Tool         string          `json:"tool"`
	Args         json.RawMessage `json:"args"`
	Risk         string          `json:"risk"`
	RedirectedBy string          `json:"redirected_by,omitempty"`
}

// Approval names a call that is in the approvers' queue.
type Approval struct {
	ID      string    `json:"id"`
	Expires time.Time `json:"expires"`
}

func (r *Refusal) Error() string {
	text := string(r.Cause.Code)
	if plugin := r.Cause.Plugin; plugin != "" && !strings.Contains(r.Cause.Message, plugin) {
		text += " (" + plugin + ")"
	}
	text += ": " + r.Cause.Message
	switch {
	case r.Approval != nil:
		text, _, _ = strings.Cut(text, ". ") // the rest is for a model
		return fmt.Sprintf("%s\nask an approver to run \"plughost approve %s\" by %s, and then repeat this command",
			text, r.Approval.ID, r.Approval.Expires.Local().Format(time.DateTime))
	case r.RetryAfter > 0 && !strings.Contains(text, "try again"):
		return fmt.Sprintf("%s\ntry again in %s", text, time.Duration(r.RetryAfter)*time.Second)
	case r.advice != "":
		return text + "\n" + r.advice
	}
	return text
}

// Refused reports whether err is a Refusal with this code.
func Refused(err error, code wire.Code) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Cause.Code == code
}

// ErrProxyLimit is in the error of a request that was too large for a proxy.
var ErrProxyLimit = errors.New("a proxy in front of the host refuses a request of this size; in nginx, raise client_max_body_size")

// Explain turns an answer that is no success into an error: a Refusal if it is the host's own.
func (c *Client) Explain(r Request, response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4*wire.MaxMessage)) // what is cut off is no Refusal
	var refusal Refusal
	if json.Unmarshal(body, &refusal) == nil && refusal.Cause.Code != "" {
		refusal.RetryAfter, _ = strconv.Atoi(response.Header.Get("Retry-After"))
		refusal.advice = c.adviceOn(refusal.Cause)
		return &refusal
	}
	answered := func(advice string) error { return fmt.Errorf("%s answered %q%s", &c.base, response.Status, advice) }
	switch location, _ := response.Location(); {
	case c.base.Scheme == "http" && response.StatusCode == http.StatusBadRequest && strings.Contains(string(body), "HTTPS"):
		return fmt.Errorf("%s expects TLS; use --host %s", &c.base, c.withScheme("https"))
	case location != nil:
		location.User, location.RawQuery = nil, ""
		return answered(", with a redirect that the token does not follow\nif you trust that address, use --host " + strings.TrimSuffix(location.String(), r.Path))
	case response.StatusCode == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("%w\n%w", answered(""), ErrProxyLimit)
	case response.StatusCode == http.StatusGatewayTimeout:
		return r.unanswered(answered("\na proxy gave up waiting for the host; in nginx, raise proxy_read_timeout"))
	case response.StatusCode == http.StatusBadGateway, response.StatusCode == http.StatusServiceUnavailable:
		return r.unanswered(answered("\na proxy got no answer from the host; see that the host runs"))
	case c.Remote():
		return answered(", and does not seem to be a plughost\ncheck the port and the path of --host")
	}
	return answered(", and does not seem to be a plughost")
}

func (c *Client) adviceOn(cause host.Error) string {
	switch {
	case cause.Code == wire.Unauthorized && c.ownToken:
		return "the token in " + TokenVariable + " is mistyped, revoked or another host's; an admin makes one with \"plughost token NAME\""
	case cause.Code == wire.Unauthorized && c.Remote():
		return "with --host, put your token in " + TokenVariable
	case cause.Code == host.NotFound && c.base.Path != "" && strings.HasPrefix(cause.Message, `no route "`+c.base.Path+"/"):
		return "leave " + c.base.Path + " out of --host, or have the proxy strip it"
	}
	return ""
}

// unreachable explains why no request was sent.
func (c *Client) unreachable(err error) error {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	if !c.Remote() && (unverified || errors.Is(err, syscall.ECONNREFUSED)) { // it was killed, and left its address behind
		return c.noHost()
	}
	advice := "check the address, and that the host runs and has admin.listen on an address that this machine reaches"
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		advice = "to trust its certificate, set SSL_CERT_FILE to a PEM file of the authority that signed it, or of the certificate if it is self-signed"
	} else if _, ok := errors.AsType[x509.HostnameError](err); ok {
		advice = "give --host a name that the certificate has among its subject alternative names"
	} else if unverified {
		advice = "check this machine's clock, and have the host's certificate renewed"
	} else if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		advice = "it does not serve TLS; set admin.tls there, or on a network that you trust use --host " + c.withScheme("http")
	}
	return fmt.Errorf("cannot reach %s: %w\n%s", &c.base, err, advice)
}

// lost explains a stream that broke.
func (c *Client) lost(err error) error {
	if err = fmt.Errorf("lost the host at %s: %w", &c.base, err); c.Remote() {
		return fmt.Errorf("%w\nif a proxy ends quiet streams, raise its limit: in nginx, proxy_read_timeout", err)
	}
	return err
}

func (c *Client) withScheme(scheme string) string {
	other := c.base
	other.Scheme = scheme
	return other.String()
}

// isPage is true for what a web server or a login portal answers in the host's place.
func isPage(response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
}
