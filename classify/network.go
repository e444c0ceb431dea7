package classify

import (
	"path"
	"strings"
)

// network rates no HTTP client safe: even a GET can change a server.
func network() table {
	return table{
		"curl":              curl,
		"wget":              wget,
		"http https xh":     func(c *call) { c.caution(usesNetwork); httpMethod(c, options(c.args, "").operands) },
		"ssh":               ssh,
		"scp sftp ftp":      always(Caution, usesNetwork),
		"rsync":             rsync,
		"telnet ssh-keygen": always(Caution, changesState),
		"nc ncat netcat socat": func(c *call) {
			c.caution(usesNetwork)
			c.dangerIf(options(c.args, "").is("-e -c --exec --sh-exec") || anyMatches(c.args, "exec:* EXEC:* system:* SYSTEM:*"),
				"hands a program to the network")
		},
		"ping dig nslookup host traceroute whois": reads,
		"ifconfig": lists(1, ""),
		"ip": func(c *call) {
			p := options(c.args, "")
			if anyMatches(p.operands, "del delete flush down") {
				c.danger(changesSystem)
			}
			c.safeUnless(len(p.operands) > 1 && !in(p.operands[1], "show list ls get") || anyMatches(c.args, "-b -batch"), changesSystem)
		},
	}
}

const usesNetwork = "uses the network"

// httpMethod rates a request's method and reports whether it is other than GET.
func httpMethod(c *call, methods []string) (changes bool) {
	for _, method := range methods {
		if strings.EqualFold(method, "DELETE") {
			c.danger("sends a DELETE request")
		}
		changes = changes || !strings.EqualFold(method, "GET")
	}
	return changes
}

func curl(c *call) {
	p := options(c.args, "-X -o -d -H -F -T -u -A -b -c -D -e -m -w -x -K --request --output --data --header")
	c.caution(usesNetwork)
	httpMethod(c, p.values("-X --request"))
	c.writes(p.values("-o --output -D -c")...)
	saved := p.values("-o --output")
	if p.is("-O --remote-name") {
		saved = append(saved, path.Base(p.first()))
	}
	for _, file := range saved {
		c.w.wrote(file, anything)
	}
}

func wget(c *call) {
	p := options(c.args, "-O -P -o --output-document --method")
	c.caution(usesNetwork)
	httpMethod(c, p.values("--method"))
	c.writes(p.values("-O -P -o --output-document")...)
	for _, file := range append(p.values("-O --output-document"), path.Base(p.first())) {
		c.w.wrote(file, anything)
	}
}

func ssh(c *call) {
	const valued = "-b -c -D -E -F -i -J -l -L -o -p -R -S -W"
	c.caution("runs commands on another machine")
	p := leadingOptions(c.args, valued)
	if len(p.operands) == 1 && known(c.w.stdin) {
		scriptFile(c, "-")
	}
	for _, setting := range p.values("-o") {
		if key, command, _ := strings.Cut(setting, "="); containsFold(key, "command") {
			c.w.script(command)
		}
	}
	runsText(valued, 1)(c)
}

func rsync(c *call) {
	p := options(c.args, "-e -f --rsh --exclude --include --filter")
	deletes := anyMatches(c.args, "--del* --remove-s*")
	c.dangerIf(deletes && !p.dryRun("-n"), "deletes files for good")
	if len(p.operands) > 1 {
		c.writes(p.operands[len(p.operands)-1])
	}
	for _, command := range p.values("-e --rsh") {
		c.w.script(command)
	}
}
