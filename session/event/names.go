package event

// logged lists the payloads that a log may hold.
var logged = []Payload{
	(*Requested)(nil),
	(*Briefed)(nil),
	(*ModelReplied)(nil),
	(*ModelFailed)(nil),
	(*ToolStarted)(nil),
	(*ToolFinished)(nil),
	(*ToolYielded)(nil),
	(*ApprovalRequested)(nil),
	(*ApprovalDecided)(nil),
	(*QuestionAsked)(nil),
	(*JobAwaited)(nil),
	(*Delivered)(nil),
	(*Nudged)(nil),
	(*Compacted)(nil),
	(*SetAside)(nil),
	(*ContextTooSmall)(nil),
	(*HandedOff)(nil),
	(*ScopeDeclared)(nil),
	(*Claimed)(nil),
	(*FilesChanged)(nil),
	(*Surveyed)(nil),
	(*CheckRan)(nil),
	(*TestRan)(nil),
	(*TestsReviewed)(nil),
	(*TestsPinned)(nil),
	(*Weakened)(nil),
	(*SkillsSelected)(nil),
	(*InstructionsFound)(nil),
	(*FilesShown)(nil),
	(*Researched)(nil),
	(*Progressed)(nil),
	(*Delegated)(nil),
	(*ChildReported)(nil),
	(*RewindStarted)(nil),
	(*Rewound)(nil),
	(*Forked)(nil),
	(*Repaired)(nil),
	(*Stopped)(nil),
}

// live lists the payloads that are only sent to those who watch.
var live = []Payload{
	(*ModelStarted)(nil),
	(*ModelFinished)(nil),
	(*TextDelta)(nil),
	(*ReasoningDelta)(nil),
	(*TextWithdrawn)(nil),
	(*OutputDelta)(nil),
}

// Type implements [Payload].
func (*Requested) Type() string { return "requested" }

// Type implements [Payload].
func (*Briefed) Type() string { return "briefed" }

// Type implements [Payload].
func (*ModelReplied) Type() string { return "model_replied" }

// Type implements [Payload].
func (*ModelFailed) Type() string { return "model_failed" }

// Type implements [Payload].
func (*ToolStarted) Type() string { return "tool_started" }

// Type implements [Payload].
func (*ToolFinished) Type() string { return "tool_finished" }

// Type implements [Payload].
func (*ToolYielded) Type() string { return "tool_yielded" }

// Type implements [Payload].
func (*ApprovalRequested) Type() string { return "approval_requested" }

// Type implements [Payload].
func (*ApprovalDecided) Type() string { return "approval_decided" }

// Type implements [Payload].
func (*QuestionAsked) Type() string { return "question_asked" }

// Type implements [Payload].
func (*JobAwaited) Type() string { return "job_awaited" }

// Type implements [Payload].
func (*Delivered) Type() string { return "delivered" }

// Type implements [Payload].
func (*Nudged) Type() string { return "nudged" }

// Type implements [Payload].
func (*Compacted) Type() string { return "compacted" }

// Type implements [Payload].
func (*SetAside) Type() string { return "set_aside" }

// Type implements [Payload].
func (*ContextTooSmall) Type() string { return "context_too_small" }

// Type implements [Payload].
func (*HandedOff) Type() string { return "handed_off" }

// Type implements [Payload].
func (*ScopeDeclared) Type() string { return "scope_declared" }

// Type implements [Payload].
func (*Claimed) Type() string { return "claimed" }

// Type implements [Payload].
func (*FilesChanged) Type() string { return "files_changed" }

// Type implements [Payload].
func (*Surveyed) Type() string { return "surveyed" }

// Type implements [Payload].
func (*CheckRan) Type() string { return "check_ran" }

// Type implements [Payload].
func (*TestRan) Type() string { return "test_ran" }

// Type implements [Payload].
func (*TestsReviewed) Type() string { return "tests_reviewed" }

// Type implements [Payload].
func (*TestsPinned) Type() string { return "tests_pinned" }

// Type implements [Payload].
func (*Weakened) Type() string { return "weakened" }

// Type implements [Payload].
func (*SkillsSelected) Type() string { return "skills_selected" }

// Type implements [Payload].
func (*Researched) Type() string { return "researched" }

// Type implements [Payload].
func (*Progressed) Type() string { return "progressed" }

// Type implements [Payload].
func (*Delegated) Type() string { return "delegated" }

// Type implements [Payload].
func (*ChildReported) Type() string { return "child_reported" }

// Type implements [Payload].
func (*Repaired) Type() string { return "repaired" }

// Type implements [Payload].
func (*Stopped) Type() string { return "stopped" }

// Type implements [Payload].
func (*ModelStarted) Type() string { return "model_started" }

// Type implements [Payload].
func (*ModelFinished) Type() string { return "model_finished" }

// Type implements [Payload].
func (*TextDelta) Type() string { return "text_delta" }

// Type implements [Payload].
func (*ReasoningDelta) Type() string { return "reasoning_delta" }
