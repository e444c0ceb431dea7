package tools

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jinn/jinn/tools/internal/gitrepo"
	"github.com/jinn/jinn/tools/internal/walk"
)

// The names of the tools that a session itself calls, or offers first.
const (
	ReadFileTool    = "read_file"
	ListDirTool     = "list_dir"
	StatFileTool    = "stat_file"
	SearchFilesTool = "search_files"
	FindFilesTool   = "find_files"
	EditFileTool    = "edit_file"
	WriteFileTool   = "write_file"
	RunShellTool    = "run_shell"
	JobTool         = "job"
	ListToolsTool   = "list_tools"
	WebSearchTool   = "web_search"
	WebFetchTool    = "web_fetch"
)

// maxOverviewBytes bounds the names in an Overview, whatever the workspace's size.
const maxOverviewBytes = 700

// Surroundings say what a model may do under some policy.
type Surroundings struct {
	Workspace string `json:"workspace"`
	// Date is today's, as 2006-01-02.
	Date string `json:"date"`
	// Files, Edits, Commands and Web are set if a built-in tool that reads files,
	// changes them, runs commands or reads the web is in reach.
	Files    bool `json:"files,omitempty"`
	Edits    bool `json:"edits,omitempty"`
	Commands bool `json:"commands,omitempty"`
	Web      bool `json:"web,omitempty"`
	// Confined is set if commands run in a sandbox, and Network if they may use the network.
	Confined bool `json:"confined,omitempty"`
	Network  bool `json:"network,omitempty"`
	// Hosts are those that commands may reach without Network.
	Hosts []string `json:"hosts,omitempty"`
	// Consent is set if someone decides on a model's dangerous calls.
	Consent bool `json:"consent,omitempty"`
	// Overview is the workspace at a glance, if it was asked for.
	Overview *Overview `json:"overview,omitempty"`
}

// An Overview is what a newcomer to a workspace would look at first.
type Overview struct {
	// Entries are the first at the top level, with a slash after each folder.
	// More counts the rest.
	Entries []string `json:"entries,omitempty"`
	More    int      `json:"more,omitempty"`
	// Branch is empty outside a git repository. Uncommitted counts the paths
	// that git status lists.
	Branch      string `json:"branch,omitempty"`
	Uncommitted int    `json:"uncommitted,omitempty"`
	// Venv is the folder of the project's Python environment, if it has one.
	Venv string `json:"venv,omitempty"`
}

// Surroundings describes what the policy of ctx leaves a model. It does no I/O.
func (d *Dispatcher) Surroundings(ctx context.Context) Surroundings {
	a := authorityOf(ctx)
	s := Surroundings{
		Workspace: d.ws.Dir, Date: time.Now().Format(time.DateOnly),
		Confined: d.box.Confines(), Network: d.box.Network || !d.box.Confines(),
		Consent: d.approver != nil && !a.NoForce && !a.ReadOnly,
	}
	if !s.Network {
		for _, host := range d.box.Hosts {
			s.Hosts = append(s.Hosts, host.String())
		}
	}
	for _, t := range d.tools {
		switch {
		case !a.Allows(t.name):
		case t.name == WebFetchTool:
			s.Web = !a.NoNetwork
		case !t.builtin:
		case t.name == RunShellTool:
			s.Files, s.Edits, s.Commands = true, true, true
		case t.journaled:
			s.Files, s.Edits = true, true
		case t.name == ReadFileTool, t.name == ListDirTool, t.name == SearchFilesTool:
			s.Files = true
		}
	}
	return s
}

// Overview looks at the workspace. What it cannot find out, it leaves empty.
func (d *Dispatcher) Overview(ctx context.Context) *Overview {
	o := &Overview{}
	entries, _, _ := walk.Walk(ctx, d.ws, walk.Options{Root: ".", Depth: 1, Shallow: true, MaxEntries: d.limits.ScanFiles})
	room := maxOverviewBytes
	for _, e := range entries {
		if e.Type.IsDir() && o.Venv == "" && d.exists(path.Join(e.Path, "pyvenv.cfg")) {
			o.Venv = e.Path
		}
		room -= len(e.Path) + 2
		if room < 0 {
			o.More++
		} else {
			o.Entries = append(o.Entries, e.Name())
		}
	}
	if gitrepo.Find(d.ws.Dir) != nil {
		o.Branch, o.Uncommitted = d.gitStatus(ctx)
	}
	return o
}

func (d *Dispatcher) exists(rel string) bool {
	_, err := d.ws.Root.Stat(rel)
	return err == nil
}

// gitStatus runs git in the sandbox, since a repository's settings can name programs.
func (d *Dispatcher) gitStatus(ctx context.Context) (branch string, uncommitted int) {
	const command = `git --no-optional-locks status --porcelain=v2 --branch . | awk '/^# branch.head /{b=$3} !/^#/{n++} END{print n+0, b}'`
	caller := Caller{Session: authorityOf(ctx).caller.Session, Runtime: true}
	ctx = Restrict(As(ctx, caller), Policy{ReadOnly: true})
	result, _ := d.Call(ctx, Request{Tool: RunShellTool, Args: RunShellArgs{Command: command, Timeout: 5}})
	lines := strings.Split(strings.TrimSpace(result.Meta.Output), "\n") // warnings come first
	count, branch, _ := strings.Cut(lines[len(lines)-1], " ")
	uncommitted, err := strconv.Atoi(count)
	if err != nil {
		return "", 0
	}
	return fmt.Sprintf("%.100s", branch), uncommitted
}

// AnyFile reports whether match, which is called concurrently, holds for the
// path of a file that a search would cover.
func (d *Dispatcher) AnyFile(ctx context.Context, match func(path string) bool) (bool, error) {
	o, _, err := d.scanOf(".", "")
	if err != nil {
		return false, coded(err)
	}
	var found atomic.Bool
	visit := func(e walk.Entry, _ *walk.Folder) bool {
		if !e.Type.IsDir() && match(e.Path) {
			found.Store(true)
		}
		return !found.Load()
	}
	_, err = walk.Visit(ctx, d.ws, o, func() walk.Visitor { return visit })
	if err != nil {
		return false, coded(err)
	}
	return found.Load(), nil
}
