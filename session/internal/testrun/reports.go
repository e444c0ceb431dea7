package testrun

import (
	"slices"
	"strings"

	"github.com/jinn/jinn/session/internal/pattern"
)

var (
	// reportFile matches the paths at which runners leave coverage reports unasked.
	// A folder named coverage may hold source too, so only some of its files do.
	reportFile = pattern.Lazy(`(^|/)(\.coverage(\.[^/]+)?|coverage\.(xml|json|lcov|out)|lcov\.info|htmlcov/.*` +
		`|coverage/((.*/)?|.*\.(html|css|png|json|xml|info)|(.*/)?(prettify|sorter|block-navigation)\.js))$|\.(gcda|gcov|profraw)$`)
	// reportFlag captures the file or folder that a flag sends a report to.
	reportFlag = pattern.Lazy(`(?:^| )--?(?:coverprofile|junit-?xml|outputFile|coverageDirectory|cov-report)[= ](?:\w+:)?(\S+)`)
)

// reports tells the logs and reports of a command's tests from its other work.
type reports struct {
	// asked has the paths that the steps were told to write, and worked those
	// that the other commands name.
	asked, worked []string
}

func (t *trial) reports() reports {
	var r reports
	for i, c := range t.commands {
		at := t.start.enter(c.Dir)
		named := slices.Clone(c.Redirects)
		if programOf(c) == "tee" || c.MayWrite && !t.relays[i] {
			named = append(named, c.Words...)
		}
		list := &r.worked
		if t.relays[i] {
			list = &r.asked
			for _, flag := range reportFlag().FindAllStringSubmatch(strings.Join(c.Words, " "), -1) {
				named = append(named, flag[1])
			}
		}
		for _, name := range named {
			*list = append(*list, at.resolve(name))
		}
	}
	return r
}

// IsByproduct reports whether a change that the command made is only its tests'
// and builds'. path is relative to the workspace, and a folder's ends in a slash.
func (r Run) IsByproduct(path string) bool {
	if len(r.Steps) == 0 {
		return false
	}
	if !r.Works {
		return true
	}
	holdsIt := func(asked string) bool { return strings.HasPrefix(path+"/", asked+"/") }
	if slices.ContainsFunc(r.reports.asked, holdsIt) {
		return true
	}
	return reportFile().MatchString(path) && !slices.Contains(r.reports.worked, path)
}
