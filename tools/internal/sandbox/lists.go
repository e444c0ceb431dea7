package sandbox

import "slices"

// The first two are the functions of package slices, compiled once. Inlined at each of
// their calls here, they would add tens of kilobytes to every host.

//go:noinline
func concat[T any](lists ...[]T) []T { return slices.Concat(lists...) }

//go:noinline
func contains(list []string, item string) bool { return slices.Contains(list, item) }

// common returns the items that are in both lists.
func common(a, b []string) []string {
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return !contains(b, item) })
}
