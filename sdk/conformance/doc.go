// Package conformance holds only tests. They run the same behaviours over the
// same plugin in every runtime, so that the SDKs cannot drift apart.
package conformance
