package tools

import (
	"reflect"
	"runtime/debug"
	"strings"
)

// Version returns the version of the jinn module that this program was built
// with, or "(devel)" if the build does not say.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == strings.TrimSuffix(reflect.TypeFor[Tool]().PkgPath(), "/tools") && m.Replace == nil && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
