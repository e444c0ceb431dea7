package session

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

// Status is where a goal stands.
type Status string

// The statuses. A goal whose runner was killed stays active.
const (
	Active    Status = "active"
	Completed Status = "completed"
	Paused    Status = "paused"
	Failed    Status = "failed"
)

const (
	maxHistory   = 32
	maxLifecycle = 64
)

// Goal is the session's goal contract.
type Goal struct {
	// Revision advances with each request that has text.
	Revision int `json:"revision"`
	// CurrentHash and CurrentPreview identify the authoritative request.
	CurrentHash    string `json:"currentHash"`
	CurrentPreview string `json:"currentPreview"`
	Status         Status `json:"status"`
	// History has the last 32 revisions, and Lifecycle the last 64 transitions.
	History   []Revision   `json:"history"`
	Lifecycle []Transition `json:"lifecycle"`
}

// A Revision is one request in a goal's history.
type Revision struct {
	Revision     int    `json:"revision"`
	Hash         string `json:"hash"`
	PreviousHash string `json:"previousHash,omitempty"`
	// PlanHash identifies the sequence of calls that the model made for it.
	PlanHash string    `json:"planHash,omitempty"`
	Time     time.Time `json:"time"`
}

// A Transition is a change of a goal's status.
type Transition struct {
	Revision int       `json:"revision"`
	Status   Status    `json:"status"`
	Reason   Reason    `json:"reason"`
	Time     time.Time `json:"time"`
}

func (g *Goal) revise(text string, at time.Time) {
	g.Revision++
	g.History = appendBounded(g.History, Revision{Revision: g.Revision, Hash: hash(text), PreviousHash: g.CurrentHash, Time: at}, maxHistory)
	g.CurrentHash = hash(text)
	g.CurrentPreview = fmt.Sprintf("%.120s", strings.Join(strings.Fields(text[:min(len(text), 2000)]), " "))
}

func (g *Goal) move(status Status, reason Reason, at time.Time) {
	g.Status = status
	g.Lifecycle = appendBounded(g.Lifecycle, Transition{Revision: g.Revision, Status: status, Reason: reason, Time: at}, maxLifecycle)
}

func (g *Goal) extendPlan(fingerprint string) {
	if n := len(g.History); n > 0 {
		g.History[n-1].PlanHash = hash(g.History[n-1].PlanHash, fingerprint)
	}
}

func appendBounded[T any](list []T, item T, limit int) []T {
	return append(list[max(0, len(list)+1-limit):], item)
}

// hash returns the SHA-256 of the parts, joined by NULs, in hex.
func hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}
