// Bench measures plughost beside its peers, and as its plugins grow in number.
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
	flag.Parse()
	if err := run(*quick, *asJSON, *keys, *profile); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(quick, asJSON bool, keys, profile string) (err error) {
	figures := comparisons()
	if !quick || keys != "" {
		figures = append(figures, growth()...)
	}
	if figures, err = choose(figures, keys); err != nil {
		return err
	}
	l, err := newLab()
	if err != nil {
		return err
	}
	l.rounds, l.window = 9, 300*time.Millisecond
	if quick {
		l.rounds, l.window = 5, 100*time.Millisecond
		for i := range figures {
			figures[i].rounds = min(figures[i].rounds, 1) // those with a number of their own are slow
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
	for _, f := range figures {
		fmt.Fprintln(os.Stderr, "measuring", f.key)
		r, err := l.measure(f)
		if err = errors.Join(err, l.clear()); err != nil {
			return fmt.Errorf("%s: %w", f.key, err)
		}
		results = append(results, r)
	}
	if asJSON {
		return printJSON(os.Stdout, results)
	}
	return printTable(os.Stdout, results)
}

func choose(figures []figure, keys string) (chosen []figure, err error) {
	for prefix := range strings.SplitSeq(keys, ",") {
		matching := slices.DeleteFunc(slices.Clone(figures), func(f figure) bool { return !strings.HasPrefix(f.key, prefix) })
		if len(matching) == 0 {
			return nil, fmt.Errorf("no key begins with %q; docs/performance.md lists the keys", prefix)
		}
		chosen = append(chosen, matching...)
	}
	return chosen, nil
}
