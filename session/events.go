package session

import "github.com/jinn/jinn/session/event"

// The log's vocabulary. Package [event] documents each type and its fields.
type (
	// Event is [event.Event].
	Event = event.Event
	// Payload is [event.Payload].
	Payload = event.Payload
	// Record is [event.Record].
	Record = event.Record
	// Status is [event.Status].
	Status = event.Status
	// Goal is [event.Goal].
	Goal = event.Goal
	// Revision is [event.Revision].
	Revision = event.Revision
	// Transition is [event.Transition].
	Transition = event.Transition
	// Completion is [event.Completion].
	Completion = event.Completion
	// Cost is [event.Cost].
	Cost = event.Cost
	// Message is [event.Message].
	Message = event.Message
	// Need is [event.Need].
	Need = event.Need
	// Scope is [event.Scope].
	Scope = event.Scope
	// Declaration is [event.Declaration].
	Declaration = event.Declaration
	// Requirement is [event.Requirement].
	Requirement = event.Requirement
	// Settings is [event.Settings].
	Settings = event.Settings
	// Evidence is [event.Evidence].
	Evidence = event.Evidence
	// FileChange is [event.FileChange].
	FileChange = event.FileChange
	// Outcome is [event.Outcome].
	Outcome = event.Outcome
	// CommandRun is [event.CommandRun].
	CommandRun = event.CommandRun
	// Verification is [event.Verification].
	Verification = event.Verification
	// Author is [event.Author].
	Author = event.Author
	// Ending is [event.Ending].
	Ending = event.Ending
	// Ruling is [event.Ruling].
	Ruling = event.Ruling
	// Original is [event.Original].
	Original = event.Original
)

// The events. [Event.Data] is a pointer to one of them.
type (
	// Requested is [event.Requested].
	Requested = event.Requested
	// Briefed is [event.Briefed].
	Briefed = event.Briefed
	// ModelReplied is [event.ModelReplied].
	ModelReplied = event.ModelReplied
	// ModelFailed is [event.ModelFailed].
	ModelFailed = event.ModelFailed
	// ToolStarted is [event.ToolStarted].
	ToolStarted = event.ToolStarted
	// ToolFinished is [event.ToolFinished].
	ToolFinished = event.ToolFinished
	// ToolYielded is [event.ToolYielded].
	ToolYielded = event.ToolYielded
	// ApprovalRequested is [event.ApprovalRequested].
	ApprovalRequested = event.ApprovalRequested
	// ApprovalDecided is [event.ApprovalDecided].
	ApprovalDecided = event.ApprovalDecided
	// QuestionAsked is [event.QuestionAsked].
	QuestionAsked = event.QuestionAsked
	// JobAwaited is [event.JobAwaited].
	JobAwaited = event.JobAwaited
	// Delivered is [event.Delivered].
	Delivered = event.Delivered
	// Nudged is [event.Nudged].
	Nudged = event.Nudged
	// Compacted is [event.Compacted].
	Compacted = event.Compacted
	// SetAside is [event.SetAside].
	SetAside = event.SetAside
	// ContextTooSmall is [event.ContextTooSmall].
	ContextTooSmall = event.ContextTooSmall
	// HandedOff is [event.HandedOff].
	HandedOff = event.HandedOff
	// ScopeDeclared is [event.ScopeDeclared].
	ScopeDeclared = event.ScopeDeclared
	// Claimed is [event.Claimed].
	Claimed = event.Claimed
	// FilesChanged is [event.FilesChanged].
	FilesChanged = event.FilesChanged
	// Surveyed is [event.Surveyed].
	Surveyed = event.Surveyed
	// CheckRan is [event.CheckRan].
	CheckRan = event.CheckRan
	// TestRan is [event.TestRan].
	TestRan = event.TestRan
	// TestsReviewed is [event.TestsReviewed].
	TestsReviewed = event.TestsReviewed
	// TestsPinned is [event.TestsPinned].
	TestsPinned = event.TestsPinned
	// Weakened is [event.Weakened].
	Weakened = event.Weakened
	// FilesShown is [event.FilesShown].
	FilesShown = event.FilesShown
	// InstructionsFound is [event.InstructionsFound].
	InstructionsFound = event.InstructionsFound
	// SkillsSelected is [event.SkillsSelected].
	SkillsSelected = event.SkillsSelected
	// Researched is [event.Researched].
	Researched = event.Researched
	// RewindStarted is [event.RewindStarted].
	RewindStarted = event.RewindStarted
	// Rewound is [event.Rewound].
	Rewound = event.Rewound
	// Forked is [event.Forked].
	Forked = event.Forked
	// Repaired is [event.Repaired].
	Repaired = event.Repaired
	// Stopped is [event.Stopped].
	Stopped = event.Stopped
	// ModelStarted is [event.ModelStarted].
	ModelStarted = event.ModelStarted
	// ModelFinished is [event.ModelFinished].
	ModelFinished = event.ModelFinished
	// TextDelta is [event.TextDelta].
	TextDelta = event.TextDelta
	// ReasoningDelta is [event.ReasoningDelta].
	ReasoningDelta = event.ReasoningDelta
	// TextWithdrawn is [event.TextWithdrawn].
	TextWithdrawn = event.TextWithdrawn
	// OutputDelta is [event.OutputDelta].
	OutputDelta = event.OutputDelta
)

// The statuses of a goal. One whose runner was killed stays active.
const (
	Active    = event.Active
	Completed = event.Completed
	Paused    = event.Paused
	Failed    = event.Failed
)

// The kinds of effect that a [Scope] can call for.
const (
	NeedFile     = event.NeedFile
	NeedCommand  = event.NeedCommand
	NeedExternal = event.NeedExternal
	NeedResearch = event.NeedResearch
)

// What a command's run shows.
const (
	OutcomePassed  = event.OutcomePassed
	OutcomeFailed  = event.OutcomeFailed
	OutcomeMasked  = event.OutcomeMasked
	OutcomeNoTests = event.OutcomeNoTests
)

// Who changed files.
const (
	ByAgent   = event.ByAgent
	ByCheck   = event.ByCheck
	ByOutside = event.ByOutside
	ByUnknown = event.ByUnknown
)

// The codes with which a session closes a call that has no result of its own.
const (
	NotRun         = event.NotRun
	OutcomeUnknown = event.OutcomeUnknown
)
