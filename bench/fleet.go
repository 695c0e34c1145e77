package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
)

// A PostgreSQL process that has fallen idle takes this long to add its transactions to the statistics.
const statisticsLag = 11 * time.Second

// A fleetResult is what was measured of one fleet.
type fleetResult struct {
	Hosts    int           `json:"hosts"`
	Through  string        `json:"through"`
	Load     float64       `json:"load_average"` // of the machine, before the hosts started
	Converge []convergence `json:"converge"`
	Database []cost        `json:"database"`
}

type convergence struct {
	Of     string  `json:"of"`
	Median float64 `json:"median_ms"`
	Worst  float64 `json:"worst_ms"`
}

// A cost is the database's, for each second or for each deployment.
type cost struct {
	Of           string  `json:"of"`
	Connections  int     `json:"connections"`
	Statements   float64 `json:"statements"`
	Transactions float64 `json:"transactions"`
	WAL          float64 `json:"wal_kb"`
	CPU          float64 `json:"cpu_ms"`
}

func costOf(name string, u usage, connections int, per float64) cost {
	return cost{name, connections, u.statements / per, u.transactions / per, u.walBytes / 1000 / per, u.cpuSeconds * 1000 / per}
}

// runFleets measures a fleet of each size, on PostgreSQL itself and through PgBouncer.
func runFleets(sizes string, quick, asJSON bool) error {
	hn, err := newHarness()
	if err != nil {
		return err
	}
	if hn.rounds, hn.window = 7, 15*time.Second; quick {
		hn.rounds, hn.window = 3, 6*time.Second
	}
	if err := hn.build("..", "./cmd/plughost"); err != nil {
		return err
	}
	var results []fleetResult
	for text := range strings.SplitSeq(sizes, ",") {
		size, err := strconv.Atoi(text)
		if err != nil || size < 1 {
			return fmt.Errorf("-fleet takes numbers of hosts, such as 3,30, found %q", text)
		}
		for _, through := range []string{"direct", "PgBouncer"} {
			fmt.Fprintf(os.Stderr, "measuring %d hosts, %s\n", size, through)
			r := fleetResult{Hosts: size, Through: through}
			if err := errors.Join(r.measure(hn), hn.cleanUp()); err != nil {
				_ = printFleets(os.Stderr, results) // they have taken minutes
				return fmt.Errorf("%d hosts, %s: %w", size, through, err)
			}
			results = append(results, r)
		}
	}
	if asJSON {
		return json.NewEncoder(os.Stdout).Encode(map[string]any{"fleets": results})
	}
	return printFleets(os.Stdout, results)
}

func (r *fleetResult) measure(hn *harness) error {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return err
	}
	load, err := proc.LoadAvg()
	if err != nil {
		return err
	}
	r.Load = load.Load1
	c, err := hn.cluster(r.Hosts, r.Through != "direct")
	if err != nil {
		return err
	}
	for _, p := range []subjectPlugin{lazy, eager} {
		times, err := c.converge(p)
		if err != nil {
			return err
		}
		r.Converge = append(r.Converge, times...)
	}
	r.Database, err = c.costs()
	return err
}

// converge times deployments from their proof, and rollbacks from their request.
func (c *cluster) converge(p subjectPlugin) ([]convergence, error) {
	if err := c.deploy(p, func() {}); err != nil {
		return nil, err
	}
	first := c.version
	var deployments, rollbacks []float64
	for range c.rounds {
		deployed, err := c.timeChange(p, c.version+1, func(begin func()) error { return c.deploy(p, begin) })
		if err != nil {
			return nil, err
		}
		rolledBack, err := c.timeChange(p, first, func(begin func()) error { begin(); return c.rollBack(p) })
		if err != nil {
			return nil, err
		}
		deployments, rollbacks = append(deployments, deployed), append(rollbacks, rolledBack)
	}
	end := map[subjectPlugin]string{eager: "answers", lazy: "taken in"}[p]
	return []convergence{
		{"deployment " + end, median(deployments), slices.Max(deployments)},
		{"rollback " + end, median(rollbacks), slices.Max(rollbacks)},
	}, nil
}

// timeChange returns the milliseconds from a change's call of begin until all hosts answer with a
// version. For the lazy plugin they end with the command, which waits for every host's report.
func (c *cluster) timeChange(p subjectPlugin, version int, change func(begin func()) error) (float64, error) {
	time.Sleep(time.Second/2 + rand.N(time.Second/2)) // the last processes end, and the change falls anywhere between two polls
	var began, ended time.Time
	var calls errgroup.Group
	err := change(func() {
		if began = time.Now(); p == eager {
			calls.Go(func() error {
				defer func() { ended = time.Now() }()
				return c.awaitVersion(version)
			})
		}
	})
	if err = errors.Join(err, calls.Wait()); err == nil && began.IsZero() {
		err = errors.New("no proof was reported")
	}
	if p == lazy {
		ended = time.Now()
	}
	return milliseconds(ended.Sub(began)), err
}

func (c *cluster) costs() (costs []cost, _ error) {
	time.Sleep(statisticsLag)
	rest, connections, err := c.db.during(func() error { time.Sleep(c.window); return nil })
	if err != nil {
		return nil, err
	}
	costs = append(costs, costOf("a second at rest", rest, connections, rest.seconds))

	used, connections, err := c.db.during(func() (err error) {
		for i := 0; i < c.rounds && err == nil; i++ {
			err = c.deploy(eager, func() {})
		}
		time.Sleep(statisticsLag)
		return err
	})
	if err != nil {
		return nil, err
	}
	costs = append(costs, costOf("a deployment, beyond that", used.less(rest, used.seconds/rest.seconds), connections, float64(c.rounds)))

	for _, caller := range []struct{ name, token string }{{"calls", c.admin}, {"calls with a rate", c.rated}} {
		if _, err := c.traffic(caller.token, c.window/5); err != nil { // the pools fill
			return nil, err
		}
		var made int64
		used, connections, err := c.db.during(func() (err error) {
			made, err = c.traffic(caller.token, c.window)
			return err
		})
		if err != nil {
			return nil, err
		}
		costs = append(costs, costOf(fmt.Sprintf("a second of %.0f %s", float64(made)/used.seconds, caller.name), used, connections, used.seconds))
	}
	return costs, nil
}

func printFleets(w io.Writer, results []fleetResult) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOSTS\tTHROUGH\tCHANGE\tMEDIAN ms\tWORST ms\tLOAD BEFORE")
	for _, r := range results {
		for _, c := range r.Converge {
			fmt.Fprintf(table, "%d\t%s\t%s\t%.0f\t%.0f\t%.1f\n", r.Hosts, r.Through, c.Of, c.Median, c.Worst, r.Load)
		}
	}
	fmt.Fprintln(table, "\nHOSTS\tTHROUGH\tWORK\tCONNECTIONS\tSTATEMENTS\tTRANSACTIONS\tWAL kB\tPROCESSOR ms")
	for _, r := range results {
		for _, c := range r.Database {
			fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%.0f\t%.0f\t%.1f\t%.0f\n", r.Hosts, r.Through, c.Of, c.Connections, c.Statements, c.Transactions, c.WAL, c.CPU)
		}
	}
	return table.Flush()
}
