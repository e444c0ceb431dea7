package trial

// unseenTasks are for final figures alone. Reading their transcripts to improve
// jinn would make those figures worthless.
func unseenTasks() []Task {
	return nil
}
