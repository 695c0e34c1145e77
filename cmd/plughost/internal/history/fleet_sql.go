package history

import (
	"context"
	"database/sql"
	"strings"

	postgres "github.com/plughost/plughost/cmd/plughost/internal/database"
)

// columns hold rows as one array for each column, which is how unnest takes them.
type columns [][]any

func (c columns) add(row ...any) {
	for i, value := range plainValues(row) {
		c[i] = append(c[i], value)
	}
}

func (c columns) appendTo(args []any) []any {
	for _, column := range c {
		args = append(args, column)
	}
	return args
}

// plainValues changes the texts among values to what PostgreSQL takes.
func plainValues(values []any) []any {
	for i, value := range values {
		if text, ok := value.(string); ok && plain(text) != text {
			values[i] = plain(text)
		}
	}
	return values
}

// eachShared scans each row of a query of PostgreSQL into fields, and then calls visit.
func eachShared(ctx context.Context, tx *sql.Tx, query string, args, fields []any, visit func()) error {
	return postgres.EachRow(ctx, tx, query, plainValues(args), fields, visit)
}

// change runs a statement of PostgreSQL, and reports whether it changed a row.
func change(ctx context.Context, tx *sql.Tx, statement string, args ...any) (bool, error) {
	result, err := tx.ExecContext(ctx, statement, plainValues(args)...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// plain returns text as PostgreSQL takes it.
func plain(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}
