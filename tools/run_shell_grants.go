package tools

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jinn/jinn/classify"
	"github.com/jinn/jinn/tools/internal/fault"
	"github.com/jinn/jinn/tools/internal/sandbox"
	"github.com/jinn/jinn/tools/internal/sandbox/gitguard"
	"github.com/jinn/jinn/tools/internal/shell"
	"github.com/jinn/jinn/tools/internal/workspace"
)

// maxGrantPaths keeps a request short enough for a person to judge.
const maxGrantPaths = 32

// grantOf returns what a call asks for beyond what the sandbox gives anyway.
func (d *Dispatcher) grantOf(a *RunShellArgs) (g sandbox.Grant, err error) {
	if !d.box.Confines() {
		return g, nil
	}
	if len(a.AllowRead)+len(a.AllowWrite) > maxGrantPaths {
		return g, invalidArgs("name the folders that hold them", "at most %d paths can be asked for", maxGrantPaths)
	}
	g.Network = a.AllowNetwork && !d.box.Network
	g.Read, err = d.grantPaths(a.Cwd, a.AllowRead)
	if err != nil {
		return g, err
	}
	g.Write, err = d.grantPaths(a.Cwd, a.AllowWrite)
	return g, err
}

func (d *Dispatcher) grantPaths(cwd string, paths []string) (resolved []string, _ error) {
	if !filepath.IsAbs(cwd) {
		cwd = d.ws.Abs(cwd)
	}
	for _, path := range paths {
		abs, err := d.box.Grantable(cwd, path)
		if err != nil {
			return nil, err
		}
		rel, inside := workspace.Within(d.ws.Dir, abs)
		if inside && !classify.SensitivePath(rel) {
			continue
		}
		if d.box.Launch != nil {
			return nil, fault.New(fault.Unavailable, "do without it", "the host's own sandbox cannot be given %s", path)
		}
		if _, err := os.Stat(abs); err != nil && !inside {
			return nil, invalidArgs("name a folder that exists and will hold it", "%s does not exist", path)
		}
		resolved = append(resolved, abs)
	}
	return resolved, nil
}

// grantReason words a call's request for an Approver, or returns "" if it has none.
func (d *Dispatcher) grantReason(a *RunShellArgs) string {
	g, err := d.grantOf(a)
	if err != nil { // it may be valid by the time that the call runs
		g = sandbox.Grant{Network: a.AllowNetwork, Read: a.AllowRead, Write: a.AllowWrite}
	}
	var wishes []string
	if g.Network {
		wishes = append(wishes, "use the network")
	}
	if len(g.Read) > 0 {
		wishes = append(wishes, fmt.Sprintf("read %.2000q", g.Read))
	}
	if len(g.Write) > 0 {
		wishes = append(wishes, fmt.Sprintf("write %.2000q", g.Write))
	}
	if len(wishes) == 0 {
		return ""
	}
	return "it asks to " + strings.Join(wishes, ", and to ")
}

// sandboxNotes says what the sandbox kept from a command that has ended.
func (d *Dispatcher) sandboxNotes(ctx context.Context, r shell.Report, status int) (notes []string) {
	if r.Process == nil {
		return nil
	}
	note := func(why, grant string) {
		a := authorityOf(ctx)
		mayAsk := (d.approver != nil || !a.Untrusted) && !a.NoForce && !a.ReadOnly
		switch {
		case grant != "" && mayAsk:
			why += "; if it is needed, run the command again with " + grant
		case grant != "":
			why += "; do without it, or tell the user what is needed"
		}
		notes = append(notes, "[sandbox: "+why+"]")
	}
	if removed := r.Process.Removed(); len(removed) > 0 {
		note(gitguard.Describe(removed, d.ws.Dir), `allow_write:[".git"]`)
	}
	// Output that only quotes an error, as cat or grep does, is no denial.
	if status != 0 || strings.ContainsAny(r.Script, ";|\n") && d.classifier.Classify(r.Script).Risk != classify.Safe {
		if denial := r.Process.Explain(r.Output); denial.Why != "" {
			note(denial.Why, denial.Grant)
		}
	}
	return notes
}
