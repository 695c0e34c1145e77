package database

import (
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/plughost/plughost/fleet"
)

var (
	errClosed   = errors.New("the database is not open")
	errReadOnly = errors.New("it is read-only, as a standby is")
)

// An encodingError is the encoding of a database that cannot hold every text.
type encodingError string

func (e encodingError) Error() string { return "its encoding is " + string(e) + ", and not UTF8" }

// PostgreSQL's codes of errors.
const (
	protocolViolation  = "08P01" // PgBouncer's code for all its refusals
	notAuthorized      = "28000"
	wrongPassword      = "28P01"
	unknownDatabase    = "3D000"
	unknownSchema      = "3F000"
	noPrivilege        = "42501"
	undefinedTable     = "42P01"
	duplicateTable     = "42P07"
	tooManyConnections = "53300"
)

func codeOf(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// RefusesData reports whether an error is about the values of a statement, so that to send them again is of no use.
func RefusesData(err error) bool {
	const badData, brokenConstraint, overLimit = "22", "23", "54" // classes of codes
	code := codeOf(err)
	return strings.HasPrefix(code, badData) || strings.HasPrefix(code, brokenConstraint) || strings.HasPrefix(code, overLimit)
}

func isSilence(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || pgconn.Timeout(err)
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, driver.ErrBadConn) ||
		errors.Is(err, sql.ErrConnDone) || errors.Is(err, pgconn.ErrConnClosed)
}

// isDatabases tells the errors of the server, and of the way to it, from those of the work that was done there.
func isDatabases(err error) bool {
	return codeOf(err) != "" || isSilence(err) || isHangUp(err) || errors.As(err, new(*net.OpError)) ||
		errors.As(err, new(*pgconn.ConnectError)) || errors.As(err, new(newerError)) || errors.As(err, new(olderError))
}

// advice returns the fix for an error that waiting will not mend, and "" for any other.
func advice(err error) string {
	if err == nil {
		return ""
	}
	code, text := codeOf(err), err.Error()
	pooler := func(words string) bool { return code == protocolViolation && strings.Contains(text, words) }
	switch {
	case code == wrongPassword, pooler("authentication failed"):
		return "correct the user and the password in the URL, or PGPASSWORD"
	case code == notAuthorized, pooler("no such user"), pooler("SSL required"):
		return "correct the user or sslmode in the URL, or let them in on the server"
	case code == unknownDatabase, pooler("no such database"):
		return "correct its name in the URL, or create it with CREATE DATABASE"
	case errors.As(err, new(encodingError)):
		return "make one with CREATE DATABASE ... ENCODING 'UTF8' LOCALE 'C' TEMPLATE template0"
	case code == unknownSchema:
		return "put a schema in which the URL's user may create tables in its search_path, or if a dump was restored through PgBouncer, which empties that, restart PgBouncer"
	case code == noPrivilege:
		return "make the URL's user the owner of the database, or grant it CREATE on a schema in its search_path and all rights to the plughost_ tables"
	case code == duplicateTable:
		return "restore all the plughost_ tables from one backup, or choose another database"
	case pooler("unsupported startup parameter"):
		return "take that parameter out of the URL, and set it with ALTER ROLE"
	case errors.As(err, new(*tls.CertificateVerificationError)), strings.Contains(text, "x509: "):
		return "name the server's authority with sslrootcert in the URL, and use a host name that its certificate has"
	case code == "" && strings.Contains(text, "server refused TLS") && !strings.Contains(text, "\n"):
		return "turn TLS on in the server, or change sslmode in the URL"
	}
	return ""
}

// A failure is an error of the database, in words for people.
type failure struct {
	text  string
	cause error
}

func (f failure) Error() string { return f.text }
func (f failure) Unwrap() error { return f.cause }

func (f failure) Is(target error) bool { return target == fleet.ErrRefused && advice(f.cause) != "" }

func (p *postgres) explain(err error) error {
	if newer, ok := errors.AsType[newerError](err); ok {
		return newer
	}
	text := fmt.Sprintf("the database at %s %s", p.place, trouble(err))
	if fix := advice(err); fix != "" {
		text += "; " + fix
	}
	return failure{text, err}
}

// trouble leaves out what pgx adds: the user, each address that it tried, and codes.
func trouble(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return "refuses: " + refusal.Message
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot be reached: " + lookup.Err
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return "cannot be reached: " + call.Err.Error()
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "cannot be trusted: " + certificate.Err.Error()
	}
	switch {
	case errors.Is(err, errBusy):
		return errBusy.Error()
	case isSilence(err):
		return "does not answer"
	case isHangUp(err):
		return "has closed the connection"
	}
	if connect, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = connect.Unwrap()
	}
	return "cannot be used: " + strings.Join(strings.Fields(err.Error()), " ")
}
