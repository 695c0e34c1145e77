package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/plughost/plughost/inspect"
)

// approvalLocks is the first half of the key of each caller's advisory lock.
const approvalLocks = 0x61707072 // "appr"

func (f *Fleet) Approvals(ctx context.Context, caller string) (approvals []inspect.Approval, _ error) {
	err := f.shared.Brief(ctx, func(ctx context.Context, tx *sql.Tx) error {
		var row approvalRow
		var unreadable error
		err := eachShared(ctx, tx, `SELECT `+approvalColumns+` FROM plughost_approvals WHERE expires > $1 AND $2 IN ('', caller) ORDER BY time, place`,
			[]any{time.Now().UnixMicro(), caller}, row.fields(), func() {
				a, err := row.approval()
				approvals, unreadable = append(approvals, a), errors.Join(unreadable, err)
			})
		return errors.Join(err, unreadable)
	})
	return approvals, err
}

func (f *Fleet) AddApproval(ctx context.Context, a inspect.Approval) error {
	_, err := f.AddApprovalWithin(ctx, a, math.MaxInt32, math.MaxInt32)
	return err
}

func (f *Fleet) AddApprovalWithin(ctx context.Context, a inspect.Approval, maxCount, maxBytes int) (added bool, _ error) {
	args := []byte(a.Args)
	a.Args = nil
	details, err := json.Marshal(a)
	if err != nil {
		return false, err
	}
	err = f.shared.Brief(ctx, func(ctx context.Context, tx *sql.Tx) error {
		// The row comes before the lock, so that a host that is cut off halfway through the arguments holds up nobody.
		_, err := change(ctx, tx, `INSERT INTO plughost_approvals (id, time, caller, `+approvalColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
			a.ID, a.Time.UnixMicro(), a.Caller, string(a.State), a.AnsweredBy, a.Expires.UnixMicro(), a.Digest, details, args)
		if err != nil {
			return err
		}
		if _, err := change(ctx, tx, `SELECT pg_advisory_xact_lock($1, hashtext($2))`, approvalLocks, a.Caller); err != nil {
			return err
		}
		withdrawn, err := change(ctx, tx, `DELETE FROM plughost_approvals WHERE id = $1 AND (
			SELECT count(*) > $2 OR sum(length(args)) > $3 OR bool_or(digest = $4 AND id <> $1) FROM plughost_approvals WHERE caller = $5 AND expires > $6)`,
			a.ID, maxCount, maxBytes, a.Digest, a.Caller, time.Now().UnixMicro())
		added = !withdrawn
		return err
	})
	return added && err == nil, err
}

func (f *Fleet) AnswerApproval(ctx context.Context, a inspect.Approval) (bool, error) {
	return f.change(ctx, `UPDATE plughost_approvals SET state = $1, answered_by = $2, expires = $3 WHERE id = $4 AND state = $5 AND expires > $6`,
		string(a.State), a.AnsweredBy, a.Expires.UnixMicro(), a.ID, string(inspect.Pending), time.Now().UnixMicro())
}

func (f *Fleet) TakeApproval(ctx context.Context, id string) (bool, error) {
	return f.change(ctx, `DELETE FROM plughost_approvals WHERE id = $1 AND expires > $2`, id, time.Now().UnixMicro())
}

// change reports true only of a commit that the database has confirmed.
func (f *Fleet) change(ctx context.Context, statement string, args ...any) (changed bool, _ error) {
	err := f.shared.Brief(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		changed, err = change(ctx, tx, statement, args...)
		return err
	})
	return changed && err == nil, err
}
