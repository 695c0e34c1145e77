// Package depgraph decides which plugins can run together, and in which order
// they load.
//
// A [Node] is one version of a plugin, with the version ranges that it needs of
// others. [Order] sorts nodes so that dependencies come first. [Resolve] also
// checks the ranges, and is made for a set of plugins that is already running:
// it refuses a change that cannot run, or that would break a dependent, and
// keeps the current version in its place.
//
// The package does no I/O and keeps no state. It never changes its arguments,
// and gives the same result for the same input.
package depgraph
