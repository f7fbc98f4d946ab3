// Package e2e runs the scenarios in the repository's testdata folder against the real binary.
// It holds only tests. testdata/README.md describes the language.
package e2e
