package classify

import (
	"slices"
	"strings"
)

func find(c *call) {
	c.files = nil
	found, negated := []string{someName}, false
	prunes := slices.Contains(c.args, "-prune")
	for i := 0; i < len(c.args); i++ {
		arg, rest := c.args[i], c.args[i+1:]
		switch {
		case arg == "-delete":
			c.danger("-delete deletes files for good")
		case in(arg, "-exec -execdir -ok -okdir"):
			end := findExecEnd(rest)
			for _, file := range found {
				c.w.run(c.w.substitute(rest[:end], "{}", file))
			}
			i += end + 1
		case len(rest) == 0 && isOption(arg):
		case in(arg, "-fprint -fprint0 -fprintf -fls"):
			c.writes(rest[0])
		case in(arg, "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -printf"):
			if !negated && !prunes && len(found) == 1 && SensitivePath(rest[0]) {
				found = append(found, rest[0])
			}
			i++
		case !isOption(arg):
			c.files = append(c.files, arg)
		}
		negated = in(arg, "! -not") || negated && arg == "("
	}
	c.safeUnless(false, "")
}

func findExecEnd(args []string) int {
	for i, arg := range args {
		if arg == ";" || arg == "+" && i > 0 && args[i-1] == "{}" {
			return i
		}
	}
	return len(args)
}

// substitute returns argv with each placeholder replaced.
func (w *walker) substitute(argv []string, placeholder, value string) []string {
	if !w.spend(len(argv)) {
		return nil
	}
	out := make([]string, len(argv))
	for i, arg := range argv {
		if !w.spend(len(arg) + strings.Count(arg, placeholder)*len(value)) {
			return nil
		}
		out[i] = strings.ReplaceAll(arg, placeholder, value)
	}
	return out
}

func fd(c *call) {
	const valued = "-e -E -t -d -S -j --extension --exclude --type --max-depth"
	const execs = "-x -X --exec --exec-batch"
	i := slices.IndexFunc(c.args, func(arg string) bool { return isOption(arg) && options([]string{arg}, valued).has(execs) })
	if i < 0 {
		c.files = from(options(c.args, valued).operands, 1)
		c.safeUnless(false, "")
		return
	}
	argv := slices.Concat(c.args[i+1:], []string{someName})
	if attached := options(c.args[i:i+1], valued+" "+execs).values(execs); len(attached) > 0 && attached[0] != "" {
		argv = slices.Insert(argv, 0, attached[0])
	}
	c.files = from(options(c.args[:i], valued).operands, 1)
	c.w.run(c.w.substitute(argv, "{}", someName))
}
