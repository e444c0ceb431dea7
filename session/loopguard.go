package session

import (
	"regexp"
	"slices"

	"github.com/jinn/jinn/tools"
)

const (
	maxPeriod = 4
	// maxMalformed is how many replies in a row may have only calls that cannot run.
	maxMalformed = 5
)

var (
	// timing differs between two runs of a command that did just the same.
	timing = regexp.MustCompile(`\d+(\.\d+)? ?m?s\b|\d+\.\d{2,}`)
	sleeps = regexp.MustCompile(`\bsleep +\d`)
)

// noteRepeat remembers a finished batch by its calls and their results.
func (t *task) noteRepeat(batch []slot) {
	var parts []string
	for _, b := range batch {
		if b.Waited { // polling
			t.Recent = nil
			return
		}
		parts = append(parts, b.Call.Name, b.Call.Args, b.Digest)
	}
	if t.Recent = appendBounded(t.Recent, hash(parts...)[:16], 6*maxPeriod); t.looping() == 0 {
		delete(t.Nudges, ErrLoop)
	}
	if t.Malformed++; slices.ContainsFunc(batch, func(b slot) bool { return !b.Malformed }) {
		t.Malformed = 0
		delete(t.Nudges, ErrToolContract) // the repair worked
		delete(t.Nudges, ErrEmptyAnswer)
	}
}

func (b *slot) noteResult(r tools.Result) {
	text := b.Result.Text
	if r.Meta.ExitCode != nil {
		text = timing.ReplaceAllString(clip(text, 2<<10), "")
	}
	b.Digest = hash(text)[:16]
	b.Waited = r.Meta.Running || r.Meta.ExitCode != nil && sleeps.MatchString(b.Call.Args)
	b.Malformed = b.Malformed || r.Code == tools.ErrUnknownTool || r.Code == tools.ErrInvalidArgs || r.Code == tools.ErrInvalidRequest
}

// looping returns 0 if the recent steps are not a short cycle, 1 if they have
// cycled long enough for a warning, and 2 if twice as long.
func (t *task) looping() (level int) {
	for period := 1; period <= maxPeriod; period++ {
		length := period
		for n := len(t.Recent); length < n && t.Recent[n-1-length] == t.Recent[n-1-length+period]; {
			length++
		}
		level = max(level, length/max(3*period, 5))
	}
	return min(level, 2)
}

// guardLoop warns a model that goes round in circles, and then pauses it.
func (r *run) guardLoop() error {
	t := &r.state.Task
	switch level := t.looping(); {
	case t.Malformed >= maxMalformed:
		return errorf(ErrToolContract, "the model sent %d replies in a row whose calls could not be run", t.Malformed)
	case level == 2:
		return errorf(ErrLoop, "the model kept repeating the same calls with the same results")
	case level == 1 && t.Nudges[ErrLoop] == 0:
		r.record(&Nudged{Reason: ErrLoop, Text: runtimeNote("You are repeating the same calls and getting the same results. Take another approach, or say what blocks you. To wait for something, use sleep.")})
	}
	return nil
}
