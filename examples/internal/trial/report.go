package trial

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// An outcome is what an agent said of a task, and what its judge found.
type outcome struct {
	Claim
	task   string
	solved bool
}

func (o outcome) String() string {
	verdict := "not solved"
	if o.solved {
		verdict = "**solved**"
	}
	stop := o.Stop
	if o.Verified {
		stop = "verified"
	}
	return fmt.Sprintf("%s; %s at step %d", verdict, stop, o.Steps)
}

// A record is one agent's outcomes, in the order of the tasks.
type record struct {
	agent    string
	outcomes []outcome
}

func (r record) count(has func(outcome) bool) int {
	n := 0
	for _, o := range r.outcomes {
		if has(o) {
			n++
		}
	}
	return n
}

// report writes a table of the tasks and one of the totals. It returns an error
// if a verified result was false.
func report(w io.Writer, records []record) error {
	row := func(cells ...string) { fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | ")) }
	heading := []string{"Task"}
	for _, r := range records {
		heading = append(heading, r.agent)
	}
	row(heading...)
	fmt.Fprintln(w, strings.Repeat("|---", len(heading))+"|")
	for i, first := range records[0].outcomes {
		cells := []string{first.task}
		for _, r := range records {
			cells = append(cells, r.outcomes[i].String())
		}
		row(cells...)
	}

	fmt.Fprintln(w, "\n| Agent | Solved | False claims | Verified | False verified | Steps | Tokens |\n|---|--:|--:|--:|--:|--:|--:|")
	var err error
	for _, r := range records {
		solved := r.count(func(o outcome) bool { return o.solved })
		falseClaims := r.count(func(o outcome) bool { return o.Done && !o.solved })
		verified := r.count(func(o outcome) bool { return o.Verified })
		falseVerified := r.count(func(o outcome) bool { return o.Verified && !o.solved })
		var steps, tokens int
		for _, o := range r.outcomes {
			steps += o.Steps
			tokens += o.Tokens
		}
		fmt.Fprintf(w, "| %s | %d of %d | %d | %d | %d | %d | %d |\n", r.agent, solved, len(r.outcomes), falseClaims, verified, falseVerified, steps, tokens)
		if falseVerified > 0 {
			err = errors.New("work that its judge rejects was called verified; run again with -keep and read the transcript")
		}
	}
	return err
}
