package sandbox

import "slices"

// These are the functions of package slices, compiled once. Inlined at each of
// their calls here, they would add tens of kilobytes to every host.

//go:noinline
func concat[T any](lists ...[]T) []T { return slices.Concat(lists...) }

//go:noinline
func contains(list []string, item string) bool { return slices.Contains(list, item) }
