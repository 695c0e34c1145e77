package database

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/plughost/plughost/inspect"
)

const (
	forgetAfter  = time.Hour // of silence
	signOffLimit = time.Second
)

// A roll is this host's part in the list of hosts.
type roll struct {
	last atomic.Pointer[inspect.Host]

	sending sync.Mutex
	run     int64 // the time of its first report, in ns; it tells this process from others with its id
	gone    bool
}

func (d *DB) Report(ctx context.Context, report inspect.Host) error {
	d.roll.sending.Lock()
	defer d.roll.sending.Unlock()
	report.ID, report.Name = d.Self()
	report.Seen = time.Time{}
	text, err := json.Marshal(report)
	report.Seen = time.Now()
	if d.roll.last.Store(&report); err != nil || !d.Shared() || d.roll.gone {
		return err
	}
	d.roll.run = cmp.Or(d.roll.run, time.Now().UnixNano())
	sum := sumOf(text)
	touched, err := d.postgres.change(ctx, hostsLane, `UPDATE plughost_hosts SET seen = now() WHERE id = $1 AND run = $2 AND sum = $3 AND `+isCurrent(), report.ID, d.roll.run, sum)
	if touched || err != nil {
		return err
	}
	put := func(id string) (bool, error) {
		return d.postgres.change(ctx, hostsLane, `INSERT INTO plughost_hosts AS h (id, name, run, seen, sum, report) SELECT $1, $2, $3, now(), $4, $5 WHERE `+isCurrent()+`
			ON CONFLICT (id) DO UPDATE SET name = $2, run = $3, seen = now(), sum = $4, report = $5 WHERE h.run <= $3 OR h.seen < now() - $6::interval`,
			id, report.Name, d.roll.run, sum, text, inspect.SilentAfter)
	}
	if done, err := put(report.ID); done || err != nil {
		return err
	}
	d.self.renew() // a snapshot of a disk keeps even the inode
	id, _ := d.Self()
	_, err = put(id)
	return err
}

// hostsQuery leaves out a silent host whose name another has taken since, as when a machine comes back with an empty disk.
const hostsQuery = `SELECT id, name, seen, silent, report FROM (
	SELECT *, seen < now() - $1::interval AS silent, to_timestamp(max(run) OVER (PARTITION BY name) / 1e9) > seen AND run < max(run) OVER (PARTITION BY name) AS replaced
	FROM plughost_hosts WHERE seen > now() - $2::interval) AS hosts WHERE NOT (silent AND replaced)`

func (d *DB) Hosts(ctx context.Context) (hosts []inspect.Host, err error) {
	var own inspect.Host
	if last := d.roll.last.Load(); last != nil {
		own = *last
	}
	own.ID, own.Name = d.Self()
	own.Self = true
	if !d.Shared() {
		return []inspect.Host{own}, nil
	}
	var row inspect.Host
	var text sql.RawBytes
	err = d.postgres.use(ctx, hostsLane, queryLimit, func(ctx context.Context, conn *sql.Conn) error {
		return EachRow(ctx, conn, hostsQuery, []any{inspect.SilentAfter, forgetAfter}, []any{&row.ID, &row.Name, &row.Seen, &row.Silent, &text}, func() {
			var h inspect.Host
			if json.Unmarshal(text, &h) != nil {
				h = inspect.Host{Lagging: true, Reason: "its report cannot be read"}
			}
			h.ID, h.Name, h.Seen, h.Silent, h.Self = row.ID, row.Name, row.Seen, row.Silent, row.ID == own.ID
			hosts = append(hosts, h)
		})
	})
	if err != nil {
		return []inspect.Host{own}, err
	}
	if !slices.ContainsFunc(hosts, func(h inspect.Host) bool { return h.Self }) {
		hosts = append(hosts, own)
	}
	slices.SortFunc(hosts, func(a, b inspect.Host) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return hosts, nil
}

// signOff takes this host off the list.
func (d *DB) signOff() {
	d.roll.sending.Lock()
	defer d.roll.sending.Unlock()
	if d.roll.gone = true; d.roll.run == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), signOffLimit)
	defer cancel()
	id, _ := d.Self()
	// In an outage it stays there, as silent.
	_, _ = d.postgres.change(ctx, hostsLane, `DELETE FROM plughost_hosts WHERE id = $1 AND run = $2 AND `+isCurrent(), id, d.roll.run)
}
