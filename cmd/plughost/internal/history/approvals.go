package history

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/plughost/plughost/inspect"
)

// argsPadding is a page of spaces before the arguments. That puts them in pages of their
// own, which SQLite wipes. Of a row's first page it may leave copies, as it moves rows about.
const argsPadding = 4096

const approvalColumns = `state, answered_by, expires, digest, details, args`

// An approvalRow is what approvalColumns are scanned into.
type approvalRow struct {
	state, answeredBy, digest string
	expires                   int64
	details, args             []byte
}

func (r *approvalRow) fields() []any {
	return []any{&r.state, &r.answeredBy, &r.expires, &r.digest, &r.details, &r.args}
}

func (r *approvalRow) approval() (a inspect.Approval, err error) {
	err = json.Unmarshal(r.details, &a)
	a.State, a.AnsweredBy, a.Expires, a.Digest, a.Args = inspect.ApprovalState(r.state), r.answeredBy, time.UnixMicro(r.expires), r.digest, r.args
	return a, err
}

func (s *Store) Approvals(ctx context.Context, caller string) (approvals []inspect.Approval, _ error) {
	s.catchUp(ctx) // which also replaces a file that is gone
	err := s.read(ctx, func(tx *sql.Tx) error {
		var row approvalRow
		return eachRow(tx, `SELECT `+approvalColumns+` FROM approvals WHERE expires > ? AND ? IN ('', caller) ORDER BY time, rowid`,
			[]any{time.Now().UnixMicro(), caller}, row.fields(), func() bool {
				if a, err := row.approval(); err == nil && len(a.Args) >= argsPadding { // or else its caller has to ask again
					a.Args = a.Args[argsPadding:]
					approvals = append(approvals, a)
				}
				return true
			})
	})
	return approvals, err
}

func (s *Store) AddApproval(ctx context.Context, a inspect.Approval) error {
	args := append(bytes.Repeat([]byte(" "), argsPadding), a.Args...)
	a.Args = nil
	details, err := json.Marshal(a)
	if err != nil {
		return err
	}
	_, err = s.changeApproval(ctx, `INSERT INTO approvals (id, time, expires, caller, state, answered_by, digest, details, args)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		a.ID, a.Time.UnixMicro(), a.Expires.UnixMicro(), a.Caller, string(a.State), a.AnsweredBy, a.Digest, string(details), args)
	return err
}

func (s *Store) AnswerApproval(ctx context.Context, a inspect.Approval) (bool, error) {
	return s.changeApproval(ctx, `UPDATE approvals SET state = ?, answered_by = ?, expires = ? WHERE id = ? AND state = ? AND expires > ?`,
		string(a.State), a.AnsweredBy, a.Expires.UnixMicro(), a.ID, string(inspect.Pending), time.Now().UnixMicro())
}

func (s *Store) TakeApproval(ctx context.Context, id string) (taken bool, err error) {
	err = s.commit(ctx, func(tx *sql.Tx) error {
		taken, err = changes(tx, `DELETE FROM approvals WHERE id = ? AND expires > ?`, id, time.Now().UnixMicro())
		s.db.scrubDue = s.db.scrubDue || taken
		return err
	})
	s.signal()
	return taken && err == nil, err
}

func (s *Store) changeApproval(ctx context.Context, statement string, args ...any) (changed bool, err error) {
	err = s.commit(ctx, func(tx *sql.Tx) error {
		changed, err = changes(tx, statement, args...)
		return err
	})
	return changed && err == nil, err
}

// changes runs a statement, and reports whether it changed a row.
func changes(tx *sql.Tx, statement string, args ...any) (bool, error) {
	result, err := tx.Exec(statement, args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}
