// Bench measures plughost beside its peers, as its plugins grow in number, and as a fleet.
// Run it in its own folder, on Linux. docs/performance.md describes the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

func main() {
	quick := flag.Bool("quick", false, "measure briefly, and leave out growth unless -keys names it")
	asJSON := flag.Bool("json", false, `print {"ratios": {KEY: number}}, where above 1 means that plughost is ahead`)
	keys := flag.String("keys", "", "measure only the keys that begin with one of these `prefixes`, separated by commas")
	profile := flag.String("cpuprofile", "", "write a profile of this process, which is the host, to `file`")
	fleets := flag.String("fleet", "", "measure only fleets, of these `sizes`, such as 3,30")
	flag.Parse()
	var err error
	if *fleets != "" {
		err = runFleets(*fleets, *quick, *asJSON)
	} else {
		err = run(*quick, *asJSON, *keys, *profile)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(quick, asJSON bool, keys, profile string) (err error) {
	benchmarks := peerBenchmarks()
	if !quick || keys != "" {
		benchmarks = append(benchmarks, growthBenchmarks()...)
	}
	if benchmarks, err = choose(benchmarks, keys); err != nil {
		return err
	}
	hn, err := newHarness()
	if err != nil {
		return err
	}
	hn.rounds, hn.window = 9, 300*time.Millisecond
	if quick {
		hn.rounds, hn.window = 5, 100*time.Millisecond
		for i := range benchmarks {
			benchmarks[i].rounds = min(benchmarks[i].rounds, 1) // those with a number of their own are slow
		}
	}
	if profile != "" {
		stop, err := startProfile(profile)
		if err != nil {
			return err
		}
		defer stop()
	}
	var results []result
	for _, b := range benchmarks {
		fmt.Fprintln(os.Stderr, "measuring", b.key)
		r, err := hn.measure(b)
		if err = errors.Join(err, hn.cleanUp()); err != nil {
			return fmt.Errorf("%s: %w", b.key, err)
		}
		results = append(results, r)
	}
	if asJSON {
		return printJSON(os.Stdout, results)
	}
	return printTable(os.Stdout, results)
}

func choose(benchmarks []benchmark, keys string) (chosen []benchmark, err error) {
	for prefix := range strings.SplitSeq(keys, ",") {
		matching := slices.DeleteFunc(slices.Clone(benchmarks), func(b benchmark) bool { return !strings.HasPrefix(b.key, prefix) })
		if len(matching) == 0 {
			return nil, fmt.Errorf("no key begins with %q; docs/performance.md lists the keys", prefix)
		}
		chosen = append(chosen, matching...)
	}
	return chosen, nil
}
